"""Features from what surprised a language model. Each block has unit length before it is weighed.

- Surprises in context. A surprise is the written token's embedding less the one that the model
  expected. Its outer product with the model's state is the gradient of the output layer, so a
  linear model on their sum stands in for a fine-tuned language model per L1.
- Counts: how often each token was written, less how often it was expected.
- The mean state halfway up the model.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

import torch
from torch.nn.functional import embedding_bag, linear, normalize

from nativelang.trainers.common.language_model import load_body, output_weights
from nativelang.trainers.common.options import CheckpointOptions
from nativelang.trainers.probe.cache import Cache, Tensors
from nativelang.trainers.probe.frozen_model import Extractor, FrozenModel, halved, whitening

_BLOCK_WEIGHTS = (1.0, 0.5, 0.2)
GUESSES = 32
_GROUP = 64
_LOGIT_ROWS = 256


def _chances(reading: Tensors) -> torch.Tensor:
    return normalize(reading["chances"].float(), p=1, dim=1)


def _surprises(reading: Tensors, embeddings: torch.Tensor) -> torch.Tensor:
    expected = embedding_bag(reading["guesses"], embeddings, per_sample_weights=_chances(reading), mode="sum")
    return embeddings[reading["tokens"]] - expected


def top_values(logits: torch.Tensor, count: int) -> tuple[torch.Tensor, torch.Tensor]:
    """`logits.topk(count)`, several times faster on a CPU.

    The best `count` columns lie in the best `count` groups of columns, and a group's maximum is cheap.
    """
    rows, width = logits.shape
    whole = width // _GROUP
    if whole <= count:
        return logits.topk(min(count, width))
    groups = logits[:, : whole * _GROUP].unflatten(1, (whole, _GROUP)).amax(dim=2).topk(count).indices
    columns = (groups[:, :, None] * _GROUP + torch.arange(_GROUP, device=logits.device)).flatten(1)
    rest = torch.arange(whole * _GROUP, width, device=logits.device).expand(rows, -1)
    columns = torch.cat([columns, rest], dim=1)
    values, places = logits.gather(1, columns).topk(count)
    return values, columns.gather(1, places)


@dataclass(frozen=True)
class Surprises(Extractor):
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

    def vector(self, reading: Tensors) -> torch.Tensor:
        blocks = zip(_BLOCK_WEIGHTS, self._blocks(reading), strict=True)
        return torch.cat([weight**0.5 * normalize(block, dim=0) for weight, block in blocks])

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


class SurpriseReader(FrozenModel):
    """A whole language model. Beside `middle`, its readings have:

    - `tokens`: the token's id;
    - `guesses`, `chances`: the model's likeliest ids for that place, and their probabilities;
    - `context`: the final state, from which it guessed.
    """

    def __init__(self, checkpoint: str | Path, options: CheckpointOptions, cache: Cache | None) -> None:
        super().__init__(load_body(checkpoint), checkpoint, options, cache)
        self._output_weight, self._output_bias = output_weights(self.model)
        self.embeddings = self._output_weight.cpu()

    def _run(self, pieces: list[list[int]]) -> list[Tensors]:
        batch = self.splitter.pad(pieces).to(self.model.device)
        outputs = self.model(**batch, output_hidden_states=True)
        middle = outputs.hidden_states[len(outputs.hidden_states) // 2]
        weight, back = self._output_weight.to(self.number_type), 0 if self.masked else 1
        entries = []
        for row, piece in enumerate(pieces):
            start, end = len(self.splitter.prefix), len(piece) - len(self.splitter.suffix)
            context = outputs.logits[row, start - back : end - back]
            logits = (linear(part, weight, self._output_bias) for part in context.split(_LOGIT_ROWS))
            chances, guesses = zip(
                *(top_values(part.softmax(dim=1), GUESSES) for part in logits), strict=True
            )
            entry = {
                "tokens": batch["input_ids"][row, start:end].int(),
                "guesses": torch.cat(guesses).int(),
                "chances": torch.cat(chances).half(),
                "context": halved(context),
                "middle": halved(middle[row, start:end]),
            }
            entries.append(entry)
        return entries

    def fit_extractor(self, readings: Sequence[Tensors], directions: int) -> Surprises:
        sample = {name: torch.cat([reading[name] for reading in readings]) for name in readings[0]}
        counts = torch.bincount(sample["tokens"], minlength=len(self.embeddings))
        return Surprises(
            self.embeddings,
            *whitening(_surprises(sample, self.embeddings), directions),
            *whitening(sample["context"].float(), directions),
            *whitening(sample["middle"].float(), directions),
            (counts + 5.0) ** -0.5,
        )

    def saved_extractor(self, tensors: Tensors) -> Surprises:
        return Surprises(self.embeddings, **tensors)
