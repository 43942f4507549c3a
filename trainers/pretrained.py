"""Loading and saving pretrained models, and LoRA. Whatever goes wrong becomes one line with a remedy."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError, OfflineModeIsEnabled
from peft import LoraConfig, PeftModel, get_peft_model, get_peft_model_state_dict
from peft.utils import CONFIG_NAME, SAFETENSORS_WEIGHTS_NAME
from safetensors.torch import save
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForMaskedLM,
    AutoTokenizer,
    BitsAndBytesConfig,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)
from transformers.activations import NewGELUActivation
from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES

from nativelang.core import InputError, first_line
from nativelang.core.errors import causes, is_full_disk
from nativelang.core.extras import require
from nativelang.storage.hub import Reference, explain_hub_error, pinned_checkpoint
from nativelang.storage.manifest import check_checkpoint
from nativelang.trainers.hardware import compute_dtype, device, quiet
from nativelang.trainers.options import Precision

# A tokenizer that knows no limit reports 1e30.
_NO_LIMIT = 1_000_000
_HUB_ERRORS = (HfHubHTTPError, LocalEntryNotFoundError, OfflineModeIsEnabled)


def _explain(name: str, error: Exception) -> str:
    if is_full_disk(error):
        return f"The disk is too full to download checkpoint {name}. Free some space, or set HF_HOME."
    if "for this kind of AutoModel" in str(error):
        return f"Checkpoint {name} is the wrong kind of model for this method. Choose another."
    if Path(name).is_dir():
        return f"{name} is damaged or is no checkpoint ({first_line(error)}). Restore it, or choose another."
    if hub_error := next((cause for cause in causes(error) if isinstance(cause, _HUB_ERRORS)), None):
        return explain_hub_error(hub_error, Reference(name), "checkpoint")
    return f"Cannot load checkpoint {name} ({first_line(error)}). Check the spelling, or choose another."


@contextmanager
def loading_checkpoint(checkpoint: str | Path) -> Iterator[str]:
    """Yield the name to load from, and turn any failure of the block into an InputError."""
    name = str(Path(checkpoint).expanduser()) if str(checkpoint).startswith("~/") else str(checkpoint)
    try:
        with quiet():
            yield pinned_checkpoint(name)
    except InputError:
        raise
    # The loaders raise many unrelated types, and `tokenizers` raises a bare Exception.
    except Exception as error:
        raise InputError(_explain(name, error)) from error


def load_config(checkpoint: str | Path) -> PreTrainedConfig:
    with loading_checkpoint(checkpoint) as name:
        return AutoConfig.from_pretrained(name, trust_remote_code=False)


def load_tokenizer(checkpoint: str | Path) -> PreTrainedTokenizerBase:
    """The checkpoint's tokenizer, with a pad token and the model's true length limit."""
    config = load_config(checkpoint)
    with loading_checkpoint(checkpoint) as name:
        # A writer who types "[SEP]" or "</s>" has written text, not a control token.
        tokenizer = AutoTokenizer.from_pretrained(name, split_special_tokens=True, trust_remote_code=False)
    # With its files missing, a tokenizer still loads, and knows only its special tokens.
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise InputError(f"Checkpoint {name} has no tokenizer files. Restore them, or choose another.")
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token or tokenizer.unk_token
    # Padding on the left would shift absolute positions. Only XLNet's kind of head needs it.
    tokenizer.padding_side = "left" if getattr(config, "summary_type", None) == "last" else "right"
    positions = getattr(config, "max_position_embeddings", None) or 0
    if 0 < positions < tokenizer.model_max_length:
        tokenizer.model_max_length = positions - (2 if "roberta" in config.model_type else 0)
    if tokenizer.model_max_length > _NO_LIMIT:
        tokenizer.model_max_length = 512
    return tokenizer


def _in_four_bits(precision: Precision) -> dict[str, Any]:
    require("bitsandbytes")
    config = BitsAndBytesConfig(
        load_in_4bit=True,
        bnb_4bit_quant_type="nf4",
        bnb_4bit_compute_dtype=compute_dtype(precision, device()),
        llm_int8_skip_modules=["score", "classifier", "pre_classifier", "pooler"],  # these are trained
    )
    return {"quantization_config": config, "device_map": {"": device()}}


def load_model(
    auto_class: Any,
    checkpoint: str | Path,
    complete: bool = False,
    precision: Precision = "float32",
    four_bit: bool = False,
    **settings: Any,
) -> PreTrainedModel:
    """A model in float32. `settings` go to `from_pretrained`.

    If `precision` means half precision here, the weights keep the type that they were saved in, which is
    half for large models. With `complete`, weights that the checkpoint lacks are an error, instead of
    starting at random.
    """
    settings["dtype"] = torch.float32 if compute_dtype(precision, device()) == torch.float32 else "auto"
    # The configuration could otherwise name a kernel on the Hub, which transformers would fetch and run.
    settings |= {"attn_implementation": None, "experts_implementation": None}
    settings |= _in_four_bits(precision) if four_bit else {}
    with loading_checkpoint(checkpoint) as name:
        check_checkpoint(Path(name))
        model, report = auto_class.from_pretrained(
            name, output_loading_info=True, trust_remote_code=False, **settings
        )
    # A bare encoder has a pooler, which a masked LM's checkpoint lacks and we never read.
    if complete and (missing := [key for key in report["missing_keys"] if not key.startswith("pooler.")]):
        raise InputError(
            f"Checkpoint {name} lacks weights that this method needs, such as "
            f"{min(missing)}. Restore it, or choose another."
        )
    return model


def save_checkpoint(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, folder: Path) -> None:
    """Write what plain `from_pretrained` and `pipeline` read: JSON and safetensors only."""
    with quiet():
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)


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


def adapter_files(model: PeftModel, base: Reference | None) -> dict[str, bytes]:
    """What PEFT's `save_pretrained` writes, less its blank card and the local path of the base."""
    name, revision = base or (None, None)
    config = model.active_peft_config.to_dict()
    config |= {"base_model_name_or_path": name, "revision": revision, "inference_mode": True}
    weights = get_peft_model_state_dict(model, save_embedding_layers=False)
    return {
        CONFIG_NAME: json.dumps(config, indent=2, default=sorted).encode(),
        SAFETENSORS_WEIGHTS_NAME: save(weights, metadata={"format": "pt"}),
    }


