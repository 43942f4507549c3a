"""Tables that are already in memory. Neither pandas nor datasets is imported to recognise them."""

import sys
from collections.abc import Iterable, KeysView, Mapping
from typing import Any

from nativelang.core.errors import InputError
from nativelang.readers.columns import Columns, Table, header_score, name_cells, names_text
from nativelang.readers.json_files import object_row, object_table
from nativelang.readers.parquet import arrow_rows

_BATCH_ROWS = 1000


def _is_a(value: object, module: str, name: str) -> bool:
    """Nothing can be an instance of a class whose module was never imported."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _is_column(value: object) -> bool:
    is_cell = isinstance(value, str | bytes | Mapping) or getattr(value, "ndim", 1) == 0
    return isinstance(value, Iterable) and not is_cell and not _is_frame(value)


def is_single_row(data: object) -> bool:
    """Whether this mapping holds one row's cells. One string beside a column of texts is no row."""
    if not isinstance(data, Mapping):
        return False
    strings = [str(name) for name, cell in data.items() if isinstance(cell, str)]
    columns = [str(name) for name, cell in data.items() if _is_column(cell)]
    return bool(strings) and (names_text(strings) or not names_text(columns))


def as_row(data: Any, columns: Columns) -> Any:
    """A DataFrame's row is a Series too, whose index names a text column. It becomes a dict."""
    if not _is_a(data, "pandas", "Series"):
        return data
    names = data.index[:_BATCH_ROWS].tolist()
    is_row = all(isinstance(name, str) for name in names) and header_score(names, columns) > 2
    return [data.to_dict()] if is_row else data


def is_names(data: object) -> bool:
    """Whether going through this gives the names of columns or rows, and not their cells."""
    return isinstance(data, Mapping | KeysView) or _is_a(data, "pandas", "Index")


def is_table(data: object) -> bool:
    """Whether `memory_table` takes this. A DatasetDict is several tables, not one."""
    if isinstance(data, Mapping):
        return is_single_row(data) or (bool(data) and all(map(_is_column, data.values())))
    if isinstance(data, list | tuple):
        return bool(data) and all(isinstance(row, Mapping) and not is_splits(row) for row in data)
    return _is_frame(data)


def _is_frame(data: object) -> bool:
    kinds = (("pandas", "DataFrame"), ("datasets", "Dataset"), ("pyarrow", "Table"))
    return any(_is_a(data, *kind) for kind in kinds)


def is_splits(data: object) -> bool:
    """Whether this is a DatasetDict, or a dict of DataFrames by split."""
    return isinstance(data, Mapping) and bool(data) and all(map(_is_frame, data.values()))


def table_name(data: object) -> str:
    """What messages call it, such as "the DataFrame"."""
    return f"the {type(data).__name__}"


def _frame_table(frame: Any) -> Table:
    """Cells are read as Parquet's are, so ids stay whole numbers when a blank makes floats of them."""
    indexed = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(indexed) if indexed else frame
    header = name_cells(map(str, frame.columns))
    rows = (dict(zip(header, map(_plain, cells), strict=True)) for cells in frame.itertuples(False, None))
    table = object_table(object_row(f"row {number}", row) for number, row in enumerate(rows, 1))
    return table if table.header else Table(header, table.rows)


def _plain(cell: Any) -> Any:
    """A cell or column of numpy, torch, pandas or Arrow as Python's own values."""
    if cell is getattr(sys.modules.get("pandas"), "NA", None):
        return None
    if _is_a(cell, "pandas", "Timestamp") and cell == cell.normalize():  # pandas has no type for a date
        return cell.date()
    return cell.tolist() if hasattr(cell, "tolist") else cell


def _mapping_rows(data: Mapping) -> Iterable[Mapping]:
    if is_single_row(data):
        return [data]
    columns = [list(_plain(column)) for column in data.values()]
    if len(set(map(len, columns))) > 1:
        lengths = ", ".join(f"{name} has {len(cells)}" for name, cells in zip(data, columns, strict=True))
        raise InputError(f"The columns differ in length: {lengths}. Give each a cell for every row.")
    return (dict(zip(data, row, strict=True)) for row in zip(*columns, strict=True))


def memory_table(data: Any) -> Table:
    """Anything that `is_table` accepts, with a row for each of its rows, in order."""
    if _is_a(data, "pandas", "DataFrame"):
        return _frame_table(data)
    if _is_a(data, "datasets", "Dataset"):
        names = {name: kind.names for name, kind in data.features.items() if hasattr(kind, "names")}
        header, rows = data.column_names, arrow_rows(data.with_format("arrow").iter(_BATCH_ROWS), names)
    elif _is_a(data, "pyarrow", "Table"):
        header, rows = data.column_names, arrow_rows(data.to_batches(_BATCH_ROWS), {})
    else:
        header, items = (list(data), _mapping_rows(data)) if isinstance(data, Mapping) else ([], data)
        plain = ({name: _plain(cell) for name, cell in item.items()} for item in items)
        rows = (object_row(f"row {number}", item) for number, item in enumerate(plain, 1))
    table = object_table(rows)
    return table if table.header else Table(list(map(str, header)), table.rows)
