"""Training batches of pieces of similar length, so that little of the work is padding."""

from typing import Any

import numpy as np
import torch
from datasets import Dataset
from transformers import TrainerCallback, TrainerState

# Rows are sorted only among this many batches, so that a batch's members change between epochs.
_BATCHES_SORTED_TOGETHER = 50


def lengths_are_mixed(lengths: np.ndarray) -> bool:
    """Whether random batches would be more than about a quarter padding."""
    return bool(lengths.mean() < 0.75 * np.quantile(lengths, 0.95))


def order_by_length(lengths: np.ndarray, batch_size: int, seed: tuple[int, int]) -> np.ndarray:
    """Row numbers, in shuffled runs of `batch_size` rows of similar length. The runs must come out even."""
    random = np.random.default_rng(seed)
    shuffled = random.permutation(len(lengths))
    group = np.arange(len(lengths)) // (batch_size * _BATCHES_SORTED_TOGETHER)
    batches = shuffled[np.lexsort((lengths[shuffled], group))].reshape(-1, batch_size)
    return random.permutation(batches).ravel()


class RowsByLength(torch.utils.data.Dataset, TrainerCallback):
    """A view of `rows`, to be read from start to end, that takes a new order at each epoch.

    The Trainer's own group_by_length draws a different order for each number of processes, and
    another after a resume. This one depends on the seed and the epoch alone.
    """

    def __init__(self, rows: Dataset, lengths: np.ndarray, batch_size: int) -> None:
        self.rows, self.lengths, self.batch_size = rows, lengths, batch_size
        self.order = np.arange(len(rows))

    def on_epoch_begin(self, args: Any, state: TrainerState, control: Any, **_: Any) -> None:
        self.order = order_by_length(self.lengths, self.batch_size, (args.seed, int(state.epoch or 0)))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, position: int) -> dict[str, Any]:
        return self.rows[int(self.order[position])]
