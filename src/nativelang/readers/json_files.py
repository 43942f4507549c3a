"""JSON and JSON lines. Numbers keep their spelling, but 1.0 is 1. Nested objects become dotted columns."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from nativelang.core.errors import InputError
from nativelang.core.limits import MAX_DOCUMENT_BYTES, MAX_NESTING
from nativelang.readers.columns import Columns, Row, Table, header_key, header_score, peek
from nativelang.readers.streams import File, without_surrogates

_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=lambda raw: raw.removesuffix(".0"), parse_constant=lambda _: None, strict=False
)
_TOO_DEEP = f"it is nested over {MAX_NESTING} levels deep. Give flat objects"
_HEADER_ROWS = 200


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


def flatten(value: dict[str, Any], prefix: str = "", depth: int = 1) -> dict[str, str]:
    if depth > MAX_NESTING:
        raise RecursionError
    cells = {}
    for key, cell in value.items():
        if isinstance(cell, dict):
            cells.update(flatten(cell, f"{prefix}{key}.", depth + 1))
        else:
            cells[without_surrogates(f"{prefix}{key}")] = without_surrogates(cell_text(cell))
    return cells


def object_row(place: str, value: Any) -> Row:
    if isinstance(value, list):
        return Row(place, {}, 'it is a list. Give an object, such as {"text": "..."}')
    try:
        return Row(place, flatten(value if isinstance(value, dict) else {"text": value}))
    except RecursionError:
        return Row(place, {}, _TOO_DEEP)


def _line_rows(lines: Iterable[str]) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if line := line.strip().lstrip("\ufeff"):
            try:
                yield object_row(f"line {number}", _DECODER.decode(line))
            except RecursionError:
                yield Row(f"line {number}", {}, _TOO_DEEP)
            except json.JSONDecodeError as error:
                yield Row(f"line {number}", {}, f"it is not valid JSON ({error.msg}). Mend or remove it")


def _items(content: Any, columns: Columns) -> list[Any]:
    """The rows of one JSON value, in any of the shapes that people and pandas write."""
    if not isinstance(content, dict):
        return content if isinstance(content, list) else [content]
    values = list(content.values())
    if isinstance(content.get("columns"), list) and isinstance(content.get("data"), list):
        names = list(map(cell_text, content["columns"]))
        return [
            dict(zip(names, row, strict=False)) if isinstance(row, list) else row for row in content["data"]
        ]
    lists = [value for value in values if isinstance(value, list) and value and isinstance(value[0], dict)]
    strings = (name for name, value in content.items() if isinstance(value, str))
    if len(lists) == 1 and not any(header_score([name], columns) > 2 for name in strings):
        return lists[0]
    if values and all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        return [dict(zip(content, row, strict=True)) for row in zip(*values, strict=True)]
    if values and all(isinstance(value, dict) for value in values):
        if header_score(list(content)[:100], columns) > 2:
            return [{name: cells.get(key) for name, cells in content.items()} for key in values[0]]
        return [{"id": key, **row} for key, row in content.items()]
    return [content]


def _document_rows(lines: Iterable[str], path: File, columns: Columns) -> Iterator[Row]:
    parts, size = [], 0
    for line in lines:
        parts.append(line)
        if (size := size + len(line)) > MAX_DOCUMENT_BYTES:
            raise InputError(
                f"{path} is over {MAX_DOCUMENT_BYTES // 2**20} MB of JSON. Save it as JSON lines."
            )
    text, position, values = "".join(parts), 0, []
    try:
        while (position := json.decoder.WHITESPACE.match(text, position).end()) < len(text):  # type: ignore[attr-defined]
            value, position = _DECODER.raw_decode(text, position)
            values.append(value)
    except RecursionError:
        raise InputError(f"{path}: {_TOO_DEEP}.") from None
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not valid JSON ({error.msg}). Mend it.") from None
    for number, item in enumerate(_items(values[0], columns) if len(values) == 1 else values, 1):
        yield object_row(f"item {number}", item)


def _is_object(line: str) -> bool:
    try:
        return isinstance(_DECODER.decode(line), dict)
    except (ValueError, RecursionError):
        return False


def object_table(rows: Iterator[Row]) -> Table:
    """Rows whose keys may differ. Each gets every key seen so far, in its first spelling."""
    head, rows = peek(rows, _HEADER_ROWS, lambda row: row.cells)
    spellings: dict[str, str] = {}
    first: dict[str, str] = {}

    def respell(cells: dict[str, str]) -> dict[str, str]:
        for name in [name for name in cells if name not in spellings]:
            usual = first.setdefault(header_key(name), name)
            spellings[name] = name if usual in cells else usual
        return {spellings[name]: cell for name, cell in cells.items()}

    header = list(dict.fromkeys(name for row in head for name in respell(row.cells)))
    blank = dict.fromkeys(header, "")
    filled = (Row(row.place, blank | respell(row.cells), row.problem) for row in rows)
    return Table(header or (["text"] if head else []), filled)


def json_table(lines: Iterator[str], path: File, columns: Columns, by_line: bool) -> Table:
    """The content decides between JSON and JSON lines, since each is often given the other's extension."""
    head, lines = peek(lines, _HEADER_ROWS, lambda line: {"line": line})
    first, *others = [line.strip() for line in head if line.strip()] or [""]
    if first != "{" and not first.startswith("[") and (by_line or (others and _is_object(first))):
        return object_table(_line_rows(lines))
    return object_table(_document_rows(lines, path, columns))
