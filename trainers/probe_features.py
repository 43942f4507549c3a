"""The probe's features, from one pass of a frozen language model: `Covariance` or `Surprises`."""

import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import embedding_bag, layer_norm, linear, normalize
from transformers import AutoModel, PreTrainedModel
from transformers.modeling_layers import GradientCheckpointingLayer

from nativelang.core import InputError
from nativelang.trainers import pretrained
from nativelang.trainers.hardware import autocast, compute_dtype, device
from nativelang.trainers.options import ProbeOptions
from nativelang.trainers.probe_cache import Cache, Tensors
from nativelang.trainers.tokenization import TextSplitter, batches_by_length

# Part of every cache key, so a change to what an entry holds must raise it.
_CACHE_VERSION = 2
_BATCH_TOKENS = 2048
# Of unit rows, a direction with less energy than this is rounding error.
_LEAST_ENERGY = 1e-4
_BLOCK_WEIGHTS = (1.0, 0.5, 0.2)
_TOP_TOKENS = 32
_LOGIT_ROWS = 256


class FeatureExtractor(ABC):
    """Runs a frozen model through a cache, and turns each text's activations into a vector.

    A text's activations are tensors with a row per token. `middle` is the hidden state partway up the model.
    """

    statistics: Tensors  # from `estimate`; they are saved with the probe

    def __init__(
        self, model: PreTrainedModel, checkpoint: str | Path, options: ProbeOptions, cache: Cache | None
    ) -> None:
        self.options, self.cache, self.masked = options, cache, pretrained.is_masked(checkpoint)
        self.splitter = TextSplitter(checkpoint, options.max_tokens, causal=not self.masked)
        self.digest = _weights_digest(model)
        self.model = model.requires_grad_(False).to(device())
        self.dtype = compute_dtype(options.scoring_precision, self.model.device)

    @abstractmethod
    def forward(self, pieces: list[list[int]]) -> list[Tensors]:
        """The activations of each piece in a batch."""

    @abstractmethod
    def estimate(self, sample: list[Tensors]) -> None:
        """Set `statistics`, the features' scales and directions, from training texts without their labels."""

    @abstractmethod
    def vector(self, activations: Tensors) -> torch.Tensor:
        """The features of a text that is not empty."""

    def activations(self, texts: Sequence[str], sources: Sequence[str] | None = None) -> list[Tensors]:
        """Each text's activations. A text may be the opening of the already cached source beside it.

        A causal model computed that opening before it saw the rest, so it need not run again.
        """
        wholes = list(texts)
        if sources and not self.masked:
            wholes = [old if old.startswith(new) else new for new, old in zip(texts, sources, strict=True)]
        pieces = self.splitter.split(wholes)
        by_piece, by_text = self._cached_forward(pieces.input_ids), []
        for number, text in enumerate(texts):
            parts = [by_piece[row] for row in np.flatnonzero(pieces.document == number)]
            end = None if text == wholes[number] else len(self.splitter.spans([text])[0])
            by_text.append({name: tensor[:end] for name, tensor in _concatenated(parts).items()})
        return by_text

    def _cached_forward(self, pieces: list[list[int]]) -> list[Tensors]:
        keys = [self._key(piece) for piece in pieces]
        found = [(self.cache and self.cache.get(key)) or {} for key in keys]
        missing = np.flatnonzero([not entry for entry in found])
        with torch.no_grad(), autocast(self.options.scoring_precision, self.model.device):
            for batch in batches_by_length([len(pieces[row]) for row in missing], _BATCH_TOKENS):
                rows = missing[batch]
                for row, entry in zip(rows, self.forward([pieces[row] for row in rows]), strict=True):
                    found[row] = {name: tensor.cpu().contiguous() for name, tensor in entry.items()}
                    if self.cache:
                        self.cache.put(keys[row], found[row])
        return found

    def _key(self, piece: list[int]) -> str:
        made_by = f"{_CACHE_VERSION} {type(self).__name__} {self.digest} {self.dtype} ".encode()
        return hashlib.sha256(made_by + np.array(piece, dtype="<i4").tobytes()).hexdigest()[:32]


