"""Rows of cells to a table: the header under any titles, and the rows below it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from nativelang.core.readers.columns import Columns, Row, Table, header_score, name_cells


class Line(NamedTuple):
    number: int
    cells: list[str]
    problem: str | None = None


def find_header(head: Sequence[Line], columns: Columns) -> tuple[tuple[int, int], int]:
    """How good the best header is, and its position. With no known names, it is the first full row."""
    scores = [header_score(line.cells, columns) for line in head]
    widths = [sum(bool(cell.strip()) for cell in line.cells) for line in head]
    if not any(widths):
        return (0, 0), -1
    best = scores.index(max(scores)) if any(scores) else widths.index(max(widths))
    # Titles are narrower than the table. A row as wide as this one is the true header, and this is data.
    if scores[best] <= 3 and widths[best] > 1:
        best = next(position for position, width in enumerate(widths) if width >= widths[best])
    return (scores[best], widths[best]), best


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


def grid_table(names: list[str], below: Iterable[Line], unit: str) -> Table:
    header = name_cells(names)
    return Table(header, _rows(header, names, below, unit))
