"""CSV files and workbooks: finding the separator, the sheet and the header, and reading the rows."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, dropwhile, islice, takewhile, zip_longest
from statistics import median
from typing import Any, NamedTuple

from nativelang.core.errors import InputError, suggest
from nativelang.core.limits import MAX_ROW_CHARACTERS
from nativelang.core.progress import log
from nativelang.readers.columns import (
    HEADER_SEARCH_ROWS,
    PROSE_WORDS,
    Columns,
    Row,
    Table,
    Unsure,
    header_score,
    name_cells,
    names_text,
    peek,
    rough_word_count,
)
from nativelang.readers.json_files import cell_text
from nativelang.readers.streams import File, parse_isolated

# A header's score is 3 if it names the text, and one more for each other field. This much is a sure table.
SURE = 4
_TOTALS = re.compile(
    r"(?i)\W*(?:(?:class|grand|overall) )?(?:average|avg|mean|median|total)s?(?:[\W\d]|DIV)*"
)


class Line(NamedTuple):
    number: int
    cells: list[str]
    problem: str | None = None

    @property
    def width(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


def _above_essays(head: Sequence[Line]) -> list[Line]:
    """The rows that could be the header, going by the cells: they have a heading above a column of prose."""
    lines = list(takewhile(lambda line: not line.problem, head))
    [(length, count)] = Counter(len(line.cells) for line in lines[1:]).most_common(1) or [(0, 0)]
    if not count or count < 0.9 * (len(lines) - 3):  # cut at the wrong separator
        return []
    lines = [line for line in lines if len(line.cells) == length]
    words = max(zip(*(map(rough_word_count, line.cells) for line in lines), strict=True), key=sum)
    if not (long := [count for count in words if count >= PROSE_WORDS]):
        return []
    least = min(
        2, median(line.width for line, count in zip(lines, words, strict=True) if count >= PROSE_WORDS)
    )
    wide = [(line, count) for line, count in zip(lines, words, strict=True) if count and line.width >= least]
    short = max(PROSE_WORDS, median(long) / 2)
    return [line for line, _ in takewhile(lambda pair: pair[1] < short, wide)]


def _starts_with_essay(head: Sequence[Line]) -> bool:
    """Whether the first row is prose like the rest. A form's question is far shorter than an essay."""
    words = max(zip_longest(*(map(rough_word_count, line.cells) for line in head), fillvalue=0), key=sum)
    return median(words) >= PROSE_WORDS and next(filter(None, words)) >= min(max(10, median(words) / 3), 60)


def _is_qualtrics(codes: Line, *below: Line) -> bool:
    """Qualtrics heads a table with three rows: codes such as Q1, their questions and, in CSV, import ids."""
    pairs = list(zip(codes.cells, below[0].cells, strict=False)) if below else []
    return (
        any(pair in pairs for pair in (("ResponseId", "Response ID"), ("StartDate", "Start Date")))
        or any(re.match(r"Q\d", code) and re.fullmatch(r"[^.?]{,100}\?", cell) for code, cell in pairs)
        or any(map(_is_import_ids, below[1:]))
    )


def _is_import_ids(line: Line) -> bool:
    return "".join(line.cells).startswith('{"ImportId"')


