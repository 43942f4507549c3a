"""What is known of a text besides its L1, such as its prompt or course, and whether that goes with the L1."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import random_table
from scipy.stats.contingency import crosstab, expected_freq

from nativelang.core import Documents, column
from nativelang.core.documents import CONTEXT_FIELDS
from nativelang.core.labels import find_country, languages_in
from nativelang.dataset_scripts.options import DataOptions
from nativelang.readers import Columns

_BLANK = "(blank)"
_MOST_VALUES, _WRITERS_PER_VALUE = 300, 3
_MOST_LEVELS, _MARK_BANDS = 10, 5
_ORIGIN_SHARE = 0.8
_SHUFFLES = 200


@dataclass(frozen=True)
class _AllColumns(DataOptions):
    @property
    def columns(self) -> Columns:
        return replace(super().columns, others=True)


def with_all_columns(options: DataOptions) -> DataOptions:
    """Options that read a table's further columns too, for `context_columns`."""
    return _AllColumns(**vars(options))


@dataclass(frozen=True)
class Context:
    name: str
    cells: list[Any]  # for each document
    headers: list[str]  # every name that the user may know it by

    def has_few_values(self, writers: int) -> bool:
        return len(set(self.cells)) <= min(_MOST_VALUES, writers / _WRITERS_PER_VALUE)

    @property
    def names_origins(self) -> bool:
        """Whether it holds countries or languages, and so is likely to be the L1 under another name."""
        filled = [cell for cell in self.cells if cell and cell != _BLANK]
        origins = {cell for cell in set(filled) if find_country(cell) or languages_in(cell)}
        return sum(cell in origins for cell in filled) > _ORIGIN_SHARE * len(filled)


def _mark_bands(cells: list[str | None]) -> list[str | None]:
    """Marks as five bands of about equal size. Levels, such as B1 or 4, stay as they are."""
    try:
        marks = {cell: float(cell.replace(",", ".")) for cell in cells if cell}
    except ValueError:
        return cells
    if len(marks) <= _MOST_LEVELS:
        return cells
    edges = np.quantile([marks[cell] for cell in cells if cell], np.arange(1, _MARK_BANDS) / _MARK_BANDS)
    return [cell and f"band {np.searchsorted(edges, marks[cell]) + 1} of {_MARK_BANDS}" for cell in cells]


def further_cells(documents: Documents) -> list[dict[str, Any]]:
    """For each row: the `table` of a folder that it is in, the `fields` by header, and its other `cells`."""
    stored = column(documents, "others") if "others" in documents.column_names else [None] * len(documents)
    return [json.loads(cell) if cell else {"table": "", "fields": {}, "cells": {}} for cell in stored]


def context_columns(parts: Collection[Documents]) -> list[Context]:
    """The fields that have any value, and then the further columns that were read."""
    fields = {name: [cell for part in parts for cell in column(part, name)] for name in CONTEXT_FIELDS}
    rows = [row for part in parts for row in further_cells(part)]
    fields["proficiency"] = _mark_bands(fields["proficiency"])
    read_as = {header: field for row in rows for header, field in row["fields"].items()}
    found = [
        Context(name, cells, [name, *(header for header in read_as if read_as[header] == name)])
        for name, cells in fields.items()
        if any(cells)
    ]
    headers = dict.fromkeys(name for row in rows for name, cell in row["cells"].items() if cell)
    return found + [
        Context(name, [row["cells"].get(name) or _BLANK for row in rows], [name]) for name in headers
    ]


class Association(NamedTuple):
    strength: float = 0.0  # Cramér's V
    chance: float = 1.0  # the share of shuffles that are as strong
    examples: tuple[str, ...] = ()


def association(pairs: Sequence[tuple[str, str]]) -> Association:
    """How closely a column goes with the L1, from each writer's L1 and value."""
    (labels, values), table = crosstab([label for label, _ in pairs], [value for _, value in pairs])
    if min(table.shape) < 2 or max(table.shape) >= len(pairs):
        return Association()
    expected, total, sizes = expected_freq(table), len(pairs), np.array(table.shape)
    # Shuffling, because the chi-square test raises false alarms where L1s or prompts are rare.
    shuffled = random_table(table.sum(axis=1), table.sum(axis=0), seed=0).rvs(_SHUFFLES)
    phi_squared, *by_chance = (((one - expected) ** 2 / expected).sum() / total for one in (table, *shuffled))
    # Bergsma's correction, without which any table with many prompts would look confounded.
    excess = max(0.0, phi_squared - np.prod(sizes - 1) / (total - 1))
    residuals = (table - expected) / np.sqrt(expected + 1)
    worst = sorted(zip(*table.nonzero(), strict=True), key=lambda cell: -residuals[cell])[:3]
    return Association(
        strength=float(excess / (min(sizes - (sizes - 1) ** 2 / (total - 1)) - 1)) ** 0.5,
        chance=float(np.mean(np.array(by_chance) > phi_squared - 1e-9)),
        examples=tuple(
            f"{labels[i]} is {table[i, j]} of {table[:, j].sum()} in {values[j]}" for i, j in worst
        ),
    )
