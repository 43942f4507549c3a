"""Run a model's linear layers in 8 bits on a CPU, for `--int8`."""

import warnings

import torch
from torch import nn
from transformers.pytorch_utils import Conv1D

from nativelang.core import InputError, first_line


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
