"""From pooled scores to probabilities: class offsets, shift to the target, then temperature."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from nativelang.core.pieces import log_softmax


@dataclass(frozen=True)
class Affine:
    """A correction of each L1's scores: subtract its centre, then divide by its spread."""

    centre: list[float]
    spread: list[float]

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return (relative(scores) - self.centre) / self.spread


def relative(scores: np.ndarray) -> np.ndarray:
    """Scores less each text's own mean. Only differences between L1s are evidence."""
    return scores - scores.mean(axis=1, keepdims=True)


@dataclass(frozen=True)
class Calibration:
    """Takes scores where higher is better. The default changes nothing."""

    offsets: Affine | None = None
    shift: Affine | None = None
    temperature: float = 1.0

    def corrected(self, scores: np.ndarray) -> np.ndarray:
        """Scores after the steps that can change the top label."""
        for step in (self.offsets, self.shift):
            if step is not None:
                scores = step(scores)
        return scores

    def log_probabilities(self, scores: np.ndarray, words: np.ndarray) -> np.ndarray:
        """Under a uniform prior."""
        return log_softmax(self.corrected(scores) / self.temperature)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Calibration:
        steps = {name: Affine(**stored[name]) if stored[name] else None for name in ("offsets", "shift")}
        return cls(**(stored | steps))


def fit_offsets(scores: np.ndarray) -> Affine:
    """Centre each L1's held-out scores, which removes the lead that a large class gets from its size.

    Dividing by the root of the deviation goes halfway to equal spreads. Going all the way would
    inflate the noise of the small classes.
    """
    scores = relative(scores)
    spread = np.sqrt(scores.std(axis=0) + 1e-12)
    return Affine(scores.mean(axis=0).tolist(), (spread / spread.mean()).tolist())


def fit_temperature(scores: np.ndarray, truth: np.ndarray) -> float:
    """The temperature of least log loss, with every L1 weighing the same."""
    from scipy.optimize import minimize_scalar

    count, classes = scores.shape
    # Soft targets, after Platt (1999): a few texts that are all right do not prove certainty.
    doubt = 1 / (count + 2)
    targets = np.eye(classes)[truth] * (1 - doubt) + doubt / classes
    weights = 1 / np.bincount(truth)[truth]
    scale = float(relative(scores).std()) or 1.0

    def loss(log_temperature: float) -> float:
        return -float(weights @ (targets * log_softmax(scores / scale / np.exp(log_temperature))).sum(axis=1))

    return scale * float(np.exp(minimize_scalar(loss, bounds=(-5, 5), method="bounded").x))


def fit_calibration(scores: np.ndarray, truth: np.ndarray, offsets: bool) -> Calibration:
    """Fit on the scores of held-out authors and the numbers of their true labels."""
    fitted = fit_offsets(scores) if offsets and len(scores) > 1 else None
    return Calibration(fitted, None, fit_temperature(fitted(scores) if fitted else scores, truth))
