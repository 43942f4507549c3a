"""Adapting to unlabelled target texts: the settings, the shift of scores, and the choice of pseudo-labels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from nativelang.core.answers.calibration import Affine, relative
from nativelang.core.answers.shares import check_shares, label_weights
from nativelang.core.errors import InputError, suggest

Mode = Literal["shift", "self-train", "none"]
MODES = get_args(Mode)

_TEXTS_FOR_SPREAD = 20  # with this many, a target's spreads are half believed
_PSEUDO_LABELLED = 0.3  # of the target


@dataclass(frozen=True)
class Adaptation:
    mode: Mode | None = None  # None leaves it to the method
    # The L1s' shares or counts among the target's texts. None assumes that all are equally common.
    mix: Mapping[str, float] | None = None

    def __post_init__(self) -> None:
        if self.mode is not None and self.mode not in MODES:
            raise InputError(f"There is no adaptation {self.mode!r}. {suggest(str(self.mode), MODES)}")
        if self.mix is None:
            return
        if self.mode == "none":
            raise InputError("The target's mix has no use with --adapt none. Drop one of the two.")
        check_shares(self.mix, "The target's share")
        if not any(self.mix.values()):
            raise InputError("The target's mix is empty. Give at least one L1 a share above 0.")

    def shares(self, labels: Sequence[str]) -> np.ndarray:
        """A share per L1. Those that the mix leaves out share what is left of 1, if anything is."""
        shares = label_weights(self.mix or {}, labels, "The target's mix")
        return shares / shares.sum()


def _balancing_bias(logits: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """What to subtract from each L1, so that with `shares` as the prior the mean probabilities equal them.

    This is Sinkhorn's scaling, in a form that also holds for an L1 whose share is 0.
    """
    from scipy.special import logsumexp

    bias = logits.mean(axis=0)
    for _ in range(200):
        moved = logits - bias
        step = logsumexp(moved - logsumexp(moved, axis=1, b=shares, keepdims=True), axis=0) - np.log(
            len(logits)
        )
        bias = bias + step
        if np.abs(step).max() < 1e-4:
            break
    return bias - bias.mean()


def fit_shift(scores: np.ndarray, shares: np.ndarray, temperature: float) -> Affine:
    """The correction under which the target's scores agree with its mix of L1s.

    The L1s' spreads go halfway to equal, as with the class offsets, and each L1 gets the centre that
    gives it its share. Both are drawn toward no change, since a small target differs by chance alone.
    """
    count = len(scores)
    scores = relative(scores)
    deviations = scores.std(axis=0) + 1e-12
    spread = (deviations / deviations.mean()) ** (0.5 * count / (count + _TEXTS_FOR_SPREAD))
    centre = _balancing_bias(scores / spread / temperature, shares) * temperature * spread
    believed = max(0.0, 1 - np.mean(deviations**2) / count / (np.mean(centre**2) + 1e-24))
    return Affine((believed * centre).tolist(), spread.tolist())


def pseudo_labels(log_probabilities: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows that are surest of their L1, and those L1s. Each gets a quota by its share of the target."""
    with np.errstate(divide="ignore"):
        posterior = log_probabilities + np.log(shares)
    best = posterior.argmax(axis=1)
    sureness = posterior.max(axis=1) - np.logaddexp.reduce(posterior, axis=1)
    order = np.argsort(-sureness, kind="stable")
    quotas = np.rint(_PSEUDO_LABELLED * len(best) * shares).astype(int)
    rows = np.sort(
        np.concatenate([order[best[order] == label][:quota] for label, quota in enumerate(quotas)])
    )
    return rows, best[rows]
