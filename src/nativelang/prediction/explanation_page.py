"""Predictions and their explanations as HTML, for a file and for the served page."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from nativelang.core.errors import InputError
from nativelang.core.explain.explanation import MEANINGS
from nativelang.evaluation.html_report import render_page
from nativelang.prediction.columns import OutputColumns, likeliest
from nativelang.prediction.stream import Result

MOST_TEXTS = 2000


def explanation_style() -> str:
    return render_page("explanation.css")


def explanation_html(result: Result) -> str:
    """The highlighted text for each of the likeliest L1s, or nothing if there is no explanation."""
    record, prediction = result
    if not prediction.explanation:
        return ""
    values = {"text": record.document["text"], "prediction": prediction, "meanings": MEANINGS}
    return render_page("explanation.html.jinja", **values)


def write_page(results: Iterable[Result], layout: OutputColumns, path: Path) -> None:
    results = list(islice(results, MOST_TEXTS + 1))
    if len(results) > MOST_TEXTS:
        raise InputError(
            f"A page holds at most {MOST_TEXTS:,} texts. Give fewer, or end --out in .jsonl or .xlsx."
        )
    page = render_page(
        "predictions.html.jinja", results=results, layout=layout, meanings=MEANINGS, likeliest=likeliest
    )
    path.write_text(page, encoding="utf-8", errors="replace")
