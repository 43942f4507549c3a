"""Write predictions to an Excel workbook, beside the input's own columns."""

import math
import re
import traceback
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date, datetime, time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from zipfile import ZipFile

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from nativelang.answers.verdict import say
from nativelang.core import InputError, log
from nativelang.prediction.columns import IN_WORDS, OutputColumns
from nativelang.prediction.stream import PredictedRow, first_rows

MAX_SHEET_ROWS = 1_048_576
MAX_SHEET_COLUMNS = 16_384
MAX_CELL_CHARACTERS = 32_767  # in UTF-16, where an emoji takes two

_ROWS_FOR_WIDTHS = 200
# The readers give every cell as a string. These are the strings that a number shows as, digit for digit.
_NUMBER = re.compile(r"(?=.{1,15}$)(?!-0$)-?(?:0|[1-9][0-9]*)(\.[0-9]*[1-9])?")
_FRACTION = re.compile(r"-?[0-9]+(?:\.[0-9]+)?(?:e-[0-9]+)?")
_MOMENT = re.compile(r"(?:19|2[0-9])[0-9]{2}-[0-9]{2}-[0-9]{2}(?: [0-9]{2}:[0-9]{2}:[0-9]{2})?")
_TRUTHS = {"true": True, "false": False}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_LINE_END = re.compile("\r\n?")
_WIDTHS = {"status": 16, "label": 14, "doubt": 16, IN_WORDS: 100, "label_set": 40}
_WIDTHS |= dict.fromkeys(("reasons", "explanation", "claimed_reasons", "problem"), 80)
_ADDED = {"bold": True, "bg_color": "#DDEBF7"}


class Column(NamedTuple):
    name: str
    width: int
    number_format: str = "General"
    added: bool = True  # ours, and not the input's own; its header is shaded


def _save(book: Workbook) -> None:
    try:
        book.close()
    except FileCreateError as error:
        # On a full disk XlsxWriter leaves its archive open, which would print a traceback when collected.
        [cause] = error.args
        for frame, _ in traceback.walk_tb(cause.__traceback__):
            for archive in [value for value in frame.f_locals.values() if isinstance(value, ZipFile)]:
                with suppress(OSError):
                    archive.close()
        raise cause from None


@contextmanager
def new_workbook(path: Path) -> Iterator[Workbook]:
    """Yield a workbook, which is saved if the block succeeds. Until then its rows wait beside it."""
    with TemporaryDirectory(dir=path.parent) as scratch:
        book = Workbook(path, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        try:
            yield book
            _save(book)
        finally:
            for sheet in book.worksheets():
                with suppress(OSError):
                    sheet.fh.close()


class Sheets:
    """Rows under one header. They go on to another sheet when Excel can hold no more on this one."""

    def __init__(self, book: Workbook, title: str, columns: Sequence[Column]) -> None:
        if len(columns) > MAX_SHEET_COLUMNS:
            raise InputError(
                f"Excel holds {MAX_SHEET_COLUMNS:,} columns, and the results have {len(columns):,}. "
                "End --out in .csv."
            )
        self._book, self._title, self._columns, self._count = book, title, columns, 0
        self._day = book.add_format({"num_format": "yyyy-mm-dd"})
        self._moment = book.add_format({"num_format": "yyyy-mm-dd h:mm:ss"})
        self.altered: Counter[str] = Counter()
        self._start()

    def _start(self) -> None:
        self._count += 1
        self._sheet = self._book.add_worksheet(self._title + (f" {self._count}" if self._count > 1 else ""))
        self._sheet.freeze_panes(1, 0)
        for at, column in enumerate(self._columns):
            cells = self._book.add_format({"num_format": column.number_format})
            header = self._book.add_format(_ADDED if column.added else {"bold": True})
            self._sheet.set_column(at, at, column.width, cells)
            self._sheet.write_string(0, at, self._text(column.name), header)
        self._rows = 1

    def _text(self, given: str) -> str:
        text, replaced = _NOT_XML.subn(" ", _LINE_END.sub("\n", given))
        self.altered["had control characters, which became spaces"] += bool(replaced)
        cut = text.encode("utf-16-le")[: 2 * MAX_CELL_CHARACTERS].decode("utf-16-le", "ignore")
        self.altered[f"were cut to {MAX_CELL_CHARACTERS:,} characters"] += cut != text
        return cut

    def append(self, values: Iterable[Any]) -> None:
        if self._rows == MAX_SHEET_ROWS:
            self._start()
        sheet, row = self._sheet, self._rows
        for at, value in enumerate(values):
            if value is None or value == "":
                continue
            if isinstance(value, str):  # `write` would make formulas and links of some
                sheet.write_string(row, at, self._text(value))
            elif isinstance(value, date):
                sheet.write_datetime(row, at, value, self._moment if type(value) is datetime else self._day)
            elif math.isfinite(value):
                sheet.write(row, at, value)
        self._rows += 1

    def add_notes(self, notes: Iterable[str]) -> None:
        about = self._book.add_worksheet("About")
        about.set_column(0, 0, 120, self._book.add_format({"text_wrap": True, "valign": "top"}))
        for row, note in enumerate(notes):
            about.write_string(row, 0, self._text(note))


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


def write_workbook(rows: Iterable[PredictedRow], columns: OutputColumns, path: Path) -> None:
    head, rows = first_rows(rows, _ROWS_FOR_WIDTHS)
    own, table = columns.own or {}, []
    for name, shown in own.items():
        longest = max(len(name), *(len(record.cells.get(name, "")) for record, _ in head))
        table.append(Column(shown, min(longest + 3, 50), added=False))
    numbers = set(columns.probability_header)
    for name in columns.flat_header()[len(own) :]:
        width = _WIDTHS.get(name, max(len(name) + 3, 9))
        table.append(Column(name, width, "0.00" if name in numbers else "General"))

    with new_workbook(path) as book:
        sheets = Sheets(book, "Results", table)
        for record, prediction in rows:
            cells = columns.flat_row(prediction, record)
            sheets.append([*map(_as_typed, cells[: len(own)]), *cells[len(own) :]])
        sheets.add_notes([*columns.notes, *say("column_meanings").splitlines()])
    for change, count in (+sheets.altered).items():
        log.warning("To suit Excel, %d cell(s) %s. The predictions used the whole texts.", count, change)
