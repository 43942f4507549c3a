"""The bootstrap over authors: 95% intervals from drawing whole authors again, with all their texts."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from nativelang.metrics.accuracy import FIGURES, counts_by_author

RESAMPLES = 1000


def author_draws(groups: np.ndarray) -> Iterator[np.ndarray]:
    """How often each author is drawn, in each resample.

    The draws depend on the groups alone, so two systems' results on the same documents are paired.
    """
    authors, random = int(groups.max()) + 1, np.random.default_rng(0)
    return (np.bincount(random.integers(authors, size=authors), minlength=authors) for _ in range(RESAMPLES))


def interval(resampled: np.ndarray) -> list[float]:
    """The central 95% of a figure's resampled values."""
    return np.quantile(resampled, [0.025, 0.975]).tolist()


def roc_area(positive: np.ndarray, scores: np.ndarray, groups: np.ndarray) -> tuple[float, list[float]]:
    """The chance that a positive text outscores a negative one, with ties as halves, and its 95% interval."""
    _, levels = np.unique(scores, return_inverse=True)  # sorted once for all the resamples

    def area(weights: np.ndarray) -> float:
        no, yes = (np.bincount(levels, weights * side) for side in (~positive, positive))
        pairs = yes.sum() * no.sum()
        return float(yes @ (np.cumsum(no) - no / 2) / pairs) if pairs else np.nan

    resampled = np.array([area(draw[groups]) for draw in author_draws(groups)])
    return area(np.ones(len(scores))), interval(resampled[~np.isnan(resampled)])


class Measurement(NamedTuple):
    """One system's counts: in all, for each author, and in each resample of the authors."""

    counts: np.ndarray
    by_author: Any
    resampled: np.ndarray

    def figures(self) -> dict[str, Any]:
        """Accuracy and macro F1, each with its 95% interval."""
        found: dict[str, Any] = {}
        for name, figure in FIGURES.items():
            found[name] = float(figure(self.counts))
            found[f"{name}_interval"] = interval(figure(self.resampled))
        return found


def measure(truth: np.ndarray, predicted: np.ndarray, groups: np.ndarray, classes: int) -> Measurement:
    cells = counts_by_author(truth, predicted, groups, classes)
    resampled = np.stack([cells @ draw for draw in author_draws(groups)])
    return Measurement(cells.sum(axis=1).reshape(3, classes), cells, resampled.reshape(-1, 3, classes))
