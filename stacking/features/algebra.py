"""What the solvers do with sparse matrices of features, through `kernels`."""

from typing import Any, NamedTuple

import numpy as np

from nativelang.stacking.features.compiled import LANES, padded
from nativelang.stacking.features.machine_code import run


def _arrays(matrix: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return matrix.indptr, matrix.indices, matrix.data


def sparse_kernel(left: Any, right: Any) -> np.ndarray:
    """`left @ right.T` for sparse rows, as a dense array. SciPy would build it as a sparse one first."""
    if left.shape[1] != right.shape[1]:
        raise ValueError("The matrices have different columns.")
    (ends, *entries), others, features = _arrays(left.tocsr()), _arrays(right.tocsc()), left.shape[1]
    room = padded(features, LANES), np.zeros(features, np.uint8)
    product = np.empty((left.shape[0], right.shape[0]))
    for first in range(0, len(product), LANES):
        count, part = min(LANES, len(product) - first), padded(right.shape[0], LANES)
        run("multiply", (ends[first:], *entries), count, others, features, *room, part)
        product[first : first + count] = part.T[:count]
    return product


class Fit(NamedTuple):
    """Ridge regression under way, by dual coordinate descent. All but the penalties are `padded`."""

    weights: np.ndarray
    bias: np.ndarray
    dual: np.ndarray
    targets: np.ndarray
    penalties: np.ndarray  # of each row
    width: int
    classes: int

    @classmethod
    def start(cls, columns: int, targets: np.ndarray, penalties: np.ndarray) -> "Fit":
        rows, classes = targets.shape
        weights, bias, dual, wanted = (padded(size, classes) for size in (columns, 1, rows, rows))
        wanted[:, :classes] = targets
        return cls(weights, bias, dual, wanted, penalties, weights.shape[1], classes)

    def learn(self, matrix: Any, places: np.ndarray, rows: np.ndarray, rate: float) -> None:
        """Take a step for each of `rows`, whose features are at `places` in the matrix."""
        run("descend", _arrays(matrix), places, rows, len(rows), self, rate)

    def solution(self) -> tuple[np.ndarray, np.ndarray]:
        """A view of the weights as they stand, and the bias."""
        return self.weights[:, : self.classes], self.bias[0, : self.classes].astype(np.float64)
