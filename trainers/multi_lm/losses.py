"""The loss of each token under one language model. Training, scoring and explaining all come here."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from datasets import Dataset

from nativelang.core.documents import batches
from nativelang.trainers.common.encoding import Cutter

Output = tuple[torch.Tensor, torch.Tensor | None]

_UNSCORED = -1
_LOGIT_ROWS = 512


def commonest_tokens(pieces: Dataset, cutter: Cutter, count: int) -> torch.Tensor:
    """The ids of the `count` tokens that occur in the most pieces, in ascending order."""
    uses = np.zeros(len(cutter.tokenizer), dtype=np.int64)
    for batch in batches(pieces, "input_ids"):
        for piece in batch:
            uses[piece[len(cutter.prefix) : len(piece) - len(cutter.suffix)]] += 1
    chosen = np.argsort(-uses, kind="stable")[: min(count, np.count_nonzero(uses))]
    return torch.from_numpy(np.sort(chosen))


@dataclass(frozen=True)
class Questions:
    """A batch of pieces, and the tokens in it that a model must predict. No L1 has its own."""

    inputs: dict[str, torch.Tensor]
    shape: tuple[int, int]  # the pieces, and the most tokens that the writer has in one
    states: tuple[torch.Tensor, torch.Tensor]  # the row and position in `inputs` that predict each token
    places: tuple[torch.Tensor, torch.Tensor]  # its piece, and its position among the writer's tokens
    answers: torch.Tensor  # its place in the vocabulary


@dataclass(frozen=True)
class Examiner:
    """Decides what is asked of every L1's model.

    A masked model reads each piece `mask_every` times, with every so-many-th token hidden, so that
    each token is predicted exactly once. It is None for a causal model. With a `vocabulary`, the
    softmax runs over those ids alone, and any other token is read but costs nothing.
    """

    cutter: Cutter
    mask_every: int | None
    vocabulary: torch.Tensor | None

    @property
    def readings(self) -> int:
        return self.mask_every or 1

    def ask(self, pieces: Sequence[Sequence[int]], device: torch.device) -> Questions:
        inputs, first = self.cutter.pad(pieces), len(self.cutter.prefix)
        lengths = inputs["attention_mask"].sum(dim=1) - first - len(self.cutter.suffix)
        longest = int(lengths.max())
        piece, place = (torch.arange(longest) < lengths[:, None]).nonzero(as_tuple=True)
        answers = inputs["input_ids"][piece, first + place]
        if self.mask_every:
            inputs = {name: rows.repeat_interleave(self.mask_every, dim=0) for name, rows in inputs.items()}
            row, position = piece * self.mask_every + place % self.mask_every, first + place
            inputs["input_ids"][row, position] = self.cutter.tokenizer.mask_token_id
        else:
            row, position = piece, first + place - 1
        if self.vocabulary is not None:
            numbers = torch.full((len(self.cutter.tokenizer),), _UNSCORED)
            numbers[self.vocabulary] = torch.arange(len(self.vocabulary))
            answers = numbers[answers]
        asked = torch.stack([row, position, piece, place, answers])[:, answers != _UNSCORED]
        row, position, piece, place, answers = asked.to(device)
        inputs = {name: rows.to(device) for name, rows in inputs.items()}
        return Questions(inputs, (len(pieces), longest), (row, position), (piece, place), answers)


def token_losses(body: torch.nn.Module, output: Output, questions: Questions) -> torch.Tensor:
    """Losses in nats, of shape `questions.shape`, with 0 wherever nothing was asked."""
    states = body(**questions.inputs)["logits"][questions.states]
    # Without gradients nothing needs all the logits at once, and they are the largest thing in memory.
    step = max(1, len(states)) if torch.is_grad_enabled() else _LOGIT_ROWS
    losses = [
        torch.nn.functional.cross_entropy(
            torch.nn.functional.linear(part, *output).float(), answers, reduction="none"
        )
        for part, answers in zip(states.split(step), questions.answers.split(step), strict=True)
    ]
    return torch.zeros(questions.shape, device=states.device).index_put(questions.places, torch.cat(losses))