def find_header(head: Sequence[Line], columns: Columns) -> tuple[tuple[int, int], Line | None]:
    """How good the likeliest header is, and that line. A table that has none gets a blank line 0."""
    head = [line for line in head if line.width]
    width = max((len(line.cells) for line in head), default=0)
    rows = list(
        dropwhile(lambda line: rough_word_count(" ".join(line.cells)) < PROSE_WORDS, head)
    )  # no titles
    is_even = all(len(line.cells) == width and not line.problem for line in rows)
    blank = (int(is_even), width), Line(0, [""] * width)
    if head and columns.header_row == 0:
        return blank
    lines = [line for line in head if columns.header_row in (None, line.number)]
    if not lines:
        return (0, 0), None
    if _is_qualtrics(*lines[:3]):
        return (SURE, lines[0].width), lines[0]
    if columns.text:
        lines = [line for line in lines if names_text(line.cells, columns)] or lines
    scores = {line.number: header_score(line.cells, columns) for line in lines}
    best = max(lines, key=lambda line: scores[line.number] or line.width / 1e6)
    if scores[best.number] >= SURE:
        return (scores[best.number], best.width), best
    above = [line for line in _above_essays(head) if line.number in scores]
    is_named = columns.header_row or scores[best.number] or any(line.width > 1 for line in above[1:])
    if is_even and not is_named and _starts_with_essay([line for line in head if line.width > 1] or head):
        return blank
    numbers = {line.number for line in head}

    def likelihood(line: Line) -> tuple[float, ...]:
        """A title is often narrow, holds a date or a room, and has an empty row below it."""
        figures = sum(bool(re.search(r"\d", cell)) for cell in line.cells) / line.width
        return scores[line.number], line.width, line.number + 1 in numbers or len(head) < 3, -figures

    if above:
        best = max(above, key=likelihood)
        return (SURE if best.width > 1 or scores[best.number] else 0, best.width), best
    score = scores[best.number]
    # Titles are narrower than the table. A row as wide as this one is the true header, and this is data.
    if best.width > 1:
        best = next(line for line in lines if line.width >= best.width)
    return (score, best.width), best


def _rows(header: list[str], names: list[str], below: Iterable[Line], unit: str) -> Iterator[Row]:
    width = len(header)
    for number, cells, problem in below:
        # In a table of one column, a quoted empty cell is a row with an empty text.
        blank = not any(map(str.strip, cells)) and not (width == 1 and len(cells) == 1)
        # Files that were joined end to end repeat their header.
        if blank or (width > 1 and cells == names):
            continue
        if width > 1 and _TOTALS.fullmatch(" ".join(cells)):
            log.info("Left out %s %d, which holds totals or averages and is no student's.", unit, number)
            continue
        if len(cells) > width and any(map(str.strip, cells[width:])):
            problem = problem or (
                f"it has {len(cells)} cells and the header has {width}. "
                "Put quotes around texts that hold the separator"
            )
        cells = cells + [""] * (width - len(cells))
        yield Row(f"{unit} {number}", dict(zip(header, cells, strict=False)), problem)


def grid_table(first: Line, below: Iterator[Line], unit: str) -> Table:
    names, more = first.cells, list(islice(below, 2))
    if _is_qualtrics(first, *more):
        pairs = zip_longest(names, more[0].cells[: len(names)], fillvalue="")
        names = [f"{code}: {question}" if re.match(r"Q\d", code) else code for code, question in pairs]
        more = [line for line in more[1:] if not _is_import_ids(line)]
    header = name_cells(names)
    return Table(header, _rows(header, first.cells, chain(more, below), unit), first.number)


_HEAD_LINES = 200  # a row may take several
_SEPARATORS = ",\t;|"
_NO_SEPARATOR = "\x1f"
_BAD_QUOTES = 'a quotation mark is not closed. Inside a quoted text, write each " twice'


def first_lines(lines: Iterator[str], count: int = _HEAD_LINES) -> tuple[list[str], Iterator[str]]:
    """The first `count` lines, or fewer if they are huge, and then all the lines."""
    return peek(lines, count, lambda line: {"line": line})


def _are_whole_rows(lines: list[str], width: int) -> bool:
    """Whether each line of a quoted text is a row of a TSV file, tied to the next by stray quotes."""
    return all(line.count("\t") == width - 1 and line[0] != "\t" for line in lines if line.strip())


