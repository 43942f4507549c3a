"""Answers as a teacher reads them: what they add up to in a class."""

from collections import Counter
from dataclasses import dataclass

from nativelang.serving.answers import Labelled


@dataclass(frozen=True)
class Summary:
    """Counts of essays, or of students if each one's essays were pooled. Only answers count."""

    unit: str
    guessed: Counter[str]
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
        stated=Counter(truth for truth, _ in pairs if truth in known),
        right=Counter(truth for truth, label in pairs if truth == label),
        unknown=Counter(truth for truth, _ in pairs if truth not in known),
    )
