"""The `multi-lm` method: a language model for each L1, and the lowest loss wins."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from nativelang.core.documents import Documents
from nativelang.core.errors import InputError
from nativelang.core.options import option
from nativelang.methods.attribution import Attribution, Tokens
from nativelang.methods.contract import Method
from nativelang.methods.pieces import PieceScores
from nativelang.trainers.common.checkpoints import temporary_folder
from nativelang.trainers.common.options import NeuralOptions

if TYPE_CHECKING:
    from nativelang.trainers.common.splitter import Pieces
    from nativelang.trainers.multi_lm.models import Adapters, WholeModels


@dataclass(frozen=True)
class MultiLMOptions(NeuralOptions):
    model: str = "openai-community/gpt2"
    epochs: float = 3
    batch_size: int = 8
    # A few held-out texts per L1 would stop each model at another point, and add that noise to the scores.
    patience: int = 0
    lora_rank: int = 16
    top_layers: int | None = option(
        None, "adapt only this many top layers; those below run once for all L1s", low=1
    )
    shared_epochs: float = option(1, "passes over all the L1s together, before each gets its model", low=0)
    vocabulary: int | None = option(
        8192, "predict this many of the training texts' commonest tokens; none predicts all", low=2
    )
    mask_every: int = option(
        4, "a masked LM reads each piece this often, with one token in so many hidden", low=2
    )
    balance: bool = option(True, "give an L1 with more text a lower rate, so that all move equally far")
    dropout: bool = option(False, "keep the checkpoint's dropout on in training")

    def __post_init__(self) -> None:
        if self.top_layers and not self.lora_rank:
            raise InputError("Option top_layers needs adapters. Drop it, or set lora_rank above 0.")

    def rate_for(self, width: int) -> float:
        """Each model has few updates in which to become its L1's, so these exceed a classifier's."""
        if self.learning_rate is not None:
            return self.learning_rate
        return min((1e-3 if self.lora_rank else 1e-4) * 768 / width, 3e-3)


@dataclass(frozen=True)
class TokenLosses:
    """One text under every L1's model. The mean of `losses` over its tokens is the text's raw score."""

    spans: np.ndarray  # [tokens, 2], each token's first character and the one after its last
    losses: np.ndarray  # [tokens, labels], in nats; 0 for a token outside the vocabulary


class MultiLM(Method[MultiLMOptions]):
    options_class = MultiLMOptions
    score_kind = "loss"

    models: Adapters | WholeModels

    def fit(self, train: Documents, validation: Documents | None, target: Documents | None) -> None:
        from nativelang.trainers.common.hardware import from_main_process
        from nativelang.trainers.multi_lm.stages import train_models

        # The models wait for `save` on disk, because whole ones would not fit in memory.
        folder = (self.context.work_dir or from_main_process(temporary_folder(self))) / "models"
        train_models(folder, self, train, validation)
        self.load(folder)

    def score(self, texts: Sequence[str]) -> PieceScores:
        pieces, losses = self._losses(texts)
        means = losses.sum(axis=1, dtype=np.float64) / np.maximum(pieces.tokens, 1)[:, None]
        return PieceScores(means, pieces.document, pieces.tokens)

    def token_losses(self, texts: Sequence[str]) -> list[TokenLosses]:
        """What `score` adds up, token by token. The texts are cleaned ones, and the spans refer to them."""
        pieces, losses = self._losses(texts)
        own = losses[np.arange(losses.shape[1]) < pieces.tokens[:, None]]
        spans = self.models.task.splitter.spans(texts)
        parts = np.split(own, np.cumsum([len(text) for text in spans], dtype=np.int64))
        return [TokenLosses(*pair) for pair in zip(spans, parts[:-1], strict=True)]

    def contributions(self, tokens: Tokens) -> Attribution:
        [own] = self.token_losses([tokens.text])
        return Attribution(tokens.spread(own.spans, -own.losses / max(len(own.spans), 1)), "token-loss")

    def save(self, folder: Path) -> None:
        self.models.copy_to(folder)

    def load(self, folder: Path) -> None:
        from nativelang.trainers.multi_lm.models import Adapters, WholeModels

        kind = Adapters if self.options.lora_rank else WholeModels
        self.models = kind(folder, len(self.labels), self.options)

    def _losses(self, texts: Sequence[str]) -> tuple[Pieces, np.ndarray]:
        pieces = self.models.task.splitter.split(texts)
        return pieces, self.models.losses(pieces.input_ids)
