"""What wrong answers still get right: the truth among the likeliest, its family, and which L1s are alike.

L1s and authors are numbers from 0, and a higher score is better.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nativelang.core.families import number_families
from nativelang.evaluation.metrics import NO_ANSWER, majority, measure
from nativelang.evaluation.reliability import share_interval

TOP_K = (2, 3, 5)
_FEWEST_FOR_TREE = 4


def top_k(
    scores: np.ndarray, truth: np.ndarray, predicted: np.ndarray, groups: np.ndarray
) -> dict[str, dict[str, Any]]:
    """How often the truth is among the k likeliest L1s, and among the k with the most documents."""
    order, sizes = np.argsort(-scores, axis=1, kind="stable"), np.sort(np.bincount(truth))[::-1]
    ranks = np.where(predicted == NO_ANSWER, np.inf, (order == truth[:, None]).argmax(axis=1))
    return {
        str(k): {
            "accuracy": float(np.mean(ranks < k)),
            "accuracy_interval": share_interval(ranks < k, groups),
            "majority": float(sizes[:k].sum() / len(truth)),
        }
        for k in TOP_K
        if k < scores.shape[1]
    }


def by_family(
    labels: Sequence[str], truth: np.ndarray, predicted: np.ndarray, groups: np.ndarray
) -> dict[str, Any] | None:
    """How often the top L1 is of the true family. None if all the L1s are relatives, or none are."""
    names, places = number_families(labels)
    if len(names) in (1, len(labels)):
        return None
    true_family, answered = places[truth], np.where(predicted == NO_ANSWER, NO_ANSWER, places[predicted])
    right = true_family == answered
    measured = measure(true_family, answered, groups, len(names)).figures()
    return {
        "accuracy": measured["accuracy"],
        "accuracy_interval": measured["accuracy_interval"],
        "majority": majority(true_family),
        "per_family": {
            name: {
                "labels": [label for label, place in zip(labels, places, strict=True) if place == number],
                "n": int(own.sum()),
                "accuracy": float(right[own].mean()),
                "l1_accuracy": float((truth == predicted)[own].mean()),
            }
            for number, name in enumerate(names)
            if (own := true_family == number).any()
        },
    }


def similarity_tree(labels: Sequence[str], scores: np.ndarray, truth: np.ndarray) -> dict[str, Any] | None:
    """The L1s that have documents, joined by average linkage. `merges` is SciPy's linkage matrix.

    Two L1s are as far apart as the mean lead of each over the other on its own documents, so a model's
    liking for one of them cancels out.
    """
    from scipy.cluster.hierarchy import linkage

    if len(present := np.unique(truth)) < _FEWEST_FOR_TREE:
        return None
    means = np.array([scores[truth == label].mean(axis=0)[present] for label in present])
    leads = means.diagonal()[:, None] - means
    distances = np.maximum((leads + leads.T) / 2, 0)[np.triu_indices(len(present), 1)]
    merges = linkage(distances, "average", optimal_ordering=True)
    return {"labels": [labels[label] for label in present], "merges": merges.tolist()}
