"""The markers as a page to read, a workbook to sort and filter, and JSON."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from nativelang.analysis.marker_features import Kind
from nativelang.analysis.markers import EXAMPLES, LEAST_RATIO, Marker, Markers
from nativelang.analysis.writers import Findings
from nativelang.core.display import render
from nativelang.core.progress import log
from nativelang.dataset_scripts.corpora.catalog import known_corpora
from nativelang.prediction.workbook import Column, Sheets, new_workbook
from nativelang.storage.files import new_folder, write_json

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
    page = render("analysis", f"{report.name}.html.jinja", **values, **report.layout, notes=report.notes)
    (folder / f"{report.name}.html").write_text(page, encoding="utf-8")
    with new_workbook(folder / f"{report.name}.xlsx") as book:
        for title, rows in report.sheets.items():
            sheets = Sheets(book, title, report.columns)
            for row in rows:
                sheets.append(row)
        sheets.add_notes([*findings.warnings, *report.notes, licence])
    write_json(data, values | {"options": asdict(findings.options), **content}, FORMAT_VERSION)


DATA = "markers.json"
KINDS: dict[Kind, str] = {
    "grammar": "Grammar",
    "spelling": "Spelling",
    "punctuation": "Punctuation",
    "topic": "Topic words and vocabulary",
}

_SHOWN = 8  # per L1, kind and direction
_COLUMNS = [
    Column("L1", 14),
    Column("direction", 11),
    Column("feature", 34),
    Column("per 1,000 words", 17, "0.00"),
    Column("others per 1,000", 17, "0.00"),
    Column("ratio", 8, "0.00"),
    Column("effect", 8, "0.00"),
    Column("writers", 9),
    Column("of", 7),
    Column("other writers", 14),
    Column("of others", 10),
    Column("p", 10, "0.0E+00"),
    Column("q", 10, "0.0E+00"),
    Column("follows from", 16),
    *(
        Column(f"{name} {number}", width)
        for number in range(1, EXAMPLES + 1)
        for name, width in (("example", 85), ("id", 22))
    ),
]


def _cells(marker: Marker, markers: Markers) -> list[Any]:
    size = markers.writers[marker.label]
    cells = [marker.label, marker.direction, marker.feature, marker.rate, marker.other_rate]
    cells += [marker.ratio if marker.other_rate else None, marker.effect]
    cells += [marker.writers, size, marker.other_writers, markers.all_writers - size]
    cells += [marker.p, marker.q, marker.follows_from]
    for id, label, before, match, after in marker.examples:
        cells += [f"{before}«{match}»{after}" + (f" ({label} writer)" if label != marker.label else ""), id]
    return cells


def _reading_notes(markers: Markers) -> list[str]:
    options = markers.options
    return [
        "Each L1 is compared with the other writers of this data, and not with native speakers. "
        "A marker need not be an error, and it need not come from the L1: prompts, proficiency and "
        "teaching leave their traces too.",
        "A rate is the uses per 1,000 words, as a mean over writers, so a prolific writer counts once.",
        "The effect is Cliff's delta, from −1 to 1: the chance that a writer of the L1 uses the feature "
        f"more than another writer does, less the chance of the reverse. "
        f"Writers are matched on {options.matched_on}.",
        f"{markers.features:,} features with at least {options.min_writers} writers were tested for each L1. "
        f"The false discovery rate over all the tests is held at {100 * options.fdr:g}%, and q is the lowest "
        f"such rate at which a marker would be listed. Rates that differ by under {LEAST_RATIO - 1:.0%} "
        "are left out.",
        "Words are given in small letters, and [brackets] hold a class. Parts of speech and kinds of "
        "misspelling are guessed from word lists, so check them against the examples.",
        "A phrase that stands out only through a marker within it is said to follow from that marker. "
        "Such rows are in the workbook, and not on the page.",
    ]


def leading(markers: Sequence[Marker], label: str, direction: str, kind: Kind | None = None) -> list[Marker]:
    """An L1's markers that say something of their own, surest first. With no kind, all but topic words."""
    return [
        marker
        for marker in markers
        if (marker.label, marker.direction) == (label, direction)
        and (marker.kind == kind if kind else marker.kind != "topic")
        and not marker.follows_from
    ]


def write_markers(markers: Markers, out: Path, overwrite: bool = False) -> None:
    sheets = {
        title: [_cells(marker, markers) for marker in markers.found if marker.kind == kind]
        for kind, title in KINDS.items()
    }
    rows = [
        vars(marker) | {"direction": marker.direction, "examples": [one._asdict() for one in marker.examples]}
        for marker in markers.found
    ]
    layout = {"kinds": KINDS, "leading": leading, "shown": _SHOWN}
    report = Report("markers", _reading_notes(markers), layout, _COLUMNS, sheets)
    with new_folder(out, overwrite, DATA) as folder:
        write_report(markers, report, folder / DATA, found=rows)
