"""Accuracy and F1, with intervals from resampling authors. Labels and authors are numbers from 0.

They are computed from `counts`: three rows, of each L1's right answers, texts and answers. Unlike confusion
matrices, a thousand resamples of these stay small with hundreds of L1s.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

RESAMPLES = 1000
NO_ANSWER = -1  # in place of a predicted label's number

# The rows of `counts`, also in a stack of resamples.
_RIGHT, _TRUE, _ANSWERED = np.s_[..., 0, :], np.s_[..., 1, :], np.s_[..., 2, :]


def confusion_matrix(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    cells = (truth * classes + predicted)[predicted != NO_ANSWER]
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.maximum(whole, 1)


def accuracy(counts: np.ndarray) -> np.ndarray:
    return _share(counts[_RIGHT].sum(axis=-1), counts[_TRUE].sum(axis=-1))


def precision(counts: np.ndarray) -> np.ndarray:
    return _share(counts[_RIGHT], counts[_ANSWERED])


def recall(counts: np.ndarray) -> np.ndarray:
    return _share(counts[_RIGHT], counts[_TRUE])


def f1(counts: np.ndarray) -> np.ndarray:
    return _share(2 * counts[_RIGHT], counts[_TRUE] + counts[_ANSWERED])


def macro_f1(counts: np.ndarray) -> np.ndarray:
    """The mean over the L1s that have test documents."""
    return _share(f1(counts).sum(axis=-1), (counts[_TRUE] > 0).sum(axis=-1))


def majority(truth: np.ndarray) -> float:
    """The accuracy of always naming the largest class."""
    return float(np.bincount(truth).max() / len(truth))


def counts_by_author(truth: np.ndarray, predicted: np.ndarray, groups: np.ndarray, classes: int) -> Any:
    """A sparse matrix with a column for each author, which holds their own counts laid flat."""
    from scipy.sparse import csr_array

    counted = np.stack([np.where(truth == predicted, truth, NO_ANSWER), truth, predicted])
    rows, texts = np.nonzero(counted != NO_ANSWER)
    places = (rows * classes + counted[rows, texts], groups[texts])
    return csr_array((np.ones(len(texts)), places), shape=(3 * classes, groups.max(initial=-1) + 1))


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


FIGURES = {"accuracy": accuracy, "macro_f1": macro_f1}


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
