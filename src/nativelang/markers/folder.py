"""The folder that `markers` and `errors` write: a page, a workbook and JSON."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from nativelang.core.display.progress import log
from nativelang.core.display.templating import render
from nativelang.core.storage.files import write_json
from nativelang.dataset_scripts.corpora.catalog import known_corpora
from nativelang.markers.writers import Findings
from nativelang.prediction.workbook import Column, Sheets, new_workbook

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Report:
    name: str  # of the template, the page and the workbook
    notes: list[str]  # how to read the figures
    layout: dict[str, Any]  # what the template needs besides the findings
    columns: list[Column]
    sheets: dict[str, list[list[Any]]]


def _licence(corpora: list[str]) -> str:
    terms = "".join(f" {one.title}, by {one.credit}: {one.licence}." for one in known_corpora(corpora))
    return f"These results quote the texts, so the data's licence applies to them too.{terms}"


def write_report(findings: Findings, report: Report, data: Path, **content: Any) -> None:
    """Write the JSON file `data`, with the findings and any other `content`, and the rest beside it."""
    licence, folder = _licence(findings.corpora), data.parent
    for warning in findings.warnings:
        log.warning("%s", warning)
    log.info("%s", licence)
    values = vars(findings) | {"licence": licence}
    page = render("markers", f"{report.name}.html.jinja", **values, **report.layout, notes=report.notes)
    (folder / f"{report.name}.html").write_text(page, encoding="utf-8")
    with new_workbook(folder / f"{report.name}.xlsx") as book:
        for title, rows in report.sheets.items():
            sheets = Sheets(book, title, report.columns)
            for row in rows:
                sheets.append(row)
        sheets.add_notes([*findings.warnings, *report.notes, licence])
    write_json(data, values | {"options": asdict(findings.options), **content}, FORMAT_VERSION)
