"""The page's HTML. The templates escape every value, so a user's text stays text."""

from collections import Counter
from collections.abc import Collection
from functools import partial

from nativelang.answers import verdict
from nativelang.core.display import render
from nativelang.dataset_scripts.corpora.catalog import CORPORA
from nativelang.ready.catalog import MODELS
from nativelang.serving.answers import MODEL_LOCK, Labelled, Served, collecting_notes
from nativelang.serving.choices import for_the_page
from nativelang.serving.summary import guesses, lesson

SHOWN_ROWS = 200

view = partial(render, "serving", wording=verdict, corpora=CORPORA, Counter=Counter)


def _worded(notes: list[str], shown: Collection[str] = ()) -> list[str]:
    return list(filter(None, dict.fromkeys(for_the_page(note, shown) for note in notes)))


def model_view(served: Served) -> str:
    return view(
        "model.html", model=served.identifier, notes=served.output.notes, name=served.name, ready=MODELS
    )


def report_view(labelled: Labelled, row: int = 0, in_full: bool = True) -> str:
    """The report on one row, as `predict` writes it."""
    notes = [] if labelled.paths else labelled.notes  # those on files stand above their table
    with MODEL_LOCK, collecting_notes(notes):
        report = labelled.reporter.report(labelled.results, row, in_full)
    about = labelled.reporter.about(labelled.served.output.notes)
    return view("answer.html", report=report, about=about, notes=_worded(notes))


def table_view(labelled: Labelled, shown: Collection[str] = ()) -> str:
    """A summary of the class, and its first rows. `shown` names the drop-downs that are on the page."""
    summary = {"guesses": guesses(labelled), "lesson": lesson(labelled, SHOWN_ROWS)}
    rows, notes = labelled.results[:SHOWN_ROWS], _worded(labelled.notes, shown)
    return view("table.html", labelled=labelled, rows=rows, notes=notes, **summary)


def error_view(error: Exception, shown: Collection[str] = ()) -> str:
    return view("error.html", message=for_the_page(str(error), shown))