def _parse(lines: Iterable[str], separator: str, first: int = 1, width: int = 0) -> Iterator[Line]:
    """Strict parsing, so that a stray quotation mark spoils one line and never swallows the next ones."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
    source = iter(lines)
    again: deque[str] = deque()
    used: list[str] = []

    def feed() -> Iterator[str]:
        # A quoted text that runs on into a line that is read again has failed there before.
        while not (used and again) and (line := again.popleft() if again else next(source, "")):
            used.append(line)
            yield line

    number = first
    while True:
        try:
            for cells in csv.reader(feed(), delimiter=separator, strict=True, skipinitialspace=True):
                if len(used) > 1 and separator == "\t" and _are_whole_rows(used, width):
                    if width > 2:
                        raise csv.Error
                    log.warning(
                        f"Lines {number} to {number + len(used) - 1} are read as one row, because quotation "
                        "marks enclose them. If they are several, remove the first mark."
                    )
                yield Line(number, cells)
                number += len(used)
                used.clear()
            return
        except csv.Error:
            yield _salvage(used[0], number, separator, width)
            again.extendleft(reversed(used[1:]))
            number += 1
            used.clear()


def _salvage(line: str, number: int, separator: str, width: int) -> Line:
    """A line that breaks the quoting rules. Many TSV files have none, and their quotes are text."""
    line = line.rstrip("\n")
    cells = line.split(separator)
    if len(cells) == width and (separator == "\t" or line.count('"') % 2 == 0):
        return Line(number, cells)
    lenient = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    padded = line.count('"') % 2 == 0 and len(lenient) == width and f'" {separator}' in line + separator
    return Line(number, lenient, None if padded else _BAD_QUOTES)


def _best_header(head: list[str], columns: Columns) -> tuple[int, str, Line | None]:
    found = {
        separator: find_header(list(islice(_parse(head, separator), HEADER_SEARCH_ROWS)), columns)
        for separator in _SEPARATORS
    }
    # With no header to go by, commas that split every row alike may well be the essays' own.
    is_bare = getattr(found[","][1], "number", None) == 0
    separator = max(reversed(found) if is_bare else found, key=lambda separator: found[separator][0])
    (score, _), header = found[separator]
    return score, separator, header


def has_header(head: list[str], columns: Columns) -> bool:
    """Whether these first lines of a .txt file are a table's, as in Excel's "Unicode text"."""
    score, separator, header = _best_header(head, columns)
    if header is None or (header.number > 10 and not columns.header_row):
        return False
    if header.width == 1:
        return header.number == 1 and (header.cells == ["text"] or bool(columns.text and score >= 3))
    if separator != "\t":  # prose is full of commas, so only the names count
        score = header_score(header.cells, columns) - (not columns.text)
    # An essay's heading may look like a header, but its paragraphs are no rows.
    below = [line for line in _parse(head[header.number :], separator) if line.width]
    rows = sum(len(line.cells) == len(header.cells) and line.width > 1 for line in below)
    return score >= 3 and rows >= len(below) / 2


def delimited_table(lines: Iterator[str], columns: Columns) -> Table:
    head, lines = first_lines(lines)
    _, separator, header = _best_header(head, columns)
    if header is None:
        return Table([], iter(()))
    if len(header.cells) == 1:
        separator = _NO_SEPARATOR
    start = max(1, header.number)
    parsed = _parse(islice(lines, start - 1, None), separator, start, len(header.cells))
    return grid_table(header, dropwhile(lambda line: line.number == header.number, parsed), "line")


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
        raise Unsure(message, names)
    for name in tables.keys() - names:
        log.warning("%s: sheet %r holds long texts too. To read it instead, use --sheet.", path, name)
    return max(zip(visible, headers, strict=True), key=lambda pair: (pair[0].name in names, pair[1][0]))[0]


def _within_header(lines: Iterable[Line], width: int, path: File) -> Iterator[Line]:
    """The lines, cut to the header's width. In a workbook an extra cell is a note, and not a broken row."""
    warned = False
    for line in lines:
        if any(line.cells[width:]) and not warned:
            log.warning(
                f"{path}, row {line.number}: cells right of the last header are not read. Add a header."
            )
            warned = True
        yield Line(line.number, line.cells[:width])


def workbook_table(content: bytes, path: File, columns: Columns) -> Table:
    if not (sheets := [_Sheet(*sheet) for sheet in parse_isolated("workbook", content, path)]):
        return Table([], iter(()))
    sheet, table = _choose_sheet(sheets, path, columns), Table([], iter(()))
    if header := sheet.header(columns)[1]:
        while header.number and not header.cells[-1]:
            header.cells.pop()
        below = (line for line in sheet.lines() if line.number > header.number)
        table = grid_table(header, _within_header(below, len(header.cells), path), "row")
    return replace(table, sheet=sheet.name, sheets=[sheet.name for sheet in sheets])
