"""What a regression is to score each training row, so that it learns the L1s and not the corpus."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from nativelang.core.author_splits import rows_by_group

_LEAST_WEIGHT = 0.05
# What background texts share is learnt even so. At full weight their own quirks are too, at a cost.
_BACKGROUND_WEIGHT = 0.05


class Targets(NamedTuple):
    values: np.ndarray  # [rows, L1s]
    weights: np.ndarray  # of each row's squared error

    def select(self, rows: np.ndarray) -> Targets:
        return Targets(self.values[rows], self.weights[rows])

    def with_fluent(self, rows: int) -> Targets:
        """With this many more rows that score 0 for every L1, where a learner's scores add up to 1."""
        more = (0, rows)
        return Targets(np.pad(self.values, (more, (0, 0))), np.pad(self.weights, more, constant_values=1))

    def with_background(self, rows: int) -> Targets:
        """With more rows, up to this count, that favour no L1."""
        more, level = (0, rows - len(self.values)), 1 / self.values.shape[1]
        values = np.pad(self.values, (more, (0, 0)), constant_values=level)
        return Targets(values, np.pad(self.weights, more, constant_values=_BACKGROUND_WEIGHT))


def label_targets(truth: np.ndarray, classes: int, genres: np.ndarray | None = None) -> Targets:
    """One-hot rows. Given each row's genre, they are centred over its own L1s, and level for the others.

    No genre's L1s then outweigh those of the genre that has the most L1s. A large corpus of a few L1s
    would have such wide margins that it decided every text unlike all the genres.
    """
    values, weights = np.eye(classes, dtype=np.float32)[truth], np.ones(len(truth))
    if genres is not None:
        members = [(rows, values[rows].any(axis=0)) for rows in rows_by_group(genres)]
        _, usual = max((own.sum(), len(rows) / own.sum()) for rows, own in members)
        for rows, own in members:
            values[rows] += 1 / classes - own / own.sum()
            weights[rows] = np.clip(usual * own.sum() / len(rows), _LEAST_WEIGHT, 1)
    return Targets(values, weights)
