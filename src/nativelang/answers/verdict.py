"""From calibrated probabilities to answers: the verdict, the user's prior, sets and likelihood ratios."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np

from nativelang.answers.calibration import Calibration
from nativelang.answers.explanation import Explanation
from nativelang.answers.reasons import Reason, by_pattern, take_sides
from nativelang.core import InputError, suggest
from nativelang.core.display import macros
from nativelang.core.labels import normalise_label
from nativelang.core.options import option
from nativelang.core.word_lists import read_sections
from nativelang.methods.pieces import PieceScores, log_softmax
from nativelang.text.own_words import Passage

_FAMILY = {name: family for family, names in read_sections("families").items() for name in names.split()}


def family_of(label: str) -> str:
    """A label with no listed relatives is a family of its own."""
    return _FAMILY.get(label, label)


def number_families(labels: Sequence[str]) -> tuple[list[str], np.ndarray]:
    """The families of these L1s, and each L1's place among them."""
    names, places = np.unique([*map(family_of, labels)], return_inverse=True)
    return names.tolist(), places


Status = Literal["ok", "empty", "too_short", "too_long", "wrong_language", "uncertain"]
# Why a text is uncertain. templates/wording.txt.jinja has the sentence for each.
Doubt = Literal[
    "refused", "no_answer", "no_sign", "uncalibrated", "unfamiliar", "too_close", "low_confidence"
]

MIN_WORDS = 10
MIN_CONFIDENCE = 0.5  # likelier than not
FIELDS = ("id", "status", "label", "doubt", "unfamiliar", "words_set_aside", "probabilities")
_CLOSE = 0.75  # a rival with this share of the leader's probability is too close


@dataclass
class Prediction:
    """The answer for one text. `label` is None unless the status is "ok".

    Example:
        >>> [answer] = model.predict(essay)
        >>> print(answer.label if answer.status == "ok" else answer.doubt or answer.status)
    """

    id: str
    status: Status
    label: str | None = None
    probabilities: dict[str, float] | None = None
    # These are filled on request, for the texts that have probabilities.
    label_set: list[str] | None = None
    likelihood_ratio: float | None = None
    ratio_capped: bool | None = None  # whether the held-out writers were too few to vouch for more
    reasons: list[Reason] | None = field(default=None, init=False)  # None unless the model reads English
    explanation: Explanation | None = field(default=None, init=False)
    doubt: Doubt | None = None  # set if and only if the status is "uncertain"
    # Whether the text is unlike the training data. None if it was not scored, or the model cannot tell.
    unfamiliar: bool | None = None
    strangeness: float | None = None  # on request: by how many standard deviations
    family: str | None = None  # for an uncertain text, one that is sure enough; on request, the label's
    claimed_reasons: str | None = None  # a large language model's own words, in place of an explanation
    words_set_aside: int = 0  # as not the writer's own
    set_aside: list[Passage] | None = None  # where those words are


@dataclass(frozen=True)
class PredictSettings:
    """What a user can ask of a prediction. Each field is a flag, a keyword and an HTTP field."""

    candidates: tuple[str, ...] | None = option(None, "choose among these L1s only")
    prior: Mapping[str, float] | None = option(None, "the L1s' shares among your writers (default: equal)")
    min_confidence: float = option(
        MIN_CONFIDENCE, "the least probability of a label; 0 always names the likeliest L1", low=0, high=1
    )
    min_words: int = option(MIN_WORDS, "shorter texts get no label", low=0)
    any_language: bool = option(False, "label texts that are not in the model's language too")
    keep_all_words: bool = option(False, "judge quotations, references, e-mail and shared passages too")
    coverage: float | None = option(None, "add label_set, the L1s that hold the truth this often")
    likelihood_ratio: tuple[str, ...] | None = option(None, "add how much the text favours A over B")
    explain: bool = option(False, "add reasons in plain words, and the spans that the model weighs most")
    strangeness: bool = option(False, "add how unlike the training data each text is")
    family: bool = option(False, "add the language family, also where only it is sure")

    def __post_init__(self) -> None:
        if self.coverage is not None and not 0.5 <= self.coverage < 1:
            raise InputError(f"The coverage cannot be {self.coverage:g}. Give 0.5 to under 1, such as 0.9.")

    def fields(self) -> tuple[str, ...]:
        """The fields of a Prediction that these settings fill."""
        asked = {
            "family": self.family,
            "label_set": self.coverage is not None,
            "likelihood_ratio": self.likelihood_ratio is not None,
            "ratio_capped": self.likelihood_ratio is not None,
            "strangeness": self.strangeness,
            "set_aside": self.explain,
            "reasons": self.explain,
            "explanation": self.explain,
        }
        return (*FIELDS, *(name for name, wanted in asked.items() if wanted))


