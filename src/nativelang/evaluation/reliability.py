"""Whether confidence can be believed. The inputs are top labels' probabilities, and which are right."""

from typing import Any

import numpy as np

from nativelang.core.pieces import higher_is_better, log_softmax
from nativelang.core.scores.table import ScoreTable

BINS = 10
_CURVE_POINTS = 20


def confidences(table: ScoreTable) -> np.ndarray:
    return np.exp(log_softmax(higher_is_better(table.scores, table.kind)).max(axis=1))


def _bins(confidence: np.ndarray) -> np.ndarray:
    return np.clip(np.ceil(confidence * BINS).astype(int) - 1, 0, BINS - 1)


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The expected calibration error: the mean gap between confidence and accuracy in bins of equal width."""
    return float(np.abs(np.bincount(_bins(confidence), confidence - right)).sum() / len(right))


def reliability(confidence: np.ndarray, right: np.ndarray) -> list[dict[str, Any]]:
    """The count, mean confidence and accuracy of each bin that has documents."""
    bins = _bins(confidence)
    return [
        {
            "n": int(own.sum()),
            "confidence": float(confidence[own].mean()),
            "accuracy": float(right[own].mean()),
        }
        for own in (bins == number for number in np.unique(bins))
    ]


def accuracy_by_coverage(confidence: np.ndarray, right: np.ndarray) -> list[dict[str, float]]:
    """What is answered, and how well, as the least confidence that gets an answer falls."""
    ranked = np.sort(confidence)[::-1]
    counts = np.ceil(np.arange(1, _CURVE_POINTS + 1) * len(ranked) / _CURVE_POINTS).astype(int)
    return [
        {
            "min_confidence": least,
            "coverage": float(np.mean(confidence >= least)),
            "accuracy": float(right[confidence >= least].mean()),
        }
        for least in np.unique(ranked[counts - 1])[::-1].tolist()
    ]


def share_interval(hits: np.ndarray, groups: np.ndarray) -> list[float]:
    """A 95% Wilson interval for the share of hits, widened as far as one writer's texts go together."""
    count, share = len(hits), float(hits.mean())
    _, writers = np.unique(groups, return_inverse=True)
    if 0 < share < 1:
        inflation = (np.bincount(writers, hits - share) ** 2).sum() / (count * share * (1 - share))
        size = count / max(float(inflation), 1)
    else:  # the texts agree, so nothing shows how independent they are
        size = writers.max() + 1
    if not writers.max():
        size = 1
    z = 1.96
    centre = (share + z**2 / (2 * size)) / (1 + z**2 / size)
    margin = z * np.sqrt(share * (1 - share) / size + z**2 / (4 * size**2)) / (1 + z**2 / size)
    return [max(float(centre - margin), 0.0), min(float(centre + margin), 1.0)]
