"""The figures of metrics.json, from a score table."""

from collections import Counter
from typing import Any

import numpy as np

from nativelang.core.errors import InputError
from nativelang.methods.pieces import higher_is_better
from nativelang.metrics import accuracy as figures
from nativelang.metrics import breakdowns as near_misses
from nativelang.metrics import breakdowns as reliability
from nativelang.metrics.breakdowns import breakdowns
from nativelang.metrics.score_files import ScoreTable
from nativelang.splits.authors import number_groups


def known_rows(table: ScoreTable) -> ScoreTable:
    """The documents whose true L1 is one that the model could have answered."""
    truth = table.column("label")
    known = np.flatnonzero([label in table.labels for label in truth])
    if not len(known):
        found = ", ".join(sorted({str(label) for label in truth})[:20])
        raise InputError(
            f"The data's L1s ({found}) include none that the model knows ({', '.join(table.labels)}). "
            "Check the label column, and give the same --merge-labels or --native as in training."
        )
    return table.select(known)


def outcomes(table: ScoreTable) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Numbers of each row's true label, top label and author. A text with no author is its own."""
    position = {label: number for number, label in enumerate(table.labels)}
    truth = np.array([position[label] for label in table.column("label")])
    predicted = np.array([position[top] if top else figures.NO_ANSWER for top in table.top_labels()])
    groups = number_groups(author or row for row, author in enumerate(table.column("author")))
    return truth, predicted, groups


def quick_metrics(truth: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """Accuracy and macro F1 without intervals, for a trainer to watch."""
    tallies = figures.tally(truth, predicted, int(max(truth.max(), predicted.max())) + 1)
    return {name: float(figure(tallies)) for name, figure in figures.FIGURES.items()}


def count_authors(table: ScoreTable) -> int | None:
    """None unless every document names its author."""
    authors = table.column("author")
    return len(set(authors)) if all(authors) else None


def measure_accuracy(table: ScoreTable) -> dict[str, Any]:
    """Accuracy and macro F1 with 95% intervals over authors, on the documents of L1s that the model knows.

    The ROC area is None unless there are two labels, and both have documents.
    """
    known = known_rows(table)
    truth, predicted, groups = outcomes(known)
    measured = figures.measure(truth, predicted, groups, len(table.labels))
    per_label = {
        "n": np.bincount(truth, minlength=len(table.labels)),
        "precision": figures.precision(measured.tallies),
        "recall": figures.recall(measured.tallies),
        "f1": figures.f1(measured.tallies),
    }
    area, area_interval = None, None
    if len(table.labels) == 2 and per_label["n"].all():
        first, second = higher_is_better(known.scores, known.kind).T
        area, area_interval = figures.roc_area(truth == 1, second - first, groups)
    return {
        "n": len(known),
        "authors": count_authors(known),
        **measured.figures(),
        "majority": figures.majority(truth),
        "roc_auc": area,
        "roc_auc_interval": area_interval,
        "confusion": figures.confusion_matrix(truth, predicted, len(table.labels)).tolist(),
        "labels": table.labels,
        "per_label": {
            label: {name: values[number].item() for name, values in per_label.items()}
            for number, label in enumerate(table.labels)
        },
    }


def piece_accuracy(table: ScoreTable) -> dict[str, Any] | None:
    """The share of pieces that are right, with its interval. None if the texts were not scored in pieces."""
    known = known_rows(table)
    if known.rows["pieces"].null_count:
        return None
    pieces, right = (np.array(known.column(name)) for name in ("pieces", "pieces_correct"))
    # As a problem with two classes, in which the truth is always the first.
    counts, (_, _, groups) = np.concatenate([right, pieces - right]), outcomes(known)
    wrong, authors = np.repeat([0, 1], len(known)).repeat(counts), np.tile(groups, 2).repeat(counts)
    found = figures.measure(np.zeros_like(wrong), wrong, authors, 2).figures()
    return {"value": found["accuracy"], "interval": found["accuracy_interval"]}


def summarise(table: ScoreTable) -> dict[str, Any]:
    """Figures on every document's top label, with no abstention."""
    known = known_rows(table)
    truth, predicted, groups = outcomes(known)
    confidence, right = reliability.confidences(known), truth == predicted
    scores = higher_is_better(known.scores, known.kind)
    return measure_accuracy(known) | {
        "top_k": near_misses.top_k(scores, truth, predicted, groups),
        "families": near_misses.by_family(table.labels, truth, predicted, groups),
        "tree": near_misses.similarity_tree(table.labels, scores, truth),
        "confidence": float(confidence.mean()),
        "calibration_error": reliability.calibration_error(confidence, right),
        "reliability": reliability.reliability(confidence, right),
        "accuracy_by_coverage": reliability.accuracy_by_coverage(confidence, right),
        "accuracy_by": breakdowns(known, right, confidence, groups),
        "per_piece": _per_piece(known),
        "unanswered": int(np.sum(predicted == figures.NO_ANSWER)),
        "unknown_labels": dict(
            Counter(label for label in table.column("label") if label not in table.labels)
        ),
        "origin": table.origin,
    }


def _per_piece(table: ScoreTable) -> dict[str, float] | None:
    if table.rows["pieces"].null_count:
        return None
    pieces = sum(table.column("pieces"))
    return {"n": pieces, "accuracy": sum(table.column("pieces_correct")) / pieces}