class Covariance(FeatureExtractor):
    """The square root of the covariance of a text's middle states. The upper layers are never loaded.

    A mean state says what a text is about. The covariance says which kinds of word occur in which kinds of
    context, and its root keeps a few frequent kinds from drowning out the rest.
    """

    def __init__(self, checkpoint: str | Path, options: ProbeOptions, cache: Cache | None) -> None:
        config = pretrained.load_config(checkpoint)
        text = config.get_text_config()
        layers = options.layers or math.ceil(text.num_hidden_layers / 2)
        if layers > text.num_hidden_layers:
            raise InputError(f"Checkpoint {checkpoint} has {text.num_hidden_layers} layers. Lower layers.")
        text.num_hidden_layers, text.use_cache = layers, False
        if getattr(text, "layer_types", None):
            text.layer_types = text.layer_types[:layers]
        model = pretrained.load_model(AutoModel, checkpoint, True, options.scoring_precision, config=config)
        if hasattr(model, "pooler"):  # it may have started at random, and would then change the digest
            model.pooler = None
        pretrained.fuse_activations(model)
        super().__init__(model, checkpoint, replace(options, layers=layers), cache)
        # A decoder ends with a normalisation that was learnt for its top layer, so read before that.
        blocks = [part for part in model.modules() if isinstance(part, GradientCheckpointingLayer)]
        self._top = blocks[-1] if blocks else model

    def forward(self, pieces: list[list[int]]) -> list[Tensors]:
        outputs = []
        with self._top.register_forward_hook(lambda _, __, output: outputs.append(output)):
            self.model(**self.splitter.pad(pieces).to(self.model.device))
        states = _to_float16(outputs[-1] if torch.is_tensor(outputs[-1]) else outputs[-1][0])
        start, after = len(self.splitter.prefix), len(self.splitter.suffix)
        return [{"middle": states[row, start : len(piece) - after]} for row, piece in enumerate(pieces)]

    def estimate(self, sample: list[Tensors]) -> None:
        self.statistics = whitening("state", _normalised(_concatenated(sample)["middle"]), self.options.width)
        self.statistics["centre"] = sum(map(self._root, sample)) / len(sample)

    def vector(self, activations: Tensors) -> torch.Tensor:
        return normalize(self._root(activations) - self.statistics["centre"], dim=0)

    def _root(self, activations: Tensors) -> torch.Tensor:
        states = normalize(whitened("state", _normalised(activations["middle"]), self.statistics), dim=1)
        root = root_of_products(states)
        return normalize(root.flatten(), dim=0)[torch.ones_like(root, dtype=torch.bool).triu().flatten()]


