"""Features from how a model's middle states vary over a text: the square root of their covariance.

A mean state says what a text is about. The covariance says which kinds of word occur in which kinds of
context, and its root keeps a few frequent kinds from drowning out the rest.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import torch
from torch.nn.functional import layer_norm, normalize
from transformers import AutoModel
from transformers.modeling_layers import GradientCheckpointingLayer

from nativelang.core.errors import InputError
from nativelang.trainers.common.language_model import fuse_activations
from nativelang.trainers.common.options import CheckpointOptions
from nativelang.trainers.common.pretrained import load_config, load_model
from nativelang.trainers.probe.cache import Cache, Tensors
from nativelang.trainers.probe.frozen_model import Extractor, FrozenModel, halved, whitening

# Of unit rows, a direction with less energy than this is rounding error.
_LEAST_ENERGY = 1e-4


def _normalised(states: torch.Tensor) -> torch.Tensor:
    return layer_norm(states.float(), states.shape[-1:])


def root_of_products(rows: torch.Tensor) -> torch.Tensor:
    """The matrix square root of `rows.T @ rows`, found in whichever of the two dimensions is smaller."""
    if len(rows) < rows.shape[1]:
        energies, mixes = torch.linalg.eigh(rows @ rows.T)
        factor = rows.T @ mixes * energies.clamp(min=_LEAST_ENERGY) ** -0.25
    else:
        energies, axes = torch.linalg.eigh(rows.T @ rows)
        factor = axes * energies.clamp(min=0) ** 0.5 * energies.clamp(min=_LEAST_ENERGY) ** -0.25
    return factor @ factor.T


@dataclass(frozen=True)
class Covariance(Extractor):
    state_mean: torch.Tensor
    state_axes: torch.Tensor
    centre: torch.Tensor  # what the roots of all texts have in common

    @property
    def size(self) -> int:
        return len(self._triangle)

    def tensors(self) -> Tensors:
        return {"state_mean": self.state_mean, "state_axes": self.state_axes, "centre": self.centre}

    @cached_property
    def _triangle(self) -> torch.Tensor:
        width = self.state_axes.shape[1]
        rows, columns = torch.triu_indices(width, width)
        return rows * width + columns

    def root(self, reading: Tensors) -> torch.Tensor:
        states = normalize((_normalised(reading["middle"]) - self.state_mean) @ self.state_axes, dim=1)
        return normalize(root_of_products(states).flatten(), dim=0)[self._triangle]

    def vector(self, reading: Tensors) -> torch.Tensor:
        return normalize(self.root(reading) - self.centre, dim=0)


class StateReader(FrozenModel):
    """The lower `layers` of any encoder or decoder, by default half of them. The rest are never loaded."""

    def __init__(
        self,
        checkpoint: str | Path,
        options: CheckpointOptions,
        cache: Cache | None,
        layers: int | None,
    ) -> None:
        config = load_config(checkpoint)
        text = config.get_text_config()
        self.layers = layers or -(-text.num_hidden_layers // 2)
        if self.layers > text.num_hidden_layers:
            raise InputError(f"Checkpoint {checkpoint} has {text.num_hidden_layers} layers. Lower layers.")
        text.num_hidden_layers, text.use_cache = self.layers, False
        if getattr(text, "layer_types", None):
            text.layer_types = text.layer_types[: self.layers]
        model = load_model(AutoModel, checkpoint, True, options.scoring_precision, config=config)
        if hasattr(model, "pooler"):  # it may have started at random, and would then change the digest
            model.pooler = None
        fuse_activations(model)
        super().__init__(model, checkpoint, options, cache)
        # A decoder ends with a normalisation that was learnt for its top layer, so read before that.
        self._top = [
            model,
            *(part for part in model.modules() if isinstance(part, GradientCheckpointingLayer)),
        ][-1]

    def _run(self, pieces: list[list[int]]) -> list[Tensors]:
        outputs = []
        with self._top.register_forward_hook(lambda _, __, output: outputs.append(output)):
            self.model(**self.splitter.pad(pieces).to(self.model.device))
        states = outputs[-1] if torch.is_tensor(outputs[-1]) else outputs[-1][0]
        start, after = len(self.splitter.prefix), len(self.splitter.suffix)
        return [
            {"middle": halved(states[row, start : len(piece) - after])} for row, piece in enumerate(pieces)
        ]

    def fit_extractor(self, readings: Sequence[Tensors], directions: int) -> Covariance:
        states = _normalised(torch.cat([reading["middle"] for reading in readings]))
        uncentred = Covariance(*whitening(states, directions), torch.zeros(1))
        read = [reading for reading in readings if len(reading["middle"])]
        return replace(uncentred, centre=sum(map(uncentred.root, read)) / len(read))

    def saved_extractor(self, tensors: Tensors) -> Covariance:
        return Covariance(**tensors)
