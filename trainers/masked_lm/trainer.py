"""The Trainer for continued masked-LM training."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from datasets import Dataset

from nativelang.core.documents import column
from nativelang.trainers.common.arguments import BaseArguments
from nativelang.trainers.common.encoding import Cutter
from nativelang.trainers.common.scoring import score_in_order
from nativelang.trainers.common.trainer import BaseTrainer


@dataclass
class MaskedLMArguments(BaseArguments):
    mask_share: float = field(default=0.15, metadata={"help": "Share of each piece's tokens to predict."})


def count_masked(tokens: np.ndarray, share: float) -> np.ndarray:
    return np.maximum(1, np.round(tokens * share)).astype(np.int64)


def mask_piece(
    piece: Sequence[int], cutter: Cutter, share: float, seed: Sequence[int]
) -> tuple[np.ndarray, np.ndarray]:
    """The piece with some of the writer's tokens hidden, and their positions.

    As in BERT, a tenth of the chosen tokens are replaced at random and a tenth are left alone.
    """
    random = np.random.default_rng(seed)
    own = np.arange(len(cutter.prefix), len(piece) - len(cutter.suffix))
    chosen = random.choice(own, count_masked(np.array(len(own)), share), replace=False)
    masked, draw = np.array(piece), random.random(len(chosen))
    masked[chosen[draw < 0.8]] = cutter.tokenizer.mask_token_id
    replaced = chosen[draw >= 0.9]
    masked[replaced] = random.integers(cutter.tokenizer.vocab_size, size=len(replaced))
    return masked, chosen


class MaskedLMTrainer(BaseTrainer):
    """Trains on the rows of `Cutter.dataset`, none of them empty. Each epoch draws new masks."""

    def __init__(self, *, cutter: Cutter, **kwargs: Any) -> None:
        super().__init__(data_collator=self.collate, processing_class=cutter.tokenizer, **kwargs)
        self.cutter = cutter
        self.model_accepts_loss_kwargs = False
        # Dividing by a constant weighs all tokens alike, however a batch is split.
        tokens = np.array(column(self.train_dataset, "tokens"))
        self._masked_per_piece = float(count_masked(tokens, self.args.mask_share).mean())

    def collate(self, rows: list[dict[str, Any]]) -> dict[str, Any]:
        return {
            "pieces": [row["input_ids"] for row in rows],
            "row": torch.tensor([row["row"] for row in rows]),
        }

    def compute_loss(self, model: torch.nn.Module, inputs: dict[str, Any], **_: Any) -> torch.Tensor:
        losses = self._piece_losses(model, inputs["pieces"], self.visit_numbers(inputs["row"]))
        return losses.mean() / self._masked_per_piece

    def evaluate(
        self, eval_dataset: Dataset | None = None, ignore_keys: Any = None, metric_key_prefix: str = "eval"
    ) -> dict[str, float]:
        rows = self.eval_dataset if eval_dataset is None else eval_dataset
        return self.report_evaluation({"loss": self.held_out_loss(rows)}, metric_key_prefix)

    def held_out_loss(self, rows: Dataset) -> float:
        """The loss per masked token, with the same masks every time."""
        pieces, model = column(rows, "input_ids"), self.model.eval()
        losses = score_in_order(
            [len(piece) for piece in pieces],
            lambda batch: self._piece_losses(model, [pieces[row] for row in batch], batch)[:, None],
            width=1,
        )
        masked = count_masked(np.array(column(rows, "tokens")), self.args.mask_share).sum()
        return float(losses.sum() / masked)

    def _piece_losses(
        self, model: torch.nn.Module, pieces: list[list[int]], draws: np.ndarray
    ) -> torch.Tensor:
        """Each piece's summed loss over its masked tokens."""
        device = self.args.device
        masks = [
            mask_piece(piece, self.cutter, self.args.mask_share, (self.args.seed, draw))
            for piece, draw in zip(pieces, draws.tolist(), strict=True)
        ]
        batch = self.cutter.pad([masked.tolist() for masked, _ in masks])
        rows = torch.tensor([row for row, (_, chosen) in enumerate(masks) for _ in chosen], device=device)
        positions = torch.tensor(np.concatenate([chosen for _, chosen in masks]), device=device)
        truth = self.cutter.pad(pieces)["input_ids"].to(device)[rows, positions]

        # Projecting onto the vocabulary is most of a small model's work, so only the masked
        # positions are projected. DataParallel splits the batch, and so needs them all.
        def keep_masked(_: Any, states: tuple[torch.Tensor, ...]) -> torch.Tensor | None:
            return states[0][rows, positions] if self.args.n_gpu <= 1 else None

        with self.model.get_output_embeddings().register_forward_pre_hook(keep_masked):
            logits = model(**{name: tensor.to(device) for name, tensor in batch.items()})["logits"]
        logits = logits if logits.dim() == 2 else logits[rows, positions]
        losses = torch.nn.functional.cross_entropy(logits.float(), truth, reduction="none")
        return losses.new_zeros(len(pieces)).index_add(0, rows, losses)
