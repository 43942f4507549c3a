"""Ridge regression on n-gram features that are all in memory, with held-out scores for every author."""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from nativelang.core.documents import Documents, text_lengths
from nativelang.core.progress import track
from nativelang.methods.ridge_solver import DualRidge, Targets, least_error, tuned_ridge
from nativelang.splits.authors import assign_folds, author_groups, rows_by_group
from nativelang.stacking.features.compiled import Fit, sparse_kernel
from nativelang.stacking.features.vocabulary import Features, Vocabulary, fit_vocabulary
from nativelang.stacking.linear.model import LinearModel

_FOLDS = 5
# A pass leaves about 0.6 of the distance to the exact solution.
_PASSES, _FOLD_PASSES = 14, 8


def exact_is_cheaper(rows: int, entries: int) -> bool:
    """For a matrix of this size. The factors are measured nanoseconds, of which only the ratios matter."""
    return 0.3 * rows * entries + 0.1 * rows**3 <= 700 * entries


class Exact:
    """Solves through the Gram matrix, and leaves out one author at a time by a formula."""

    def __init__(self, matrix: Any, targets: Targets, groups: np.ndarray, penalty: float | None) -> None:
        self._matrix, self._groups = matrix.tocsc(), groups
        gram = sparse_kernel(matrix, self._matrix)
        self._ridge = DualRidge(gram, targets, penalty) if penalty else tuned_ridge(gram, targets, groups)
        self.penalty = self._ridge.penalty

    def weights_and_bias(self) -> tuple[np.ndarray, np.ndarray]:
        return self._matrix.T @ self._ridge.dual.astype(np.float32), self._ridge.bias

    def held_out(self, vectors: Any, rows: np.ndarray) -> np.ndarray:
        return self._ridge.held_out(sparse_kernel(vectors, self._matrix), rows, self._groups)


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
        self._without: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        if not penalty:
            penalty, self._without[0] = least_error(partial(self._fit_without, 0), self._first_folds_error)
        self.penalty = penalty

    def _fit(self, rows: np.ndarray, penalty: float, passes: int) -> tuple[np.ndarray, np.ndarray]:
        fit = Fit.start(self._matrix.shape[1], self._targets.values, penalty / self._targets.weights)
        random = np.random.default_rng(self._seed)
        for _ in track(range(passes), "Training"):
            order = random.permutation(rows)
            fit.learn(self._matrix, order, order, 1.0)
        weights, bias = fit.solution()
        return weights.copy(), bias

    def _fit_without(self, fold: int, penalty: float) -> tuple[np.ndarray, np.ndarray]:
        rows = np.delete(np.arange(self._matrix.shape[0]), np.flatnonzero(self._folds == fold))
        return self._fit(rows, penalty, _FOLD_PASSES)

    def _first_folds_error(self, fitted: tuple[np.ndarray, np.ndarray]) -> float:
        rows, (weights, bias) = np.flatnonzero(self._folds == 0), fitted
        values, importance = self._targets.select(rows)
        return float(np.sum(importance @ np.square(self._matrix[rows] @ weights + bias - values)))

    def weights_and_bias(self) -> tuple[np.ndarray, np.ndarray]:
        return self._fit(np.arange(self._matrix.shape[0]), self.penalty, self._passes)

    def held_out(self, vectors: Any, rows: np.ndarray) -> np.ndarray:
        scores, folds = np.empty((len(rows), self._targets.values.shape[1])), self._folds[rows]
        for fold in np.unique(folds).tolist():
            if fold not in self._without:
                self._without[fold] = self._fit_without(fold, self.penalty)
            weights, bias = self._without[fold]
            scores[folds == fold] = vectors[folds == fold] @ weights + bias
        return scores


