"""From calibrated probabilities to answers: the user's prior, the candidates, sets and likelihood ratios."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from typing import Literal

import numpy as np

from nativelang.core.answers.calibration import Calibration
from nativelang.core.answers.shares import label_weights, positions
from nativelang.core.errors import InputError
from nativelang.core.explain.explanation import Explanation
from nativelang.core.families import number_families
from nativelang.core.pieces import log_softmax

Status = Literal["ok", "empty", "too_short", "too_long", "wrong_language", "uncertain"]

MIN_WORDS = 10
FIELDS = ("id", "status", "label", "probabilities")
_OK: Status = "ok"


@dataclass
class Prediction:
    """The answer for one text. `label` is None unless the status is "ok"."""

    id: str
    status: Status
    label: str | None = None
    probabilities: dict[str, float] | None = None
    # These are filled on request, for the texts that have probabilities.
    label_set: list[str] | None = None
    likelihood_ratio: float | None = None
    explanation: Explanation | None = field(default=None, init=False)
    # Whether the text is unlike the training data. None if it was not scored, or the model cannot tell.
    unfamiliar: bool | None = None
    strangeness: float | None = None  # on request: by how many standard deviations
    family: str | None = None  # on request: the label's, or for an uncertain text one that is likely enough
    claimed_reasons: str | None = None  # a large language model's own words, in place of an explanation


@dataclass(frozen=True)
class PredictSettings:
    """What a user can ask of a prediction. The fields are the keywords of `Identifier.predict`."""

    min_words: int = MIN_WORDS
    min_confidence: float = 0.0
    any_language: bool = False
    candidates: Sequence[str] | None = None
    prior: Mapping[str, float] | None = None
    coverage: float | None = None
    likelihood_ratio: Sequence[str] | None = None
    explain: bool = False
    strangeness: bool = False
    family: bool = False

    def __post_init__(self) -> None:
        if not 0 <= self.min_confidence <= 1:
            raise InputError(
                f"The least confidence cannot be {self.min_confidence:g}. Give 0 to 1, such as 0.6."
            )
        if self.coverage is not None and not 0.5 <= self.coverage < 1:
            raise InputError(f"The coverage cannot be {self.coverage:g}. Give 0.5 to under 1, such as 0.9.")

    def fields(self) -> tuple[str, ...]:
        """The fields of a Prediction that these settings fill."""
        asked = {"label_set": self.coverage, "likelihood_ratio": self.likelihood_ratio}
        extras = ["family"] * bool(self.family) + [
            name for name, setting in asked.items() if setting is not None
        ]
        extras += ["unfamiliar", "strangeness"] * bool(self.strangeness)
        return (*FIELDS, *extras, *["explanation"] * bool(self.explain))


def _prior(given: Mapping[str, float], allowed: np.ndarray, labels: Sequence[str]) -> np.ndarray:
    weights = label_weights(given, labels, "The prior", allowed)
    # Counts would rule out in silence the L1s that they leave out.
    left_out = np.setdiff1d(np.flatnonzero(allowed), positions(given, labels))
    if len(left_out) and (total := sum(given.values())) > 1 + 1e-9:
        raise InputError(
            f"The prior adds up to {total:g} and leaves out {labels[left_out[0]]}. "
            "Give shares that add up to 1 or less, or weights for all the L1s, or add --candidates."
        )
    return weights


class Decider:
    """Settings, checked against one model."""

    def __init__(self, settings: PredictSettings, labels: Sequence[str], calibration: Calibration) -> None:
        self.settings, self.labels, self.calibration = settings, list(labels), calibration
        allowed = np.ones(len(labels), dtype=bool)
        if settings.candidates is not None:
            allowed = np.isin(range(len(labels)), positions(settings.candidates, labels))
            if allowed.sum() < 2:
                raise InputError(f"Give at least two different candidates, from: {', '.join(labels)}.")
        prior = {} if settings.prior is None else dict(settings.prior)  # it may be a pandas Series
        self._prior = _prior(prior, allowed, labels) if prior else allowed.astype(float)
        if settings.likelihood_ratio is not None:
            self._pair = positions(settings.likelihood_ratio, labels)
            if len(self._pair) != 2 or self._pair[0] == self._pair[1]:
                raise InputError(
                    f"A likelihood ratio needs two different L1s, such as {labels[0]},{labels[1]}."
                )
        if (settings.coverage or settings.likelihood_ratio) and not calibration.writers:
            raise InputError(
                "This model is not calibrated, so it can give no sets or likelihood ratios. "
                "Train it again with at least two writers per L1."
            )

    @property
    def possible(self) -> np.ndarray:
        """A mask of the L1s that the candidates and the prior leave."""
        return self._prior > 0

    def decide(
        self, ids: Sequence[str], scores: np.ndarray, words: np.ndarray, strangeness: np.ndarray
    ) -> list[Prediction]:
        """The answers for texts with these pooled scores and lengths."""
        evidence = posterior = self.calibration.log_probabilities(scores, words, strangeness)
        if np.ptp(self._prior):
            with np.errstate(divide="ignore"):
                posterior = log_softmax(evidence + np.log(self._prior))
        probabilities, best, labels = np.exp(posterior), posterior.argmax(axis=1), self.labels
        # For short texts these objects cost as much as the scoring, so no Python loop makes them.
        values = iter(probabilities.ravel().tolist())
        named = map(dict, map(zip, repeat(labels), repeat(values)))
        predictions = [*map(Prediction, ids, repeat(_OK), map(labels.__getitem__, best.tolist()), named)]
        for row in np.flatnonzero(probabilities.max(axis=1) < self.settings.min_confidence):
            predictions[row].status, predictions[row].label = "uncertain", None
        if self.settings.coverage is not None:
            # The limits were found under a uniform prior, so they are applied under one.
            inside = self.calibration.label_sets(evidence, words, self.settings.coverage) & (self._prior > 0)
            inside[np.arange(len(best)), best] = True
            order = np.argsort(-posterior, axis=1, kind="stable")
            for prediction, ranked, members in zip(predictions, order, inside, strict=True):
                prediction.label_set = [labels[number] for number in ranked[members[ranked]]]
        if self.settings.likelihood_ratio is not None:
            ratios = self.calibration.likelihood_ratios(evidence, *self._pair)
            for prediction, ratio in zip(predictions, ratios.tolist(), strict=True):
                prediction.likelihood_ratio = ratio
        if self.settings.family:
            names, places = number_families(labels)
            totals = probabilities @ np.eye(len(names))[places]
            for prediction, own, total in zip(predictions, places[best], totals, strict=True):
                if total.max() >= self.settings.min_confidence:
                    prediction.family = names[own if prediction.label else total.argmax()]
        return predictions
