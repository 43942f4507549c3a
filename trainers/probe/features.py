"""A text's features, from a `FrozenModel`'s reading of it. Each block has unit length before it is weighed.

- Surprises in context. A surprise is the written token's embedding less the one that the model
  expected. Its outer product with the model's state is the gradient of the output layer, so a
  linear model on their sum stands in for a fine-tuned language model per L1.
- Counts: how often each token was written, less how often it was expected.
- The mean state halfway up the model.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
import torch
from torch.nn.functional import embedding_bag, normalize

from nativelang.core.errors import InputError
from nativelang.trainers.probe.cache import Tensors

_BLOCK_WEIGHTS = (1.0, 0.5, 0.2)


def _chances(reading: Tensors) -> torch.Tensor:
    return normalize(reading["chances"].float(), p=1, dim=1)


def _surprises(reading: Tensors, embeddings: torch.Tensor) -> torch.Tensor:
    expected = embedding_bag(reading["guesses"], embeddings, per_sample_weights=_chances(reading), mode="sum")
    return embeddings[reading["tokens"]] - expected


def whitening(rows: torch.Tensor, count: int) -> tuple[torch.Tensor, torch.Tensor]:
    """The mean of the rows, and axes along which their `count` main directions have unit variance."""
    mean = rows.mean(dim=0)
    centred = rows - mean
    variances, axes = np.linalg.eigh((centred.T @ centred).double().numpy() / len(rows))
    # A direction in which the sample hardly varies would be blown up into noise.
    variances = np.maximum(variances, 1e-3 * np.median(variances).clip(0) + 1e-6 * variances.mean() + 1e-12)
    return mean, torch.from_numpy(axes / np.sqrt(variances))[:, -count:].float().contiguous()


@dataclass(frozen=True)
class FeatureExtractor:
    """What was learnt about the training texts' readings, none of it from their labels."""

    embeddings: torch.Tensor  # the model's own, which are not saved
    surprise_mean: torch.Tensor
    surprise_axes: torch.Tensor
    context_mean: torch.Tensor
    context_axes: torch.Tensor
    middle_mean: torch.Tensor
    middle_axes: torch.Tensor
    token_weights: torch.Tensor  # for the whole vocabulary; the rarer a token, the more it weighs

    @property
    def size(self) -> int:
        pairs = self.surprise_axes.shape[1] * self.context_axes.shape[1]
        return pairs + len(self.token_weights) + self.middle_axes.shape[1]

    def tensors(self) -> Tensors:
        return {field.name: getattr(self, field.name) for field in fields(self)[1:]}

    def matrix(self, readings: Sequence[Tensors]) -> np.ndarray:
        """A float32 row per reading. An empty text's is all zero."""
        matrix = np.zeros((len(readings), self.size), dtype=np.float32)
        for row, reading in enumerate(readings):
            if len(reading["tokens"]):
                blocks = zip(_BLOCK_WEIGHTS, self._blocks(reading), strict=True)
                matrix[row] = torch.cat([weight**0.5 * normalize(block, dim=0) for weight, block in blocks])
        return matrix

    @cached_property
    def _turned_embeddings(self) -> torch.Tensor:
        """Turning the embeddings once is cheaper than turning every surprise."""
        return self.embeddings @ self.surprise_axes

    def _blocks(self, reading: Tensors) -> list[torch.Tensor]:
        surprises = _surprises(reading, self._turned_embeddings) - self.surprise_mean @ self.surprise_axes
        contexts = (reading["context"].float() - self.context_mean) @ self.context_axes
        counts = torch.bincount(reading["tokens"], minlength=len(self.token_weights)).float()
        counts.index_add_(0, reading["guesses"].flatten(), -_chances(reading).flatten())
        middle = (reading["middle"].float().mean(dim=0) - self.middle_mean) @ self.middle_axes
        return [(surprises.T @ contexts).flatten(), counts * self.token_weights, middle]


def fit_extractor(embeddings: torch.Tensor, readings: Sequence[Tensors], directions: int) -> FeatureExtractor:
    """Estimate the features' scales and directions from a sample of the training texts."""
    if not any(len(reading["tokens"]) for reading in readings):
        raise InputError("The training texts are all empty. Check --text-column.")
    sample = {name: torch.cat([reading[name] for reading in readings]) for name in readings[0]}
    counts = torch.bincount(sample["tokens"], minlength=len(embeddings))
    return FeatureExtractor(
        embeddings,
        *whitening(_surprises(sample, embeddings), directions),
        *whitening(sample["context"].float(), directions),
        *whitening(sample["middle"].float(), directions),
        (counts + 5.0) ** -0.5,
    )
