"""Explanations: the spans of the user's own text that speak for and against each of the likeliest L1s."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from nativelang.core.explain.attribution import Attribution, Kind, attribute
from nativelang.core.explain.tokens import Tokens, origins, share_of
from nativelang.core.progress import log, track

if TYPE_CHECKING:
    from nativelang.core.answers.calibration import Calibration
    from nativelang.core.answers.decisions import Prediction
    from nativelang.core.answers.screening import Screened
    from nativelang.core.method import Method

LONGEST = 100_000  # characters
LABELS = 3
SPANS = 10  # on each side, per L1

_SPAN_TOKENS = 5
_JOINS = 0.4  # a neighbour joins a span if it weighs this share of the span's strongest token
_FAINT = 0.05  # of the strongest span; weaker ones are not listed
_NOTHING = 1e-9

MEANINGS: dict[Kind, str] = {
    "linear": "The weights are the model's exact contributions to the log odds.",
    "token-loss": "The weights are the differences between the language models' losses, in log odds.",
    "occlusion": "The weights are estimates: what the log odds lose when a span is deleted.",
    "mixed": "The weights are in log odds, and are estimated by deletion for some of the stack's members.",
}


@dataclass(frozen=True)
class Span:
    """`text` is `given[start:end]`. A weight above 0 speaks for the L1, and one below 0 against it."""

    start: int
    end: int
    text: str
    weight: float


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

    def segments(self, text: str) -> Iterator[tuple[str, float]]:
        """The whole text in order, each part with its weight. That is 0 outside the spans."""
        done = 0
        for span in sorted(self.spans, key=lambda span: span.start):
            yield from ((text[done : span.start], 0.0), (span.text, span.weight))
            done = span.end
        yield text[done:], 0.0


@dataclass(frozen=True)
class Explanation:
    kind: Kind
    evidence: list[Evidence]  # the likeliest L1 first

    def summary(self, spans: int = 5) -> str:
        """The strongest spans for and against the likeliest L1, on one line."""
        top = self.evidence[0]
        sides = {f"For {top.label}": top.supporting, "Against": top.opposing}
        return " ".join(
            f"{side}: {' '.join(f'«{span.text}»' for span in found[:spans])}."
            for side, found in sides.items()
            if found
        )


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


def _against_the_others(logs: np.ndarray) -> np.ndarray:
    """Each L1's figure less the mean of the other L1s' figures."""
    count = logs.shape[-1]
    return (logs - logs.mean(axis=-1, keepdims=True)) * count / max(count - 1, 1)


class Explainer:
    """Explains one model's predictions. `possible` marks the L1s that the candidates and the prior leave."""

    def __init__(self, method: Method, calibration: Calibration, possible: np.ndarray) -> None:
        self._method, self._calibration, self._possible = method, calibration, np.flatnonzero(possible)
        # The texts of one author share the attribution of their pooled text.
        self._attribute = lru_cache(maxsize=1)(self._attribution)

    def _attribution(self, scored: str, words: int) -> tuple[Tokens, Attribution]:
        """Each token's weight for each possible L1."""
        tokens = Tokens(scored)
        values, kind = attribute(self._method, tokens)
        # Calibration is affine in the raw scores, up to a term that all the L1s share. Taking away
        # what it makes of nothing leaves its scaling: the offsets' spreads and the temperature.
        rows = np.vstack([np.zeros(values.shape[1]), values])
        logs = self._calibration.log_probabilities(rows, np.full(len(rows), words))[:, self._possible]
        return tokens, Attribution(_against_the_others(logs[1:] - logs[0]), kind)

    def _explain(
        self, prediction: Prediction, given: str, prepared: str, scored: str, words: int
    ) -> Explanation:
        whole, (weights, kind) = self._attribute(scored, words)
        totals, own, original = weights.sum(axis=0), whole, Tokens(given)
        if prepared != scored:
            own = Tokens(prepared)
            weights = share_of(own, whole, weights)
        weights = original.spread(origins(own, original), weights)
        labels = [self._method.labels[number] for number in self._possible]
        probabilities = np.array([(prediction.probabilities or {})[label] for label in labels])
        scores = _against_the_others(np.log(np.maximum(probabilities, np.finfo(float).tiny)))
        evidence = []
        for at in np.argsort(-probabilities, kind="stable")[:LABELS]:
            spans = strongest_spans(original, weights[:, at])
            score, total = float(scores[at]), float(totals[at])
            rest = total - sum(span.weight for span in spans)
            evidence.append(Evidence(labels[at], score, score - total, rest, spans))
        return Explanation(kind, evidence)

    def __call__(
        self,
        predictions: Sequence[Prediction],
        given: Sequence[str | None],
        screened: Screened,
        pooled: Screened,
        places: Sequence[int] | None,
    ) -> None:
        """Fill in the explanation of each prediction that has probabilities.

        `screened` has the given texts, cleaned and masked. `pooled` has the texts that were scored, which
        are the same unless `places` gives each row's place among those of the authors.
        """
        places = places or range(len(given))
        rows = [row for row, prediction in enumerate(predictions) if prediction.probabilities]
        for row in track(sorted(rows, key=places.__getitem__), "Explaining"):
            prediction, text = predictions[row], given[row] or ""
            prepared, scored, words = (
                screened.texts[row],
                pooled.texts[places[row]],
                pooled.words[places[row]],
            )
            if max(len(text), len(scored)) > LONGEST:
                log.warning(
                    "Text %s is not explained, as its answer rests on over %s characters. Give fewer.",
                    prediction.id,
                    f"{LONGEST:,}",
                )
            elif prepared.strip():
                prediction.explanation = self._explain(prediction, text, prepared, scored, words)
