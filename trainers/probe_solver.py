"""Ridge regression on the probe's features, which are dense and too many to hold in memory."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from nativelang.core.errors import InputError
from nativelang.core.progress import log
from nativelang.methods.ridge_solver import Targets

_CELLS = 8_000_000
_TOLERANCE = 1e-3
_MOST_STEPS = 200


def _widened(values: np.ndarray) -> np.ndarray:
    """From float16 to float32, which NumPy does several times more slowly."""
    return torch.from_numpy(values).float().numpy()


def _column_blocks(matrix: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """A float16 matrix on disk, as float32 blocks that BLAS can take."""
    step = max(1024, _CELLS // max(1, len(matrix)))
    for start in range(0, matrix.shape[1], step):
        columns = slice(start, start + step)
        yield columns, _widened(matrix[:, columns])


def matrix_on_disk(rows: int, columns: int, folder: Path | None) -> np.ndarray:
    """Room for float16 features, in a file that vanishes with the array."""
    folder = folder or Path(tempfile.gettempdir())
    folder.mkdir(parents=True, exist_ok=True)
    if (needed := 2 * rows * columns) > shutil.disk_usage(folder).free:
        raise InputError(
            f"The features of {rows:,} texts need {needed / 1e9:.1f} GB in {folder}. "
            "Make room, or lower width (directions, for surprises)."
        )
    with tempfile.TemporaryFile(dir=folder) as file:
        return np.memmap(file, np.float16, "w+", shape=(rows, columns))


def dense_kernel(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`left @ right.T`."""
    kernel = np.zeros((len(left), len(right)))
    for columns, block in _column_blocks(right):
        kernel += (block if left is right else _widened(left[:, columns])) @ block.T
    return kernel


def primal_weights(matrix: np.ndarray, dual: np.ndarray) -> np.ndarray:
    """`matrix.T @ dual`."""
    return np.concatenate([block.T @ dual.astype(np.float32) for _, block in _column_blocks(matrix)])


def iterative_dual(matrix: np.ndarray, targets: Targets, penalty: float) -> np.ndarray:
    """DualRidge's `dual`, by conjugate gradients, for more rows than a Gram matrix can serve."""
    from scipy.sparse.linalg import LinearOperator, cg

    values, penalties = targets.values, penalty / targets.weights[:, None]

    def system(flat: np.ndarray) -> np.ndarray:
        dual = flat.reshape(values.shape)
        product = penalties * dual + dual.sum(axis=0)
        for _, block in _column_blocks(matrix):
            product += block @ (block.T @ dual.astype(np.float32))
        return product.ravel()

    operator = LinearOperator((values.size, values.size), system, dtype=np.float64)
    dual, unfinished = cg(operator, values.ravel().astype(float), rtol=_TOLERANCE, maxiter=_MOST_STEPS)
    if unfinished:
        log.warning("The solver stopped after %d steps, short of its tolerance. Raise penalty.", _MOST_STEPS)
    return dual.reshape(values.shape)
