"""CSV and its kin, with the separator found from the header."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, dropwhile, islice

from nativelang.core.limits import MAX_ROW_CHARACTERS
from nativelang.core.readers.columns import HEADER_SEARCH_ROWS, Columns, Table
from nativelang.core.readers.grids import Line, find_header, grid_table

_SEPARATORS = ",\t;|"
_NO_SEPARATOR = "\x1f"
_BAD_QUOTES = 'a quotation mark is not closed. Inside a quoted text, write each " twice'


def _parse(lines: Iterable[str], separator: str, first: int = 1, width: int = 0) -> Iterator[Line]:
    """Strict parsing, so that a stray quotation mark spoils one line and never swallows the next ones."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
    source = iter(lines)
    again: deque[str] = deque()
    used: list[str] = []

    def feed() -> Iterator[str]:
        while line := again.popleft() if again else next(source, ""):
            used.append(line)
            yield line

    number = first
    while True:
        try:
            for cells in csv.reader(feed(), delimiter=separator, strict=True, skipinitialspace=True):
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


def _best_header(head: list[str], columns: Columns) -> tuple[tuple[int, int], str, Line | None]:
    best: tuple[tuple[int, int], str, Line | None] = ((0, 0), ",", None)
    for separator in _SEPARATORS:
        parsed = list(islice(_parse(head, separator), HEADER_SEARCH_ROWS))
        quality, position = find_header(parsed, columns)
        if quality > best[0]:
            best = (quality, separator, parsed[position])
    return best


def has_header(head: list[str], columns: Columns) -> bool:
    """Whether these first lines of a .txt file are a table's, as in Excel's "Unicode text"."""
    (score, width), separator, _ = _best_header(head, columns)
    return width > 1 and score >= (3 if separator == "\t" or columns.text else 4) and score >= width / 2


def delimited_table(lines: Iterator[str], columns: Columns) -> Table:
    head = list(islice(lines, HEADER_SEARCH_ROWS))
    _, separator, header = _best_header(head, columns)
    if header is None:
        return Table([], iter(()))
    if len(header.cells) == 1:
        separator = _NO_SEPARATOR
    rest = chain(head[header.number - 1 :], lines)
    parsed = _parse(rest, separator, header.number, len(header.cells))
    below = dropwhile(lambda line: line.number == header.number, parsed)
    return grid_table(header.cells, below, "line")
