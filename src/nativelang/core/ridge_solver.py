"""Ridge regression onto a row of targets per text, with held-out scores in closed form.

The solver works on the Gram matrix, so its cost depends on the number of rows and not of features.
"""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np

from nativelang.core.author_splits import rows_by_group
from nativelang.core.targets import Targets

# Above this the Gram matrix takes gigabytes, and an iterative solver must take over.
MAX_EXACT_ROWS = 10_000

_PENALTIES = (0.05, 0.2, 0.8, 3.2, 12.8)

T = TypeVar("T")


def _invert_in_place(system: np.ndarray) -> np.ndarray:
    """The inverse of a positive definite matrix. SciPy's `inv` makes use of that only from 1.17."""
    from scipy.linalg import cho_factor, lapack

    # LAPACK reads by columns, so it takes the transpose without a copy. It fills in one triangle.
    factor, _ = cho_factor(system.T, overwrite_a=True, check_finite=False)
    inverse = lapack.dpotri(factor, overwrite_c=True)[0].T
    for row in range(1, len(inverse)):
        inverse[:row, row] = inverse[row, :row]
    return inverse


class DualRidge:
    """A fitted model: a text's scores are `kernel @ dual + bias`, so the weights are `features.T @ dual`.

    The bias is the weight of a constant feature, which keeps the held-out scores exact. Rows past the
    end of `groups` belong to no author, and are never held out.
    """

    def __init__(self, gram: np.ndarray, targets: Targets, penalty: float) -> None:
        self.penalty, self._weights = penalty, targets.weights
        system = gram + 1.0
        system[np.diag_indices_from(system)] += penalty / targets.weights
        self._inverse = _invert_in_place(system)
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


def tuned_ridge(gram: np.ndarray, targets: Targets, groups: np.ndarray, first: float = 0.2) -> DualRidge:
    """The fit whose penalty has the least error on held-out groups."""
    _, best = least_error(partial(DualRidge, gram, targets), lambda fit: fit.held_out_error(groups), first)
    return best
