"""CSV files and workbooks: finding the separator, the sheet and the header, and reading the rows."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, dropwhile, islice, takewhile, zip_longest
from statistics import median
from typing import IO, Any, NamedTuple

from nativelang.core import InputError, log, suggest
from nativelang.core.limits import MAX_ROW_CHARACTERS, MAX_WORKBOOK_BYTES
from nativelang.readers import columns as fields
from nativelang.readers.columns import PROSE_WORDS, Columns, Row, Table, Unsure, names_text, rough_word_count
from nativelang.readers.objects import cell_text
from nativelang.readers.streams import File, parse_isolated, read_whole

_LIKELY, _SURE = 3, 4  # the scores of a header that names the text, and of one that names a field more
_TOTALS = re.compile(
    r"(?i)\W*(?:(?:class|grand|overall) )?(?:average|avg|mean|median|total)s?(?:[\W\d]|DIV)*"
)
_IMPORT_IDS = '{"ImportId"'
_NO_SEPARATOR = "\x1f"
_QUOTE_TEXTS = "Put quotes around texts that hold the separator"
_BAD_QUOTES = 'a quotation mark is not closed. Inside a quoted text, write each " twice'


class Line(NamedTuple):
    number: int  # 0 for the blank header of a table that has none
    cells: list[str]
    problem: str | None = None
    score: int = 0  # as a header

    @property
    def width(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)

    def rank(self) -> tuple[int, int]:
        return self.score, self.width or len(self.cells)


def _prose_column(lines: Sequence[Line]) -> tuple[int, ...]:
    """The words in each cell of the column that has most."""
    return max(zip_longest(*(map(rough_word_count, line.cells) for line in lines), fillvalue=0), key=sum)


def _above_essays(head: Sequence[Line]) -> list[Line]:
    """The rows that could be the header, going by the cells: they have a heading above a column of prose."""
    lines = list(takewhile(lambda line: not line.problem, head))
    [(length, count)] = Counter(len(line.cells) for line in lines[1:]).most_common(1) or [(0, 0)]
    if not count or count < 0.9 * (len(lines) - 3):  # cut at the wrong separator
        return []
    lines = [line for line in lines if len(line.cells) == length]
    counted = list(zip(lines, _prose_column(lines), strict=True))
    if not (essays := [(line.width, words) for line, words in counted if words >= PROSE_WORDS]):
        return []
    usual_width, usual_words = map(median, zip(*essays, strict=True))
    wide = [(line, words) for line, words in counted if words and line.width >= min(2, usual_width)]
    return [line for line, _ in takewhile(lambda pair: pair[1] < max(PROSE_WORDS, usual_words / 2), wide)]


def _starts_with_essay(head: Sequence[Line]) -> bool:
    """Whether the first row is prose like the rest. A form's question is far shorter than an essay."""
    words = _prose_column([line for line in head if line.width > 1] or head)
    return median(words) >= PROSE_WORDS and next(filter(None, words)) >= min(max(10, median(words) / 3), 60)


def _is_qualtrics(codes: Line, *below: Line) -> bool:
    """Qualtrics heads a table with three rows: codes such as Q1, their questions and, in CSV, import ids."""
    pairs = list(zip(codes.cells, below[0].cells, strict=False)) if below else []
    return (
        any(pair in pairs for pair in (("ResponseId", "Response ID"), ("StartDate", "Start Date")))
        or any(re.match(r"Q\d", code) and re.fullmatch(r"[^.?]{,100}\?", cell) for code, cell in pairs)
        or any("".join(line.cells).startswith(_IMPORT_IDS) for line in below[1:])
    )


