"""From pooled scores to probabilities: class offsets, shift to the target, then temperature by length."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from nativelang.methods.pieces import log_softmax

# The shares of missed texts for which a band stores its limit. Others are rounded down to one of these.
MISS_RATES = (0.001, 0.002, 0.005, *(percent / 100 for percent in range(1, 51)))

_RARE = 5  # texts; an L1 with about this few is not weighted up in full
_STIFFNESS = 20.0  # how many texts it takes to bend the curve of temperatures
_LEAST_BAND = 200  # texts
_LEAST_RECORD = 30  # texts; a share of fewer says little
# The least and most that strangeness multiplies a temperature by. Most texts like the training data are
# within one deviation, and keep their calibration. Even far from it, the scores still tell something.
_SOFTENING = (1.0, 2.5)
_STEADYING = 10  # texts; with this few, an L1's mean scores are drawn halfway to the pattern of all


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
class Band:
    """What held-out texts of about one length showed."""

    words: float
    # For each of MISS_RATES, the probability below which the true L1 fell no more often than that.
    limits: list[float]
    # For each tenth of the leader's probability: how many texts there were, and for how many it was right.
    tallies: list[list[int]] = field(default_factory=list)


class TrackRecord(NamedTuple):
    """Of the held-out `texts` of about so many `words`, whose leader had `least` to `most` probability."""

    words: float
    least: float
    most: float
    texts: int
    right: int


def by_length(
    words: np.ndarray, lengths: Sequence[float] | np.ndarray, values: Sequence[float] | np.ndarray
) -> np.ndarray:
    """Interpolate on a logarithmic scale of length. Past the ends, the nearest value holds."""
    return np.interp(np.log(np.maximum(words, 1)), np.log(lengths), values)


@dataclass(frozen=True)
class Calibration:
    """Takes scores where higher is better. The default changes nothing."""

    offsets: Affine | None = None
    shift: Affine | None = None
    # The temperature of a text is this one times the factor for its length in words.
    temperature: float = 1.0
    lengths: list[float] = field(default_factory=lambda: [1.0])
    factors: list[float] = field(default_factory=lambda: [1.0])
    bands: list[Band] = field(default_factory=list)
    # How many held-out writers each L1 had. Empty if the model is not calibrated.
    writers: list[int] = field(default_factory=list)
    # pairs[a][b], for b < a: the slope and intercept that correct the two L1s' log ratio.
    pairs: list[list[list[float]]] = field(default_factory=list)
    # For a shift: each L1's mean held-out scores after the offsets, and their covariance within an L1.
    means: list[list[float]] = field(default_factory=list)
    covariance: list[list[float]] = field(default_factory=list)
    # For a method with a gate: a text whose raw scores add up to less than this reads as fluent English.
    gate: float | None = None

    def corrected(self, scores: np.ndarray) -> np.ndarray:
        """Scores after the steps that can change the top label."""
        for step in (self.offsets, self.shift):
            if step is not None:
                scores = step(scores)
        return scores

    def temperatures(self, words: np.ndarray) -> np.ndarray:
        return self.temperature * np.exp(by_length(words, self.lengths, np.log(self.factors)))

    def log_probabilities(
        self, scores: np.ndarray, words: np.ndarray, strangeness: np.ndarray | float = 0.0
    ) -> np.ndarray:
        """Under a uniform prior. Texts that are unlike the training data get a higher temperature."""
        softening = np.clip(strangeness, *_SOFTENING)
        return log_softmax(self.corrected(scores) / (self.temperatures(words) * softening)[:, None])

    def label_sets(self, log_probabilities: np.ndarray, words: np.ndarray, coverage: float) -> np.ndarray:
        """A mask of each text's L1s that holds the truth this often. The top L1 is always in it."""
        position = int(np.searchsorted(MISS_RATES, 1 - coverage + 1e-9)) - 1
        limits = [band.limits[position] if position >= 0 else 0.0 for band in self.bands]
        least = by_length(words, [band.words for band in self.bands], limits)
        is_top = log_probabilities == log_probabilities.max(axis=1, keepdims=True)
        return is_top | (np.exp(log_probabilities) >= least[:, None])

    def track_record(self, words: float, least: float = 0.0, most: float = 1.0) -> TrackRecord | None:
        """How often the leader was right at about this length and probability, if that was recorded.

        The range of probabilities grows until it holds enough texts.
        """
        band = min(self.bands, key=lambda band: abs(np.log(band.words / max(words, 1))), default=None)
        if not (band and band.tallies):
            return None
        tallies, first = np.array(band.tallies), min(int(10 * least), 9)
        stop = max(int(np.ceil(10 * most)), first + 1)
        while tallies[first:stop, 0].sum() < _LEAST_RECORD and stop - first < 10:
            first, stop = max(first - 1, 0), min(stop + 1, 10)
        return TrackRecord(band.words, first / 10, stop / 10, *tallies[first:stop].sum(axis=0).tolist())

    def likelihood_ratios(self, log_probabilities: np.ndarray, first: int, second: int) -> np.ndarray:
        """How much each text favours the first L1 over the second, within the caps of `ratio_caps`."""
        if first < second:
            return 1 / self.likelihood_ratios(log_probabilities, second, first)
        slope, intercept = self.pairs[first][second] if self.pairs else (1.0, 0.0)
        logs = slope * (log_probabilities[:, first] - log_probabilities[:, second]) + intercept
        return np.clip(np.exp(logs.clip(-99, 99)), *self.ratio_caps(first, second))

    def ratio_caps(self, first: int, second: int) -> tuple[float, float]:
        """The least and the greatest likelihood ratio.

        A ratio of k claims that at most 1 in k writers of the other L1 would get so high a ratio, and
        n writers cannot show a rate below 1 in n + 1.
        """
        return 1 / (self.writers[first] + 1), self.writers[second] + 1

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Calibration:
        steps = {name: Affine(**stored[name]) if stored[name] else None for name in ("offsets", "shift")}
        bands = [Band(**band) for band in stored.get("bands", [])]
        if any(len(band.limits) != len(MISS_RATES) for band in bands):
            raise ValueError("its calibration is incomplete")
        fields: dict[str, Any] = {**stored, **steps, "bands": bands}
        return cls(**fields)


