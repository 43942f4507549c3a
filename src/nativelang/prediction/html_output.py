"""Predictions and their explanations as one HTML page."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from nativelang.answers import verdict as wording
from nativelang.answers.explanation import MEANINGS
from nativelang.core.display import render
from nativelang.core.errors import InputError
from nativelang.prediction.columns import OutputColumns
from nativelang.prediction.stream import Result
from nativelang.readers.columns import HEAD_CHARACTERS, peek

MOST_TEXTS = 2000


def write_page(results: Iterable[Result], columns: OutputColumns, path: Path) -> None:
    results, rest = peek(results, MOST_TEXTS, lambda result: result[0].cells)
    if next(islice(rest, len(results), None), None):
        raise InputError(
            f"A page holds at most {MOST_TEXTS:,} texts, and {HEAD_CHARACTERS:,} characters. "
            "Give fewer, or end --out in .jsonl or .xlsx."
        )
    values = {"results": results, "columns": columns, "meanings": MEANINGS}
    page = render("prediction", "predictions.html.jinja", wording=wording, **values)
    path.write_text(page, encoding="utf-8", errors="replace")
