"""Explanations: the spans of the user's own text that speak for and against each of the likeliest L1s."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from nativelang.answers.calibration import Calibration
from nativelang.answers.familiarity import Familiarity, strangeness_of
from nativelang.core import log
from nativelang.methods.attribution import Attribution, Kind, Tokens, occlusion, origins, share_of
from nativelang.methods.contract import Method
from nativelang.text.preprocessing import Preprocessing

LONGEST = 100_000  # characters, of a text that is explained
LABELS = 3
SPANS = 10  # on each side, per L1

_SPAN_TOKENS = 5
_JOINS = 0.4  # a neighbour joins a span if it weighs this share of the span's strongest token
_FAINT = 0.05  # of the strongest span; weaker ones are not listed
_NOTHING = 1e-9


@dataclass(frozen=True)
class Span:
    """`text` is `given[start:end]`. A weight above 0 speaks for the L1, and one below 0 against it."""

    start: int
    end: int
    text: str
    weight: float


def layered(text: str, *layers: Sequence[Any]) -> Iterator[tuple[Any, ...]]:
    """The whole text in parts. Each comes with the item of each layer that covers it, or with None.

    An item has a `start` and an `end`.
    """
    cuts = sorted({0, len(text), *(cut for layer in layers for one in layer for cut in (one.start, one.end))})
    covers = [
        {cut: one for one in layer for cut in cuts[bisect_left(cuts, one.start) : bisect_left(cuts, one.end)]}
        for layer in layers
    ]
    return ((text[start:end], *(cover.get(start) for cover in covers)) for start, end in pairwise(cuts))


@dataclass(frozen=True)
class Evidence:
    """Why one L1 got its score, which is `baseline + rest` plus the weights of the spans."""

    label: str
    score: float  # the mean of its log odds against each of the other possible L1s
    baseline: float  # the part that no word of the text accounts for
    rest: float  # the part of the words outside the spans
    spans: list[Span]  # the strongest first; they do not overlap

    @property
    def supporting(self) -> list[Span]:
        return [span for span in self.spans if span.weight > 0]

    @property
    def opposing(self) -> list[Span]:
        return [span for span in self.spans if span.weight < 0]


@dataclass(frozen=True)
class Explanation:
    kind: Kind
    evidence: list[Evidence]  # the likeliest L1 first


def _runs(tokens: Tokens, weights: np.ndarray) -> Iterator[tuple[int, int]]:
    """Runs of tokens with weights above 0, each grown from its strongest token, within one line."""
    free = weights > _NOTHING
    for seed in np.argsort(-weights, kind="stable")[: SPANS * _SPAN_TOKENS].tolist():
        if not free[seed]:
            continue
        first = last = seed
        while last - first + 1 < _SPAN_TOKENS:
            neighbours = [
                at
                for at in (first - 1, last + 1)
                if 0 <= at < len(tokens)
                and free[at]
                and weights[at] >= _JOINS * weights[seed]
                and "\n" not in tokens.text[tokens.starts[min(at, first)] : tokens.ends[max(at, last)]]
            ]
            if not neighbours:
                break
            joined = max(neighbours, key=weights.__getitem__)
            first, last = min(first, joined), max(last, joined)
        free[first : last + 1] = False
        yield first, last


def strongest_spans(tokens: Tokens, weights: np.ndarray) -> list[Span]:
    spans = []
    for sign in (1, -1):
        side = []
        for first, last in _runs(tokens, sign * weights):
            start, end = int(tokens.starts[first]), int(tokens.ends[last])
            side.append(Span(start, end, tokens.text[start:end], float(weights[first : last + 1].sum())))
        spans += sorted(side, key=lambda span: -abs(span.weight))[:SPANS]
    spans.sort(key=lambda span: -abs(span.weight))
    return [span for span in spans if abs(span.weight) >= _FAINT * abs(spans[0].weight)]


def attribute(method: Method, tokens: Tokens) -> Attribution:
    """From the method if it can tell, or else by deleting tokens.

    `tokens` are those of a text as the method is to see it, and there is at least one.
    """
    # A vote among a text's pieces is no sum of parts, whatever each piece's score is.
    if method.options.pooling == "mean" and (own := method.contributions(tokens)):
        return own
    values = occlusion(tokens, lambda texts: method.pooled(method.score(texts)), method.occlusion_tokens)
    return Attribution(values, "occlusion")


def _against_the_others(logs: np.ndarray) -> np.ndarray:
    """Each L1's figure less the mean of the other L1s' figures."""
    count = logs.shape[-1]
    return (logs - logs.mean(axis=-1, keepdims=True)) * count / max(count - 1, 1)


class Explainer:
    """Explains one model's predictions. `possible` marks the L1s that the candidates and the prior leave."""

    def __init__(
        self, method: Method, calibration: Calibration, familiarity: Familiarity | None, possible: np.ndarray
    ) -> None:
        self._familiarity = familiarity
        self._method, self._calibration, self._possible = method, calibration, np.flatnonzero(possible)
        # The texts of one author share the attribution of their pooled text.
        self._attribute = lru_cache(maxsize=1)(self._attribution)

    def _attribution(self, scored: str) -> tuple[Tokens, Attribution]:
        """Each token's weight for each possible L1."""
        tokens = Tokens(scored)
        values, kind = attribute(self._method, tokens)
        # Calibration is affine in the raw scores, up to a term that all the L1s share. Taking away
        # what it makes of nothing leaves its scaling: the offsets' spreads and the temperature.
        rows = np.vstack([np.zeros(values.shape[1]), values])
        strangeness = strangeness_of(self._familiarity, [scored])
        logs = self._calibration.log_probabilities(rows, Preprocessing.words([scored]), strangeness)
        logs = logs[:, self._possible]
        return tokens, Attribution(_against_the_others(logs[1:] - logs[0]), kind)

    def explain(
        self, id: str, chances: Mapping[str, float], given: str, prepared: str, scored: str
    ) -> Explanation | None:
        """`prepared` is `given`, cleaned and masked. `scored` is that, or all its author's texts as one."""
        if max(len(given), len(scored)) > LONGEST:
            cause = f"its answer rests on over {LONGEST:,} characters"
            log.warning("Text %s is not explained, as %s. Give fewer.", id, cause)
            return None
        whole, (weights, kind) = self._attribute(scored)
        totals, own, original = weights.sum(axis=0), whole, Tokens(given)
        if prepared != scored:
            own = Tokens(prepared)
            weights = share_of(own, whole, weights)
        weights = original.spread(origins(own, original), weights)
        labels = [self._method.labels[number] for number in self._possible]
        probabilities = np.array([chances[label] for label in labels])
        scores = _against_the_others(np.log(np.maximum(probabilities, np.finfo(float).tiny)))
        evidence = []
        for at in np.argsort(-probabilities, kind="stable")[:LABELS]:
            spans = strongest_spans(original, weights[:, at])
            score, total = float(scores[at]), float(totals[at])
            rest = total - sum(span.weight for span in spans)
            evidence.append(Evidence(labels[at], score, score - total, rest, spans))
        return Explanation(kind, evidence)
