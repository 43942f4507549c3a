"""What the answers for a class add up to."""

from copy import copy
from itertools import chain
from typing import NamedTuple

from nativelang.answers.reasons import Reason, by_pattern, take_sides
from nativelang.answers.verdict import leaders
from nativelang.core.labels import as_known
from nativelang.serving.answers import Labelled


class Guess(NamedTuple):
    label: str  # the likeliest L1
    sure: bool
    stated: str | None  # by the teacher, under the model's name for it


def guesses(labelled: Labelled) -> list[Guess]:
    """One for each essay that has a likeliest L1, or for each student if their essays were pooled."""
    answers, stated = {}, {}
    for row, (record, prediction) in enumerate(labelled.results):
        key = (labelled.served.by_author and record.document["author"]) or row
        if leaders(prediction):
            answers[key] = prediction
        if label := record.document.get("label"):
            stated[key] = as_known(label, labelled.served.identifier.labels)
    return [Guess(leaders(one)[0][0], bool(one.label), stated.get(key)) for key, one in answers.items()]


def lesson(labelled: Labelled, rows: int) -> list[tuple[list[Reason], list[str]]]:
    """The errors in the first `rows`, each with its matches and its writers. Those of most writers lead."""
    errors, writers = [], {}
    for record, prediction in labelled.results[:rows]:
        if prediction.probabilities and labelled.served.identifier.reads_english:
            found = labelled.find_reasons(record.document["text"], tuple(prediction.set_aside or []))
            # Where several L1s explain one error, the writer's own does.
            own = record.document.get("label") or prediction.label or ""
            for reason in chain(*take_sides([copy(one) for one in found if one.kind == "error"], own)):
                errors.append(reason)
                writers[id(reason)] = record.document["author"] or prediction.id
    points = [(group, list(dict.fromkeys(writers[id(one)] for one in group))) for group in by_pattern(errors)]
    return sorted(points, key=lambda point: -len(point[1]))
