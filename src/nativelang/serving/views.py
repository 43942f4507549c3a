"""The page's HTML. The templates escape every value, so a user's text stays text."""

from collections import Counter
from functools import partial

from nativelang.core.display.templating import render
from nativelang.core.explain import explanation
from nativelang.prediction.columns import ranked
from nativelang.serving.answers import Labelled, Served

SHOWN_ROWS = 200
SHOWN_NOTES = 20

MEANINGS = {
    "ok": "The likeliest L1 that the model knows.",
    "uncertain": "No first language is likely enough to be named.",
    "empty": "There is no text to read.",
    "too_short": "The text is too short to tell. Add a few sentences.",
    "too_long": "The text is too long. Give a part of it.",
    "wrong_language": "The text is not in the language that the model was trained on.",
}


def percent(probability: float) -> str:
    """Rounding never makes an estimate look certain or impossible."""
    return "<1%" if probability < 0.005 else ">99%" if probability >= 0.995 else f"{probability:.0%}"


_render = partial(render, "serving", ranked=ranked, chance=percent)


def style() -> str:
    return _render("style.css") + render("prediction", "explanation.css")


def heading_view(served: Served) -> str:
    synthetic = "synthetic" in served.identifier.training.get("corpora", [])
    return _render("heading.html", notes=served.output.notes, synthetic=synthetic)


def answer_view(labelled: Labelled) -> str:
    """One text's status and its probability bars."""
    [prediction] = labelled.predictions
    return _render(
        "answer.html", prediction=prediction, meaning=MEANINGS[prediction.status], notes=labelled.notes
    )


def explanation_view(labelled: Labelled) -> str:
    """One text with its highlights, if they were asked for."""
    [(record, prediction)] = labelled.results
    if not prediction.explanation:
        return ""
    values = {"text": record.document["text"], "prediction": prediction, "meanings": explanation.MEANINGS}
    return render("prediction", "explanation.html.jinja", **values)


def table_view(labelled: Labelled) -> str:
    """The first rows of many, under a count of all by status."""
    predictions, notes = labelled.predictions, labelled.notes
    return _render(
        "table.html",
        rows=predictions[:SHOWN_ROWS],
        total=len(predictions),
        unfamiliar=sum(bool(prediction.unfamiliar) for prediction in predictions),
        statuses=Counter(prediction.status for prediction in predictions).most_common(),
        meanings=MEANINGS,
        notes=notes[:SHOWN_NOTES],
        more_notes=len(notes[SHOWN_NOTES:]),
    )


def error_view(message: str) -> str:
    return _render("error.html", message=message)
