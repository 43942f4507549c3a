"""A smoke run goes through every step of a recipe on a sliver of the data, to show mistakes in minutes."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from datasets import Dataset

from nativelang.core.documents import column
from nativelang.experiments.recipes.recipe import Cell

SMOKE_NOTE = (
    "This is a smoke run, on a sliver of the data with hardly any training. Its figures mean nothing."
)

_LABELS, _WRITERS, _TEXTS = 3, 6, 2
# The points of a grid become one cell, and so do a stack's feature types, which then run once.
_SMALL = {
    "epochs": 1,
    "learning_rate": None,
    "batch_size": 24,
    "features": "char2",
    "max_features": 300,
    "inner_folds": 2,
    "bags": 1,
    "directions": 8,
    "orders": 1,
}


def _small(options: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in _SMALL.items() if key in options}


def shrink_cell(cell: Cell) -> Cell:
    system = cell.system.changed(_small)
    search = tuple("epochs=1:2" if setting.startswith("epochs=") else setting for setting in system.search)
    system = replace(system, search=search, trials=min(system.trials, 2))
    train = tuple(replace(one, options=replace(one.options, min_authors=0)) for one in cell.data.train)
    return replace(
        cell, system=system, data=replace(cell.data, train=train, draws=1, seeds=min(cell.data.seeds, 2))
    )


def shrink_documents(documents: Dataset) -> Dataset:
    """A few texts by a few writers of the largest L1s."""
    labels, authors = column(documents, "label"), column(documents, "author")
    counts = Counter(labels)
    wanted = sorted(counts, key=lambda label: (-counts[label], str(label)))[:_LABELS]
    writers: dict[str, Counter] = defaultdict(Counter)
    rows = []
    for row, (label, author) in enumerate(zip(labels, authors, strict=True)):
        taken, writer = writers[label], author or row
        if label in wanted and taken[writer] < _TEXTS and (writer in taken or len(taken) < _WRITERS):
            taken[writer] += 1
            rows.append(row)
    return documents.select(rows)
