"""The folder that `markers` writes: a page to read, a workbook to sort and filter, and JSON."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from nativelang.core.display.progress import log
from nativelang.core.documents import Documents
from nativelang.core.storage.files import new_folder, write_json
from nativelang.markers.page import KINDS, markers_page, reading_notes
from nativelang.markers.search import EXAMPLES, Marker, MarkerOptions, Markers, find_markers
from nativelang.prediction.workbook import Column, Sheets, new_workbook

FORMAT_VERSION = 1
DATA, PAGE, WORKBOOK = "markers.json", "markers.html", "markers.xlsx"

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


def _write_workbook(markers: Markers, path: Path) -> None:
    with new_workbook(path) as book:
        for kind, title in KINDS.items():
            sheets = Sheets(book, title, _COLUMNS)
            for marker in markers.found:
                if marker.kind == kind:
                    sheets.append(_cells(marker, markers))
        follows = (
            "follows from: a marker within this one that accounts for it. The page leaves such rows out."
        )
        sheets.add_notes([*markers.warnings, *reading_notes(markers), follows])


def write_markers(
    documents: Documents, options: MarkerOptions, out: Path, overwrite: bool = False
) -> Markers:
    markers = find_markers(documents, options)
    for warning in markers.warnings:
        log.warning("%s", warning)
    rows = [
        vars(marker) | {"direction": marker.direction, "examples": [one._asdict() for one in marker.examples]}
        for marker in markers.found
    ]
    with new_folder(out, overwrite, DATA) as folder:
        (folder / PAGE).write_text(markers_page(markers), encoding="utf-8")
        _write_workbook(markers, folder / WORKBOOK)
        write_json(folder / DATA, vars(markers) | {"options": asdict(options), "found": rows}, FORMAT_VERSION)
    return markers