class Assessment(NamedTuple):
    """What a model finds in some texts, before any of the user's settings apply."""

    pieces: PieceScores
    log_probabilities: np.ndarray  # under a uniform prior
    words: np.ndarray
    strangeness: np.ndarray | None  # None if the model cannot tell
    signs: dict[Doubt, np.ndarray]  # the doubts that the texts themselves raise, as masks of the rows
    unanswered: np.ndarray  # a mask of the rows for which the method named no L1


def find_doubts(
    probabilities: np.ndarray, min_confidence: float, signs: Mapping[Doubt, np.ndarray]
) -> list[Doubt | None]:
    """The verdict: for each row of probabilities, why its likeliest is not named, or None if it is.

    No probability outweighs the `signs`, so neither do candidates or a prior. The first cause is given.
    """
    if not min_confidence:
        return [None] * len(probabilities)
    leader = probabilities.max(axis=1)
    causes: dict[Doubt, np.ndarray] = {
        **signs,
        "too_close": np.count_nonzero(probabilities >= _CLOSE * leader[:, None], axis=1) > 1,
        "low_confidence": leader < min_confidence,
    }
    names = [*causes, None]
    first = np.select([*causes.values()], range(len(causes)), default=len(causes))
    return [names[number] for number in first.tolist()]


def positions(names: Iterable[str], labels: Sequence[str]) -> list[int]:
    """Where some L1s stand among a model's. They may be codes, in any case, or one string with commas."""
    folded = {normalise_label(label).casefold(): number for number, label in enumerate(labels)}
    found = []
    for name in names.split(",") if isinstance(names, str) else names:
        if name in labels:
            found.append(labels.index(name))
        elif (key := normalise_label(str(name)).casefold()) in folded:
            found.append(folded[key])
        else:
            raise InputError(f"The model does not know the L1 {name!r}. {suggest(str(name), labels)}")
    return found


def check_shares(given: Mapping[str, float], what: str) -> None:
    """Refuse a share that is negative or no number. `what` names it in the message."""
    for name, share in given.items():
        if not (isinstance(share, Real) and math.isfinite(share) and share >= 0):
            raise InputError(f"{what} of {name} cannot be {share}. Give a number of 0 or more.")


