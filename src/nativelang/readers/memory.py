"""Tables that are already in memory. Neither pandas nor datasets is imported to recognise them."""

import sys
from collections.abc import Iterable, KeysView, Mapping
from dataclasses import replace
from typing import Any

from nativelang.core import InputError
from nativelang.readers.columns import Columns, Table, name_cells, names_text
from nativelang.readers.objects import arrow_objects, object_table

_ROWS = 1000  # that are taken at once
_FRAMES = ("pandas.DataFrame", "datasets.Dataset", "pyarrow.Table")


def _is_a(value: object, *classes: str) -> bool:
    """Nothing can be an instance of a class whose module was never imported."""
    names = (name.split(".") for name in classes)
    return any(isinstance(value, getattr(sys.modules.get(module), name, ())) for module, name in names)


def _is_column(value: object) -> bool:
    is_cell = isinstance(value, str | bytes | Mapping) or getattr(value, "ndim", 1) == 0
    return isinstance(value, Iterable) and not is_cell and not _is_a(value, *_FRAMES)


def _is_single_row(data: Mapping) -> bool:
    """Whether this holds one row's cells. One string beside a column of texts is no row."""
    strings = [str(name) for name, cell in data.items() if isinstance(cell, str)]
    columns = [str(name) for name, cell in data.items() if _is_column(cell)]
    return bool(strings) and (names_text(strings, Columns()) or not names_text(columns, Columns()))


def as_row(data: Any, columns: Columns) -> Any:
    """A DataFrame's row is a Series too, whose index names a text column. It becomes a dict."""
    names = data.index[:_ROWS].tolist() if _is_a(data, "pandas.Series") else []
    is_row = all(isinstance(name, str) for name in names) and names_text(names, columns)
    return [data.to_dict()] if is_row else data


def is_names(data: object) -> bool:
    """Whether going through this gives the names of columns or rows, and not their cells."""
    return isinstance(data, Mapping | KeysView) or _is_a(data, "pandas.Index")


def is_table(data: object) -> bool:
    """Whether `memory_table` takes this. A DatasetDict is several tables, not one."""
    if isinstance(data, Mapping):
        return _is_single_row(data) or (bool(data) and all(map(_is_column, data.values())))
    if isinstance(data, list | tuple):
        return bool(data) and all(isinstance(row, Mapping) and not is_splits(row) for row in data)
    return _is_a(data, *_FRAMES)


def is_splits(data: object) -> bool:
    """Whether this is a DatasetDict, or a dict of DataFrames by split."""
    return isinstance(data, Mapping) and bool(data) and all(_is_a(part, *_FRAMES) for part in data.values())


def table_name(data: object) -> str:
    """What messages call it, such as "the DataFrame"."""
    return f"the {type(data).__name__}"


def _plain(cell: Any) -> Any:
    """A cell or column of numpy, torch, pandas or Arrow as Python's own values."""
    if cell is getattr(sys.modules.get("pandas"), "NA", None):
        return None
    if _is_a(cell, "pandas.Timestamp") and cell == cell.normalize():  # pandas has no type for a date
        return cell.date()
    return cell.tolist() if hasattr(cell, "tolist") else cell


def _from_cells(header: list[str], rows: Iterable[Iterable[Any]]) -> Table:
    return object_table((dict(zip(header, map(_plain, row), strict=True)) for row in rows), header)


def _table(data: Any) -> Table:
    if _is_a(data, "pandas.DataFrame"):
        indexed = [name for name in data.index.names if name is not None and name not in data.columns]
        data = data.reset_index(indexed) if indexed else data
        return _from_cells(name_cells(map(str, data.columns)), data.itertuples(index=False, name=None))
    if _is_a(data, "datasets.Dataset"):
        names = {name: kind.names for name, kind in data.features.items() if hasattr(kind, "names")}
        return object_table(arrow_objects(data.with_format("arrow").iter(_ROWS), names), data.column_names)
    if _is_a(data, "pyarrow.Table"):
        return object_table(arrow_objects(data.to_batches(_ROWS), {}), data.column_names)
    if isinstance(data, Mapping) and not _is_single_row(data):
        columns = [list(_plain(column)) for column in data.values()]
        if len(set(map(len, columns))) > 1:
            lengths = ", ".join(f"{name} has {len(cells)}" for name, cells in zip(data, columns, strict=True))
            raise InputError(f"The columns differ in length: {lengths}. Give each a cell for every row.")
        return _from_cells(list(map(str, data)), zip(*columns, strict=True))
    rows = [data] if isinstance(data, Mapping) else data
    return object_table({name: _plain(cell) for name, cell in row.items()} for row in rows)


def memory_table(data: Any) -> Table:
    """Anything that `is_table` accepts, with a row for each of its rows, in order."""
    return replace(_table(data), source=table_name(data))
