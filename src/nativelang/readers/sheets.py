"""Workbooks of Excel and OpenDocument: which sheet holds the texts, and its rows."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from nativelang.core.errors import InputError, suggest
from nativelang.core.progress import log
from nativelang.readers.columns import HEADER_SEARCH_ROWS, Columns, Table, Unsure, names_text
from nativelang.readers.grids import SURE, Line, find_header, grid_table
from nativelang.readers.json_files import cell_text
from nativelang.readers.streams import File, parse_isolated


class _Sheet(NamedTuple):
    name: str
    visible: bool
    rows: list[tuple[int, list[Any]]]

    def lines(self) -> Iterator[Line]:
        for number, row in self.rows:
            cells = [
                cell_text(cell).replace("\r\n", "\n").replace("\r", "\n").replace("\v", "\n") for cell in row
            ]
            yield Line(number, cells)

    def header(self, columns: Columns) -> tuple[tuple[int, int], Line | None]:
        return find_header(list(islice(self.lines(), HEADER_SEARCH_ROWS)), columns)


def _choose_sheet(sheets: list[_Sheet], path: File, columns: Columns) -> _Sheet:
    if columns.sheet is not None:
        by_name = {sheet.name.strip().casefold(): sheet for sheet in sheets}
        by_number = {str(number): sheet for number, sheet in enumerate(sheets, 1)}
        if (sheet := (by_number | by_name).get(columns.sheet.strip().casefold())) is None:
            remedy = suggest(columns.sheet, (sheet.name for sheet in sheets))
            raise InputError(f"{path} has no sheet {columns.sheet!r}. {remedy}")
        return sheet
    visible = [sheet for sheet in sheets if sheet.visible] or sheets
    headers = [sheet.header(columns) for sheet in visible]
    # A cover sheet that says "Essays" in one cell is no rival to a real table.
    enough = max(3, min(SURE, max(score for (score, _), _ in headers)))
    tables = {
        sheet.name: line
        for sheet, ((score, _), line) in zip(visible, headers, strict=True)
        if line and score >= enough
    }
    # Nor is a rubric or a codebook, whose prose is under no header for texts.
    names = [name for name, line in tables.items() if names_text(line.cells, columns)] or list(tables)
    if len(names) > 1:
        message = f"{path} has texts on several sheets: {', '.join(names)}. Choose one with --sheet."
        raise Unsure(message, "sheet", names)
    for name in tables.keys() - names:
        log.warning("%s: sheet %r holds long texts too. To read it instead, use --sheet.", path, name)
    return max(zip(visible, headers, strict=True), key=lambda pair: (pair[0].name in names, pair[1][0]))[0]


def _within_header(lines: Iterable[Line], width: int, path: File) -> Iterator[Line]:
    """A note beside the table is no sign of a broken row, as an extra cell is in a CSV file."""
    warned = False
    for line in lines:
        if any(line.cells[width:]) and not warned:
            log.warning(
                "%s, row %d: cells right of the last header are not read. Give their column a header.",
                *(path, line.number),
            )
            warned = True
        yield Line(line.number, line.cells[:width])


def workbook_table(content: bytes, path: File, columns: Columns) -> Table:
    if not (sheets := [_Sheet(*sheet) for sheet in parse_isolated("workbook", content, path)]):
        return Table([], iter(()))
    sheet, table = _choose_sheet(sheets, path, columns), Table([], iter(()))
    if header := sheet.header(columns)[1]:
        while not header.cells[-1]:
            header.cells.pop()
        below = (line for line in sheet.lines() if line.number > header.number)
        table = grid_table(header, _within_header(below, len(header.cells), path), "row")
    return replace(table, sheet=sheet.name, sheets=[sheet.name for sheet in sheets])
