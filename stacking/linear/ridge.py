"""`ridge`: ridge regression on one feature type. Its held-out scores cost next to nothing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from nativelang.core.method import HeldOutPlan
from nativelang.core.options import option
from nativelang.core.pieces import PieceScores
from nativelang.core.ridge_solver import MAX_EXACT_ROWS
from nativelang.stacking.features.vocabulary import Counting
from nativelang.stacking.linear.exact_solver import ExactRidge
from nativelang.stacking.linear.feature_method import FeatureMethod, FeatureOptions
from nativelang.stacking.linear.method import whole_texts
from nativelang.stacking.linear.model import LinearModel

if TYPE_CHECKING:
    from datasets import Dataset


@dataclass(frozen=True)
class RidgeOptions(FeatureOptions):
    features: str = "word1-3"
    counting: Counting = "log"
    idf_power: float = 0.75
    penalty: float = option(0.2, "the ridge penalty", low=1e-6)


class Ridge(FeatureMethod[RidgeOptions]):
    options_class = RidgeOptions

    def held_out_plan(self, train: Dataset) -> HeldOutPlan:
        return "own" if self.options.unit == "text" and len(train) <= MAX_EXACT_ROWS else "refit"

    def fit(self, train: Dataset, validation: Dataset | None, target: Dataset | None) -> None:
        examples = self.examples(train)
        matrix, classes = examples.matrix, len(self.labels)
        if self.held_out_plan(train) == "own":
            self._spare = examples.writers > self.options.min_writers
            self._ridge = ExactRidge(matrix, examples.truth, examples.groups, classes, self.options.penalty)
            self.model = self._ridge.model(examples.vocabulary)
        else:
            from sklearn.linear_model import Ridge as Iterative

            solver = Iterative(self.options.penalty, solver="lsqr", tol=1e-3)
            solver.fit(matrix, np.eye(classes, dtype=np.float32)[examples.truth])
            self.model = LinearModel(
                examples.vocabulary, solver.coef_.T.astype(np.float32), solver.intercept_
            )

    def score_held_out(self, texts: Sequence[str], rows: np.ndarray) -> PieceScores:
        scores = self._ridge.held_out(self.model.vocabulary, self._spare, map(self.view, texts), rows)
        return whole_texts(scores, texts)
