"""Write predictions to an Excel workbook, beside the input's own columns."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime, time
from itertools import chain, islice
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.utils import get_column_letter
from openpyxl.writer.excel import ExcelWriter

from nativelang.core.labels import tidy
from nativelang.core.progress import log
from nativelang.prediction.columns import OutputColumns
from nativelang.prediction.stream import Result

MAX_SHEET_ROWS = 1_048_576
MAX_CELL_CHARACTERS = 32_767

_ROWS_FOR_HEADER = 1000
# The readers give every cell as a string. These are the strings that a number shows as, digit for digit.
_NUMBER = re.compile(r"(?=.{1,15}$)(?!-0$)-?(?:0|[1-9][0-9]*)(\.[0-9]*[1-9])?")
_FRACTION = re.compile(r"-?[0-9]+(?:\.[0-9]+)?(?:e-[0-9]+)?")
_MOMENT = re.compile(r"(?:19|2[0-9])[0-9]{2}-[0-9]{2}-[0-9]{2}(?: [0-9]{2}:[0-9]{2}:[0-9]{2})?")
_TRUTHS = {"true": True, "false": False}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_BOLD = Font(bold=True)
_ADDED = PatternFill("solid", fgColor="DDEBF7")

_MEANINGS = (
    "label: the likeliest L1. It is blank unless the status is ok.",
    "status: ok, empty, too_short, too_long, wrong_language, or uncertain (below the chosen confidence).",
    "The columns named after L1s give each one's probability, assuming that the writer's L1 is among them.",
    "These are guesses from the writing alone. Do not use them to decide anything about a person.",
)


@contextmanager
def new_workbook(path: Path) -> Iterator[Workbook]:
    """Yield a workbook, and save it even after a failure: that is what removes openpyxl's temporary files."""
    book = Workbook(write_only=True)
    try:
        yield book
    finally:
        # On a full disk, `book.save` leaves the sheets and the archive open, and each prints a traceback.
        for sheet in book.worksheets:
            sheet.close()
        with ZipFile(path, "w", ZIP_DEFLATED) as archive:
            ExcelWriter(book, archive).write_data()


class Sheets:
    """Rows under one header. They go on to another sheet when Excel can hold no more on this one."""

    def __init__(
        self,
        book: Workbook,
        own: Sequence[str],
        added: Sequence[str],
        widths: Sequence[int],
        title: str = "Results",
    ) -> None:
        self._book, self._own, self._added, self._widths = book, own, added, widths
        self._title, self._count = title, 0
        self.altered: Counter[str] = Counter()
        self._start()

    def _start(self) -> None:
        self._count += 1
        self._sheet = self._book.create_sheet(self._title + (f" {self._count}" if self._count > 1 else ""))
        self._sheet.freeze_panes = "A2"
        for column, width in enumerate(self._widths, 1):
            self._sheet.column_dimensions[get_column_letter(column)].width = width
        header = [self.cell(name) for name in (*self._own, *self._added)]
        for column, cell in enumerate(header):
            cell.font = _BOLD
            if column >= len(self._own):
                cell.fill = _ADDED
        self._sheet.append(header)
        self._rows = 1

    def cell(self, value: Any, number_format: str | None = None) -> Any:
        if not isinstance(value, str):
            cell = WriteOnlyCell(self._sheet, value)
            if number_format:
                cell.number_format = number_format
            return cell
        text, replaced = _NOT_XML.subn(" ", value)
        self.altered["had control characters, which became spaces"] += bool(replaced)
        self.altered[f"were cut to {MAX_CELL_CHARACTERS:,} characters"] += len(text) > MAX_CELL_CHARACTERS
        cell = WriteOnlyCell(self._sheet, text[:MAX_CELL_CHARACTERS] or None)
        if text:
            cell.data_type = "s"  # or one that starts with "=" would be a formula
        return cell

    def append(self, values: Iterable[Any], formats: Iterable[str | None]) -> None:
        if self._rows == MAX_SHEET_ROWS:
            self._start()
        self._sheet.append([*map(self.cell, values, formats)])
        self._rows += 1

    def add_notes(self, notes: Iterable[str]) -> None:
        about = self._book.create_sheet("About")
        about.column_dimensions["A"].width = 120
        for note in notes:
            about.append([_wrapped(self.cell(note))])


def _as_typed(cell: str) -> object:
    """The number, date or truth value that a reader made this string of, so that it sorts and sums again."""
    if number := _NUMBER.fullmatch(cell):
        return float(cell) if number[1] else int(cell)
    # A computed cell, such as a mean, has more digits than anyone types.
    if _FRACTION.fullmatch(cell) and repr(value := float(cell)) == cell and not value.is_integer():
        return value
    if _MOMENT.fullmatch(cell):
        with suppress(ValueError):
            moment = datetime.fromisoformat(cell)
            return moment.date() if moment.time() == time() else moment
    return _TRUTHS.get(cell, cell)


def _renamed(own: Sequence[str], added: Sequence[str]) -> list[str]:
    """The input's headers. One that an added column also has is marked, so that both can stay."""
    names: list[str] = []
    for name in own:
        shown = name
        while shown in added or shown in names or (shown != name and shown in own):
            shown += " (input)"
        if shown != name:
            log.info("The input's own column %r is kept as %r.", name, shown)
        names.append(shown)
    return names


def write_workbook(results: Iterable[Result], layout: OutputColumns, path: Path) -> None:
    results = iter(results)
    head = list(islice(results, _ROWS_FOR_HEADER))
    own = list(dict.fromkeys(name for record, _ in head for name in record.cells))
    # The input's own id column is not written twice.
    has_id = "id" in own and all(
        tidy(record.cells.get("id", "")) in (answer.id, "") for record, answer in head
    )
    added = layout.flat_header()[has_id:]
    longest = [max(len(name), *(len(record.cells.get(name, "")) for record, _ in head)) for name in own]
    widths = [min(length + 3, 50) for length in longest]
    widths += [
        {"status": 16, "label": 14, "label_set": 40, "explanation": 80}.get(name, max(len(name) + 3, 9))
        for name in added
    ]
    formats = [None] * (len(own) + len(added) - len(layout.labels)) + ["0.00"] * len(layout.labels)

    late: set[str] = set()
    with new_workbook(path) as book:
        sheets = Sheets(book, _renamed(own, added), added, widths)
        for record, prediction in chain(head, results):
            late |= record.cells.keys() - own
            cells = [_as_typed(record.cells.get(name, "")) for name in own]
            sheets.append([*cells, *layout.flat_row(prediction)[has_id:]], formats)
        sheets.add_notes([*layout.notes, *_MEANINGS])
    for change, count in (+sheets.altered).items():
        log.warning("To suit Excel, %d cell(s) %s. The predictions used the whole texts.", count, change)
    if late:
        log.warning("Left out columns that the first rows of the input lack: %s.", ", ".join(sorted(late)))


def _wrapped(cell: Any) -> Any:
    cell.alignment = Alignment(wrap_text=True, vertical="top")
    return cell
