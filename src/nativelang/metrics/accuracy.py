"""Figures from tallies: three rows that count, for each L1, its right answers, its texts and its answers.

Each figure also takes a stack of tallies. Unlike confusion matrices, they stay small with hundreds of L1s.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

RESAMPLES = 1000
NO_ANSWER = -1  # in place of a predicted label's number

_RIGHT, _TRUE, _ANSWERED = (np.s_[..., row, :] for row in range(3))


def confusion_matrix(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    cells = (truth * classes + predicted)[predicted != NO_ANSWER]
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


def _counted(truth: np.ndarray, predicted: np.ndarray) -> list[np.ndarray]:
    """For each row of the tallies, the L1 that each text counts for, if any."""
    return [np.where(truth == predicted, truth, NO_ANSWER), truth, predicted]


def tally(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    rows = _counted(truth, predicted)
    return np.stack([np.bincount(row[row != NO_ANSWER], minlength=classes) for row in rows])


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.maximum(whole, 1)


def accuracy(tallies: np.ndarray) -> np.ndarray:
    return _share(tallies[_RIGHT].sum(axis=-1), tallies[_TRUE].sum(axis=-1))


def precision(tallies: np.ndarray) -> np.ndarray:
    return _share(tallies[_RIGHT], tallies[_ANSWERED])


def recall(tallies: np.ndarray) -> np.ndarray:
    return _share(tallies[_RIGHT], tallies[_TRUE])


def f1(tallies: np.ndarray) -> np.ndarray:
    return _share(2 * tallies[_RIGHT], tallies[_TRUE] + tallies[_ANSWERED])


def macro_f1(tallies: np.ndarray) -> np.ndarray:
    """The mean over the L1s that have test documents."""
    return _share(f1(tallies).sum(axis=-1), (tallies[_TRUE] > 0).sum(axis=-1))


def majority(truth: np.ndarray) -> float:
    """The accuracy of always naming the largest class."""
    return float(np.bincount(truth).max() / len(truth))


def by_author(truth: np.ndarray, predicted: np.ndarray, groups: np.ndarray, classes: int) -> Any:
    """A sparse matrix with a column for each author, which holds their own tallies laid flat."""
    from scipy.sparse import csr_array

    counted = np.stack(_counted(truth, predicted))
    rows, texts = np.nonzero(counted != NO_ANSWER)
    places = (rows * classes + counted[rows, texts], groups[texts])
    return csr_array((np.ones(len(texts)), places), shape=(3 * classes, groups.max(initial=-1) + 1))


def _draws(groups: np.ndarray) -> Iterator[np.ndarray]:
    """How often each author is drawn, in each resample.

    The draws depend on the groups alone, so two systems' results on the same documents are paired.
    """
    authors, random = int(groups.max()) + 1, np.random.default_rng(0)
    return (np.bincount(random.integers(authors, size=authors), minlength=authors) for _ in range(RESAMPLES))


def bootstrap(truth: np.ndarray, predicted: np.ndarray, groups: np.ndarray, classes: int) -> np.ndarray:
    """Tallies of authors drawn with replacement, each with all of their documents."""
    cells = by_author(truth, predicted, groups, classes)
    return np.stack([cells @ draw for draw in _draws(groups)]).reshape(-1, 3, classes)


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

    resampled = np.array([area(draw[groups]) for draw in _draws(groups)])
    return area(np.ones(len(scores))), interval(resampled[~np.isnan(resampled)])


FIGURES = {"accuracy": accuracy, "macro_f1": macro_f1}


class Measurement(NamedTuple):
    """One system's tallies, and those of its resampled authors."""

    tallies: np.ndarray
    resampled: np.ndarray

    def figures(self) -> dict[str, Any]:
        """Accuracy and macro F1, each with its 95% interval."""
        found: dict[str, Any] = {}
        for name, figure in FIGURES.items():
            found[name] = float(figure(self.tallies))
            found[f"{name}_interval"] = interval(figure(self.resampled))
        return found


def measure(truth: np.ndarray, predicted: np.ndarray, groups: np.ndarray, classes: int) -> Measurement:
    """Labels and authors are given as numbers from 0."""
    return Measurement(tally(truth, predicted, classes), bootstrap(truth, predicted, groups, classes))
