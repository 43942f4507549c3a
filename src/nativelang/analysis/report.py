"""What `markers` and `errors` both write: a page to read, a workbook to sort and filter, and JSON."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from nativelang.analysis.writers import Difference, Findings
from nativelang.core import log
from nativelang.core.display import render
from nativelang.dataset_scripts.corpora.catalog import known_corpora
from nativelang.prediction.workbook import Column, Sheets, new_workbook

FORMAT_VERSION = 1
EXAMPLES = 3  # for each finding

_WIDEST = 85  # characters of a workbook's column

Row = dict[str, Any]  # a row of a workbook, by its headers


def figure_cells(found: Difference) -> Row:
    row: Row = {"direction": found.direction}
    for prefix, figures in (("", found), ("raw ", found.raw)):
        row |= {f"{prefix}per 1,000 words": figures.rate, f"{prefix}others per 1,000": figures.other_rate}
        for name in ("ratio", "effect"):
            low, high = getattr(figures, f"{name}_interval") or (None, None)
            row[prefix + name] = getattr(figures, name)
            row |= {f"{prefix}{name} from": low, f"{prefix}{name} to": high}
    return row | {"writers": found.writers, "other writers": found.other_writers, "p": found.p, "q": found.q}


def _column(header: str, rows: Sequence[Row]) -> Column:
    cells = [row.get(header) for row in rows]
    if any(isinstance(cell, float) for cell in cells):
        return Column(header, max(len(header) + 2, 10), "0.0E+00" if header in ("p", "q") else "0.00")
    longest = max(len(str(cell)) for cell in [header, *cells])
    return Column(header, min(longest + 2, _WIDEST))


def write_report(findings: Findings, stem: Path, sheets: dict[str, list[Row]], **layout: Any) -> str:
    """Write `stem`.html, from its template and `layout`, and `stem`.xlsx. Returns the licence."""
    licence = "These results quote the texts, so the data's licence applies to them too."
    for corpus in known_corpora(findings.corpora):
        licence += f" {corpus.title}, by {corpus.credit}: {corpus.licence}."
    for warning in findings.warnings:
        log.warning("%s", warning)
    log.info("%s", licence)

    values = vars(findings) | layout | {"licence": licence}
    notes = render("analysis", "notes.txt.jinja", command=stem.name, **values).splitlines()
    page = render("analysis", f"{stem.name}.html.jinja", notes=notes, **values)
    stem.with_suffix(".html").write_text(page, encoding="utf-8")

    with new_workbook(stem.with_suffix(".xlsx")) as book:
        for title, rows in sheets.items():
            headers = list(max(rows, key=len, default=["L1"]))
            sheet = Sheets(book, title, [_column(header, rows) for header in headers])
            for row in rows:
                sheet.append(row.get(header) for header in headers)
        sheet.add_notes([*findings.warnings, *notes, licence])
    return licence
