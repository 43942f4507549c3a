"""The L1s' models on disk and at scoring: adapters on one base, or whole models taken in turn.

A folder holds `l1_00`, `l1_01`, ... in the order of the labels. Each is an ordinary checkpoint, or
else a PEFT adapter for the checkpoint in `base`.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from pathlib import Path
from typing import Any

import numpy as np
import torch
from peft import PeftModel, get_peft_model_state_dict
from peft.utils import SAFETENSORS_WEIGHTS_NAME
from safetensors.torch import save_file
from transformers import PreTrainedModel
from transformers.pytorch_utils import Conv1D

from nativelang.core.errors import InputError
from nativelang.core.progress import track
from nativelang.trainers.common.hardware import autocast, device
from nativelang.trainers.common.language_model import load_body, output_weights
from nativelang.trainers.common.options import Precision
from nativelang.trainers.common.pretrained import reading_checkpoint
from nativelang.trainers.common.scoring import score_in_order
from nativelang.trainers.multi_lm.losses import Examiner, Questions, token_losses

BASE = "base"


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


def save_adapter(model: PeftModel, folder: Path) -> None:
    """What `save_pretrained` writes, less its blank card and the path of the work folder."""
    config = copy(model.active_peft_config)
    config.base_model_name_or_path, config.inference_mode = BASE, True
    config.save_pretrained(folder)
    weights = get_peft_model_state_dict(model, save_embedding_layers=False)
    save_file(weights, folder / SAFETENSORS_WEIGHTS_NAME, metadata={"format": "pt"})


def _remembering(forward: Callable[..., Any]) -> Callable[..., Any]:
    outputs: list[Any] = []

    def first_output(*args: Any, **kwargs: Any) -> Any:
        if not outputs:
            outputs.append(forward(*args, **kwargs))
        return outputs[0]

    return first_output


@contextmanager
def run_once(layers: Sequence[torch.nn.Module]) -> Iterator[None]:
    """Within the block, each layer computes its first call and repeats that answer to the rest."""
    for layer in layers:
        layer.forward = _remembering(layer.forward)
    try:
        yield
    finally:
        for layer in layers:
            del layer.forward


def _losses(
    examiner: Examiner,
    pieces: Sequence[Sequence[int]],
    models: int,
    answer: Callable[[Questions], torch.Tensor],
    precision: Precision,
) -> np.ndarray:
    """An array [pieces, tokens, models], from an `answer` of that shape for each batch."""
    longest, where = max(map(len, pieces), default=0), device()

    def score_rows(rows: np.ndarray) -> torch.Tensor:
        losses = answer(examiner.ask([pieces[row] for row in rows], where))
        return torch.nn.functional.pad(losses, (0, 0, 0, longest - losses.shape[1])).flatten(1)

    with autocast(precision, where):
        flat = score_in_order(
            [len(piece) * examiner.readings for piece in pieces], score_rows, longest * models
        )
    return flat.reshape(len(pieces), longest, models)


class Adapters:
    """One base in memory, with every L1's adapter. The layers below the adapters run once for all."""

    def __init__(self, folder: Path, count: int, examiner: Examiner, top_layers: int | None) -> None:
        self.examiner, self.names = examiner, model_names(count)
        base = load_body(folder / BASE)
        self.shared_layers = list(_layers(base)[1])[:-top_layers] if top_layers else []
        with reading_checkpoint(folder):
            self.model = PeftModel.from_pretrained(
                base, folder / self.names[0], self.names[0], torch_device="cpu"
            )
            for name in self.names[1:]:
                self.model.load_adapter(folder / name, name, torch_device="cpu")
        self.model.requires_grad_(False).eval().to(device())
        self.output = output_weights(self.model, examiner.vocabulary)

    def losses(self, pieces: Sequence[Sequence[int]], precision: Precision) -> np.ndarray:
        return _losses(self.examiner, pieces, len(self.names), self._answer, precision)

    def _answer(self, questions: Questions) -> torch.Tensor:
        losses = []
        with run_once(self.shared_layers):
            for name in self.names:
                self.model.set_adapter(name, inference_mode=True)
                losses.append(token_losses(self.model, self.output, questions))
        return torch.stack(losses, dim=2)


class WholeModels:
    """Reads one L1's model at a time from the folder, at every call. Give it many texts at once."""

    def __init__(self, folder: Path, count: int, examiner: Examiner) -> None:
        self.examiner, self.folders = examiner, [folder.resolve() / name for name in model_names(count)]

    def losses(self, pieces: Sequence[Sequence[int]], precision: Precision) -> np.ndarray:
        each = [self._one_model(folder, pieces, precision) for folder in track(self.folders, "L1 models")]
        return np.concatenate(each, axis=2)

    def _one_model(self, folder: Path, pieces: Sequence[Sequence[int]], precision: Precision) -> np.ndarray:
        model = load_body(folder).requires_grad_(False).to(device())
        output = output_weights(model, self.examiner.vocabulary)
        return _losses(
            self.examiner, pieces, 1, lambda asked: token_losses(model, output, asked)[..., None], precision
        )
