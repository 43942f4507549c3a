"""LoRA adapters, through PEFT."""

from typing import Any

from peft import LoraConfig, PeftModel, get_peft_model, get_peft_model_state_dict, set_peft_model_state_dict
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
        adapted = get_peft_model(model, config)
    for weight in adapted.parameters():
        if weight.requires_grad:  # a head that is trained whole has the type of the frozen weights
            weight.data = weight.data.float()
    return adapted


def copy_adapters(source: PeftModel, destination: PeftModel) -> PeftModel:
    set_peft_model_state_dict(destination, get_peft_model_state_dict(source, save_embedding_layers=False))
    return destination


def merge_lora(model: PreTrainedModel | PeftModel) -> PreTrainedModel:
    """A plain model with any adapters folded in, which loads without PEFT or the base checkpoint."""
    if not isinstance(model, PeftModel):
        return model
    return model.merge_and_unload().to(model.get_input_embeddings().weight.dtype)
