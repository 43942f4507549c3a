"""The folder that `markers` writes: a page to read, a workbook to sort and filter, and JSON."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nativelang.core.progress import log
from nativelang.core.storage.files import new_folder, write_json
from nativelang.markers.page import KINDS, markers_page, reading_notes
from nativelang.markers.search import EXAMPLES, Marker, MarkerOptions, Markers, find_markers
from nativelang.prediction.workbook import Sheets, new_workbook

if TYPE_CHECKING:
    from datasets import Dataset

FORMAT_VERSION = 1
DATA, PAGE, WORKBOOK = "markers.json", "markers.html", "markers.xlsx"

# Each column's width and number format.
_COLUMNS = {
    "L1": (14, None),
    "direction": (11, None),
    "feature": (34, None),
    "per 1,000 words": (17, "0.00"),
    "others per 1,000": (17, "0.00"),
    "ratio": (8, "0.00"),
    "effect": (8, "0.00"),
    "writers": (9, None),
    "of": (7, None),
    "other writers": (14, None),
    "of others": (10, None),
    "p": (10, "0.0E+00"),
    "q": (10, "0.0E+00"),
    "follows from": (16, None),
    **{
        name: (width, None)
        for number in range(1, EXAMPLES + 1)
        for name, width in ((f"example {number}", 85), (f"id {number}", 22))
    },
}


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
    widths, formats = zip(*_COLUMNS.values(), strict=True)
    with new_workbook(path) as book:
        for kind, title in KINDS.items():
            sheets = Sheets(book, [], list(_COLUMNS), widths, title)
            for marker in markers.found:
                if marker.kind == kind:
                    sheets.append(_cells(marker, markers), formats)
        follows = (
            "follows from: a marker within this one that accounts for it. The page leaves such rows out."
        )
        sheets.add_notes([*markers.warnings, *reading_notes(markers), follows])


def write_markers(documents: Dataset, options: MarkerOptions, out: Path, overwrite: bool = False) -> Markers:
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
