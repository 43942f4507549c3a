"""LoRA adapters, through PEFT."""

from typing import Any

from peft import LoraConfig, PeftModel, get_peft_model
from transformers import PreTrainedModel
from transformers.pytorch_utils import Conv1D

from nativelang.trainers.common.quiet import quiet


def lora_config(model: PreTrainedModel, rank: int, **settings: Any) -> LoraConfig:
    """Adapters on every linear layer but the output. `settings` go to LoraConfig, and win."""
    defaults = {
        "r": rank,
        "lora_alpha": 2 * rank,
        "target_modules": "all-linear",
        # GPT-2 stores its weights transposed.
        "fan_in_fan_out": any(isinstance(module, Conv1D) for module in model.modules()),
    }
    return LoraConfig(**{**defaults, **settings})


def add_lora(model: PreTrainedModel, rank: int, **settings: Any) -> PreTrainedModel | PeftModel:
    """The model, frozen but for new adapters. Rank 0 leaves it as it is."""
    if not rank:
        return model
    with quiet():
        return get_peft_model(model, lora_config(model, rank, **settings))


def merge_lora(model: PreTrainedModel | PeftModel) -> PreTrainedModel:
    """A plain model with any adapters folded in, which loads without PEFT or the base checkpoint."""
    return model.merge_and_unload() if isinstance(model, PeftModel) else model
