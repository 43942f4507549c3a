"""Loading and running a sequence classifier."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, PreTrainedModel

from nativelang.core.errors import InputError
from nativelang.trainers.common.hardware import device
from nativelang.trainers.common.options import Precision
from nativelang.trainers.common.pretrained import load_model
from nativelang.trainers.common.scoring import score_in_order
from nativelang.trainers.common.splitter import TextSplitter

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
