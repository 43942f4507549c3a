"""`ridge`: ridge regression on one feature type. Its held-out scores cost next to nothing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from nativelang.core.linear import MAX_EXACT_ROWS, DualRidge, sparse_kernel
from nativelang.core.method import HeldOutPlan
from nativelang.core.options import option
from nativelang.core.pieces import PieceScores
from nativelang.stacking.feature_method import FeatureMethod, FeatureOptions
from nativelang.stacking.linear_method import whole_texts
from nativelang.stacking.linear_model import LinearModel
from nativelang.stacking.vocabulary import Counting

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
            self._examples = examples
            self._ridge = DualRidge(
                sparse_kernel(matrix, matrix), examples.truth, classes, self.options.penalty
            )
            weights, bias = matrix.T @ self._ridge.dual.astype(np.float32), self._ridge.bias
        else:
            from sklearn.linear_model import Ridge as Iterative

            solver = Iterative(self.options.penalty, solver="lsqr", tol=1e-3)
            solver.fit(matrix, np.eye(classes, dtype=np.float32)[examples.truth])
            weights, bias = solver.coef_.T.astype(np.float32), solver.intercept_
        self.model = LinearModel(examples.vocabulary, weights, bias)

    def score_held_out(self, texts: Sequence[str], rows: np.ndarray) -> PieceScores:
        stored, writers, matrix, _, groups = self._examples
        # An n-gram at the lower limit is stored only thanks to the writer who is being left out.
        vocabulary = replace(stored, idf=stored.idf * (writers > self.options.min_writers))
        vectors = vocabulary.matrix(vocabulary.features.count(self.view(text)) for text in texts)
        return whole_texts(self._ridge.held_out(sparse_kernel(vectors, matrix), rows, groups), texts)
