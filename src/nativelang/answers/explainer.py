"""Explain a model's answers: from the method's attributions, through calibration, to the user's own text."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from nativelang.answers.calibration import Calibration
from nativelang.answers.explanation import Evidence, Explanation, strongest_spans
from nativelang.answers.familiarity import Familiarity, strangeness_of
from nativelang.answers.screening import Screened
from nativelang.answers.verdict import Prediction, leaders
from nativelang.core.progress import log, track
from nativelang.methods.attribution import Attribution, Tokens, occlusion, origins, share_of
from nativelang.methods.contract import Method

LONGEST = 100_000  # characters
LABELS = 3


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

    def _attribution(self, scored: str, words: int) -> tuple[Tokens, Attribution]:
        """Each token's weight for each possible L1."""
        tokens = Tokens(scored)
        values, kind = attribute(self._method, tokens)
        # Calibration is affine in the raw scores, up to a term that all the L1s share. Taking away
        # what it makes of nothing leaves its scaling: the offsets' spreads and the temperature.
        rows = np.vstack([np.zeros(values.shape[1]), values])
        strangeness = strangeness_of(self._familiarity, [scored])
        logs = self._calibration.log_probabilities(rows, np.full(len(rows), words), strangeness)
        logs = logs[:, self._possible]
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
        """Fill in the explanation of each prediction that has leading candidates.

        `screened` has the given texts, cleaned and masked. `pooled` has the texts that were scored, which
        are the same unless `places` gives each row's place among those of the authors.
        """
        places = places or range(len(given))
        rows = [row for row, prediction in enumerate(predictions) if leaders(prediction)]
        for row in track(sorted(rows, key=places.__getitem__), "Explaining"):
            prediction, text = predictions[row], given[row] or ""
            prepared, place = screened.texts[row], places[row]
            scored, words = pooled.texts[place], pooled.words[place]
            if max(len(text), len(scored)) > LONGEST:
                log.warning(
                    f"Text {prediction.id} is not explained, as its answer rests on "
                    f"over {LONGEST:,} characters. Give fewer."
                )
            elif prepared.strip():
                prediction.explanation = self._explain(prediction, text, prepared, scored, words)
