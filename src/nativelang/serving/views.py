"""The page's HTML. The templates escape every value, so a user's text stays text."""

from collections import Counter
from functools import partial

from nativelang.answers.verdict import REASONS, doubt_sentence, leaders, percent, ratio_in_words
from nativelang.core.display import render
from nativelang.readers.records import Preview
from nativelang.ready.catalog import MODELS, corpus_of, is_built
from nativelang.serving.answers import Labelled, Served, summarise

SHOWN_ROWS = 200
SHOWN_NOTES = 20


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


_HELPERS = {"leaders": leaders, "chance": percent, "counted": counted, "ratio_in_words": ratio_in_words}
_render = partial(render, "serving", reasons=REASONS, doubt_sentence=doubt_sentence, **_HELPERS)


def style() -> str:
    return _render("style.css") + render("prediction", "explanation.css")


def script() -> str:
    return _render("page.js")


def heading_view() -> str:
    return _render("heading.html")


def ready_model_view(name: str) -> str:
    return _render("ready_model.html", model=MODELS[name], corpus=corpus_of(name), built=is_built(name))


def model_view(served: Served) -> str:
    identifier = served.identifier
    synthetic = "synthetic" in identifier.training.get("corpora", [])
    return _render("model.html", model=identifier, notes=served.output.notes, synthetic=synthetic)


def answer_view(labelled: Labelled) -> str:
    """One text's answer and its probability bars."""
    [prediction] = labelled.predictions
    return _render("answer.html", prediction=prediction, notes=labelled.notes)


def explanation_view(labelled: Labelled) -> str:
    """One text with its highlights, if they were asked for."""
    [(record, prediction)] = labelled.results
    legend = render("prediction", "explanation_legend.html.jinja")
    return _render("explanation.html", text=record.document["text"], prediction=prediction, legend=legend)


def row_view(labelled: Labelled) -> str:
    """What opens under a row of the table."""
    [(record, prediction)] = labelled.results
    if record.problem:
        return error_view(record.problem)
    return explanation_view(labelled) if prediction.explanation else answer_view(labelled)


def preview_view(seen: Preview, several: bool) -> str:
    return "" if seen.of_files else _render("preview.html", seen=seen, several=several)


def question_view(seen: Preview) -> str:
    return _render("question.html", seen=seen) if seen.unsure else ""


def table_view(labelled: Labelled) -> str:
    """A summary of the class, and its first rows."""
    results, notes = labelled.results, labelled.notes
    unanswered = (
        "Could not be read" if record.problem else REASONS[prediction.status][0]
        for record, prediction in results
        if not prediction.label
    )
    return _render(
        "table.html",
        rows=results[:SHOWN_ROWS],
        total=len(results),
        unanswered=Counter(unanswered).most_common(),
        unfamiliar=sum(bool(prediction.unfamiliar) for prediction in labelled.predictions),
        summary=summarise(labelled),
        possible=labelled.served.possible,
        notes=notes[:SHOWN_NOTES],
        more_notes=len(notes[SHOWN_NOTES:]),
    )


def error_view(message: str) -> str:
    return _render("error.html", message=message)


def stamped(html: str, turn: float | None) -> str:
    """Results with the number of the request that they answer. See page.js."""
    return f'<div data-turn="{int(turn or 0)}">{html}</div>'
