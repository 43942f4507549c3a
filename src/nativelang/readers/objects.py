"""JSON, JSON lines and Parquet, whose rows are objects. Nested objects become dotted columns."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

from nativelang.core import InputError
from nativelang.core.limits import MAX_DOCUMENT_BYTES, MAX_NESTING
from nativelang.readers.columns import Columns, Row, Table, header_key, names_text, peek
from nativelang.readers.streams import File, damaged, without_surrogates

# Numbers keep their spelling, but 1.0 is 1.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=lambda raw: raw.removesuffix(".0"), parse_constant=lambda _: None, strict=False
)
_TOO_DEEP = f"it is nested over {MAX_NESTING} levels deep. Give flat objects"
_HEADER_ROWS = 200
_BATCH_ROWS, _BATCH_BYTES = 128, 2**24
# From Parquet's metadata in another shape, a date past the year 9999, an unknown time zone and the like.
_ODD_VALUES = (ValueError, TypeError, AttributeError, LookupError, OverflowError, RecursionError)


def cell_text(value: Any) -> str:
    """A typed cell as a person would write it: 7.0 is "7", and a missing value is empty."""
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, bytes):
        return value.decode("utf-8", "replace")
    if isinstance(value, list) and all(isinstance(part, str) for part in value):
        return "\n".join(value)
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def _flatten(value: dict[str, Any], prefix: str = "", depth: int = 1) -> Iterator[tuple[str, str]]:
    if depth > MAX_NESTING:
        raise RecursionError
    for key, cell in value.items():
        if isinstance(cell, dict):
            yield from _flatten(cell, f"{prefix}{key}.", depth + 1)
        else:
            yield without_surrogates(f"{prefix}{key}"), without_surrogates(cell_text(cell))


def _row(place: str, value: Any) -> Row:
    if isinstance(value, list):
        return Row(place, {}, 'it is a list. Give an object, such as {"text": "..."}')
    try:
        return Row(place, dict(_flatten(value if isinstance(value, dict) else {"text": value})))
    except RecursionError:
        return Row(place, {}, _TOO_DEEP)


def _table(rows: Iterator[Row], empty_header: Sequence[str] = ()) -> Table:
    """Rows whose keys may differ. Each gets every key of the first rows, in its first spelling."""
    head, rows = peek(rows, _HEADER_ROWS, lambda row: row.cells)
    spellings: dict[str, str] = {}
    first: dict[str, str] = {}

    def respell(cells: dict[str, str]) -> dict[str, str]:
        for name in [name for name in cells if name not in spellings]:
            usual = first.setdefault(header_key(name), name)
            spellings[name] = name if usual in cells else usual
        return {spellings[name]: cell for name, cell in cells.items()}

    blank = {name: "" for row in head for name in respell(row.cells)}
    filled = (Row(row.place, blank | respell(row.cells), row.problem) for row in rows)
    return Table(list(blank or (["text"] if head else empty_header)), filled)


def object_table(objects: Iterable[Any], empty_header: Sequence[str] = (), unit: str = "row") -> Table:
    """A row for each object. `empty_header` serves if there are none."""
    return _table((_row(f"{unit} {number}", one) for number, one in enumerate(objects, 1)), empty_header)


def _line_row(number: int, line: str) -> Row:
    try:
        return _row(f"line {number}", _DECODER.decode(line.strip().lstrip("\ufeff")))
    except RecursionError:
        return Row(f"line {number}", {}, _TOO_DEEP)
    except json.JSONDecodeError as error:
        return Row(f"line {number}", {}, f"it is not valid JSON ({error.msg}). Mend or remove it")


def _items(content: Any, columns: Columns) -> list[Any]:
    """The rows of one JSON value, in any of the shapes that people and pandas write."""
    if not isinstance(content, dict):
        return content if isinstance(content, list) else [content]
    values, names, rows = list(content.values()), content.get("columns"), content.get("data")
    if isinstance(names, list) and isinstance(rows, list):
        names = list(map(cell_text, names))
        return [dict(zip(names, row, strict=False)) if isinstance(row, list) else row for row in rows]
    lists = [value for value in values if isinstance(value, list) and value and isinstance(value[0], dict)]
    if len(lists) == 1 and not names_text([key for key in content if isinstance(content[key], str)], columns):
        return lists[0]
    if values and all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        return [dict(zip(content, row, strict=True)) for row in zip(*values, strict=True)]
    if values and all(isinstance(value, dict) for value in values):
        if names_text(list(content)[:100], columns):
            return [{name: cells.get(key) for name, cells in content.items()} for key in values[0]]
        return [{"id": key, **row} for key, row in content.items()]
    return [content]


def _values(lines: Iterable[str], path: File) -> Iterator[Any]:
    """The JSON values in a file. jq writes several, each over many lines."""
    parts, size = [], 0
    for line in lines:
        parts.append(line)
        if (size := size + len(line)) > MAX_DOCUMENT_BYTES:
            raise InputError(f"{path} is over {MAX_DOCUMENT_BYTES // 2**20} MB. Save it as JSON lines.")
    text, position = "".join(parts), 0
    try:
        while (position := json.decoder.WHITESPACE.match(text, position).end()) < len(text):  # type: ignore[attr-defined]
            value, position = _DECODER.raw_decode(text, position)
            yield value
    except RecursionError:
        raise InputError(f"{path}: {_TOO_DEEP}.") from None
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not valid JSON ({error.msg}). Mend it.") from None


def json_table(head: list[str], lines: Iterator[str], path: File, columns: Columns, by_line: bool) -> Table:
    """The `head` decides between JSON and JSON lines, since each is often given the other's extension."""
    first, *others = [line.strip() for line in head if line.strip()] or [""]
    if first != "{" and first[:1] != "[" and (by_line or (others and not _line_row(1, first).problem)):
        return _table(_line_row(n, line) for n, line in enumerate(lines, 1) if line.strip().lstrip("\ufeff"))
    values = list(_values(lines, path))
    return object_table(_items(values[0], columns) if len(values) == 1 else values, unit="item")


