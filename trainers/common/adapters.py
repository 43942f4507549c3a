"""LoRA adapters, through PEFT."""

from typing import Any

from peft import LoraConfig, PeftModel, get_peft_model
from transformers import PreTrainedModel

from nativelang.trainers.common.quiet import quiet


def add_lora(
    model: PreTrainedModel, rank: int, modules: list[str] | str = "all-linear", **settings: Any
) -> PreTrainedModel | PeftModel:
    """The model, frozen but for new adapters. Rank 0 leaves it as it is. `settings` go to LoraConfig."""
    if not rank:
        return model
    config = LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=modules, **settings)
    with quiet():
        return get_peft_model(model, config)


def merge_lora(model: PreTrainedModel | PeftModel) -> PreTrainedModel:
    """A plain model with any adapters folded in, which loads without PEFT or the base checkpoint."""
    return model.merge_and_unload() if isinstance(model, PeftModel) else model