def _find_header(every_line: Iterable[Line], columns: Columns) -> Line:
    """The likeliest header, with its score. It has no cells if there is nothing to read."""
    head = [line for line in islice(every_line, fields.HEADER_SEARCH_ROWS) if line.width]
    width = max((len(line.cells) for line in head), default=0)
    below_titles = dropwhile(lambda line: rough_word_count(" ".join(line.cells)) < PROSE_WORDS, head)
    is_even = all(len(line.cells) == width and not line.problem for line in below_titles)
    blank = Line(0, [""] * width, score=int(is_even))
    if not (lines := [line for line in head if columns.header_row in (None, line.number)]):
        return Line(0, []) if columns.header_row else blank
    if _is_qualtrics(*lines[:3]):
        return lines[0]._replace(score=_SURE)
    lines = [line for line in lines if columns.text and names_text(line.cells, columns)] or lines
    lines = [line._replace(score=fields.header_score(line.cells, columns)) for line in lines]
    best = max(lines, key=lambda line: (line.score, 0 if line.score else line.width))
    if best.score >= _SURE:
        return best
    above_essays = {line.number for line in _above_essays(head)}
    above = [line for line in lines if line.number in above_essays]
    is_named = columns.header_row or best.score or any(line.width > 1 for line in above[1:])
    if is_even and not is_named and _starts_with_essay(head):
        return blank

    def likelihood(line: Line) -> tuple[float, ...]:
        """A title is often narrow, holds a date or a room, and has an empty row below it."""
        figures = sum(bool(re.search(r"\d", cell)) for cell in line.cells) / line.width
        return *line.rank(), len(head) < 3 or any(one.number == line.number + 1 for one in head), -figures

    if above:
        best = max(above, key=likelihood)
        return best._replace(score=_SURE if best.width > 1 or best.score else 0)
    # Titles are narrower than the table. An earlier row as wide as this is the true header, and this is data.
    first = next(line for line in lines if line.width >= best.width)
    return first._replace(score=best.score) if best.width > 1 else best


def _rows(header: list[str], first: Line, below: Iterable[Line], unit: str) -> Iterator[Row]:
    width = len(header)
    for number, cells, problem, _ in below:
        # In a table of one column, a quoted empty cell is a row with an empty text.
        is_blank = not any(map(str.strip, cells)) and not width == len(cells) == 1
        if is_blank or (width > 1 and cells == first.cells):  # files that were joined repeat their header
            continue
        if width > 1 and _TOTALS.fullmatch(" ".join(cells)):
            log.info("Left out %s %d, which holds totals or averages and is no student's.", unit, number)
            continue
        if not problem and any(map(str.strip, cells[width:])):
            problem = f"it has {len(cells)} cells and the header has {width}. {_QUOTE_TEXTS}"
        yield Row(f"{unit} {number}", dict(zip_longest(header, cells[:width], fillvalue="")), problem)


def _grid_table(first: Line, lines: Iterator[Line], unit: str) -> Table:
    """The table that the line `first` heads."""
    if not first.cells:
        return Table([], iter(()))
    below = dropwhile(lambda line: line.number <= first.number, lines)
    names, more = first.cells, list(islice(below, 2))
    if _is_qualtrics(first, *more):
        pairs = zip_longest(names, more[0].cells[: len(names)], fillvalue="")
        names = [f"{code}: {question}" if re.match(r"Q\d", code) else code for code, question in pairs]
        more = [line for line in more[1:] if not "".join(line.cells).startswith(_IMPORT_IDS)]
    header = fields.name_cells(names)
    return Table(header, _rows(header, first, chain(more, below), unit), header_row=first.number)


def _parse(lines: Iterable[str], separator: str, number: int = 1, width: int = 0) -> Iterator[Line]:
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

    while True:
        try:
            for cells in csv.reader(feed(), delimiter=separator, strict=True, skipinitialspace=True):
                if len(used) > 1 and separator == "\t":
                    _check_tied_rows(used, number, width)
                yield Line(number, cells)
                number += len(used)
                used.clear()
            return
        except csv.Error:
            yield _salvage(used[0].rstrip("\n"), number, separator, width)
            again.extendleft(reversed(used[1:]))
            number += 1
            used.clear()


def _check_tied_rows(lines: list[str], number: int, width: int) -> None:
    """Each line of a quoted text may be a whole row of a TSV file, tied to the next by stray quotes."""
    if all(line.count("\t") == width - 1 and line[0] != "\t" for line in lines if line.strip()):
        if width > 2:
            raise csv.Error
        log.warning(
            f"Lines {number} to {number + len(lines) - 1} are read as one row, because quotation marks "
            "enclose them. If they are several, remove the first mark."
        )


def _salvage(line: str, number: int, separator: str, width: int) -> Line:
    """A line that breaks the quoting rules. Many TSV files have none, and their quotes are text."""
    cells, is_paired = line.split(separator), line.count('"') % 2 == 0
    if len(cells) == width and (separator == "\t" or is_paired):
        return Line(number, cells)
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    is_padded = is_paired and len(cells) == width and f'" {separator}' in line + separator
    return Line(number, cells, None if is_padded else _BAD_QUOTES)


