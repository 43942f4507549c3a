"""The probe's one pass of a frozen language model, through a cache."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from transformers import PreTrainedModel

from nativelang.trainers.common.hardware import autocast, device, number_type
from nativelang.trainers.common.language_model import is_masked
from nativelang.trainers.common.options import CheckpointOptions
from nativelang.trainers.common.splitter import TextSplitter, batches_by_length
from nativelang.trainers.probe.cache import Cache, Tensors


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


# Part of every cache key, so a change to what an entry holds must raise it.
FORMAT_VERSION = 1
_BATCH_TOKENS = 2048


def weights_digest(model: torch.nn.Module) -> str:
    digest = hashlib.sha256()
    for weight in model.parameters():
        digest.update(weight.detach().cpu().float().contiguous().numpy().data)
    return digest.hexdigest()[:32]


class FrozenModel(ABC):
    """Reads texts with a checkpoint. Each tensor of a reading has a row per token of the text.

    Every reading has `middle`: the state partway up the model, once it has seen the token.
    """

    def __init__(
        self,
        model: PreTrainedModel,
        checkpoint: str | Path,
        options: CheckpointOptions,
        cache: Cache | None,
    ) -> None:
        self.masked = is_masked(checkpoint)
        self.splitter = TextSplitter(checkpoint, options.max_tokens, causal=not self.masked)
        self.digest = weights_digest(model)
        self.model = model.requires_grad_(False).to(device())
        self.precision, self.cache = options.scoring_precision, cache
        self.number_type = number_type(self.precision, self.model.device)

    def read(self, texts: Sequence[str], sources: Sequence[str] | None = None) -> list[Tensors]:
        """One reading per text. A text may be the opening of the already cached source beside it.

        A causal model read that opening before it saw the rest, so it need not read it again.
        """
        readings: list[Tensors | None] = [None] * len(texts)
        if sources and not self.masked:
            openings = [row for row, text in enumerate(texts) if sources[row].startswith(text)]
            wholes = self._read([sources[row] for row in openings])
            for row, whole in zip(openings, wholes, strict=True):
                count = len(self.splitter.spans([texts[row]])[0])
                readings[row] = {name: tensor[:count] for name, tensor in whole.items()}
        rest = iter(self._read([text for text, done in zip(texts, readings, strict=True) if not done]))
        return [reading or next(rest) for reading in readings]

    def _read(self, texts: Sequence[str]) -> list[Tensors]:
        pieces = self.splitter.split(texts)
        ids = pieces.input_ids
        with torch.no_grad(), autocast(self.precision, self.model.device):
            keys = [self._key(piece) for piece in ids]
            found = {
                row: entry for row, key in enumerate(keys) if self.cache and (entry := self.cache.get(key))
            }
            missing = [row for row in range(len(ids)) if row not in found]
            for batch in batches_by_length([len(ids[row]) for row in missing], _BATCH_TOKENS):
                rows = [missing[place] for place in batch]
                for row, entry in zip(rows, self._run([ids[row] for row in rows]), strict=True):
                    found[row] = {name: tensor.cpu().contiguous() for name, tensor in entry.items()}
                    if self.cache:
                        self.cache.put(keys[row], found[row])
        by_text = [np.flatnonzero(pieces.document == text).tolist() for text in range(len(texts))]
        return [
            {name: torch.cat([found[row][name] for row in rows]) for name in found[0]} for rows in by_text
        ]

    def _key(self, piece: list[int]) -> str:
        made_by = f"{FORMAT_VERSION} {self.digest} {self.number_type} ".encode()
        return hashlib.sha256(made_by + np.array(piece, dtype="<i4").tobytes()).hexdigest()[:32]

    @abstractmethod
    def _run(self, pieces: list[list[int]]) -> list[Tensors]: ...

    @abstractmethod
    def fit_extractor(self, readings: Sequence[Tensors], directions: int) -> Extractor:
        """Estimate the features' scales and directions from a sample of the training texts."""

    @abstractmethod
    def saved_extractor(self, tensors: Tensors) -> Extractor: ...


def halved(states: torch.Tensor) -> torch.Tensor:
    limit = torch.finfo(torch.float16).max
    return states.float().clamp(-limit, limit).half()
