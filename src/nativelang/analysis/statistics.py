"""Tests of whether a group of writers uses features more or less than the rest. A row is a writer."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.optimize.elementwise import find_root
from scipy.special import betaln, expit, logit, ndtr, stdtrit
from scipy.stats import false_discovery_control, rankdata

from nativelang.core.progress import track

LEAST_RATIO = 1.1  # between two rates that are reported as different

# Within this many standard deviations the normal curve is good enough.
_CENTRE = 2.0
_CELLS = 2_000_000  # writers times features that are tested at a time
_MOST_TILT = 100.0  # stands for the saddlepoint of the highest possible sum, which has none
_MOST_LEVELS, _MARK_BANDS = 10, 5


class RankTest:
    """A rank-sum test within strata (van Elteren's), for every column of `rates` at once."""

    def __init__(self, rates: np.ndarray, strata: np.ndarray) -> None:
        self._strata, self._sizes = strata, np.bincount(strata)
        self._ranks = np.empty(rates.shape)
        for stratum, size in enumerate(self._sizes):
            rows = strata == stratum
            self._ranks[rows] = rankdata(rates[rows], axis=0) / (size + 1) - 0.5
        # A sum of ranks moves in steps, which are wide where many writers tie at no use at all.
        largest = np.sort(self._ranks[strata == self._sizes.argmax()], axis=0)
        self._steps = np.diff(largest, axis=0).max(axis=0, initial=0)

    def __call__(self, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each feature's two-sided p-value, and its effect size.

        The latter is Cliff's delta: the chance that a member uses the feature more than another writer
        of their stratum does, less the chance of the reverse.
        """
        inside = np.bincount(self._strata, members)
        shares = (inside / self._sizes)[self._strata]
        mixed = (shares > 0) & (shares < 1)
        if not mixed.any():
            return np.ones_like(self._steps), np.zeros_like(self._steps)
        ranks, shares = self._ranks[mixed], shares[mixed]
        sums = members[mixed] @ ranks
        sizes = self._sizes[self._strata[mixed]]
        deviations = np.sqrt((shares * (1 - shares) * sizes / (sizes - 1)) @ ranks**2)
        reach = np.maximum(np.abs(sums) - self._steps / 2, 0)
        z = reach / np.maximum(deviations, 1e-9)
        tails, far = ndtr(-z), z > _CENTRE
        signed = ranks[:, far] * np.sign(sums[far])
        tails[far] = _upper_tails(signed * np.sqrt(sizes / (sizes - 1))[:, None], shares, reach[far])
        # With few writers, no outcome is rarer than one among all the ways to choose the members.
        rarest = np.exp((betaln(inside + 1, self._sizes - inside + 1) + np.log(self._sizes + 1)).sum())
        pairs = (inside * (self._sizes - inside) / (self._sizes + 1)).sum()
        return np.minimum(2 * np.maximum(tails, rarest), 1), 2 * sums / pairs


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


def rank_tests(rates: Any, strata: np.ndarray, groups: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The p-values and effect sizes [groups, features] of a sparse matrix of rates. A group is a mask."""
    results = np.empty((2, len(groups), rates.shape[1]))
    step = max(1, _CELLS // len(strata))
    for start in track(range(0, rates.shape[1], step), "Testing"):
        test = RankTest(rates[:, start : start + step].toarray(), strata)
        results[:, :, start : start + step] = np.stack([*map(test, groups)], axis=1)
    return results[0], results[1]


def q_values(p: np.ndarray, users: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's adjustment over all the tests, with each feature weighted by its users.

    Most features are too rare to show anything, and unweighted they would use up the allowance of the
    common ones. The weights know nothing of the L1s, so the false discovery rate still holds.
    """
    if not p.size:
        return p
    return false_discovery_control(np.minimum(p * users.mean() / users, 1), axis=None).reshape(p.shape)


def mark_bands(cells: Sequence[str | None]) -> list[Any]:
    """Marks as five bands of about equal size. Levels, such as B1 or 4, stay as they are."""
    try:
        marks = {cell: float(cell.replace(",", ".")) for cell in cells if cell}
    except ValueError:
        return list(cells)
    if len(marks) <= _MOST_LEVELS:
        return list(cells)
    edges = np.quantile([marks[cell] for cell in cells if cell], np.arange(1, _MARK_BANDS) / _MARK_BANDS)
    return [cell and int(np.searchsorted(edges, marks[cell])) for cell in cells]


def matched_rates(rates: np.ndarray, strata: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each column: the members' mean, the others' mean, and the factors within which the first and
    its ratio to the second are known, at 95%. Two members or more must have others in their stratum.

    The others are weighted so that they fill the strata as the members do. The factors come from the
    spread between writers, by the delta method on logarithms, and are NaN where a mean is zero.
    """
    matched = members & np.isin(strata, strata[~members])
    count, size = matched.sum(), strata.max() + 1
    others, theirs = rates[~members], strata[~members]
    outside = np.maximum(np.bincount(theirs, minlength=size), 1)
    means = np.zeros((size, rates.shape[1]))
    np.add.at(means, theirs, others / outside[theirs, None])
    own, expected = rates[matched], means[strata[matched]]
    rate, other_rate = own.mean(axis=0), expected.mean(axis=0)
    weights = (np.bincount(strata[matched], minlength=size) / outside / count)[theirs]
    with np.errstate(divide="ignore", invalid="ignore"):
        of_rate = (own / rate).var(axis=0, ddof=1) / count
        of_ratio = (own / rate - expected / other_rate).var(axis=0, ddof=1) / count
        of_ratio += weights**2 @ ((others - means[theirs]) / other_rate) ** 2
    return rate, other_rate, *np.exp(stdtrit(count - 1, 0.975) * np.sqrt([of_rate, of_ratio]))
