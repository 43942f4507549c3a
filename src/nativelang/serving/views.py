"""The page's HTML. The templates escape every value, so a user's text stays text."""

from collections import Counter
from functools import partial

from nativelang.answers.verdict import REASONS, doubt_sentence, leaders, percent, ratio_in_words
from nativelang.core.display import render
from nativelang.serving.answers import Labelled, Served, summarise

SHOWN_ROWS = 200
SHOWN_NOTES = 20


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


view = partial(
    render,
    "serving",
    reasons=REASONS,
    doubt_sentence=doubt_sentence,
    leaders=leaders,
    chance=percent,
    counted=counted,
    ratio_in_words=ratio_in_words,
)


def model_view(served: Served) -> str:
    identifier = served.identifier
    synthetic = "synthetic" in identifier.training.get("corpora", [])
    return view("model.html", model=identifier, notes=served.output.notes, synthetic=synthetic)


def answer_view(labelled: Labelled) -> str:
    """One text's answer and its probability bars."""
    [prediction] = labelled.predictions
    return view("answer.html", prediction=prediction, notes=labelled.notes)


def explanation_view(labelled: Labelled) -> str:
    """One text with its highlights, if they were asked for."""
    [(record, prediction)] = labelled.results
    legend = render("prediction", "explanation_legend.html.jinja")
    return view("explanation.html", text=record.document["text"], prediction=prediction, legend=legend)


def row_view(labelled: Labelled) -> str:
    """What opens under a row of the table."""
    [(record, prediction)] = labelled.results
    if record.problem:
        return error_view(record.problem)
    return explanation_view(labelled) if prediction.explanation else answer_view(labelled)


def table_view(labelled: Labelled) -> str:
    """A summary of the class, and its first rows."""
    results, notes = labelled.results, labelled.notes
    unanswered = (
        "Could not be read" if record.problem else REASONS[prediction.status][0]
        for record, prediction in results
        if not prediction.label
    )
    return view(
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
    return view("error.html", message=message)
