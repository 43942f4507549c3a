"""What the probe's two kinds of features share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
import torch

from nativelang.trainers.probe.cache import Tensors


def whitening(rows: torch.Tensor, count: int) -> tuple[torch.Tensor, torch.Tensor]:
    """The mean of the rows, and axes along which their `count` main directions have unit variance."""
    mean = rows.mean(dim=0)
    centred = rows - mean
    variances, axes = np.linalg.eigh((centred.T @ centred).double().numpy() / len(rows))
    # A direction in which the sample hardly varies would be blown up into noise.
    variances = np.maximum(variances, 1e-3 * np.median(variances).clip(0) + 1e-6 * variances.mean() + 1e-12)
    return mean, torch.from_numpy(axes / np.sqrt(variances))[:, -count:].float().contiguous()


class Extractor(ABC):
    """Turns readings into features, by what was learnt of the training texts without their labels."""

    @property
    @abstractmethod
    def size(self) -> int: ...

    @abstractmethod
    def tensors(self) -> Tensors:
        """What must be saved of it."""

    @abstractmethod
    def vector(self, reading: Tensors) -> torch.Tensor: ...

    def matrix(self, readings: Sequence[Tensors]) -> np.ndarray:
        """A float32 row per reading. An empty text's is all zero."""
        matrix = np.zeros((len(readings), self.size), dtype=np.float32)
        for row, reading in enumerate(readings):
            if len(reading["middle"]):
                matrix[row] = self.vector(reading)
        return matrix
