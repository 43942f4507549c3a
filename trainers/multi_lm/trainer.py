"""The Trainer for one language model, causal or masked."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from datasets import Dataset

from nativelang.core.documents import column
from nativelang.trainers.common.arguments import BaseArguments
from nativelang.trainers.common.language_model import output_weights
from nativelang.trainers.common.scoring import score_in_order
from nativelang.trainers.common.trainer import BaseTrainer
from nativelang.trainers.multi_lm.losses import Examiner, token_losses


@dataclass
class LanguageModelArguments(BaseArguments):
    dropout: bool = field(default=False, metadata={"help": "Keep the checkpoint's dropout on."})


def _collate(rows: list[dict[str, Any]]) -> dict[str, Any]:
    return {"pieces": [row["input_ids"] for row in rows]}


def _stop_dropout(module: torch.nn.Module) -> None:
    if isinstance(module, torch.nn.Dropout):
        module.p = 0.0
    # OPT, Llama and others keep a plain rate instead, for a function that they call.
    for name, value in vars(module).items():
        if "dropout" in name and isinstance(value, float):
            setattr(module, name, 0.0)


class LanguageModelTrainer(BaseTrainer):
    """Trains a model from `load_body` on the rows of `Cutter.dataset`."""

    def __init__(self, *, examiner: Examiner, **kwargs: Any) -> None:
        super().__init__(data_collator=_collate, **kwargs)
        self.examiner = examiner
        self.model_accepts_loss_kwargs = False
        # Dividing by a constant weighs all tokens alike, however a batch is split.
        self._tokens_per_piece = float(np.mean(column(self.train_dataset, "tokens")))
        if not self.args.dropout:
            self.model.apply(_stop_dropout)
        frozen = not self.model.get_output_embeddings().weight.requires_grad
        self._frozen_output = output_weights(self.model, examiner.vocabulary) if frozen else None

    def compute_loss(self, model: torch.nn.Module, inputs: dict[str, Any], **_: Any) -> torch.Tensor:
        return self._piece_losses(model, inputs["pieces"]).mean() / self._tokens_per_piece

    def evaluate(
        self, eval_dataset: Dataset | None = None, ignore_keys: Any = None, metric_key_prefix: str = "eval"
    ) -> dict[str, float]:
        rows = self.eval_dataset if eval_dataset is None else eval_dataset
        pieces, model = column(rows, "input_ids"), self.model.eval()
        losses = score_in_order(
            [len(piece) * self.examiner.readings for piece in pieces],
            lambda batch: self._piece_losses(model, [pieces[row] for row in batch])[:, None],
            width=1,
        )
        return self.report_evaluation({"loss": losses.sum() / sum(column(rows, "tokens"))}, metric_key_prefix)

    def _piece_losses(self, model: torch.nn.Module, pieces: list[list[int]]) -> torch.Tensor:
        output = self._frozen_output or output_weights(self.model, self.examiner.vocabulary)
        # Accelerate's own autocast ends with the model's `forward`, before the output layer.
        with self.accelerator.autocast():
            return token_losses(model, output, self.examiner.ask(pieces, self.args.device)).sum(dim=1)