def arrow_objects(batches: Iterable[Any], class_names: dict[str, list[str]]) -> Iterator[dict[str, Any]]:
    """The rows of Arrow batches, with the numbers of `ClassLabel` columns turned back into names."""
    import pyarrow as pa

    for batch in batches:
        try:
            rows = batch.to_pylist()
        except UnicodeDecodeError:  # as bytes, a damaged text spoils only its own character
            as_bytes = dict.fromkeys((pa.string(), pa.large_string()), pa.large_binary())
            schema = pa.schema(one.with_type(as_bytes.get(one.type, one.type)) for one in batch.schema)
            rows = batch.cast(schema).to_pylist()
        for row in rows:
            for column, names in class_names.items():
                if isinstance(row.get(column), int):
                    row[column] = names[row[column]] if 0 <= row[column] < len(names) else None
            yield row


def _batches(parquet: Any, row_groups: Sequence[int] | None) -> Iterator[Any]:
    """Each batch sets the size of the next, because the file's own sizes count a repeated text only once."""
    for batch in parquet.iter_batches(1, row_groups):
        fitting = _BATCH_BYTES * len(batch) // max(1, batch.get_total_buffer_size())
        parquet.reader.set_batch_size(max(1, min(fitting, 2 * len(batch), _BATCH_ROWS)))
        yield batch


def _parquet_objects(file: IO[bytes], path: File, row_groups: Sequence[int] | None) -> Iterator[dict]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        # Otherwise a whole row group is read at once, and that may be the whole file.
        parquet = pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False, page_checksum_verification=True)
        described = json.loads((parquet.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
        features = described.get("info", {}).get("features", {})
        class_names = {name: kind["names"] for name, kind in features.items() if "names" in kind}
        yield from arrow_objects(_batches(parquet, row_groups), class_names)
    except (pa.ArrowException, *_ODD_VALUES) as error:
        raise damaged(path, error) from error


def parquet_table(file: IO[bytes], path: File, row_groups: Sequence[int] | None = None) -> Table:
    return object_table(_parquet_objects(file, path, row_groups))
