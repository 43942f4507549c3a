"""The saved models of `multi-lm`, and their losses: adapters on one base, or whole models taken in turn.

A folder holds `l1_00`, `l1_01`, ... in the order of the labels. Each is an ordinary checkpoint, or
else a PEFT adapter for the checkpoint in `base`.
"""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from peft import PeftModel
from safetensors.torch import load_file
from transformers import PreTrainedModel
from transformers.pytorch_utils import Conv1D

from nativelang.core.errors import InputError
from nativelang.core.progress import track
from nativelang.trainers.hardware import autocast, device
from nativelang.trainers.language_modeling import PredictionBatch, PredictionTask, token_losses
from nativelang.trainers.options import MultiLMOptions
from nativelang.trainers.pretrained import (
    load_headless_lm,
    loading_checkpoint,
    output_weights,
)
from nativelang.trainers.tokenization import score_in_order

BASE = "base"
VOCABULARY = "vocabulary.safetensors"


def model_names(count: int) -> list[str]:
    """Numbered, because a label may be any text, and neither a folder nor PEFT takes any name."""
    return [f"l1_{number:02d}" for number in range(count)]


def _layers(model: PreTrainedModel) -> tuple[str, torch.nn.ModuleList]:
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


def top_linear_modules(model: PreTrainedModel, top_layers: int) -> list[str]:
    """The names of the linear modules in the model's top layers."""
    prefix, layers = _layers(model)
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


class L1Models:
    """The models in a folder. Adapters stay in memory. Whole models are loaded in turn, at every call."""

    def __init__(self, folder: Path, count: int, options: MultiLMOptions) -> None:
        self.folder, self.names, self.options = folder.resolve(), model_names(count), options
        self.parts = [BASE, *self.names] if options.lora_rank else self.names
        self.task = PredictionTask(folder / self.parts[0], options)
        if options.vocabulary:
            self.task.vocabulary = load_file(folder / VOCABULARY)["ids"].clone()
        if options.lora_rank:
            base, (first, *others) = load_headless_lm(folder / BASE), self.names
            self.shared_layers = list(_layers(base)[1])[: -options.top_layers] if options.top_layers else []
            with loading_checkpoint(folder):
                self.model = PeftModel.from_pretrained(base, folder / first, first, torch_device="cpu")
                for name in others:
                    self.model.load_adapter(folder / name, name, torch_device="cpu")
            self.model.requires_grad_(False).eval().to(device())
            self.output = output_weights(self.model, self.task.vocabulary)

    def copy_to(self, folder: Path) -> None:
        if not self.folder.is_dir():
            raise InputError(
                f"The L1s' models were in {self.folder}, which is gone. Restore it, to save them."
            )
        for name in self.parts:
            shutil.copytree(self.folder / name, folder / name)
        if self.options.vocabulary:
            shutil.copy(self.folder / VOCABULARY, folder)

    def losses(self, pieces: Sequence[Sequence[int]]) -> np.ndarray:
        """An array [pieces, tokens, L1s]."""
        if self.options.lora_rank:
            return self._score(pieces, len(self.names), self._adapter_losses)
        return np.dstack([self._whole_model_losses(name, pieces) for name in track(self.names, "L1 models")])

    def _adapter_losses(self, batch: PredictionBatch) -> torch.Tensor:
        losses = []
        with run_once(self.shared_layers):  # the layers below the adapters are the same for every L1
            for name in self.names:
                self.model.set_adapter(name, inference_mode=True)
                losses.append(token_losses(self.model, self.output, batch))
        return torch.stack(losses, dim=2)

    def _whole_model_losses(self, name: str, pieces: Sequence[Sequence[int]]) -> np.ndarray:
        model = load_headless_lm(self.folder / name).requires_grad_(False).to(device())
        output = output_weights(model, self.task.vocabulary)
        return self._score(pieces, 1, lambda batch: token_losses(model, output, batch)[..., None])

    def _score(
        self,
        pieces: Sequence[Sequence[int]],
        models: int,
        batch_losses: Callable[[PredictionBatch], torch.Tensor],
    ) -> np.ndarray:
        """An array [pieces, tokens, models], from `batch_losses` of that shape."""
        longest, where = max(map(len, pieces), default=0), device()

        def score_rows(rows: np.ndarray) -> torch.Tensor:
            losses = batch_losses(self.task.batch([pieces[row] for row in rows], where))
            return torch.nn.functional.pad(losses, (0, 0, 0, longest - losses.shape[1])).flatten(1)

        with autocast(self.options.scoring_precision, where):
            flat = score_in_order(
                [len(piece) * self.task.passes for piece in pieces], score_rows, longest * models
            )
        return flat.reshape(len(pieces), longest, models)
