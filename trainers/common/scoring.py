"""Running a model over many pieces: sorted by length, shared among processes, returned in order.

`Trainer.predict` is not used, because some training flags shuffle or drop its rows.
"""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from nativelang.core.display.progress import track
from nativelang.core.processes import world_size
from nativelang.trainers.common.hardware import cpu_only, from_all_processes, process_state


def batches_by_length(lengths: Sequence[int], batch_tokens: int) -> list[np.ndarray]:
    """Row numbers in batches of at most `batch_tokens` padded tokens, or of one row.

    The longest come first, so that a lack of memory shows at once.
    """
    order = np.argsort(-np.asarray(lengths, dtype=np.int64), kind="stable")
    batches, start = [], 0
    while start < len(order):
        size = max(1, batch_tokens // max(1, lengths[order[start]]))
        batches.append(order[start : start + size])
        start += size
    return batches


def score_in_order(
    lengths: Sequence[int],
    score_rows: Callable[[np.ndarray], torch.Tensor],
    width: int,
    batch_tokens: int | None = None,
) -> np.ndarray:
    """A float32 array [rows, width], from `score_rows` called on batches of row numbers.

    Under a launch, every process must call this with the same rows. Each scores its share, and
    all get the whole result.
    """
    batches = batches_by_length(lengths, batch_tokens or (2048 if cpu_only() else 16384))
    share = batches[process_state().process_index :: world_size()]
    with torch.no_grad():
        results = [(rows, score_rows(rows).float().cpu().numpy()) for rows in track(share, "Scoring")]
    scores = np.zeros((len(lengths), width), dtype=np.float32)
    times_scored = np.zeros(len(lengths), dtype=np.int64)
    for rows, values in from_all_processes(results):
        scores[rows] = values
        times_scored[rows] += 1
    if (times_scored != 1).any():
        raise RuntimeError("The processes of this launch were given different texts to score.")
    return scores