@dataclass(frozen=True)
class HeldOut:
    """Scores, where higher is better, of texts whose authors the model never saw."""

    scores: np.ndarray
    truth: np.ndarray  # label numbers
    words: np.ndarray
    authors: np.ndarray  # numbers


def fit_offsets(scores: np.ndarray, truth: np.ndarray | None = None) -> Affine:
    """Centre each L1's held-out scores, which removes the lead that a large class gets from its size.

    Dividing by the root of the deviation goes halfway to equal spreads. Going all the way would
    inflate the noise of the small classes. With `truth`, no L1's texts outweigh those of the median L1.
    Otherwise the centre would sit among the texts of a very large L1, and take away their evidence too.
    """
    scores, weights = relative(scores), None
    if truth is not None:
        sizes = np.bincount(truth)
        weights = np.minimum(1, np.quantile(sizes[sizes > 0], 0.5, method="lower") / sizes[truth])
    centre = np.average(scores, 0, weights)
    spread = np.sqrt(np.sqrt(np.average((scores - centre) ** 2, 0, weights)) + 1e-12)
    return Affine(centre.tolist(), (spread / spread.mean()).tolist())


def describe_scores(scores: np.ndarray, truth: np.ndarray) -> dict[str, Any]:
    """A Calibration's `means` and `covariance`. An L1 with few texts is taken to score like the others."""
    scores, classes = relative(scores), scores.shape[1]
    members, pattern = np.eye(classes)[truth], np.eye(classes) - 1 / classes
    lead = np.sum(scores * members) / np.sum(pattern[truth] * members)
    means = (members.T @ scores + _STEADYING * lead * pattern) / (members.sum(axis=0)[:, None] + _STEADYING)
    noise, weight = scores - means[truth], _STEADYING * classes
    scatter = noise.T @ noise + weight * (np.mean(noise**2) + 1e-12) * np.eye(classes)
    return {"means": means.tolist(), "covariance": (scatter / (len(noise) + weight)).tolist()}


def _knots(words: np.ndarray) -> np.ndarray:
    """Lengths that span those of the texts, each about twice the last."""
    low, high = np.quantile(np.maximum(words, 1), [0.02, 0.98])
    return np.geomspace(low, high, 1 + round(np.log2(high / low)))


def fit_temperatures(texts: HeldOut, lengths: np.ndarray) -> np.ndarray:
    """The temperature at each length that gives the least log loss, with the L1s weighing alike."""
    from scipy.optimize import minimize

    scale = float(relative(texts.scores).std()) or 1.0
    scores, classes = relative(texts.scores) / scale, texts.scores.shape[1]
    # Soft targets, after Platt (1999): a few writers who are all told right do not prove certainty.
    doubt = 1 / (len(np.unique(texts.authors)) + 2)
    targets = np.eye(classes)[texts.truth] * (1 - doubt) + doubt / classes
    weights = 1 / (np.bincount(texts.truth)[texts.truth] + _RARE)
    weights /= weights.mean()
    shares = np.column_stack([by_length(texts.words, lengths, unit) for unit in np.eye(len(lengths))])
    bends = np.diff(np.eye(len(lengths)), 2, axis=0)
    slopes = np.diff(np.eye(len(lengths)), axis=0)
    penalty = _STIFFNESS * bends.T @ bends + slopes.T @ slopes

    def loss(log_temperatures: np.ndarray) -> tuple[float, np.ndarray]:
        logits = scores * np.exp(-shares @ log_temperatures)[:, None]
        log_probabilities = log_softmax(logits)
        value = -weights @ (targets * log_probabilities).sum(axis=1)
        gradient = weights * ((targets - np.exp(log_probabilities)) * logits).sum(axis=1) @ shares
        pull = penalty @ log_temperatures
        return float(value + log_temperatures @ pull) / len(scores), (gradient + 2 * pull) / len(scores)

    start = np.zeros(len(lengths))
    return scale * np.exp(minimize(loss, start, jac=True, method="L-BFGS-B", bounds=[(-5, 5)] * len(start)).x)


