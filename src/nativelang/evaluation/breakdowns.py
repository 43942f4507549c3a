"""Accuracy within groups of documents: by length, prompt, proficiency and so on."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from nativelang.core.scores.table import ScoreTable
from nativelang.evaluation.reliability import share_interval

FIELDS = ("prompt", "proficiency", "corpus", "domain")

_WORD_EDGES = (0, 10, 25, 50, 100, 200, 300, 400, 600, 1000, 2000)
_MOST_GROUPS = 20
_MOST_NUMBERS = 8
_LEVELS = ("low", "beginner", "elementary", "medium", "intermediate", "high", "advanced")

# The groups' names, in the order to show them, and each document's position among them.
Grouping = tuple[list[str], np.ndarray]


def _by_words(words: Sequence[int]) -> Grouping:
    names = [f"{low:,} to {high - 1:,}" for low, high in pairwise(_WORD_EDGES)]
    return [*names, f"{_WORD_EDGES[-1]:,} or more"], np.digitize(words, _WORD_EDGES) - 1


def _number(value: str) -> float | None:
    try:
        return number if np.isfinite(number := float(value)) else None
    except ValueError:
        return None


def _in_fifths(values: Sequence[str]) -> dict[str, str]:
    """The range that each number falls in, from the lowest, with about as many documents in each."""
    distinct = sorted(set(values), key=float)
    numbers = np.array([*map(float, distinct)])
    edges = np.quantile([*map(float, values)], [0.2, 0.4, 0.6, 0.8])
    fifths = np.digitize(numbers, edges, right=True)
    spans = {fifth: numbers[fifths == fifth][[0, -1]] for fifth in set(fifths)}
    names = {fifth: " to ".join(dict.fromkeys(f"{end:g}" for end in ends)) for fifth, ends in spans.items()}
    return {value: names[fifth] for value, fifth in zip(distinct, fifths, strict=True)}


def _rank(value: str) -> tuple[int, float, str]:
    level = _LEVELS.index(value.casefold()) if value.casefold() in _LEVELS else len(_LEVELS)
    return level, np.inf if (number := _number(value)) is None else number, value


def _by_value(values: Sequence[str | None], is_scale: bool) -> Grouping:
    given = [value for value in values if value]
    counts = Counter(given)
    if is_scale and len(counts) > _MOST_NUMBERS and all(_number(value) is not None for value in counts):
        name_of = _in_fifths(given)
    else:
        name_of = {value: value for value in sorted(dict(counts.most_common(_MOST_GROUPS)), key=_rank)}
    names = list(dict.fromkeys(name_of.values()))
    position = {value: names.index(name) for value, name in name_of.items()}
    places = [position.get(value, len(names)) if value else len(names) + 1 for value in values]
    return [*names, f"({len(counts) - len(name_of):,} others)", "(not given)"], np.array(places)


def breakdowns(
    table: ScoreTable, right: np.ndarray, confidence: np.ndarray, authors: np.ndarray
) -> dict[str, list[dict[str, Any]]]:
    """The figures of each group, under "words" if they are known, and under each field that varies."""
    groupings = {} if table.rows["words"].null_count else {"words": _by_words(table.column("words"))}
    for field in FIELDS:
        if len(set(values := table.column(field))) > 1:
            groupings[field] = _by_value(values, is_scale=field == "proficiency")
    return {
        field: [
            {
                "group": name,
                "n": int(own.sum()),
                "accuracy": float(right[own].mean()),
                "accuracy_interval": share_interval(right[own], authors[own]),
                "confidence": float(confidence[own].mean()),
            }
            for number, name in enumerate(names)
            if (own := places == number).any()
        ]
        for field, (names, places) in groupings.items()
    }
