"""Ridge regression onto a row of targets per text, with held-out scores in closed form.

The solver works on the Gram matrix, so its cost depends on the number of rows and not of features.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from nativelang.splits.authors import rows_by_group

_LEAST_WEIGHT = 0.05
# Enough to learn what background texts share. At full weight, the quirks of each would cost accuracy.
_BACKGROUND_WEIGHT = 0.05


class Targets(NamedTuple):
    """What the regression should give for each training row."""

    values: np.ndarray  # [rows, L1s]
    weights: np.ndarray  # of each row's squared error

    def select(self, rows: np.ndarray) -> Targets:
        return Targets(self.values[rows], self.weights[rows])

    def with_fluent(self, rows: int) -> Targets:
        """With this many more rows of fluent texts, which score 0 where a learner's scores add up to 1."""
        more = (0, rows)
        return Targets(np.pad(self.values, (more, (0, 0))), np.pad(self.weights, more, constant_values=1))

    def with_background(self, rows: int) -> Targets:
        """With more rows, up to this count, that favour no L1."""
        more, level = (0, rows - len(self.values)), 1 / self.values.shape[1]
        values = np.pad(self.values, (more, (0, 0)), constant_values=level)
        return Targets(values, np.pad(self.weights, more, constant_values=_BACKGROUND_WEIGHT))


def label_targets(truth: np.ndarray, classes: int, genres: np.ndarray | None = None) -> Targets:
    """One-hot rows. Given each row's genre, they are centred over its own L1s, and level for the others.

    No genre's L1s then outweigh those of the genre that has the most L1s. A large corpus of a few L1s
    would have such wide margins that it decided every text unlike all the genres.
    """
    values, weights = np.eye(classes, dtype=np.float32)[truth], np.ones(len(truth))
    if genres is not None:
        members = [(rows, values[rows].any(axis=0)) for rows in rows_by_group(genres)]
        _, usual = max((own.sum(), len(rows) / own.sum()) for rows, own in members)
        for rows, own in members:
            values[rows] += 1 / classes - own / own.sum()
            weights[rows] = np.clip(usual * own.sum() / len(rows), _LEAST_WEIGHT, 1)
    return Targets(values, weights)


# Above this the Gram matrix takes gigabytes, and an iterative solver must take over.
MAX_EXACT_ROWS = 10_000

_PENALTIES = (0.05, 0.2, 0.8, 3.2, 12.8)

T = TypeVar("T")


class DualRidge:
    """A fitted model: a text's scores are `kernel @ dual + bias`, so the weights are `features.T @ dual`.

    The bias is the weight of a constant feature, which keeps the held-out scores exact. Rows past the
    end of `groups` belong to no author, and are never held out.
    """

    def __init__(self, gram: np.ndarray, targets: Targets, penalty: float) -> None:
        from scipy.linalg import inv

        self.penalty, self._weights = penalty, targets.weights
        system = gram + 1.0
        system[np.diag_indices_from(system)] += penalty / targets.weights
        self._inverse = inv(system.T, overwrite_a=True, check_finite=False)  # LAPACK reads by columns
        self.dual: np.ndarray = self._inverse @ targets.values
        self.bias: np.ndarray = self.dual.sum(axis=0)

    def held_out_error(self, groups: np.ndarray) -> float:
        """The squared error on the training rows, each predicted without its whole group."""
        errors = (self._weights[rows] @ np.square(self._residuals(rows)) for rows in rows_by_group(groups))
        return sum(float(error.sum()) for error in errors)

    def _residuals(self, members: np.ndarray) -> np.ndarray:
        return np.linalg.solve(self._inverse[np.ix_(members, members)], self.dual[members])

    def held_out(self, kernel: np.ndarray, rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """Each text's scores under the model refitted without a whole group of training rows.

        `kernel` holds the texts' products with the training rows, and `groups` each training row's
        author. Text i is scored without the author of training row `rows[i]`.
        """
        kernel = kernel + 1.0
        scores = kernel @ self.dual
        for group in np.unique(groups[rows]):
            members, texts = np.flatnonzero(groups == group), np.flatnonzero(groups[rows] == group)
            scores[texts] -= kernel[texts] @ self._inverse[members].T @ self._residuals(members)
        return scores


def least_error(
    fit: Callable[[float], T], error: Callable[[T], float], first: float = 0.2
) -> tuple[float, T]:
    """The penalty whose fit has the least error, sought from `first` upward, and that fit.

    Long essays do best near the start. Short texts, and few writers with many texts, need more.
    """
    best = first, fit(first)
    least = error(best[1])
    for penalty in _PENALTIES[_PENALTIES.index(first) + 1 :]:
        if (found := error(fitted := fit(penalty))) >= least:
            break
        best, least = (penalty, fitted), found
    return best


def tuned_ridge(
    gram: np.ndarray, targets: Targets, groups: np.ndarray, first: float = 0.2, penalty: float | None = None
) -> DualRidge:
    """The fit with this penalty, or else with the one that has the least error on held-out groups."""
    fit = partial(DualRidge, gram, targets)
    return fit(penalty) if penalty else least_error(fit, lambda one: one.held_out_error(groups), first)[1]
