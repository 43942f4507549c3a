"""Ridge regression on sparse features: exactly, or by coordinate descent. Both minimise the same loss."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from nativelang.core import track
from nativelang.methods.ridge_solver import Targets, least_error, tuned_ridge
from nativelang.splits.authors import assign_folds
from nativelang.stacking.features.vocabulary import padded, sparse_kernel
from nativelang.stacking.linear.model import Layer

_FOLDS = 5
# A pass leaves about 0.6 of the distance to the exact solution.
_PASSES, _FOLD_PASSES = 14, 8
_STREAMED_BATCH = 500
_STREAMED_RATE = 0.5  # of the full step, which would fit each text's noise
_SNAPSHOTS = 16


class Exact:
    """Solves through the Gram matrix, and leaves out one author at a time by a formula."""

    def __init__(self, matrix: Any, targets: Targets, groups: np.ndarray, penalty: float | None) -> None:
        self._matrix, self._groups = matrix.tocsc(), groups
        self._ridge = tuned_ridge(sparse_kernel(matrix, self._matrix), targets, groups, penalty=penalty)
        self.penalty = self._ridge.penalty

    def solve(self) -> Layer:
        return self._matrix.T @ self._ridge.dual.astype(np.float32), self._ridge.bias

    def held_out(self, vectors: Any, rows: np.ndarray) -> np.ndarray:
        """The scores of each of the `vectors`, without the author of the training row beside it."""
        return self._ridge.held_out(sparse_kernel(vectors, self._matrix), rows, self._groups)


class StreamedMatrix(NamedTuple):
    """A matrix that is too large for memory. `read` makes the CSR matrix of some of its rows."""

    read: Callable[[np.ndarray], Any]
    shape: tuple[int, int]


def coordinate_descent(
    matrix: Any, rows: np.ndarray, targets: Targets, penalty: float, passes: int, seed: int
) -> Layer:
    """The weights and bias that fit these training rows, visited in a seeded random order.

    `matrix` is a CSR matrix or a `StreamedMatrix`. With the latter, steps are shorter and the weights are
    averaged over the second half of them, since the last weights would lean toward the last texts seen.
    """
    from nativelang.stacking.features.kernels import descend

    streamed, (count, classes) = isinstance(matrix, StreamedMatrix), targets.values.shape
    per_pass = math.ceil(len(rows) / _STREAMED_BATCH) if streamed else 1
    steps, random = passes * per_pass, np.random.default_rng(seed)
    averaged = set(np.linspace(steps - 1, steps // 2, _SNAPSHOTS if streamed else 1).astype(int).tolist())
    batches = (batch for _ in range(passes) for batch in np.array_split(random.permutation(rows), per_pass))
    problem = padded(targets.values), penalty / targets.weights, _STREAMED_RATE if streamed else 1.0
    weights, bias, dual = (padded(np.zeros((size, classes))) for size in (matrix.shape[1], 1, count))
    total_weights, total_bias = np.zeros((len(weights), classes), np.float32), np.zeros(classes)
    for step, batch in enumerate(track(batches, "Training", steps)):
        part, places = (matrix.read(batch), np.arange(len(batch))) if streamed else (matrix, batch)
        descend((part.indptr, part.indices, part.data), places, batch, problem, (weights, bias[0], dual))
        if step in averaged:
            total_weights += weights[:, :classes]
            total_bias += bias[0, :classes]
    return total_weights / len(averaged), total_bias / len(averaged)


class Iterative:
    """Solves by passes over the rows, and leaves out a fold of authors at a time."""

    def __init__(
        self,
        matrix: Any,
        targets: Targets,
        groups: np.ndarray,
        penalty: float | None,
        seed: int,
        passes: int | None,
    ) -> None:
        self._matrix, self._targets, self._seed, self._passes = matrix, targets, seed, passes or _PASSES
        labels = targets.values[: len(groups)].argmax(axis=1).astype(str).tolist()
        self._folds = assign_folds(labels, groups, _FOLDS, seed)
        self._without: dict[int, Layer] = {}
        if not penalty:
            penalty, self._without[0] = least_error(partial(self._fit_without, 0), self._first_folds_error)
        self.penalty = penalty

    def _fit_without(self, fold: int, penalty: float) -> Layer:
        rows = np.delete(np.arange(self._matrix.shape[0]), np.flatnonzero(self._folds == fold))
        return coordinate_descent(self._matrix, rows, self._targets, penalty, _FOLD_PASSES, self._seed)

    def _first_folds_error(self, fitted: Layer) -> float:
        rows, (weights, bias) = np.flatnonzero(self._folds == 0), fitted
        values, importance = self._targets.select(rows)
        return float(np.sum(importance @ np.square(self._matrix[rows] @ weights + bias - values)))

    def solve(self) -> Layer:
        rows = np.arange(self._matrix.shape[0])
        return coordinate_descent(self._matrix, rows, self._targets, self.penalty, self._passes, self._seed)

    def held_out(self, vectors: Any, rows: np.ndarray) -> np.ndarray:
        """The scores of each of the `vectors`, without the fold of the training row beside it."""
        scores, folds = np.empty((len(rows), self._targets.values.shape[1])), self._folds[rows]
        for fold in np.unique(folds).tolist():
            if fold not in self._without:
                self._without[fold] = self._fit_without(fold, self.penalty)
            weights, bias = self._without[fold]
            scores[folds == fold] = vectors[folds == fold] @ weights + bias
        return scores
