"""Whether a group of writers uses features more or less than others who are like them. A row is a writer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import orth
from scipy.optimize.elementwise import find_root
from scipy.special import betaln, expit, logit, ndtr, stdtrit
from scipy.stats import false_discovery_control, rankdata
from sklearn.linear_model import LogisticRegression

from nativelang.core import track

LEAST_RATIO = 1.1  # between two rates that are reported as different

# Within this many standard deviations the normal curve is good enough.
_CENTRE = 2.0
_CELLS = 2_000_000  # writers times features that are tested at a time
_MOST_TILT = 100.0  # stands for the saddlepoint of the highest possible sum, which has none
_TINY = 1e-9

Interval = tuple[float, float] | None  # at 95%; None where a rate is zero


@dataclass
class Comparison:
    # Uses per 1,000 words, as the mean over writers.
    rate: float
    rate_interval: Interval
    other_rate: float
    ratio: float | None  # None if the others' rate is zero
    ratio_interval: Interval
    effect: float  # Cliff's delta: the chance that a member's rate is above another's, less the reverse
    effect_interval: Interval


class Regression:
    """Compares the `members` with the `others`, which are masks, while the `covariates` are held constant.

    A logistic regression gives each writer's chance of being a member. A writer weighs as much as their
    chance of being on the other side, which gives both sides the same mean of every covariate.
    """

    def __init__(self, covariates: np.ndarray, members: np.ndarray, others: np.ndarray) -> None:
        self._rows = members | others
        self._inside = members[self._rows]
        self._basis = orth(covariates[self._rows])
        # A residual is smaller than the true deviation, the more so the fewer writers share its covariates.
        self._inflation = np.maximum(1 - (self._basis**2).sum(axis=1), _TINY) ** -0.5
        scaled = self._basis * len(self._basis) ** 0.5
        model = LogisticRegression(C=1000, tol=1e-6, max_iter=1000).fit(scaled, self._inside)
        self._chances = model.predict_proba(scaled)[:, 1].clip(_TINY, 1 - _TINY)
        weights = np.abs(self._inside - self._chances)
        # About the number of members who have others to be compared with, if the others are many.
        self.evidence = float(weights[self._inside].sum())
        self._own, self._other = (weights * side / (weights @ side) for side in (self._inside, ~self._inside))

    def _residuals(self, values: np.ndarray) -> np.ndarray:
        return values - self._basis @ (self._basis.T @ values)

    def p_values(self, ranks: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """For each column, a two-sided test of the members' sum of ranks, beyond the covariates' part."""
        scores, chances = self._residuals(ranks[self._rows]), self._chances
        sums = (self._inside - chances) @ scores
        scores *= self._inflation[:, None]
        reach = np.maximum(np.abs(sums) - steps / 2, 0)
        z = reach / np.maximum(np.sqrt((chances * (1 - chances)) @ scores**2), _TINY)
        tails, far = ndtr(-z), z > _CENTRE
        signed = scores[:, far] * np.sign(sums[far])
        tails[far] = _upper_tails(signed, chances, reach[far] + chances @ signed)
        # With few writers, no outcome is rarer than one among all the ways to choose the members.
        rarest = np.exp(betaln(self._inside.sum() + 1, (~self._inside).sum() + 1)) * (len(chances) + 1)
        return np.minimum(2 * np.maximum(tails, rarest), 1)

    def _margin(self, deviations: np.ndarray) -> float:
        """Half the width of an interval, from each writer's deviation from their own side's mean."""
        writers = 1 / max(self._own @ self._own, self._other @ self._other)
        spread = np.linalg.norm((self._own + self._other) * deviations * self._inflation)
        return float(stdtrit(max(writers - 1, 1), 0.975) * spread)

    def _around(self, value: float, deviations: np.ndarray) -> Interval:
        """The interval of a rate or a ratio, by the delta method on its logarithm."""
        factor = float(np.exp(min(self._margin(deviations), 100)))
        return value / factor, value * factor

    def compare(self, rates: np.ndarray) -> Comparison:
        rates, inside = rates[self._rows], self._inside
        rate, other_rate = float(self._own @ rates), float(self._other @ rates)
        relative = rates / np.maximum(np.where(inside, rate, other_rate), 1e-300) - 1
        ratio = rate / other_rate if other_rate else None
        leads = np.where(inside, _leads(rates, self._other), _leads(rates, self._own))
        effect = float(self._own @ leads)
        margin = self._margin(self._residuals(leads - np.where(inside, effect, -effect)))
        return Comparison(
            rate=rate,
            rate_interval=self._around(rate, relative * inside) if rate else None,
            other_rate=other_rate,
            ratio=ratio,
            ratio_interval=self._around(ratio, self._residuals(relative)) if ratio else None,
            effect=effect,
            effect_interval=(max(effect - margin, -1.0), min(effect + margin, 1.0)),
        )

    def is_sizeable(self, rates: np.ndarray, effect: float) -> bool:
        """Whether the rates differ as the ranks do, both with and without the top writer on each side."""
        rates = rates[self._rows]
        more, less = (self._own, self._other) if effect > 0 else (self._other, self._own)
        return bool((_means(rates, more) > LEAST_RATIO * _means(rates, less)).all())


def _means(rates: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted mean of all the writers, and that of all but the one who adds most to it."""
    rest = np.arange(len(rates)) != np.argmax(weights * rates)
    return np.array([weights @ rates, np.average(rates[rest], weights=weights[rest])])


