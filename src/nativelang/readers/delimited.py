"""CSV and its kin, with the separator found from the header."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import dropwhile, islice

from nativelang.core.limits import MAX_ROW_CHARACTERS
from nativelang.core.progress import log
from nativelang.readers.columns import HEADER_SEARCH_ROWS, Columns, Table, header_score, peek
from nativelang.readers.grids import Line, find_header, grid_table

_HEAD_LINES = 200  # a row may take several
_SEPARATORS = ",\t;|"
_NO_SEPARATOR = "\x1f"
_BAD_QUOTES = 'a quotation mark is not closed. Inside a quoted text, write each " twice'


def first_lines(lines: Iterator[str], count: int = _HEAD_LINES) -> tuple[list[str], Iterator[str]]:
    """As `peek`."""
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
    separator = max(found, key=lambda separator: found[separator][0])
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
    rest = islice(lines, header.number - 1, None)
    parsed = _parse(rest, separator, header.number, len(header.cells))
    return grid_table(header, dropwhile(lambda line: line.number == header.number, parsed), "line")
