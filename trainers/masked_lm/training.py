"""Continued masked-LM training on unlabelled text. The result is a checkpoint for other methods."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from nativelang.core.documents import Documents, column
from nativelang.core.errors import InputError
from nativelang.core.options import option
from nativelang.methods.contract import Context
from nativelang.trainers.common.options import NeuralOptions

if TYPE_CHECKING:
    from transformers import PreTrainedModel, PreTrainedTokenizerBase

    from nativelang.trainers.common.splitter import TextSplitter


@dataclass(frozen=True)
class MaskedLMOptions(NeuralOptions):
    epochs: float = 3
    validation_share: float = 0.05
    mask_share: float = option(0.15, "share of each piece's tokens to predict", low=0.01, high=1)


@dataclass(frozen=True)
class ContinuedModel:
    model: PreTrainedModel
    tokenizer: PreTrainedTokenizerBase
    # The loss per masked token on held-out authors, or None if there were none.
    loss_before: float | None
    loss_after: float | None


def _pieces_with_text(splitter: TextSplitter, documents: Documents | None) -> Documents | None:
    if not documents:
        return None
    pieces = splitter.dataset(documents)
    return pieces.select(np.flatnonzero(column(pieces, "tokens"))) or None


def continue_training(
    train: Documents, validation: Documents | None, options: MaskedLMOptions, context: Context
) -> ContinuedModel:
    from transformers import AutoModelForMaskedLM, set_seed

    from nativelang.trainers.common.pretrained import add_lora, load_model, merge_lora
    from nativelang.trainers.common.splitter import TextSplitter
    from nativelang.trainers.masked_lm.trainer import MaskedLMTrainer

    splitter = TextSplitter(options.model, options.max_tokens)
    rows, held_out = _pieces_with_text(splitter, train), _pieces_with_text(splitter, validation)
    if rows is None:
        raise InputError("The training texts are all empty. Check --text-column.")
    set_seed(context.seed)
    model = add_lora(load_model(AutoModelForMaskedLM, options.model), options.lora_rank)
    trainer = MaskedLMTrainer(model, splitter, options, context, rows, held_out)
    before = trainer.held_out_figures(held_out)["loss"] if held_out else None
    trained = trainer.run()
    after = trainer.held_out_figures(held_out)["loss"] if held_out else None
    # The saved tokenizer must read "[MASK]" as a mask again, or fill-mask could not use it.
    splitter.tokenizer.split_special_tokens = splitter.tokenizer.init_kwargs["split_special_tokens"] = False
    return ContinuedModel(merge_lora(trained), splitter.tokenizer, before, after)
