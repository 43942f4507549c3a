"""`ridge`: ridge regression on one feature type. Its held-out scores cost next to nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nativelang.core.documents import Documents, column
from nativelang.core.errors import InputError
from nativelang.core.options import option
from nativelang.methods.contract import HeldOutPlan
from nativelang.methods.pieces import PieceScores
from nativelang.stacking.features.compiled import sparse_kernel
from nativelang.stacking.features.vocabulary import Counting, Vocabulary
from nativelang.stacking.linear.feature_method import FeatureMethod, FeatureOptions
from nativelang.stacking.linear.method import LinearMethod, whole_texts
from nativelang.stacking.linear.solvers import RidgeInMemory

_TOPICS, _MOST_TARGET = 4, 2000
_FIRM = 30  # so long a row binds the weights, where a text only pulls at them


def with_texts(matrix: Any, vocabulary: Vocabulary, texts: Sequence[str]) -> Any:
    """The matrix, and then a row for each text."""
    from scipy.sparse import vstack

    return vstack([matrix, vocabulary.matrix(texts)]) if texts else matrix


def with_target(
    matrix: Any, vocabulary: Vocabulary, method: LinearMethod, train: Documents, unlabelled: Documents | None
) -> Any:
    """In self-training, the matrix and then background rows for what sets the target's texts apart.

    Those are the ways in which they differ most among themselves, which are mostly topics, and the way
    in which they differ from training texts with the same shares of L1s, which is their genre.
    """
    from scipy.sparse import csr_matrix, vstack

    if unlabelled is None or (shares := method.context.target_shares) is None:
        return matrix
    rows = np.random.default_rng(method.context.seed).permutation(len(unlabelled))[:_MOST_TARGET]
    texts, truth = map(method.view, column(unlabelled.select(rows), "text")), method.label_numbers(train)
    target, count = vocabulary.matrix(texts), len(rows)
    centring = np.eye(count) - 1 / count
    sizes, axes = np.linalg.eigh(centring @ sparse_kernel(target, target) @ centring)
    topics = (centring @ axes[:, -_TOPICS:] / np.sqrt(np.maximum(sizes[-_TOPICS:], 1e-6))).T @ target
    weights = shares[truth] / np.bincount(truth)[truth]
    genre = np.full(count, 1 / count) @ target - weights / weights.sum() @ matrix[: len(truth)]
    return vstack([matrix, csr_matrix(_FIRM * np.vstack([topics, genre]), dtype=matrix.dtype)], "csr")


@dataclass(frozen=True)
class RidgeOptions(FeatureOptions):
    features: str = "word1-3"
    counting: Counting = "log"
    idf_power: float = 0.75
    penalty: float = option(0.2, "the ridge penalty", low=1e-6)
    gate: bool = option(
        False, "take extra texts of other L1s for fluent English, and give such texts no label"
    )


class Ridge(FeatureMethod[RidgeOptions]):
    options_class = RidgeOptions

    def tells_genres(self) -> bool:
        return True

    def held_out_plan(self, train: Documents) -> HeldOutPlan:
        return "own" if self.options.unit == "text" else "refit"

    def fit(self, train: Documents, validation: Documents | None, target: Documents | None) -> None:
        examples = self.examples(train)
        background = [*map(self.view, self._pieces(self.context.background_texts())[0])]
        matrix = with_texts(examples.matrix, examples.vocabulary, background)
        if self.options.unit == "text":
            matrix = with_target(matrix, examples.vocabulary, self, train, target)
        targets = self.targets(train).select(examples.document)
        if self.options.gate:
            if not background:
                raise InputError("A gate needs fluent texts to learn from. Give natives' texts as --extra.")
            targets = targets.with_fluent(len(background))
        data = examples.writers > self.options.min_writers, matrix, targets, examples.groups
        self._ridge = RidgeInMemory(examples.vocabulary, *data, self.options.penalty, self.context.seed)
        self.model = self._ridge.model

    def score_held_out(self, texts: Sequence[str], rows: np.ndarray) -> PieceScores:
        return whole_texts(self._ridge.held_out(map(self.view, texts), rows), texts)
