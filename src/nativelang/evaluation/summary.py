"""The figures of metrics.json, from a score table."""

from collections import Counter
from typing import Any

import numpy as np

from nativelang.core.errors import InputError
from nativelang.core.scores.table import ScoreTable
from nativelang.core.splits import number_groups
from nativelang.evaluation import confusion as figures
from nativelang.evaluation import reliability
from nativelang.evaluation.breakdowns import breakdowns


def known_rows(table: ScoreTable) -> ScoreTable:
    """The documents whose true L1 is one that the model could have answered."""
    truth = table.column("label")
    known = np.flatnonzero([label in table.labels for label in truth])
    if not len(known):
        found = ", ".join(sorted({str(label) for label in truth})[:20])
        raise InputError(
            f"The data's L1s ({found}) include none that the model knows ({', '.join(table.labels)}). "
            "Check the label column."
        )
    return table.select(known)


def outcomes(table: ScoreTable) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Numbers of each row's true label, top label and author. A text with no author is its own."""
    position = {label: number for number, label in enumerate(table.labels)}
    truth = np.array([position[label] for label in table.column("label")])
    predicted = np.array([position[label] for label in table.top_labels()])
    groups = number_groups(author or row for row, author in enumerate(table.column("author")))
    return truth, predicted, groups


def quick_metrics(truth: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """Accuracy and macro F1 without intervals, for a trainer to watch."""
    confusion = figures.confusion_matrix(truth, predicted, int(max(truth.max(), predicted.max())) + 1)
    return {"accuracy": float(figures.accuracy(confusion)), "macro_f1": float(figures.macro_f1(confusion))}


def summarise(table: ScoreTable) -> dict[str, Any]:
    """Figures on every document's top label, with no abstention."""
    from nativelang.evaluation.metric import compute  # `evaluate` takes seconds to import

    known = known_rows(table)
    truth, predicted, groups = outcomes(known)
    computed = compute(truth, predicted, groups, len(table.labels))
    confusion = np.array(computed["confusion"])
    confidence, right = reliability.confidences(known), truth == predicted
    per_label = {
        "n": confusion.sum(axis=1),
        "precision": figures.precision(confusion),
        "recall": figures.recall(confusion),
        "f1": figures.f1(confusion),
    }
    return {
        "n": len(known),
        "authors": int(groups.max()) + 1 if all(known.column("author")) else None,
        **computed,
        "labels": table.labels,
        "per_label": {
            label: {name: values[number].item() for name, values in per_label.items()}
            for number, label in enumerate(table.labels)
        },
        "calibration_error": reliability.calibration_error(confidence, right),
        "reliability": reliability.reliability(confidence, right),
        "accuracy_by_coverage": reliability.accuracy_by_coverage(confidence, right),
        "accuracy_by": breakdowns(known, right, confidence, groups),
        "per_piece": _per_piece(known),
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
