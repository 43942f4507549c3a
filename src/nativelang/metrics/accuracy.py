"""Accuracy and F1. Labels and authors are numbers from 0.

They are computed from `counts`: three rows, of each L1's right answers, texts and answers. Unlike confusion
matrices, a thousand resamples of these stay small with hundreds of L1s.
"""

from typing import Any

import numpy as np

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


FIGURES = {"accuracy": accuracy, "macro_f1": macro_f1}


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
