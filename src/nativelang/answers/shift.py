"""Adapting to unlabelled target texts: the settings, the shift of scores, and the choice of pseudo-labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from nativelang.answers.calibration import Affine, Calibration, relative
from nativelang.answers.verdict import check_shares, label_weights
from nativelang.core import InputError, suggest

Mode = Literal["shift", "self-train", "match", "none"]
MODES = get_args(Mode)

# `fit_shift` averages over a grid of explanations. It is set to lose little when one L1 leads the target, at
# the cost of some gain on an even one. On the targets of benchmarks/adaptation.py, the worst loss grew when
# any of the three lists was cut to one value, or any of the numbers was moved as its comment says.
_LEADS = (0.3, 0.6, 0.9)  # how much of a target one L1 may take, before the rest is shared evenly
_EVEN = 0.25  # the prior chance that no L1 leads; with more, a true leader is removed as a bias
_SIGNALS = (0.25, 0.5, 1.0)  # the share of the distance between L1s that survives in another corpus
# These two are in standard deviations of held-out scores within an L1, so they suit any method's scale.
_BIASES = (0.0, 0.25, 0.5, 1.0, 3.0)
_SLACK = 0.4  # no real mix is on the grid; with 0, that misfit is taken for a bias
_PRIOR = 0.5  # the power of the estimated mix as a prior: 0 wastes a right estimate, and 1 trusts a wrong one
_SPREAD_TEXTS = 30  # the most texts that the spread counts as; with more, a corpus's own spread misleads

_TEXTS_FOR_SPREAD = 20  # with this many, `match_shares` half believes a target's spreads


@dataclass(frozen=True)
class Adaptation:
    mode: Mode | None = None  # None leaves it to the method
    # The L1s' shares or counts among the target's texts. With None, a shift estimates them.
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


def _likely_mixes(classes: int) -> tuple[np.ndarray, np.ndarray]:
    """The mixes that are considered, and the chance of each beforehand."""
    led = np.vstack([lead * np.eye(classes) + (1 - lead) / classes for lead in _LEADS])
    chances = np.append(_EVEN, np.full(len(led), (1 - _EVEN) / len(led)))
    return np.vstack([np.full(classes, 1 / classes), led]), chances


def _spread_fits(white: np.ndarray, means: np.ndarray, mixes: np.ndarray) -> np.ndarray:
    """For each signal and mix, how well it explains the shape of the scores' spread, as a log likelihood.

    A bias moves all texts alike, so texts that still fall into several groups are of several L1s.
    """
    size = white.shape[1]
    seen = np.cov(white.T, bias=True).reshape(size, size) + 1e-9 * np.eye(size)
    fits = []
    for mix in mixes:
        apart = means - mix @ means
        between, axes = np.linalg.eigh(apart.T * mix @ apart)
        expected = 1 + np.outer(np.square(_SIGNALS), between)
        scale = np.mean(np.diag(axes.T @ seen @ axes) / expected, axis=1)
        fits.append(-np.log(expected).sum(axis=1) - size * np.log(scale))
    return np.transpose(fits) * min(len(white), _SPREAD_TEXTS) / 2


def fit_shift(
    scores: np.ndarray, calibration: Calibration, temperature: float, shares: np.ndarray | None = None
) -> tuple[Affine, np.ndarray]:
    """The correction for a target's scores, and its mix of L1s, which is estimated unless `shares` gives it.

    The target's mean score is `bias + signal * mix @ the L1s' held-out means`. That cannot be solved for
    all three, so a short list of explanations is weighed by how well each fits. A lean toward one L1 fits
    a mix as well as a bias, and is partly kept. A lean away from one fits only a bias, and is removed.
    """
    count, classes = scores.shape
    mixes, chances = _likely_mixes(classes) if shares is None else (shares[None], np.ones(1))
    slack = _SLACK if shares is None else 0.0

    # A bias passes through the same weights as the noise does, so it is given the noise's shape.
    contrasts = np.linalg.eigh(np.eye(classes) - 1 / classes)[1][:, 1:]
    root = np.linalg.cholesky(contrasts.T @ calibration.covariance @ contrasts)
    whiten = contrasts @ np.linalg.inv(root).T
    white = scores @ whiten

    # The axes from here on are the size of the bias, the signal and the mix.
    misfits = white.mean(axis=0) - np.multiply.outer(_SIGNALS, mixes @ calibration.means @ whiten)
    biases = np.square(_BIASES)[:, None, None]
    variances = biases + slack**2 + white.var(axis=0).mean() / count + 1e-9
    fits = np.log(chances) - (np.sum(misfits**2, axis=-1) / variances + (classes - 1) * np.log(variances)) / 2
    fits += _spread_fits(white, calibration.means @ whiten, mixes)
    weights = np.exp(fits - fits.max())
    weights /= weights.sum()

    bias = contrasts @ root @ np.einsum("bsm,smd->d", weights * biases / variances, misfits)
    mix = weights.sum(axis=(0, 1)) @ mixes
    # The floor keeps an L1 that seems absent a possible answer.
    centre = bias - _PRIOR * temperature * np.log(mix + 0.5 / classes)
    return Affine((centre - centre.mean()).tolist(), [1.0] * classes), mix


def _balancing_bias(logits: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """What to subtract from each L1, so that with `shares` as the prior the mean probabilities equal them.

    This is Sinkhorn's scaling, in a form that also holds for an L1 whose share is 0.
    """
    from scipy.special import logsumexp

    bias = logits.mean(axis=0)
    for _ in range(200):
        moved = logits - bias
        ratios = moved - logsumexp(moved, axis=1, b=shares, keepdims=True)
        step = logsumexp(ratios, axis=0) - np.log(len(logits))
        bias = bias + step
        if np.abs(step).max() < 1e-4:
            break
    return bias - bias.mean()


def match_shares(scores: np.ndarray, shares: np.ndarray, temperature: float) -> Affine:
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


def copy_leanings(scores: np.ndarray, example: np.ndarray) -> Affine:
    """The correction under which `scores` name each L1 as often and as surely as those in `example`."""
    scores, example = relative(scores), relative(example)
    spread = (scores.std(axis=0) + 1e-12) / (example.std(axis=0) + 1e-12)
    centre = scores.mean(axis=0) - example.mean(axis=0) * spread
    return Affine(centre.tolist(), spread.tolist())


def pseudo_labels(logits: np.ndarray, shares: np.ndarray, part: float = 0.1) -> tuple[np.ndarray, np.ndarray]:
    """The `part` of the rows that are surest of their L1, and those L1s. Each has a quota by its share."""
    with np.errstate(divide="ignore"):
        posterior = logits + np.log(shares)
    best = posterior.argmax(axis=1)
    sureness = posterior.max(axis=1) - np.logaddexp.reduce(posterior, axis=1)
    order = np.argsort(-sureness, kind="stable")
    quotas = np.rint(part * len(best) * shares).astype(int)
    chosen = [order[best[order] == label][:quota] for label, quota in enumerate(quotas)]
    rows = np.sort(np.concatenate(chosen))
    return rows, best[rows]
