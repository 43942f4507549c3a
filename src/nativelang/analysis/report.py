"""What `markers` and `errors` both write: a page to read, a workbook to sort and filter, and JSON."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from nativelang.analysis.writers import Findings
from nativelang.core.display import render
from nativelang.core.progress import log
from nativelang.dataset_scripts.corpora.catalog import known_corpora
from nativelang.prediction.workbook import Column, Sheets, new_workbook

FORMAT_VERSION = 1
EXAMPLES = 3  # for each finding

_CONTEXT = 34  # characters on each side of an example
_WIDEST = 85  # characters of a workbook's column

Row = dict[str, Any]  # a row of a workbook, by its headers


def in_context(text: str, start: int, end: int) -> tuple[str, str, str]:
    """The words before a span, the span itself, and the words after it."""
    before, after = text[max(start - _CONTEXT, 0) : start], text[end : end + _CONTEXT]
    if start > _CONTEXT:
        before = "…" + before.split(" ", 1)[-1]
    if end + _CONTEXT < len(text):
        after = after.rsplit(" ", 1)[0] + "…"
    return before.replace("\n", " ¶ "), text[start:end].replace("\n", " ¶ "), after.replace("\n", " ¶ ")


def _column(header: str, rows: Sequence[Row]) -> Column:
    cells = [row.get(header) for row in rows]
    if any(isinstance(cell, float) for cell in cells):
        return Column(header, max(len(header) + 2, 10), "0.0E+00" if header in ("p", "q") else "0.00")
    longest = max(len(str(cell)) for cell in [header, *cells])
    return Column(header, min(longest + 2, _WIDEST))


def write_report(
    findings: Findings, stem: Path, notes: list[str], sheets: dict[str, list[Row]], **layout: Any
) -> dict[str, Any]:
    """Write `stem`.html, from the template of that name and `layout`, and `stem`.xlsx.

    `notes` say how to read the figures. Returns the findings as they are stored in JSON.
    """
    licence = "These results quote the texts, so the data's licence applies to them too."
    for corpus in known_corpora(findings.corpora):
        licence += f" {corpus.title}, by {corpus.credit}: {corpus.licence}."
    for warning in findings.warnings:
        log.warning("%s", warning)
    log.info("%s", licence)

    page = render(
        "analysis", f"{stem.name}.html.jinja", **vars(findings), **layout, notes=notes, licence=licence
    )
    stem.with_suffix(".html").write_text(page, encoding="utf-8")

    all_rows = [row for rows in sheets.values() for row in rows]
    headers = list(max(all_rows, key=len, default=["L1"]))
    columns = [_column(header, all_rows) for header in headers]
    with new_workbook(stem.with_suffix(".xlsx")) as book:
        for title, rows in sheets.items():
            sheet = Sheets(book, title, columns)
            for row in rows:
                sheet.append(row.get(header) for header in headers)
        sheet.add_notes([*findings.warnings, *notes, licence])
    return asdict(findings) | {"licence": licence}
