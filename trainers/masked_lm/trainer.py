"""The Trainer for continued masked-LM training."""

from collections.abc import Sequence

import numpy as np
import torch
from datasets import Dataset

from nativelang.trainers.common.splitter import TextSplitter
from nativelang.trainers.common.trainer import TokenLossTrainer
from nativelang.trainers.masked_lm.training import MaskedLMOptions


def count_masked(tokens: np.ndarray, share: float) -> np.ndarray:
    return np.maximum(1, np.round(tokens * share)).astype(np.int64)


def mask_piece(
    piece: Sequence[int], splitter: TextSplitter, share: float, seed: Sequence[int]
) -> tuple[np.ndarray, np.ndarray]:
    """The piece with some of the writer's tokens hidden, and their positions.

    As in BERT, a tenth of the chosen tokens are replaced at random and a tenth are left alone.
    """
    random = np.random.default_rng(seed)
    own = np.arange(len(splitter.prefix), len(piece) - len(splitter.suffix))
    chosen = random.choice(own, count_masked(np.array(len(own)), share), replace=False)
    masked, draw = np.array(piece), random.random(len(chosen))
    masked[chosen[draw < 0.8]] = splitter.tokenizer.mask_token_id
    replaced = chosen[draw >= 0.9]
    masked[replaced] = random.integers(splitter.tokenizer.vocab_size, size=len(replaced))
    return masked, chosen


class MaskedLMTrainer(TokenLossTrainer):
    """None of its rows may be empty. Each epoch draws new masks."""

    options: MaskedLMOptions

    def predicted_tokens(self, rows: Dataset) -> np.ndarray:
        return count_masked(super().predicted_tokens(rows), self.options.mask_share)

    def piece_losses(
        self, model: torch.nn.Module, pieces: list[list[int]], draws: np.ndarray
    ) -> torch.Tensor:
        device = self.args.device
        masks = [
            mask_piece(piece, self.splitter, self.options.mask_share, (self.args.seed, draw))
            for piece, draw in zip(pieces, draws.tolist(), strict=True)
        ]
        batch = self.splitter.pad([masked.tolist() for masked, _ in masks])
        rows = torch.tensor([row for row, (_, chosen) in enumerate(masks) for _ in chosen], device=device)
        positions = torch.tensor(np.concatenate([chosen for _, chosen in masks]), device=device)
        truth = self.splitter.pad(pieces)["input_ids"].to(device)[rows, positions]

        # Projecting onto the vocabulary is most of a small model's work, so only the masked
        # positions are projected.
        head = self.model.get_output_embeddings()
        with head.register_forward_pre_hook(lambda _, states: states[0][rows, positions]):
            logits = model(**batch.to(device))["logits"]
        logits = logits if logits.dim() == 2 else logits[rows, positions]
        losses = torch.nn.functional.cross_entropy(logits.float(), truth, reduction="none")
        return losses.new_zeros(len(pieces)).index_add(0, rows, losses)
