"""The losses and Trainers of language models: for masked-LM pretraining, and for `multi-lm`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from torch import nn
from transformers import PreTrainedModel
from transformers.pytorch_utils import Conv1D

from nativelang.core import InputError, column
from nativelang.core.documents import batches
from nativelang.trainers.base_trainer import BaseTrainer
from nativelang.trainers.options import MaskedLMOptions, MultiLMOptions
from nativelang.trainers.pretrained import is_masked, output_weights
from nativelang.trainers.tokenization import TextSplitter, score_in_order

OutputLayer = tuple[torch.Tensor, torch.Tensor | None]
_UNSCORED = -1
_LOGIT_ROWS = 512


class TokenLossTrainer(BaseTrainer):
    """For a language model, whose loss is a mean over the tokens that it predicts."""

    passes = 1  # how many times the model reads each piece

    def piece_losses(self, model: nn.Module, pieces: list[list[int]], seeds: np.ndarray) -> torch.Tensor:
        """Each piece's summed loss. Any random choice for a piece must follow from its seed."""
        raise NotImplementedError

    def predicted_tokens(self, rows: Dataset) -> np.ndarray:
        return np.array(column(rows, "tokens"))

    def run(self) -> nn.Module:
        # Dividing by a constant weighs all tokens alike, however a batch is split.
        self._tokens_per_piece = float(self.predicted_tokens(self.train_dataset).mean())
        return super().run()

    def compute_loss(self, model: nn.Module, inputs: dict[str, Any], **_: Any) -> torch.Tensor:
        losses = self.piece_losses(model, inputs["pieces"], self.example_seeds(inputs["row"]))
        return losses.mean() / self._tokens_per_piece

    def validation_metrics(self, rows: Dataset) -> dict[str, float]:
        """The loss per predicted token, with the same random choices every time."""
        pieces, model = column(rows, "input_ids"), self.model.eval()
        losses = score_in_order(
            [len(piece) * self.passes for piece in pieces],
            lambda batch: self.piece_losses(model, [pieces[row] for row in batch], batch)[:, None],
            width=1,
        )
        return {"loss": float(losses.sum() / self.predicted_tokens(rows).sum())}


def count_masked(tokens: np.ndarray, share: float) -> np.ndarray:
    return np.maximum(1, np.round(tokens * share)).astype(np.int64)


def mask_piece(
    piece: Sequence[int], splitter: TextSplitter, share: float, seed: Sequence[int]
) -> tuple[np.ndarray, np.ndarray]:
    """The piece with some of the writer's tokens hidden, and their positions.

    As in BERT, a tenth of the chosen tokens are replaced at random and a tenth are left alone.
    """
    random = np.random.default_rng(seed)
    own = np.arange(len(splitter.prefix), len(piece) - len(splitter.suffix))
    chosen = random.choice(own, count_masked(np.array(len(own)), share), replace=False)
    masked, draw = np.array(piece), random.random(len(chosen))
    masked[chosen[draw < 0.8]] = splitter.tokenizer.mask_token_id
    replaced = chosen[draw >= 0.9]
    masked[replaced] = random.integers(splitter.tokenizer.vocab_size, size=len(replaced))
    return masked, chosen


class MaskedLMTrainer(TokenLossTrainer):
    """None of its rows may be empty. Each epoch seeds new masks."""

    options: MaskedLMOptions

    def predicted_tokens(self, rows: Dataset) -> np.ndarray:
        return count_masked(super().predicted_tokens(rows), self.options.mask_share)

    def piece_losses(self, model: nn.Module, pieces: list[list[int]], seeds: np.ndarray) -> torch.Tensor:
        device = self.args.device
        masks = [
            mask_piece(piece, self.splitter, self.options.mask_share, (self.args.seed, draw))
            for piece, draw in zip(pieces, seeds.tolist(), strict=True)
        ]
        batch = self.splitter.pad([masked.tolist() for masked, _ in masks])
        rows = torch.tensor([row for row, (_, chosen) in enumerate(masks) for _ in chosen], device=device)
        positions = torch.tensor(np.concatenate([chosen for _, chosen in masks]), device=device)
        truth = self.splitter.pad(pieces)["input_ids"].to(device)[rows, positions]

        # Projecting onto the vocabulary is most of a small model's work, so only the masked
        # positions are projected.
        head = self.model.get_output_embeddings()
        with head.register_forward_pre_hook(lambda _, states: states[0][rows, positions]):
            logits = model(**batch.to(device))["logits"]
        logits = logits if logits.dim() == 2 else logits[rows, positions]
        losses = torch.nn.functional.cross_entropy(logits.float(), truth, reduction="none")
        return losses.new_zeros(len(pieces)).index_add(0, rows, losses)


