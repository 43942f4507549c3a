"""Accuracy and F1 as an `evaluate` metric, with intervals from resampling authors."""

import tempfile
from collections.abc import Sequence
from typing import Any

import datasets
import evaluate
import numpy as np

from nativelang.evaluation.confusion import accuracy, bootstrap, confusion_matrix, interval, macro_f1


class NativeLanguageMetric(evaluate.Metric):
    """Defined here because `evaluate.load` needs the Hub, and its metrics know nothing of authors."""

    def _info(self) -> evaluate.MetricInfo:
        number = datasets.Value("int64")
        return evaluate.MetricInfo(
            description="Accuracy and macro F1, with 95% intervals bootstrapped over authors.",
            citation="",
            features=datasets.Features({"predictions": number, "references": number, "authors": number}),
        )

    def _compute(
        self, predictions: Sequence[int], references: Sequence[int], authors: Sequence[int], classes: int
    ) -> dict[str, Any]:
        truth, predicted, groups = (np.array(list(values)) for values in (references, predictions, authors))
        confusion = confusion_matrix(truth, predicted, classes)
        resampled = bootstrap(truth, predicted, groups, classes)
        return {
            "accuracy": float(accuracy(confusion)),
            "accuracy_interval": interval(accuracy(resampled)),
            "macro_f1": float(macro_f1(confusion)),
            "macro_f1_interval": interval(macro_f1(resampled)),
            "confusion": confusion.tolist(),
        }


def compute(truth: np.ndarray, predicted: np.ndarray, groups: np.ndarray, classes: int) -> dict[str, Any]:
    # A folder of its own keeps runs that share a machine from waiting on each other's lock files.
    with tempfile.TemporaryDirectory() as cache:
        metric = NativeLanguageMetric(keep_in_memory=True, cache_dir=cache)
        return metric.compute(predictions=predicted, references=truth, authors=groups, classes=classes)
