"""A causal or masked language model, taken apart into its body and its output layer.

The output layer is half of a small model's work, so its callers choose which positions and which
part of the vocabulary go through it.
"""

from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoModelForMaskedLM, PreTrainedModel
from transformers.activations import NewGELUActivation
from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES

from nativelang.core.errors import InputError
from nativelang.trainers.common.pretrained import load_config, load_model


def is_masked(checkpoint: str | Path) -> bool:
    """Whether the checkpoint fills in masks, as BERT does, or else predicts the next token."""
    config = load_config(checkpoint)
    if config.is_encoder_decoder:
        raise InputError(
            f"Checkpoint {checkpoint} is an encoder-decoder. Choose a causal or masked LM with --model."
        )
    return config.model_type in MODEL_FOR_MASKED_LM_MAPPING_NAMES and not getattr(config, "is_decoder", False)


def _sees_ahead(model: PreTrainedModel) -> bool:
    with torch.no_grad():
        first, second = (model(input_ids=torch.tensor([[1, later]])).logits[0, 0] for later in (2, 3))
    return not torch.allclose(first, second, atol=1e-3)


def fuse_activations(model: PreTrainedModel) -> None:
    """GPT-2's activation function, in one kernel instead of seven."""
    for name, module in list(model.named_modules()):
        if isinstance(module, NewGELUActivation):
            model.set_submodule(name, torch.nn.GELU(approximate="tanh"))


def load_body(checkpoint: str | Path) -> PreTrainedModel:
    """The model, whose `logits` are the states that its output layer would have read. It saves as usual."""
    auto_class = AutoModelForMaskedLM if is_masked(checkpoint) else AutoModelForCausalLM
    model = load_model(auto_class, checkpoint, complete=True)
    model.config.use_cache = False
    # XLNet loads as a causal model, and would read each token that it is asked to predict.
    if auto_class is AutoModelForCausalLM and _sees_ahead(model):
        raise InputError(
            f"Checkpoint {checkpoint} is neither a causal nor a masked LM. "
            "Choose another with --model, such as a GPT-2, Llama, BERT or RoBERTa."
        )
    fuse_activations(model)
    head, sample = model.get_output_embeddings(), torch.arange(2)[None]
    if isinstance(head, torch.nn.Linear):
        with torch.no_grad():
            logits = model(input_ids=sample).logits
            head.forward = lambda states: states
            states = model(input_ids=sample).logits
            if states.shape[-1] == head.in_features and torch.allclose(
                torch.nn.functional.linear(states, head.weight, head.bias), logits, atol=1e-3
            ):
                return model
    raise InputError(
        f"Checkpoint {checkpoint} does not end in a plain linear output layer, which this method needs. "
        "Choose another with --model, such as a GPT-2, Llama, BERT or RoBERTa."
    )


def output_weights(
    model: PreTrainedModel, vocabulary: torch.Tensor | None = None
) -> tuple[torch.Tensor, torch.Tensor | None]:
    """The output layer's weight and bias, for the token ids in `vocabulary` or for all.

    The weight is centred, which leaves the softmax as it is. GPT-2's own logits lie near -100,
    where bf16 counts in steps of half a nat.
    """
    head = model.get_output_embeddings()
    rows = slice(None) if vocabulary is None else vocabulary
    weight = head.weight[rows]
    return weight - weight.detach().mean(dim=0), None if head.bias is None else head.bias[rows]