def commonest_tokens(pieces: Dataset, splitter: TextSplitter, count: int) -> torch.Tensor:
    """The ids of the `count` tokens that occur in the most pieces, in ascending order."""
    uses = np.zeros(len(splitter.tokenizer), dtype=np.int64)
    for batch in batches(pieces, "input_ids"):
        for piece in batch:
            uses[piece[len(splitter.prefix) : len(piece) - len(splitter.suffix)]] += 1
    chosen = np.argsort(-uses, kind="stable")[: min(count, np.count_nonzero(uses))]
    return torch.from_numpy(np.sort(chosen))


@dataclass(frozen=True)
class PredictionBatch:
    """A batch of pieces, and the tokens in it that a model must predict. All L1s get the same."""

    inputs: dict[str, torch.Tensor]
    shape: tuple[int, int]  # the pieces, and the most tokens that the writer has in one
    states: tuple[torch.Tensor, torch.Tensor]  # the row and position in `inputs` that predict each token
    places: tuple[torch.Tensor, torch.Tensor]  # its piece, and its position among the writer's tokens
    targets: torch.Tensor  # its place in the vocabulary


class PredictionTask:
    """What every L1's model must predict, and from what.

    A masked model reads each piece `mask_every` times, with every so-many-th token hidden, so that
    each token is predicted exactly once. It is None for a causal model. With a `vocabulary`, the
    softmax runs over those ids alone, and any other token is read but costs nothing.
    """

    def __init__(self, checkpoint: str | Path, options: MultiLMOptions) -> None:
        self.mask_every = options.mask_every if is_masked(checkpoint) else None
        self.passes = self.mask_every or 1
        self.splitter = TextSplitter(checkpoint, options.max_tokens, causal=not self.mask_every)
        self.vocabulary: torch.Tensor | None = None

    def batch(self, pieces: Sequence[Sequence[int]], device: torch.device) -> PredictionBatch:
        inputs, first = dict(self.splitter.pad(pieces)), len(self.splitter.prefix)
        lengths = inputs["attention_mask"].sum(dim=1) - first - len(self.splitter.suffix)
        longest = int(lengths.max())
        piece, place = (torch.arange(longest) < lengths[:, None]).nonzero(as_tuple=True)
        targets = inputs["input_ids"][piece, first + place]
        if self.mask_every:
            inputs = {name: rows.repeat_interleave(self.mask_every, dim=0) for name, rows in inputs.items()}
            row, position = piece * self.mask_every + place % self.mask_every, first + place
            inputs["input_ids"][row, position] = self.splitter.tokenizer.mask_token_id
        else:
            row, position = piece, first + place - 1
        if self.vocabulary is not None:
            numbers = torch.full((len(self.splitter.tokenizer),), _UNSCORED)
            numbers[self.vocabulary] = torch.arange(len(self.vocabulary))
            targets = numbers[targets]
        scored = torch.stack([row, position, piece, place, targets])[:, targets != _UNSCORED]
        row, position, piece, place, targets = scored.to(device)
        inputs = {name: rows.to(device) for name, rows in inputs.items()}
        return PredictionBatch(inputs, (len(pieces), longest), (row, position), (piece, place), targets)


