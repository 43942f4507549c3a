"""The Trainer for sequence classifiers: a class-weighted loss, and evaluation by document."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from datasets import Dataset

from nativelang.core.documents import column
from nativelang.core.pieces import PieceScores, log_softmax, pool
from nativelang.trainers.common.arguments import BaseArguments
from nativelang.trainers.common.encoding import Cutter
from nativelang.trainers.common.scoring import score_in_order
from nativelang.trainers.common.trainer import BaseTrainer

Metrics = Callable[[np.ndarray, np.ndarray], dict[str, float]]

# In larger batches a base-size model's activations outgrow the caches, and are paged in afresh at each layer.
_CPU_BATCH_TOKENS = 512


@dataclass
class ClassifierArguments(BaseArguments):
    class_weights: bool = field(default=True, metadata={"help": "Give every L1 the same total weight."})
    pooling: str = field(
        default="mean", metadata={"help": "How pieces combine in evaluation.", "choices": ["mean", "vote"]}
    )


def balanced_weights(labels: np.ndarray, count: int) -> np.ndarray:
    """A weight per class, such that the classes present weigh the same and the rows average 1."""
    sizes = np.bincount(labels, minlength=count)
    return len(labels) / (np.count_nonzero(sizes) * np.maximum(sizes, 1))


def piece_logits(
    model: torch.nn.Module, cutter: Cutter, input_ids: Sequence[Sequence[int]], count: int
) -> np.ndarray:
    """The logits of each piece, in the order given."""
    device = next(model.parameters()).device

    def score_rows(rows: np.ndarray) -> torch.Tensor:
        batch = cutter.pad([input_ids[row] for row in rows])
        return model(**{name: tensor.to(device) for name, tensor in batch.items()})["logits"]

    batch_tokens = _CPU_BATCH_TOKENS if device.type == "cpu" else None
    return score_in_order([len(piece) for piece in input_ids], score_rows, count, batch_tokens)


class ClassifierTrainer(BaseTrainer):
    """Trains on the rows of `Cutter.dataset`, with a `labels` column added."""

    def __init__(self, *, cutter: Cutter, label_count: int, metrics: Metrics | None, **kwargs: Any) -> None:
        super().__init__(data_collator=self.collate, processing_class=cutter.tokenizer, **kwargs)
        self.cutter, self.label_count, self.metrics = cutter, label_count, metrics
        # Our loss is a mean over one device's batch, which the Trainer must average, not add up.
        self.model_accepts_loss_kwargs = False
        weights = balanced_weights(np.array(column(self.train_dataset, "labels")), label_count)
        weights = weights if self.args.class_weights else np.ones(label_count)
        self.class_weights = torch.tensor(weights, dtype=torch.float32, device=self.args.device)

    def collate(self, rows: list[dict[str, Any]]) -> dict[str, torch.Tensor]:
        batch = self.cutter.pad([row["input_ids"] for row in rows])
        return {**batch, "labels": torch.tensor([row["labels"] for row in rows])}

    def label_loss(self, logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        # cross_entropy's own `weight` divides by each batch's total weight, which would make the
        # update depend on how a batch is split among processes and accumulation steps.
        losses = torch.nn.functional.cross_entropy(
            logits.float(), labels, reduction="none", label_smoothing=self.args.label_smoothing_factor
        )
        return (losses * self.class_weights[labels]).mean()

    def compute_loss(
        self, model: torch.nn.Module, inputs: dict[str, Any], return_outputs: bool = False, **_: Any
    ) -> Any:
        outputs = model(input_ids=inputs["input_ids"], attention_mask=inputs["attention_mask"])
        loss = self.label_loss(outputs["logits"], inputs["labels"])
        return (loss, outputs) if return_outputs else loss

    def evaluate(
        self, eval_dataset: Dataset | None = None, ignore_keys: Any = None, metric_key_prefix: str = "eval"
    ) -> dict[str, float]:
        """Figures for whole documents, since those are what the model will be asked about."""
        rows = self.eval_dataset if eval_dataset is None else eval_dataset
        document, tokens, labels = (np.array(column(rows, name)) for name in ("document", "tokens", "labels"))
        logits = piece_logits(self.model.eval(), self.cutter, column(rows, "input_ids"), self.label_count)
        pieces = PieceScores(logits, document, tokens)
        true = labels[np.unique(document, return_index=True)[1]]
        losses = -log_softmax(pool(pieces, "logit"))[np.arange(len(true)), true]
        figures = {"loss": np.mean(losses * balanced_weights(true, self.label_count)[true])}
        if self.metrics:
            figures |= self.metrics(true, pool(pieces, "logit", self.args.pooling).argmax(axis=1))
        return self.report_evaluation(figures, metric_key_prefix)