class RidgeInMemory:
    def __init__(
        self,
        vocabulary: Vocabulary,
        spare: np.ndarray,
        matrix: Any,
        targets: Targets,
        groups: np.ndarray,
        penalty: float | None,
        seed: int,
        solver: str = "auto",
        passes: int | None = None,
    ) -> None:
        """With no penalty given, it is chosen on held-out authors. Rows past the targets are background.

        `spare` marks the n-grams that have a writer to spare. The rest would not have been stored
        without a held-out text's own.
        """
        given = matrix, targets.with_background(matrix.shape[0]), groups, penalty
        is_exact = exact_is_cheaper(matrix.shape[0], matrix.nnz) if solver == "auto" else solver == "exact"
        self.solver = Exact(*given) if is_exact else Iterative(*given, seed, passes)
        self.model = LinearModel(vocabulary, *self.solver.weights_and_bias())
        self._spare = replace(vocabulary, idf=vocabulary.idf * spare)

    def held_out(self, texts: Iterable[str], rows: np.ndarray) -> np.ndarray:
        """Each text's scores without the author of the training row beside it."""
        vectors = self._spare.matrix(texts)
        vectors.eliminate_zeros()
        return self.solver.held_out(vectors, rows)


# It has the exact solver's objective and writes the same model. Memory holds the weights, and two
# numbers per text and L1.
# The vocabulary comes from a random sample of this size. An n-gram too rare to show up
# in it would not be among the most used anyway.
_SAMPLE_CHARACTERS = 20_000_000
_BATCH = 500
_SNAPSHOTS = 16
_RATE = 0.5  # of the full step, which would fit each text's noise
_TRIAL_ROWS, _TRIAL_CHARACTERS, _TRIAL_ROWS_PER_AUTHOR = 2000, 3_000_000, 20


def _texts(documents: Documents, rows: np.ndarray) -> list[str]:
    return documents.with_format("arrow", ["text"])[rows.tolist()]["text"].to_pylist()


def sample_vocabulary(
    features: Features, documents: Documents, min_writers: int, limit: int | None, seed: int
) -> Vocabulary:
    lengths = np.array(text_lengths(documents))
    order = np.random.default_rng(seed).permutation(len(documents))
    rows = order[: np.searchsorted(np.cumsum(lengths[order]), _SAMPLE_CHARACTERS) + 1]
    groups = author_groups(documents.select(rows))
    return fit_vocabulary(features, _texts(documents, rows), groups, min_writers, limit)[0]


def trial_rows(documents: Documents, seed: int) -> np.ndarray:
    """The texts of a few random authors, on which the exact solver can choose the penalty.

    The best penalty reflects how noisy the texts are, and changes little with their number.
    """
    by_author = rows_by_group(author_groups(documents))
    chosen = np.random.default_rng(seed).permutation(len(by_author))[:_TRIAL_ROWS]
    rows = np.concatenate([by_author[author][:_TRIAL_ROWS_PER_AUTHOR] for author in chosen])[:_TRIAL_ROWS]
    return rows[: np.searchsorted(np.cumsum(text_lengths(documents.select(rows))), _TRIAL_CHARACTERS) + 1]


def default_passes(rows: int) -> int:
    """Few rows need many passes to converge. With many, each n-gram is met often in one."""
    return min(max(math.ceil(400_000 / rows), 4), 20)


def fit_streamed(
    vocabulary: Vocabulary,
    documents: Documents,
    targets: Targets,
    penalty: float,
    passes: int,
    seed: int,
) -> LinearModel:
    """Dual coordinate descent in a seeded random order, averaged over the second half of the steps.

    The last weights alone would lean toward the last texts seen.
    """
    count, classes = targets.values.shape
    shape = (len(vocabulary.keys), classes)
    fit = Fit.start(shape[0], targets.values, penalty / targets.weights)
    random = np.random.default_rng(seed)
    per_pass = math.ceil(count / _BATCH)
    steps = passes * per_pass
    batches = (rows for _ in range(passes) for rows in np.array_split(random.permutation(count), per_pass))
    averaged = set(np.linspace(steps - 1, steps // 2, _SNAPSHOTS).astype(int).tolist())
    mean_weights, mean_bias = np.zeros(shape, dtype=np.float32), np.zeros(classes)
    for step, rows in enumerate(track(batches, "Training", steps)):
        fit.learn(vocabulary.matrix(_texts(documents, rows)), np.arange(len(rows)), rows, _RATE)
        if step in averaged:
            weights, bias = fit.solution()
            mean_weights += weights
            mean_bias += bias
    return LinearModel(vocabulary, mean_weights / len(averaged), mean_bias / len(averaged))
