"""How files would be read, for a user to check and correct before anything is labelled."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from nativelang.core.readers.columns import Columns, Unsure, choose_columns
from nativelang.core.readers.records import handed_in_tables


@dataclass(frozen=True)
class Preview:
    header: list[str]
    rows: list[list[str]]  # the first ones
    of_files: bool  # whether each row is a file, so that there is nothing to choose
    sheets: list[str]
    sheet: str | None
    header_row: int | None
    chosen: dict[str, list[str]]  # the headers that each field is read from; absent if there is none
    rivals: list[str] = field(default_factory=list)  # other columns that could be the text
    rival_sheets: list[str] = field(default_factory=list)  # other sheets that hold texts
    unsure: bool = False  # whether reading would stop and ask, until the sheet and the text are named


def preview(paths: Sequence[Path], columns: Columns, rows: int = 5) -> Preview:
    """The first table of these files. Where reading would ask, this takes the likeliest and says so."""
    tables = handed_in_tables(paths, columns)
    try:
        table, source, _ = next(tables)
    except Unsure as doubt:
        first, *others = doubt.choices
        return replace(preview(paths, replace(columns, sheet=first), rows), rival_sheets=others, unsure=True)
    try:
        chosen, unsure = choose_columns(table, columns, False, source), False
    except Unsure as doubt:
        chosen = choose_columns(table, replace(columns, text=(*doubt.choices, "")[:1]), False, source)
        chosen["rivals"], unsure = doubt.choices[1:], True
    cells = [[row.cells.get(name, "") for name in table.header] for row in table.sample[:rows]]
    rivals = chosen.pop("rivals", [])
    layout = (list(table.sheets), table.sheet, table.header_row)
    return Preview(table.header, cells, table.of_files, *layout, chosen, rivals, unsure=unsure)
