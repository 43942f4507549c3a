"""`ngram`, the default method: ridge regression on word, character, shape and word-pair n-grams."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from nativelang.core.linear import DualRidge, sparse_kernel
from nativelang.core.method import HeldOutPlan
from nativelang.core.options import option
from nativelang.core.pieces import PieceScores
from nativelang.core.splits import author_groups
from nativelang.stacking.hashing import Block
from nativelang.stacking.linear_method import LinearMethod, VocabularyOptions, whole_texts
from nativelang.stacking.linear_model import LinearModel
from nativelang.stacking.vocabulary import Features

if TYPE_CHECKING:
    from datasets import Dataset

# Case is left to the shapes, so that a script written in capitals still shares its words with the rest.
FEATURES = Features(
    blocks=(Block("word", 1, 3), Block("char", 2, 5), Block("shape", 3, 7, weight=0.3), Block("pair", 1, 4)),
    counting="log",
    idf_power=0.75,
)


@dataclass(frozen=True)
class NgramOptions(VocabularyOptions):
    penalty: float = option(0.2, "the ridge penalty", low=1e-6)


class Ngram(LinearMethod[NgramOptions]):
    options_class = NgramOptions

    def held_out_plan(self, train: Dataset) -> HeldOutPlan:
        return "own"

    def fit(self, train: Dataset, validation: Dataset | None, target: Dataset | None) -> None:
        self._groups = author_groups(train)
        vocabulary, self._writers, self._matrix = self.featurise(FEATURES, train, self._groups)
        gram = sparse_kernel(self._matrix, self._matrix)
        self._ridge = DualRidge(gram, self.label_numbers(train), len(self.labels), self.options.penalty)
        self.model = LinearModel(
            vocabulary, self._matrix.T @ self._ridge.dual.astype(np.float32), self._ridge.bias
        )

    def score_held_out(self, texts: Sequence[str], rows: np.ndarray) -> PieceScores:
        # Without the text's own writer, an n-gram at the lower limit would not have been stored.
        vocabulary = self.model.vocabulary
        vocabulary = replace(vocabulary, idf=vocabulary.idf * (self._writers > self.options.min_writers))
        kernel = sparse_kernel(vocabulary.matrix(map(vocabulary.features.count, texts)), self._matrix)
        return whole_texts(self._ridge.held_out(kernel, rows, self._groups), texts)
