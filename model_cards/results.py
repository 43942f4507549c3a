"""The figures on a card. They are counts and shares only, so they give away no text and no writer."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nativelang.core.scores.table import ScoreTable
from nativelang.evaluation import confusion as figures
from nativelang.evaluation.summary import outcomes


class Figure(NamedTuple):
    key: str  # the Hub's name for the metric
    name: str
    value: float
    low: float
    high: float


class LabelResult(NamedTuple):
    label: str
    texts: int
    precision: float
    recall: float
    f1: float
    answers: list[int]  # its row of the confusion matrix


@dataclass(frozen=True)
class Results:
    texts: int
    authors: int | None
    overall: list[Figure]
    per_label: list[LabelResult]


def measure(table: ScoreTable) -> Results:
    """What `evaluate` would report, without the seconds that its libraries take to import."""
    truth, predicted, groups = outcomes(table)
    confusion = figures.confusion_matrix(truth, predicted, len(table.labels))
    resampled = figures.bootstrap(truth, predicted, groups, len(table.labels))
    metrics = [("accuracy", "Accuracy", figures.accuracy), ("f1", "Macro F1", figures.macro_f1)]
    columns: list[np.ndarray] = [
        confusion.sum(axis=1),
        figures.precision(confusion),
        figures.recall(confusion),
        figures.f1(confusion),
        confusion,
    ]
    return Results(
        texts=len(truth),
        authors=int(groups.max()) + 1 if all(table.column("author")) else None,
        overall=[
            Figure(key, name, float(metric(confusion)), *figures.interval(metric(resampled)))
            for key, name, metric in metrics
        ],
        per_label=list(
            map(LabelResult._make, zip(table.labels, *(c.tolist() for c in columns), strict=True))
        ),
    )
