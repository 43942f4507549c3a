"""Figures from confusion matrices, whose rows are true labels. Each function also takes a stack of them."""

from typing import Any, NamedTuple

import numpy as np

RESAMPLES = 1000


def confusion_matrix(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    return np.bincount(truth * classes + predicted, minlength=classes**2).reshape(classes, classes)


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.maximum(whole, 1)


def _correct(confusion: np.ndarray) -> np.ndarray:
    return np.diagonal(confusion, axis1=-2, axis2=-1)


def accuracy(confusion: np.ndarray) -> np.ndarray:
    return _share(_correct(confusion).sum(axis=-1), confusion.sum(axis=(-2, -1)))


def precision(confusion: np.ndarray) -> np.ndarray:
    return _share(_correct(confusion), confusion.sum(axis=-2))


def recall(confusion: np.ndarray) -> np.ndarray:
    return _share(_correct(confusion), confusion.sum(axis=-1))


def f1(confusion: np.ndarray) -> np.ndarray:
    return _share(2 * _correct(confusion), confusion.sum(axis=-1) + confusion.sum(axis=-2))


def macro_f1(confusion: np.ndarray) -> np.ndarray:
    """The mean over the L1s that have test documents."""
    return _share(f1(confusion).sum(axis=-1), (confusion.sum(axis=-1) > 0).sum(axis=-1))


def by_author(truth: np.ndarray, predicted: np.ndarray, groups: np.ndarray, classes: int) -> Any:
    """A sparse matrix with a column for each author, which holds their own confusion matrix laid flat."""
    from scipy.sparse import csr_array

    shape = (classes**2, groups.max(initial=-1) + 1)
    return csr_array((np.ones(len(truth)), (truth * classes + predicted, groups)), shape=shape)


def bootstrap(truth: np.ndarray, predicted: np.ndarray, groups: np.ndarray, classes: int) -> np.ndarray:
    """Confusion matrices of authors drawn with replacement, each with all of their documents.

    The draws depend on the groups alone, so two systems' results on the same documents are paired.
    """
    cells, authors = by_author(truth, predicted, groups, classes), int(groups.max()) + 1
    random = np.random.default_rng(0)
    draws = (np.bincount(random.integers(authors, size=authors), minlength=authors) for _ in range(RESAMPLES))
    return np.stack([cells @ draw for draw in draws]).reshape(RESAMPLES, classes, classes)


def interval(resampled: np.ndarray) -> list[float]:
    """The central 95% of a figure's resampled values."""
    return np.quantile(resampled, [0.025, 0.975]).tolist()


FIGURES = {"accuracy": accuracy, "macro_f1": macro_f1}


class Measurement(NamedTuple):
    """One system's confusion matrix, and those of its resampled authors."""

    confusion: np.ndarray
    resampled: np.ndarray

    def figures(self) -> dict[str, Any]:
        """Accuracy and macro F1, each with its 95% interval, and the confusion matrix."""
        found: dict[str, Any] = {}
        for name, figure in FIGURES.items():
            found[name] = float(figure(self.confusion))
            found[f"{name}_interval"] = interval(figure(self.resampled))
        return found | {"confusion": self.confusion.tolist()}


def measure(truth: np.ndarray, predicted: np.ndarray, groups: np.ndarray, classes: int) -> Measurement:
    """Labels and authors are given as numbers from 0."""
    return Measurement(
        confusion_matrix(truth, predicted, classes), bootstrap(truth, predicted, groups, classes)
    )
