"""Accuracy and F1 as an `evaluate` metric, with intervals from resampling authors.

It is for users' own code. Our commands call `measure` directly, as `evaluate` takes seconds to import.
"""

from collections.abc import Sequence
from typing import Any

import datasets
import evaluate
import numpy as np

from nativelang.metrics.accuracy import confusion_matrix
from nativelang.metrics.bootstrap import measure
from nativelang.splits.authors import number_groups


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
        truth, predicted = np.array(list(references)), np.array(list(predictions))
        figures = measure(truth, predicted, number_groups(authors), classes).figures()
        return figures | {"confusion": confusion_matrix(truth, predicted, classes).tolist()}
