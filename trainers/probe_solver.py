"""Ridge regression on the probe's features, which are dense and too many to hold in memory."""

from collections.abc import Iterator

import numpy as np
import torch

from nativelang.core.progress import log

_CELLS = 8_000_000
_TOLERANCE = 1e-3
_MOST_STEPS = 200


def _column_blocks(matrix: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """A float16 matrix on disk, as float32 blocks that BLAS can take."""
    step = max(1024, _CELLS // max(1, len(matrix)))
    for start in range(0, matrix.shape[1], step):
        columns = slice(start, start + step)
        yield columns, torch.from_numpy(matrix[:, columns]).float().numpy()


def dense_kernel(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`left @ right.T`."""
    kernel = np.zeros((len(left), len(right)))
    for columns, block in _column_blocks(right):
        kernel += (block if left is right else left[:, columns].astype(np.float32)) @ block.T
    return kernel


def primal_weights(matrix: np.ndarray, dual: np.ndarray) -> np.ndarray:
    """`matrix.T @ dual`."""
    return np.concatenate([block.T @ dual.astype(np.float32) for _, block in _column_blocks(matrix)])


def iterative_dual(matrix: np.ndarray, truth: np.ndarray, classes: int, penalty: float) -> np.ndarray:
    """DualRidge's `dual`, by conjugate gradients, for more rows than a Gram matrix can serve."""
    from scipy.sparse.linalg import LinearOperator, cg

    def system(flat: np.ndarray) -> np.ndarray:
        dual = flat.reshape(-1, classes)
        product = penalty * dual + dual.sum(axis=0)
        for _, block in _column_blocks(matrix):
            product += block @ (block.T @ dual.astype(np.float32))
        return product.ravel()

    targets = np.eye(classes)[truth].ravel()
    operator = LinearOperator((len(targets), len(targets)), system, dtype=np.float64)
    dual, unfinished = cg(operator, targets, rtol=_TOLERANCE, maxiter=_MOST_STEPS)
    if unfinished:
        log.warning("The solver stopped after %d steps, short of its tolerance. Raise penalty.", _MOST_STEPS)
    return dual.reshape(-1, classes)
