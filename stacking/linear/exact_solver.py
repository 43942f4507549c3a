"""Ridge regression on n-gram features that are all in memory, with held-out scores in closed form."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nativelang.core.documents import Documents, column
from nativelang.core.ridge_solver import DualRidge, sparse_kernel, tuned_ridge
from nativelang.core.targets import Targets
from nativelang.stacking.features.vocabulary import Vocabulary
from nativelang.stacking.linear.method import LinearMethod
from nativelang.stacking.linear.model import LinearModel

_TOPICS, _MOST_TARGET = 4, 2000
_FIRM = 30  # so long a row binds the weights, where a text only pulls at them


def with_texts(matrix: Any, vocabulary: Vocabulary, texts: Sequence[str]) -> Any:
    """The matrix, and then a row for each text."""
    from scipy.sparse import vstack

    return vstack([matrix, vocabulary.matrix(map(vocabulary.features.count, texts))]) if texts else matrix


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
    target, count = vocabulary.matrix(map(vocabulary.features.count, texts)), len(rows)
    centring = np.eye(count) - 1 / count
    sizes, axes = np.linalg.eigh(centring @ sparse_kernel(target, target) @ centring)
    topics = (centring @ axes[:, -_TOPICS:] / np.sqrt(np.maximum(sizes[-_TOPICS:], 1e-6))).T @ target
    weights = shares[truth] / np.bincount(truth)[truth]
    genre = np.full(count, 1 / count) @ target - weights / weights.sum() @ matrix[: len(truth)]
    return vstack([matrix, csr_matrix(_FIRM * np.vstack([topics, genre]), dtype=matrix.dtype)], "csr")


class ExactRidge:
    def __init__(self, matrix: Any, targets: Targets, groups: np.ndarray, penalty: float | None) -> None:
        """With no penalty given, it is chosen on held-out authors. Rows past the targets are background."""
        self._matrix, self._groups = matrix, groups
        gram, targets = sparse_kernel(matrix, matrix), targets.with_background(matrix.shape[0])
        self._ridge = DualRidge(gram, targets, penalty) if penalty else tuned_ridge(gram, targets, groups)
        self.penalty = self._ridge.penalty

    def model(self, vocabulary: Vocabulary) -> LinearModel:
        return LinearModel(vocabulary, self._matrix.T @ self._ridge.dual.astype(np.float32), self._ridge.bias)

    def held_out(
        self, vocabulary: Vocabulary, spare: np.ndarray, texts: Iterable[str], rows: np.ndarray
    ) -> np.ndarray:
        """Each text's scores without the author of the training row beside it.

        `spare` marks the n-grams that have a writer to spare. The rest would not have been stored
        without the text's own.
        """
        vocabulary = replace(vocabulary, idf=vocabulary.idf * spare)
        vectors = vocabulary.matrix(map(vocabulary.features.count, texts))
        vectors.eliminate_zeros()
        return self._ridge.held_out(sparse_kernel(vectors, self._matrix), rows, self._groups)