def fit_temperature(scores: np.ndarray, truth: np.ndarray) -> float:
    """One temperature for all lengths, taking each row for a writer."""
    texts = HeldOut(scores, truth, np.ones(len(truth)), np.arange(len(truth)))
    return float(fit_temperatures(texts, np.ones(1))[0])


def _band_rows(words: np.ndarray) -> list[np.ndarray]:
    """The rows in bands of length, each spanning at least a doubling and holding enough texts."""
    order = np.argsort(-words, kind="stable")
    ranked = np.maximum(words[order], 1)
    cuts = [0]
    while cuts[-1] + 2 * _LEAST_BAND <= len(order):
        # The longest few may be far longer than the rest, so the span counts from further in.
        top = ranked[cuts[-1] + _LEAST_BAND // 2]
        cut = int(np.count_nonzero(ranked > min(top / 1.9, ranked[cuts[-1] + _LEAST_BAND - 1] - 1)))
        if cut + _LEAST_BAND > len(order):
            break
        cuts.append(cut)
    return np.split(order, cuts[1:])[::-1]


def fit_bands(texts: HeldOut, log_probabilities: np.ndarray) -> list[Band]:
    """Split conformal prediction (Sadinle et al. 2019) within each band of length."""
    of_truth = np.exp(log_probabilities[np.arange(len(texts.truth)), texts.truth])
    tenths = np.minimum(10 * np.exp(log_probabilities.max(axis=1)), 9).astype(int)
    is_right = log_probabilities.argmax(axis=1) == texts.truth
    bands = []
    for rows in _band_rows(texts.words):
        # One writer's texts are not independent, so the allowance for a small sample counts writers.
        writers = len(np.unique(texts.authors[rows]))
        ranks = np.floor((np.array(MISS_RATES) * (writers + 1) - 1) * len(rows) / writers + 1e-9).astype(int)
        limits = np.where(ranks >= 0, np.sort(of_truth[rows])[np.maximum(ranks, 0)], 0.0)
        tallies = [np.bincount(tenths[counted], minlength=10) for counted in (rows, rows[is_right[rows]])]
        words = max(float(np.median(texts.words[rows])), 1.0)
        bands.append(Band(words, limits.tolist(), np.transpose(tallies).tolist()))
    return bands


def _fit_pair(ratios: np.ndarray, is_first: np.ndarray, weights: np.ndarray) -> list[float]:
    """Logistic regression of the truth on the log ratios, drawn towards leaving them as they are."""
    from scipy.optimize import minimize
    from scipy.special import expit

    if is_first.all() or not is_first.any():
        return [1.0, 0.0]
    sides = np.bincount(is_first, weights)
    # Both L1s weigh as much as the smaller, so that the result is a ratio and holds no prior.
    weights = weights * (sides.min() / sides)[is_first.astype(int)]
    signed = np.column_stack([ratios, np.ones(len(ratios))]) * np.where(is_first, 1, -1)[:, None]

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        margins, change = signed @ line, line - [1, 0]
        value = weights @ np.logaddexp(0, -margins) + change @ change
        return float(value), 2 * change - (weights * expit(-margins)) @ signed

    line = minimize(loss, [1.0, 0.0], jac=True, method="L-BFGS-B", bounds=[(0, None), (None, None)]).x
    return line.round(4).tolist()


def fit_pairs(texts: HeldOut, log_probabilities: np.ndarray) -> list[list[list[float]]]:
    """Calibrate each pair of L1s on its own writers.

    One temperature for all the L1s is too sure between close ones, such as Spanish and Catalan.
    """
    weights = 1 / np.bincount(texts.authors)[texts.authors]
    members = [np.flatnonzero(texts.truth == label) for label in range(log_probabilities.shape[1])]

    def line(first: int, second: int) -> list[float]:
        rows = np.concatenate([members[first], members[second]])
        ratios = log_probabilities[rows, first] - log_probabilities[rows, second]
        return _fit_pair(ratios, texts.truth[rows] == first, weights[rows])

    return [[line(first, second) for second in range(first)] for first in range(len(members))]


def fit_by_length(calibration: Calibration, texts: HeldOut) -> Calibration:
    """Keep the offsets, and fit all that follows them."""
    lengths = _knots(texts.words)
    temperatures = fit_temperatures(replace(texts, scores=calibration.corrected(texts.scores)), lengths)
    writers = np.unique(np.column_stack([texts.truth, texts.authors]), axis=0)[:, 0]
    calibration = replace(
        calibration,
        temperature=float(temperatures[-1]),
        lengths=lengths.tolist(),
        factors=(temperatures / temperatures[-1]).tolist(),
        writers=np.bincount(writers, minlength=texts.scores.shape[1]).tolist(),
    )
    fitted = calibration.log_probabilities(texts.scores, texts.words)
    return replace(calibration, bands=fit_bands(texts, fitted), pairs=fit_pairs(texts, fitted))
