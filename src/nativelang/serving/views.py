"""The page's HTML. The templates escape every value, so a user's text stays text."""

from collections import Counter
from collections.abc import Collection
from copy import copy
from functools import partial
from itertools import chain
from typing import NamedTuple

from nativelang.answers import verdict
from nativelang.answers.reasons import Reason, by_pattern, take_sides
from nativelang.core.display import render
from nativelang.core.labels import as_known
from nativelang.dataset_scripts.corpora.catalog import CORPORA
from nativelang.ready.catalog import MODELS
from nativelang.serving.answers import MODEL_LOCK, Labelled, collecting_notes
from nativelang.serving.choices import for_the_page

SHOWN_ROWS = 200

view = partial(render, "serving", wording=verdict, corpora=CORPORA, ready=MODELS, Counter=Counter)


def _worded(notes: list[str], shown: Collection[str] = ()) -> list[str]:
    return list(filter(None, dict.fromkeys(for_the_page(note, shown) for note in notes)))


def report_view(labelled: Labelled, row: int = 0, in_full: bool = True) -> str:
    """The report on one row, as `predict` writes it."""
    notes = [] if labelled.served.paths else labelled.notes  # those on files stand above their table
    with MODEL_LOCK, collecting_notes(notes):
        report = labelled.served.report(labelled.results, row, in_full)
    about = labelled.served.about(labelled.served.output.notes)
    return view("answer.html", report=report, about=about, notes=_worded(notes))


class Guess(NamedTuple):
    label: str  # the likeliest L1
    sure: bool
    stated: str | None  # by the teacher, under the model's name for it


def guesses(labelled: Labelled) -> list[Guess]:
    """One for each essay that has a likeliest L1, or for each student if their essays were pooled."""
    answers, stated = {}, {}
    for row, (record, prediction) in enumerate(labelled.results):
        key = (labelled.served.by_author and record.document["author"]) or row
        if leaders := verdict.leaders(prediction):
            answers[key] = leaders[0][0], bool(prediction.label)
        if label := record.document.get("label"):
            stated[key] = as_known(label, labelled.served.identifier.labels)
    return [Guess(*answer, stated.get(key)) for key, answer in answers.items()]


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


def table_view(labelled: Labelled, shown: Collection[str] = ()) -> str:
    """A summary of the class, and its first rows. `shown` names the drop-downs that are on the page."""
    summary = {"guesses": guesses(labelled), "lesson": lesson(labelled, SHOWN_ROWS)}
    rows, notes = labelled.results[:SHOWN_ROWS], _worded(labelled.notes, shown)
    return view("table.html", labelled=labelled, rows=rows, notes=notes, **summary)


def error_view(error: Exception, shown: Collection[str] = ()) -> str:
    return view("error.html", message=for_the_page(str(error), shown))
