"""Rows of cells to a table: the header under any titles, and the rows below it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, takewhile, zip_longest
from statistics import median
from typing import NamedTuple

from nativelang.readers.columns import (
    PROSE_WORDS,
    Columns,
    Row,
    Table,
    count_words,
    header_score,
    name_cells,
    names_text,
)

# A header's score is 3 if it names the text, and one more for each other field. This much is a sure table.
SURE = 4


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
    words = max(zip(*(map(count_words, line.cells) for line in lines), strict=True), key=sum)
    if not (long := [count for count in words if count >= PROSE_WORDS]):
        return []
    least = min(
        2, median(line.width for line, count in zip(lines, words, strict=True) if count >= PROSE_WORDS)
    )
    wide = [(line, count) for line, count in zip(lines, words, strict=True) if count and line.width >= least]
    short = max(PROSE_WORDS, median(long) / 2)
    return [line for line, _ in takewhile(lambda pair: pair[1] < short, wide)]


def _is_qualtrics(first: Line, second: Line) -> bool:
    return ("ResponseId", "Response ID") in zip(first.cells, second.cells, strict=False)


def find_header(head: Sequence[Line], columns: Columns) -> tuple[tuple[int, int], Line | None]:
    """How good the likeliest header is, and that line."""
    head = [line for line in head if line.width]
    lines = [line for line in head if columns.header_row in (None, line.number)]
    if not lines:
        return (0, 0), None
    if len(lines) > 1 and _is_qualtrics(*lines[:2]):
        return (SURE, lines[0].width), lines[0]
    if columns.text:
        lines = [line for line in lines if names_text(line.cells, columns)] or lines
    scores = {line.number: header_score(line.cells, columns) for line in lines}
    best = max(lines, key=lambda line: scores[line.number] or line.width / 1e6)
    if scores[best.number] >= SURE:
        return (scores[best.number], best.width), best
    numbers = {line.number for line in head}

    def likelihood(line: Line) -> tuple[float, ...]:
        """A title is often narrow, holds a date or a room, and has an empty row below it."""
        figures = sum(bool(re.search(r"\d", cell)) for cell in line.cells) / line.width
        return scores[line.number], line.width, line.number + 1 in numbers or len(head) < 3, -figures

    if above := [line for line in _above_essays(head) if line.number in scores]:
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
        if len(cells) > width and any(map(str.strip, cells[width:])):
            problem = problem or (
                f"it has {len(cells)} cells and the header has {width}. "
                "Put quotes around texts that hold the separator"
            )
        cells = cells + [""] * (width - len(cells))
        yield Row(f"{unit} {number}", dict(zip(header, cells, strict=False)), problem)


def grid_table(first: Line, below: Iterator[Line], unit: str) -> Table:
    """Qualtrics heads a table with three rows: codes such as Q1, their questions and, in CSV, import ids."""
    names, more = first.cells, list(islice(below, 2))
    if more and _is_qualtrics(first, more[0]):
        pairs = zip_longest(names, more[0].cells[: len(names)], fillvalue="")
        names = [f"{code}: {question}" if re.match(r"Q\d", code) else code for code, question in pairs]
        more = [line for line in more[1:] if not "".join(line.cells).startswith('{"ImportId"')]
    header = name_cells(names)
    return Table(header, _rows(header, first.cells, chain(more, below), unit), first.number)
