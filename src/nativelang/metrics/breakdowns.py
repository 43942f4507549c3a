"""Accuracy by length, prompt, family and confidence. L1s and authors are numbers from 0."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import Any

import numpy as np

from nativelang.answers.verdict import number_families
from nativelang.metrics.accuracy import NO_ANSWER, majority
from nativelang.metrics.bootstrap import measure
from nativelang.metrics.score_files import ScoreTable

FIELDS = ("prompt", "proficiency", "corpus", "domain")

_WORD_EDGES = (0, 10, 25, 50, 100, 200, 300, 400, 600, 1000, 2000)
_MOST_GROUPS = 20
_MOST_NUMBERS = 8
_LEVELS = ("low", "beginner", "elementary", "medium", "intermediate", "high", "advanced")
TOP_K = (2, 3, 5)
_FEWEST_FOR_TREE = 4
BINS = 10
_CURVE_POINTS = 20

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
    edges = np.quantile([float(value) for value in values], [0.2, 0.4, 0.6, 0.8])
    names: dict[str, str] = {}
    for _, group in groupby(sorted(set(values), key=float), lambda value: edges.searchsorted(float(value))):
        own = list(group)
        low, high = float(own[0]), float(own[-1])
        names |= dict.fromkeys(own, f"{low:g} to {high:g}" if low < high else f"{low:g}")
    return names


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
    found: dict[str, list[dict[str, Any]]] = {field: [] for field in groupings}
    for field, (names, places) in groupings.items():
        for number in np.unique(places):
            own = places == number
            row = {"group": names[number], **_group_figures(confidence[own], right[own])}
            found[field].append(row | {"accuracy_interval": share_interval(right[own], authors[own])})
    return found


def _group_figures(confidence: np.ndarray, right: np.ndarray) -> dict[str, Any]:
    return {"n": len(right), "confidence": float(confidence.mean()), "accuracy": float(right.mean())}


def top_k(
    scores: np.ndarray, truth: np.ndarray, predicted: np.ndarray, groups: np.ndarray
) -> dict[str, dict[str, Any]]:
    """How often the truth is among the k likeliest L1s, and among the k with the most documents."""
    order, sizes = np.argsort(-scores, axis=1, kind="stable"), np.sort(np.bincount(truth))[::-1]
    ranks = np.where(predicted == NO_ANSWER, np.inf, (order == truth[:, None]).argmax(axis=1))
    return {
        str(k): {
            "accuracy": float(np.mean(ranks < k)),
            "accuracy_interval": share_interval(ranks < k, groups),
            "majority": float(sizes[:k].sum() / len(truth)),
        }
        for k in TOP_K
        if k < scores.shape[1]
    }


def by_family(
    labels: Sequence[str], truth: np.ndarray, predicted: np.ndarray, groups: np.ndarray
) -> dict[str, Any] | None:
    """How often the top L1 is of the true family. None if all the L1s are relatives, or none are."""
    names, places = number_families(labels)
    if len(names) in (1, len(labels)):
        return None
    true_family, answered = places[truth], np.where(predicted == NO_ANSWER, NO_ANSWER, places[predicted])
    right = true_family == answered
    measured = measure(true_family, answered, groups, len(names)).figures()
    return {
        "accuracy": measured["accuracy"],
        "accuracy_interval": measured["accuracy_interval"],
        "majority": majority(true_family),
        "per_family": {
            name: {
                "labels": [label for label, place in zip(labels, places, strict=True) if place == number],
                "n": int(own.sum()),
                "accuracy": float(right[own].mean()),
                "l1_accuracy": float((truth == predicted)[own].mean()),
            }
            for number, name in enumerate(names)
            if (own := true_family == number).any()
        },
    }


def similarity_tree(labels: Sequence[str], scores: np.ndarray, truth: np.ndarray) -> dict[str, Any] | None:
    """The L1s that have documents, joined by average linkage. `merges` is SciPy's linkage matrix.

    Two L1s are as far apart as the mean lead of each over the other on its own documents, so a model's
    liking for one of them cancels out.
    """
    from scipy.cluster.hierarchy import linkage

    if len(present := np.unique(truth)) < _FEWEST_FOR_TREE:
        return None
    means = np.array([scores[truth == label].mean(axis=0)[present] for label in present])
    leads = means.diagonal()[:, None] - means
    distances = np.maximum((leads + leads.T) / 2, 0)[np.triu_indices(len(present), 1)]
    merges = linkage(distances, "average", optimal_ordering=True)
    return {"labels": [labels[label] for label in present], "merges": merges.tolist()}


def reliability(confidence: np.ndarray, right: np.ndarray) -> list[dict[str, Any]]:
    """The count, mean confidence and accuracy in bins of equal width, for those that have documents."""
    bins = np.clip(np.ceil(confidence * BINS), 1, BINS)
    return [_group_figures(confidence[bins == one], right[bins == one]) for one in np.unique(bins)]


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The expected calibration error: the mean gap between a bin's confidence and its accuracy."""
    bins = reliability(confidence, right)
    return sum(row["n"] * abs(row["confidence"] - row["accuracy"]) for row in bins) / len(right)


def accuracy_by_coverage(confidence: np.ndarray, right: np.ndarray) -> list[dict[str, float]]:
    """What is answered, and how well, as the least confidence that gets an answer falls."""
    ranked = np.sort(confidence)[::-1]
    counts = np.ceil(np.arange(1, _CURVE_POINTS + 1) * len(ranked) / _CURVE_POINTS).astype(int)
    points = []
    for least in np.unique(ranked[counts - 1])[::-1].tolist():
        answered = right[confidence >= least]
        coverage, accuracy = len(answered) / len(right), float(answered.mean())
        points.append({"min_confidence": least, "coverage": coverage, "accuracy": accuracy})
    return points


def share_interval(hits: np.ndarray, groups: np.ndarray) -> list[float]:
    """A 95% Wilson interval for the share of hits, widened as far as one writer's texts go together."""
    count, share = len(hits), float(hits.mean())
    _, writers = np.unique(groups, return_inverse=True)
    if 0 < share < 1 and writers.max():
        inflation = (np.bincount(writers, hits - share) ** 2).sum() / (count * share * (1 - share))
        size = count / max(float(inflation), 1)
    else:  # nothing shows how independent the texts are
        size = writers.max() + 1
    z = 1.96
    centre = (share + z**2 / (2 * size)) / (1 + z**2 / size)
    margin = z * np.sqrt(share * (1 - share) / size + z**2 / (4 * size**2)) / (1 + z**2 / size)
    return [max(float(centre - margin), 0.0), min(float(centre + margin), 1.0)]