def _best_header(head: list[str], columns: Columns) -> tuple[str, Line]:
    """The separator that gives the best header, and that header."""
    found = [(separator, _find_header(_parse(head, separator), columns)) for separator in ",\t;|"]
    # With no header to go by, commas that split every row alike may well be the essays' own.
    return max(found if found[0][1].number else reversed(found), key=lambda pair: pair[1].rank())


def has_header(head: list[str], columns: Columns) -> bool:
    """Whether these first lines of a .txt file are a table's, as in Excel's "Unicode text"."""
    separator, header = _best_header(head, columns)
    if header.number > 10 and not columns.header_row:
        return False
    names_score = fields.header_score(header.cells, columns) - (not columns.text)
    if header.width == 1:
        return header.number == 1 and (header.cells == ["text"] or names_score >= _LIKELY)
    # Prose is full of commas, so with them only the names count.
    score = header.score if separator == "\t" else names_score
    # An essay's heading may look like a header, but its paragraphs are no rows.
    below = [line for line in _parse(head[header.number :], separator) if line.width]
    rows = sum(len(line.cells) == len(header.cells) and line.width > 1 for line in below)
    return score >= _LIKELY and rows >= len(below) / 2


def delimited_table(head: list[str], lines: Iterator[str], columns: Columns) -> Table:
    separator, header = _best_header(head, columns)
    width, start = len(header.cells), max(1, header.number)
    parsed = _parse(islice(lines, start - 1, None), separator if width > 1 else _NO_SEPARATOR, start, width)
    return _grid_table(header, parsed, "line")


def _sheet_lines(rows: list[tuple[int, list[Any]]], width: int | None = None) -> Iterator[Line]:
    for number, row in rows:
        yield Line(number, [re.sub("\r\n?|\v", "\n", cell_text(cell)) for cell in row[:width]])


def _named_sheet(wanted: str, names: list[str], path: File) -> str:
    known = {str(number): name for number, name in enumerate(names, 1)}
    known |= {name.strip().casefold(): name for name in names}
    if (name := known.get(wanted.strip().casefold())) is None:
        raise InputError(f"{path} has no sheet {wanted!r}. {suggest(wanted, names)}")
    return name


def _sheet_of_texts(headers: dict[str, Line], path: File, columns: Columns) -> str:
    # A cover sheet that says "Essays" in one cell is no rival to a real table.
    enough = _SURE if any(line.score >= _SURE for line in headers.values()) else _LIKELY
    tables = [name for name, line in headers.items() if line.score >= enough]
    # Nor is a rubric or a codebook, whose prose is under no header for texts.
    names = [name for name in tables if names_text(headers[name].cells, columns)] or tables
    if len(names) > 1:
        listed = ", ".join(names)
        raise Unsure(f"{path} has texts on several sheets: {listed}. Choose one with --sheet.", names)
    for name in sorted(set(tables).difference(names)):
        log.warning("%s: sheet %r holds long texts too. To read it instead, use --sheet.", path, name)
    return max(names or headers, key=lambda name: headers[name].rank())


def workbook_table(content: IO[bytes], path: File, columns: Columns) -> Table:
    sheets, visible = parse_isolated("workbook", read_whole(content, path, MAX_WORKBOOK_BYTES), path)
    if not sheets:
        return Table([], iter(()))
    names = visible or sheets if columns.sheet is None else [_named_sheet(columns.sheet, [*sheets], path)]
    headers = {name: _find_header(_sheet_lines(sheets[name]), columns) for name in names}
    name = _sheet_of_texts(headers, path, columns)
    header, rows = headers[name], sheets[name]
    while header.number and not header.cells[-1]:
        header.cells.pop()
    # In a workbook an extra cell is a note, and not a broken row.
    width = len(header.cells)
    if noted := [at for at, row in rows if width and at > header.number and any(map(cell_text, row[width:]))]:
        log.warning("%s, row %d: cells right of the last header are not read. Add a header.", path, noted[0])
    return replace(_grid_table(header, _sheet_lines(rows, width), "row"), sheet=name, sheets=list(sheets))
