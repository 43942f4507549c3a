"""Answers as a teacher reads them: how clear each one is, and what they add up to in a class."""

from collections import Counter
from dataclasses import dataclass

from nativelang.core.answers.decisions import Prediction
from nativelang.prediction.columns import ranked
from nativelang.serving.answers import Labelled

_NEAR = 0.75  # of the likeliest L1's probability
_CLEAR = 0.5
_MOST_NAMED = 3


def leaders(prediction: Prediction) -> list[str]:
    """The answer, and any L1s that are nearly as likely. Empty if there is no answer."""
    order = ranked(prediction) if prediction.label else []
    return [label for label, probability in order if probability >= _NEAR * order[0][1]]


def is_clear(prediction: Prediction) -> bool:
    return len(leaders(prediction)) == 1 and ranked(prediction)[0][1] >= _CLEAR


def verdict(prediction: Prediction) -> str:
    if len(close := leaders(prediction)) > 1:
        return "Too close to call" + (
            f": {', '.join(close[:-1])} or {close[-1]}" if len(close) <= _MOST_NAMED else ""
        )
    return close[0] if is_clear(prediction) else f"Perhaps {close[0]}"


@dataclass(frozen=True)
class Summary:
    """Counts of essays, or of students if each one's essays were pooled. Only answers count."""

    unit: str
    guessed: Counter[str]
    ties: int
    # By the L1 that the sheet gives.
    stated: Counter[str]
    right: Counter[str]
    unknown: Counter[str]  # L1s that the model does not know, which are left out of `stated`


def summarise(labelled: Labelled) -> Summary:
    pooled, answers = labelled.served.by_author, {}
    truths: dict[str | int, str] = {}
    for row, (record, prediction) in enumerate(labelled.results):
        key = (pooled and record.document["author"]) or row
        if prediction.label:
            answers[key] = prediction
        if truth := record.document.get("label"):
            truths.setdefault(key, truth)
    pairs = [(truths[key], answer.label) for key, answer in answers.items() if key in truths]
    known = labelled.served.identifier.labels
    return Summary(
        "student" if pooled else "essay",
        guessed=Counter(str(answer.label) for answer in answers.values()),
        ties=sum(len(leaders(answer)) > 1 for answer in answers.values()),
        stated=Counter(truth for truth, _ in pairs if truth in known),
        right=Counter(truth for truth, label in pairs if truth == label),
        unknown=Counter(truth for truth, _ in pairs if truth not in known),
    )