def token_losses(body: torch.nn.Module, output: OutputLayer, batch: PredictionBatch) -> torch.Tensor:
    """Losses in nats, of shape `batch.shape`, with 0 wherever nothing was predicted."""
    states = body(**batch.inputs)["logits"][batch.states]
    # Without gradients nothing needs all the logits at once, and they are the largest thing in memory.
    step = max(1, len(states)) if torch.is_grad_enabled() else _LOGIT_ROWS
    losses = [
        torch.nn.functional.cross_entropy(
            torch.nn.functional.linear(part, *output).float(), targets, reduction="none"
        )
        for part, targets in zip(states.split(step), batch.targets.split(step), strict=True)
    ]
    return torch.zeros(batch.shape, device=states.device).index_put(batch.places, torch.cat(losses))


def _stop_dropout(module: torch.nn.Module) -> None:
    if isinstance(module, torch.nn.Dropout):
        module.p = 0.0
    # OPT, Llama and others keep a plain rate instead, for a function that they call.
    for name, value in vars(module).items():
        if "dropout" in name and isinstance(value, float):
            setattr(module, name, 0.0)


class LanguageModelTrainer(TokenLossTrainer):
    """Trains a model from `load_headless_lm` on a `PredictionTask`."""

    options: MultiLMOptions

    def __init__(self, task: PredictionTask, **kwargs: Any) -> None:
        # The output layer is used outside `forward`, so DDP's search would take it for unused.
        super().__init__(splitter=task.splitter, ddp_find_unused_parameters=False, **kwargs)
        # The Trainer would write the tokenizer's stand-in pad token into the model's config.
        self.processing_class = None
        self.task, self.passes = task, task.passes
        if not self.options.dropout:
            self.model.apply(_stop_dropout)
        frozen = not self.model.get_output_embeddings().weight.requires_grad
        self._frozen_output = output_weights(self.model, task.vocabulary) if frozen else None

    def piece_losses(self, model: nn.Module, pieces: list[list[int]], seeds: np.ndarray) -> torch.Tensor:
        output = self._frozen_output or output_weights(self.model, self.task.vocabulary)
        # Accelerate's own autocast ends with the model's `forward`, before the output layer.
        with self.accelerator.autocast():
            return token_losses(model, output, self.task.batch(pieces, self.args.device)).sum(dim=1)


def layer_stack(model: PreTrainedModel) -> tuple[str, torch.nn.ModuleList]:
    """The name of the list of the model's layers, and that list."""
    count = getattr(model.config.get_text_config(), "num_hidden_layers", None)
    lists = [
        (name, module)
        for name, module in model.named_modules()
        if isinstance(module, torch.nn.ModuleList) and len(module) == count
    ]
    # XLM spreads each layer over several lists, and ALBERT repeats a single layer.
    if not lists or any(not name.startswith(lists[0][0]) for name, _ in lists):
        raise InputError("This checkpoint's layers are not one plain stack. Drop top_layers.")
    return lists[0]


def top_linear_modules(model: PreTrainedModel, top_layers: int | None) -> list[str] | str:
    """The names of the linear modules in the model's top layers, or PEFT's word for them all."""
    if not top_layers:
        return "all-linear"
    prefix, layers = layer_stack(model)
    return [
        name
        for number in range(len(layers))[-top_layers:]
        for name, module in layers[number].named_modules(prefix=f"{prefix}.{number}")
        if isinstance(module, torch.nn.Linear | Conv1D)
    ]


@contextmanager
def run_once(layers: Sequence[torch.nn.Module]) -> Iterator[None]:
    """Within the block, each layer computes its first call and repeats that output to the rest."""
    outputs = {}

    def forward(layer: torch.nn.Module, *args: Any, **kwargs: Any) -> Any:
        if layer not in outputs:
            outputs[layer] = type(layer).forward(layer, *args, **kwargs)
        return outputs[layer]

    for layer in layers:
        layer.forward = partial(forward, layer)
    try:
        yield
    finally:
        for layer in layers:
            del layer.forward
