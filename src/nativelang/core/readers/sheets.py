"""Excel workbooks and Parquet files."""

import json
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from nativelang.core.display.progress import log
from nativelang.core.errors import InputError, suggest
from nativelang.core.limits import MAX_WORKBOOK_BYTES
from nativelang.core.readers.columns import HEADER_SEARCH_ROWS, Columns, Row, Table
from nativelang.core.readers.grids import Line, find_header, grid_table
from nativelang.core.readers.objects import cell_text, flatten, object_table
from nativelang.core.readers.streams import check_zip, damaged


def _shown(cell: Any) -> str:
    text = cell_text(cell.value)
    # Excel stores the id 007 as the number 7 with the format "000".
    if cell.data_type == "n" and text.isdigit() and re.fullmatch("0+", cell.number_format or ""):
        return text.zfill(len(cell.number_format))
    return text.replace("_x000D_", "")


def _lines(sheet: Any, path: Path) -> Iterator[Line]:
    sheet.reset_dimensions()  # some programs declare a wrong size, which would cut rows off
    try:
        for number, row in enumerate(sheet.iter_rows(), 1):
            cells = [_shown(cell) for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            yield Line(number, cells)
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        raise damaged(path, error) from error


def _choose_sheet(book: Any, path: Path, columns: Columns) -> Any:
    if columns.sheet is not None:
        by_name = {sheet.title.strip().casefold(): sheet for sheet in book.worksheets}
        by_number = {str(number): sheet for number, sheet in enumerate(book.worksheets, 1)}
        if (sheet := (by_number | by_name).get(columns.sheet.strip().casefold())) is None:
            raise InputError(
                f"{path} has no sheet {columns.sheet!r}. {suggest(columns.sheet, book.sheetnames)}"
            )
        return sheet
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"] or book.worksheets
    heads = [list(islice(_lines(sheet, path), HEADER_SEARCH_ROWS)) for sheet in visible]
    qualities = [find_header(head, columns)[0] for head in heads]
    # A cover sheet that says "Essays" in one cell is no rival to a real table.
    enough = min(4, max(qualities)[0])
    tables = [
        sheet for sheet, quality in zip(visible, qualities, strict=True) if quality[0] >= max(3, enough)
    ]
    if len(tables) > 1:
        names = ", ".join(sheet.title for sheet in tables)
        raise InputError(f"{path} has texts on several sheets: {names}. Choose one with --sheet.")
    return visible[qualities.index(max(qualities))]


def _within_header(lines: Iterator[Line], width: int, path: Path) -> Iterator[Line]:
    """A note beside the table is no sign of a broken row, as an extra cell is in a CSV file."""
    warned = False
    for line in lines:
        if len(line.cells) > width and not warned:
            log.warning(
                "%s, row %d: cells right of the last header are not read. Give their column a header.",
                *(path, line.number),
            )
            warned = True
        yield Line(line.number, line.cells[:width])


def workbook_table(file: IO[bytes], path: Path, columns: Columns) -> Table:
    import openpyxl

    try:
        check_zip(zipfile.ZipFile(file), path, MAX_WORKBOOK_BYTES)
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
    except InputError:
        raise
    except Exception as error:
        raise damaged(path, error) from error
    lines = _lines(_choose_sheet(book, path, columns), path)
    head = list(islice(lines, HEADER_SEARCH_ROWS))
    _, position = find_header(head, columns)
    if position < 0:
        return Table([], iter(()))
    names = head[position].cells
    below = _within_header(chain(head[position + 1 :], lines), len(names), path)
    return grid_table(names, below, "row")


def _batch_rows(batch: Any) -> list[dict[str, Any]]:
    import pyarrow as pa

    try:
        return batch.to_pylist()
    except UnicodeDecodeError:  # as bytes, a damaged text spoils only its own character
        texts = (pa.string(), pa.large_string())
        fields = [
            field.with_type(pa.large_binary()) if field.type in texts else field for field in batch.schema
        ]
        return batch.cast(pa.schema(fields)).to_pylist()


def arrow_rows(batches: Iterable[Any], class_names: dict[str, list[str]]) -> Iterator[Row]:
    """Rows of Arrow batches, with the numbers of `ClassLabel` columns turned back into names."""
    for number, row in enumerate((row for batch in batches for row in _batch_rows(batch)), 1):
        for column, names in class_names.items():
            if isinstance(row.get(column), int):
                row[column] = names[row[column]] if 0 <= row[column] < len(names) else None
        yield Row(f"row {number}", flatten(row))


def _parquet_rows(file: IO[bytes], path: Path) -> Iterator[Row]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        # Otherwise a whole row group is read at once, and that may be the whole file.
        parquet = pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False)
        described = json.loads((parquet.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
        features = described.get("info", {}).get("features", {})
        class_names = {name: kind["names"] for name, kind in features.items() if "names" in kind}
        yield from arrow_rows(parquet.iter_batches(1000), class_names)
    except (pa.ArrowException, ValueError, RecursionError) as error:
        raise damaged(path, error) from error


def parquet_table(file: IO[bytes], path: Path) -> Table:
    return object_table(_parquet_rows(file, path))
