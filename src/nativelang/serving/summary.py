"""What the answers for a class add up to."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from nativelang.answers.reasons import Reason, by_pattern
from nativelang.answers.verdict import leaders
from nativelang.core.labels import as_known
from nativelang.serving.answers import Labelled

_LESSON_POINTS = 8


class Guess(NamedTuple):
    label: str  # the likeliest L1
    sure: bool
    stated: str | None  # by the teacher, under the model's name for it


@dataclass(frozen=True)
class Summary:
    """A guess for each essay that has one, or for each student if their essays were pooled."""

    unit: str
    guesses: list[Guess]
    known: Sequence[str]

    def guessed(self, sure: bool) -> Counter[str]:
        return Counter(one.label for one in self.guesses if one.sure == sure)

    def checked(self, sure: bool) -> Counter[bool]:
        """How many guesses are right and wrong, among those for a stated L1 that the model knows."""
        stated = (one for one in self.guesses if one.sure == sure and one.stated in self.known)
        return Counter(one.label == one.stated for one in stated)

    @property
    def unknown(self) -> Counter[str]:
        return Counter(one.stated for one in self.guesses if one.stated and one.stated not in self.known)


def summarise(labelled: Labelled) -> Summary:
    pooled, known = labelled.served.by_author, labelled.served.identifier.labels
    answers, stated = {}, {}
    for row, (record, prediction) in enumerate(labelled.results):
        key = (pooled and record.document["author"]) or row
        if leaders(prediction):
            answers[key] = prediction
        if label := record.document.get("label"):
            stated[key] = as_known(label, known)
    guesses = [Guess(leaders(one)[0][0], bool(one.label), stated.get(key)) for key, one in answers.items()]
    return Summary("student" if pooled else "essay", guesses, known)


def lesson(labelled: Labelled, rows: int) -> list[tuple[list[Reason], list[str]]]:
    """The errors that most writers of the first `rows` make, each with its matches and those writers."""
    found: list[Reason] = []
    writers = {}
    for record, prediction in labelled.results[:rows]:
        for reason in labelled.served.identifier.find_reasons(record.document["text"], prediction) or []:
            found.append(reason)
            writers[id(reason)] = record.document["author"] or prediction.id
    errors = by_pattern(reason for reason in found if reason.kind == "error")
    points = [(group, list(dict.fromkeys(writers[id(reason)] for reason in group))) for group in errors]
    return sorted(points, key=lambda point: -len(point[1]))[:_LESSON_POINTS]
