"""The Trainer for sequence classifiers: a class-weighted loss, and evaluation by document."""

from typing import Any

import numpy as np
import torch
from datasets import Dataset

from nativelang.core.documents import column
from nativelang.methods.pieces import PieceScores, log_softmax, pool
from nativelang.trainers.classifier.method import ClassifierOptions
from nativelang.trainers.classifier.model import piece_logits
from nativelang.trainers.common.trainer import BaseTrainer

# An L1 that a genre lacks keeps this share of it, so that its logit there does not run free.
_LEAST_SHARE = 0.01


def balanced_weights(labels: np.ndarray, count: int) -> np.ndarray:
    """A weight per class, such that the classes present weigh the same and the rows average 1."""
    sizes = np.bincount(labels, minlength=count)
    return len(labels) / (np.count_nonzero(sizes) * np.maximum(sizes, 1))


class DocumentTrainer(BaseTrainer):
    """Judges a classifier by held-out rows with a `labels` column."""

    def best_by(self) -> str:
        return "macro_f1" if self.context.metrics else "loss"

    def held_out_figures(self, rows: Dataset) -> dict[str, float]:
        """Figures for whole documents, since those are what the model will be asked about."""
        document, tokens, labels = (np.array(column(rows, name)) for name in ("document", "tokens", "labels"))
        count = self.model_config.num_labels
        logits = piece_logits(self.model.eval(), self.splitter, column(rows, "input_ids"), count)
        pieces = PieceScores(logits, document, tokens)
        true = labels[np.unique(document, return_index=True)[1]]
        losses = -log_softmax(pool(pieces, "logit"))[np.arange(len(true)), true]
        figures = {"loss": np.mean(losses * balanced_weights(true, count)[true])}
        if self.context.metrics:
            figures |= self.context.metrics(true, pool(pieces, "logit", self.options.pooling).argmax(axis=1))
        return figures


class ClassifierTrainer(DocumentTrainer):
    """Its rows have a `labels` column, and a `genre` column if they are of several."""

    options: ClassifierOptions

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        label_count = self.model_config.num_labels
        labels = np.array(column(self.train_dataset, "labels"))
        weights = balanced_weights(labels, label_count)
        weights = weights if self.options.class_weights else np.ones(label_count)
        self.class_weights = torch.tensor(weights, dtype=torch.float32, device=self.args.device)
        if "genre" in self.train_dataset.column_names:
            genres = np.array(column(self.train_dataset, "genre"))
            totals = np.zeros((genres.max() + 1, label_count))
            np.add.at(totals, (genres, labels), weights[labels])
            shares = totals / totals.sum(axis=1, keepdims=True).clip(min=1e-9)
            self._log_shares = self.class_weights.new_tensor(np.log(shares + _LEAST_SHARE))

    def label_loss(self, logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        # cross_entropy's own `weight` divides by each batch's total weight, which would make the
        # update depend on how a batch is split among processes and accumulation steps.
        losses = torch.nn.functional.cross_entropy(
            logits.float(), labels, reduction="none", label_smoothing=self.args.label_smoothing_factor
        )
        return (losses * self.class_weights[labels]).mean()

    def compute_loss(self, model: torch.nn.Module, inputs: dict[str, Any], **_: Any) -> torch.Tensor:
        outputs = model(input_ids=inputs["input_ids"], attention_mask=inputs["attention_mask"])
        # The loss is told each L1's share of the genre, so the model gains nothing by learning it.
        known = self._log_shares[inputs["genre"]] if "genre" in inputs else 0
        return self.label_loss(outputs["logits"] + known, inputs["labels"])