class Surprises(FeatureExtractor):
    """Three blocks of features, from how a text differs from what a whole language model expected.

    - Surprises in context. A surprise is the written token's embedding less the expected one. Its outer
      product with the final hidden state is the gradient of the output layer, so a linear model on their
      sum stands in for a fine-tuned language model per L1.
    - Counts: how often each token was written, less how often it was expected.
    - The mean hidden state halfway up the model.
    """

    def __init__(self, checkpoint: str | Path, options: ProbeOptions, cache: Cache | None) -> None:
        super().__init__(pretrained.load_headless_lm(checkpoint), checkpoint, options, cache)
        self._output_weight, self._output_bias = pretrained.output_weights(self.model)
        self.embeddings = self._output_weight.cpu()

    def forward(self, pieces: list[list[int]]) -> list[Tensors]:
        batch = self.splitter.pad(pieces).to(self.model.device)
        outputs = self.model(**batch, output_hidden_states=True)
        middle = outputs.hidden_states[len(outputs.hidden_states) // 2]
        weight, back = self._output_weight.to(self.dtype), 0 if self.masked else 1
        entries = []
        for row, piece in enumerate(pieces):
            start, end = len(self.splitter.prefix), len(piece) - len(self.splitter.suffix)
            context = outputs.logits[row, start - back : end - back]
            logits = (linear(part, weight, self._output_bias) for part in context.split(_LOGIT_ROWS))
            top = [part.softmax(dim=1).topk(min(_TOP_TOKENS, len(weight))) for part in logits]
            entry = {
                "tokens": batch["input_ids"][row, start:end].int(),
                "top_ids": torch.cat([part.indices for part in top]).int(),
                "top_probabilities": torch.cat([part.values for part in top]).half(),
                "context": _to_float16(context),
                "middle": _to_float16(middle[row, start:end]),
            }
            entries.append(entry)
        return entries

    def estimate(self, sample: list[Tensors]) -> None:
        whole, count = _concatenated(sample), self.options.directions
        self.statistics = {
            **whitening("surprise", self._surprises(whole)[0], count),
            **whitening("context", whole["context"].float(), count),
            **whitening("middle", whole["middle"].float(), count),
            # The rarer a token, the more it weighs.
            "token_weights": (torch.bincount(whole["tokens"], minlength=len(self.embeddings)) + 5.0) ** -0.5,
        }

    def vector(self, activations: Tensors) -> torch.Tensor:
        surprises, counts = self._surprises(activations)
        contexts = whitened("context", activations["context"].float(), self.statistics)
        blocks = (
            (whitened("surprise", surprises, self.statistics).T @ contexts).flatten(),
            counts * self.statistics["token_weights"],
            whitened("middle", activations["middle"].float().mean(dim=0), self.statistics),
        )
        weighted = zip(_BLOCK_WEIGHTS, blocks, strict=True)
        return torch.cat([weight**0.5 * normalize(block, dim=0) for weight, block in weighted])

    def _surprises(self, activations: Tensors) -> tuple[torch.Tensor, torch.Tensor]:
        """What was written less what was expected: an embedding per position, and a count per token id."""
        tokens, ids = activations["tokens"], activations["top_ids"]
        probabilities = normalize(activations["top_probabilities"].float(), p=1, dim=1)
        expected = embedding_bag(ids, self.embeddings, per_sample_weights=probabilities, mode="sum")
        counts = torch.bincount(tokens, minlength=len(self.embeddings)).float()
        counts.index_add_(0, ids.flatten(), -probabilities.flatten())
        return self.embeddings[tokens] - expected, counts


def whitening(name: str, rows: torch.Tensor, count: int) -> Tensors:
    """The mean of the rows, and axes along which their `count` principal components have unit variance."""
    mean = rows.mean(dim=0)
    centred = rows - mean
    variances, axes = np.linalg.eigh((centred.T @ centred).double().numpy() / len(rows))
    # A direction in which the sample hardly varies would be blown up into noise.
    variances = np.maximum(variances, 1e-3 * np.median(variances).clip(0) + 1e-6 * variances.mean() + 1e-12)
    axes = torch.from_numpy(axes / np.sqrt(variances))[:, -count:]
    return {f"{name}_mean": mean, f"{name}_axes": axes.float().contiguous()}


def whitened(name: str, rows: torch.Tensor, statistics: Tensors) -> torch.Tensor:
    return (rows - statistics[f"{name}_mean"]) @ statistics[f"{name}_axes"]


def root_of_products(rows: torch.Tensor) -> torch.Tensor:
    """The matrix square root of `rows.T @ rows`, found in whichever of the two dimensions is smaller."""
    if len(rows) < rows.shape[1]:
        energies, mixes = torch.linalg.eigh(rows @ rows.T)
        factor = rows.T @ mixes * energies.clamp(min=_LEAST_ENERGY) ** -0.25
    else:
        energies, axes = torch.linalg.eigh(rows.T @ rows)
        factor = axes * energies.clamp(min=0) ** 0.5 * energies.clamp(min=_LEAST_ENERGY) ** -0.25
    return factor @ factor.T


def _normalised(states: torch.Tensor) -> torch.Tensor:
    return layer_norm(states.float(), states.shape[-1:])


def _concatenated(parts: list[Tensors]) -> Tensors:
    return {name: torch.cat([part[name] for part in parts]) for name in parts[0]}


def _weights_digest(model: torch.nn.Module) -> str:
    digest = hashlib.sha256()
    for weight in model.parameters():
        digest.update(weight.detach().cpu().float().contiguous().numpy().data)
    return digest.hexdigest()[:32]


def _to_float16(states: torch.Tensor) -> torch.Tensor:
    limit = torch.finfo(torch.float16).max
    return states.float().clamp(-limit, limit).half()
