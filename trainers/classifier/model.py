"""Loading and running a sequence classifier."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import nn
from transformers import AutoModelForSequenceClassification, PreTrainedModel
from transformers.pytorch_utils import Conv1D

from nativelang.core.errors import InputError, first_line
from nativelang.trainers.common.hardware import device
from nativelang.trainers.common.options import Precision
from nativelang.trainers.common.pretrained import load_model
from nativelang.trainers.common.splitter import TextSplitter, score_in_order

_READ_THE_FIRST_TOKEN = ("bert", "roberta", "xlm-roberta")
# In larger batches a base-size model's activations outgrow the caches, and are paged in afresh at each layer.
_CPU_BATCH_TOKENS = 512


def load_classifier(folder: Path, labels: list[str], precision: Precision = "float32") -> PreTrainedModel:
    model = load_model(AutoModelForSequenceClassification, folder, complete=True, precision=precision).to(
        device()
    )
    if model.config.id2label != dict(enumerate(labels)):
        raise InputError(f"{folder} is damaged: config.json names other L1s. Restore it from a copy.")
    keep_first_token(model)
    return model


def keep_first_token(classifier: PreTrainedModel) -> None:
    """BERT's kind of head reads only the first token, so drop the others after the last attention."""
    config = classifier.config
    if config.model_type in _READ_THE_FIRST_TOKEN and not config.chunk_size_feed_forward:
        after_attention = classifier.base_model.encoder.layer[-1].attention.output
        after_attention.register_forward_pre_hook(lambda _, states: tuple(state[:, :1] for state in states))


def piece_logits(
    model: torch.nn.Module, splitter: TextSplitter, input_ids: Sequence[Sequence[int]], count: int
) -> np.ndarray:
    """The logits of each piece, in the order given."""
    where = next(model.parameters()).device

    def score_rows(rows: np.ndarray) -> torch.Tensor:
        return model(**splitter.pad([input_ids[row] for row in rows]).to(where))["logits"]

    batch_tokens = _CPU_BATCH_TOKENS if where.type == "cpu" else None
    return score_in_order([len(piece) for piece in input_ids], score_rows, count, batch_tokens)


class Int8Linear(nn.Module):
    """Rounds each output's weights and each token's inputs on a scale of their own.

    torch would use one scale for a whole batch, and a few tokens with huge activations would then
    leave the others only a few levels.
    """

    def __init__(self, layer: nn.Linear | Conv1D) -> None:
        from torch.ao.nn.quantized.dynamic import Linear
        from torch.ao.quantization import per_channel_dynamic_qconfig

        super().__init__()
        weight = layer.weight.T.contiguous() if isinstance(layer, Conv1D) else layer.weight
        plain = nn.Linear(weight.shape[1], weight.shape[0], bias=False, device="meta")
        plain.weight, plain.qconfig = nn.Parameter(weight), per_channel_dynamic_qconfig
        self.product = Linear.from_float(plain)
        self.bias = layer.bias
        self.weight = None  # some models look at it, and expect a quantised layer to have no tensor

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        # `abs` would copy the inputs, which costs more than reading them twice.
        scale = torch.maximum(inputs.amax(-1, keepdim=True), -inputs.amin(-1, keepdim=True)).clamp_(min=1e-8)
        outputs = self.product(inputs / scale)
        if self.bias is None:
            return outputs.mul_(scale)
        return torch.addcmul(self.bias, outputs, scale, out=outputs)


def quantize(model: nn.Module) -> None:
    """Replace the linear layers of `model`, which must be on the CPU and then cannot be trained."""
    try:
        if torch.backends.quantized.engine == "none":  # as on ARM
            torch.backends.quantized.engine = "qnnpack"
        with warnings.catch_warnings(action="ignore"):
            for parent in list(model.modules()):
                for name, layer in parent.named_children():
                    if isinstance(layer, nn.Linear | Conv1D):
                        setattr(parent, name, Int8Linear(layer))
    except (ImportError, RuntimeError) as error:
        raise InputError(
            f"This build of torch cannot run int8 ({first_line(error)}). Drop --int8."
        ) from error