def write_adapter(files: Mapping[str, bytes], folder: Path) -> None:
    for name, content in files.items():
        folder.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)


def merge_lora(model: PreTrainedModel | PeftModel) -> PreTrainedModel:
    """A plain model with any adapters folded in, which loads without PEFT or the base checkpoint."""
    if not isinstance(model, PeftModel):
        return model
    return model.merge_and_unload().to(model.get_input_embeddings().weight.dtype)


def is_masked(checkpoint: str | Path) -> bool:
    """Whether the checkpoint fills in masks, as BERT does, or else predicts the next token."""
    config = load_config(checkpoint)
    if config.is_encoder_decoder:
        raise InputError(
            f"Checkpoint {checkpoint} is an encoder-decoder. Choose a causal or masked LM with --model."
        )
    return config.model_type in MODEL_FOR_MASKED_LM_MAPPING_NAMES and not getattr(config, "is_decoder", False)


def fuse_activations(model: PreTrainedModel) -> None:
    """GPT-2's activation function, in one kernel instead of seven."""
    for name, module in list(model.named_modules()):
        if isinstance(module, NewGELUActivation):
            model.set_submodule(name, torch.nn.GELU(approximate="tanh"))


@torch.no_grad()
def _remove_head(model: PreTrainedModel, causal: bool) -> bool:
    """Make `logits` the states that the output layer reads. False unless that layer alone was skipped."""
    head, samples = model.get_output_embeddings(), torch.tensor([[1, 2], [1, 3]])
    logits = model(input_ids=samples).logits
    # XLNet loads as a causal model, and would read each token that it is asked to predict.
    sees_ahead = not torch.allclose(logits[0, 0], logits[1, 0], atol=1e-3)
    if (causal and sees_ahead) or not isinstance(head, torch.nn.Linear):
        return False
    head.forward = lambda states: states
    states = model(input_ids=samples).logits
    return states.shape[-1] == head.in_features and torch.allclose(
        torch.nn.functional.linear(states, head.weight, head.bias), logits, atol=1e-3
    )


def load_headless_lm(checkpoint: str | Path) -> PreTrainedModel:
    """The model, whose `logits` are the states that its output layer would have read. It saves as usual."""
    masked = is_masked(checkpoint)
    model = load_model(AutoModelForMaskedLM if masked else AutoModelForCausalLM, checkpoint, complete=True)
    model.config.use_cache = False
    fuse_activations(model)
    if not _remove_head(model, causal=not masked):
        raise InputError(
            f"Checkpoint {checkpoint} is neither a causal nor a masked LM that ends in a plain linear output "
            "layer. Choose another with --model, such as a GPT-2, Llama, BERT or RoBERTa."
        )
    return model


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