def _leads(rates: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each writer, the weight of those with a lower rate, less that of those with a higher one."""
    places = np.unique(rates, return_inverse=True)[1]
    at = np.bincount(places, weights)
    return (2 * np.cumsum(at) - at - 1)[places]


def _upper_tails(scores: np.ndarray, shares: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """The chance of so high a sum of each column, if each writer were a member with the given chance.

    For a feature that few writers have, the normal curve is too thin by orders of magnitude, and would
    fill the list with accidents. This is the saddlepoint approximation, in Barndorff-Nielsen's form.
    """
    odds = logit(shares)[:, None]

    def excess(tilt: np.ndarray, columns: np.ndarray) -> np.ndarray:
        own = scores[:, columns]
        return (own * expit(odds + own * tilt)).sum(axis=0) - sums[columns]

    saddle = find_root(excess, (0.0, _MOST_TILT), args=(np.arange(len(sums)),), tolerances={"xatol": 1e-3})
    tilt = np.where(saddle.success, saddle.x, _MOST_TILT)
    tilted = odds + scores * tilt
    cumulant = (np.logaddexp(0, tilted) + np.log1p(-shares)[:, None]).sum(axis=0)
    root = np.sqrt(2 * np.maximum(tilt * sums - cumulant, 1e-12))
    spread = tilt * np.sqrt((scores**2 * expit(tilted) * expit(-tilted)).sum(axis=0))
    # At the very end of the range the approximation fails, and Chernoff's bound takes over.
    return np.minimum(ndtr(-root - np.log(np.maximum(spread, 1e-300) / root) / root), np.exp(-(root**2) / 2))


def rank_tests(rates: Any, regressions: Sequence[Regression]) -> np.ndarray:
    """The p-values [regressions, features] of a sparse matrix of rates."""
    p = np.empty((len(regressions), rates.shape[1]))
    width = max(1, _CELLS // rates.shape[0])
    for start in track(range(0, rates.shape[1], width), "Testing"):
        ranks = rankdata(rates[:, start : start + width].toarray(), axis=0) / (rates.shape[0] + 1)
        # A sum of ranks moves in steps, which are wide where many writers tie at no use at all.
        steps = np.diff(np.sort(ranks, axis=0), axis=0).max(axis=0)
        for row, regression in enumerate(regressions):
            p[row, start : start + width] = regression.p_values(ranks, steps)
    return p


def q_values(p: np.ndarray, users: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's adjustment over all the tests, with each feature weighted by its users.

    Most features are too rare to show anything, and unweighted they would use up the allowance of the
    common ones. The weights know nothing of the L1s, so the false discovery rate still holds.
    """
    if not p.size:
        return p
    users = np.maximum(users, 1)
    return false_discovery_control(np.minimum(p * users.mean() / users, 1), axis=None).reshape(p.shape)