def label_weights(
    given: Mapping[str, float], labels: Sequence[str], what: str, allowed: np.ndarray | None = None
) -> np.ndarray:
    """A weight per L1. The `allowed` L1s that are not given share what is left of 1, if anything is."""
    check_shares(given, what)
    named = positions(given, labels)
    if len(set(named)) < len(named):
        raise InputError(f"{what} names an L1 twice. Give each one once.")
    allowed = np.ones(len(labels), dtype=bool) if allowed is None else allowed
    weights, others = np.zeros(len(labels)), allowed.copy()
    weights[named], others[named] = list(given.values()), False
    # 0.7 + 0.2 + 0.1 falls short of 1 by a rounding error, which is no share.
    if others.any() and weights.sum() < 1 - 1e-9:
        weights[others] = (1 - weights.sum()) / others.sum()
    if not weights[allowed].any():
        raise InputError(f"{what} leaves no L1 possible. Give at least one a share above 0.")
    return weights * allowed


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
    """Gives the answers that a user's settings ask for. It checks them against the model at once."""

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

    def decide(self, ids: Sequence[str], found: Assessment) -> list[Prediction]:
        """A prediction for each text, from its probabilities and these settings."""
        posterior, labels = found.log_probabilities, self.labels
        if np.ptp(self._prior):
            with np.errstate(divide="ignore"):
                posterior = log_softmax(posterior + np.log(self._prior))
        probabilities = np.exp(posterior)
        doubts = find_doubts(probabilities, self.settings.min_confidence, found.signs)
        families = self._sure_families(probabilities, found.signs)
        tops, answers = posterior.argmax(axis=1).tolist(), []
        rows = zip(ids, tops, probabilities.tolist(), doubts, families, strict=True)
        for id, best, chances, doubt, family in rows:
            answer = Prediction(id, "ok", labels[best], dict(zip(labels, chances, strict=True)))
            if doubt:
                answer.status, answer.label, answer.doubt, answer.family = "uncertain", None, doubt, family
            elif self.settings.family:
                answer.family = family_of(labels[best])
            answers.append(answer)
        self._add_requested(answers, found, posterior)
        for row in np.flatnonzero(found.unanswered).tolist():
            cause: Doubt = "refused" if row in found.pieces.refused else "no_answer"
            answers[row] = Prediction(ids[row], "uncertain", doubt=cause)
        if found.strangeness is not None:
            flags, values = found.signs["unfamiliar"].tolist(), found.strangeness.tolist()
            for answer, flag, value in zip(answers, flags, values, strict=True):
                answer.unfamiliar, answer.strangeness = flag, value if self.settings.strangeness else None
        return answers

    def _add_requested(self, answers: list[Prediction], found: Assessment, posterior: np.ndarray) -> None:
        # Sets and ratios were calibrated under a uniform prior, so they are computed under one.
        if self.settings.coverage is not None:
            inside = self.calibration.label_sets(found.log_probabilities, found.words, self.settings.coverage)
            order = np.argsort(-posterior, axis=1, kind="stable")
            for answer, ranked, members in zip(answers, order, inside & self.possible, strict=True):
                answer.label_set = [self.labels[one] for one in ranked if members[one] or one == ranked[0]]
        if self.settings.likelihood_ratio is not None:
            ratios = self.calibration.likelihood_ratios(found.log_probabilities, *self._pair)
            capped = np.isclose(ratios[:, None], self.calibration.ratio_caps(*self._pair))
            for answer, ratio, at_caps in zip(answers, ratios.tolist(), capped.tolist(), strict=True):
                answer.likelihood_ratio, answer.ratio_capped = ratio, any(at_caps)

    def _sure_families(
        self, probabilities: np.ndarray, signs: Mapping[Doubt, np.ndarray]
    ) -> list[str | None]:
        """Each text's likeliest family, if it passes the test that a label must pass."""
        names, places = number_families(self.labels)
        totals = probabilities @ np.eye(len(names))[places]
        doubts = find_doubts(totals, self.settings.min_confidence, signs)
        likeliest = totals.argmax(axis=1).tolist()
        return [None if doubt else names[place] for doubt, place in zip(doubts, likeliest, strict=True)]


def percent(probability: float) -> str:
    """Rounding never makes an estimate look certain or impossible."""
    return "<1%" if probability < 0.005 else ">99%" if probability >= 0.995 else f"{probability:.0%}"


def ranked(prediction: Prediction) -> list[tuple[str, float]]:
    """The L1s with their probabilities, likeliest first, without those that the user ruled out."""
    possible = [pair for pair in (prediction.probabilities or {}).items() if pair[1]]
    return sorted(possible, key=lambda pair: -pair[1])


def leaders(prediction: Prediction) -> list[tuple[str, float]]:
    """The ranked L1s to show to a person. Those of a fluent text are noise, so it has none."""
    return [] if prediction.doubt == "no_sign" else ranked(prediction)


@cache
def _wording() -> Any:
    helpers = {"leaders": leaders, "percent": percent, "l1": normalise_label}
    return macros("answers", "wording.txt.jinja", take_sides=take_sides, by_pattern=by_pattern, **helpers)


def say(phrase: str, *about: Any) -> str:
    """The plain text of a macro in templates/wording.txt.jinja, as in `say("doubt", prediction)`."""
    return getattr(_wording(), phrase)(*about).strip()
