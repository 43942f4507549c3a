"""Write predictions in the format that a file's extension names."""

import csv
import json
from collections.abc import Callable, Iterable
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

from nativelang.core.errors import InputError
from nativelang.core.storage.files import check_new_file, new_file
from nativelang.prediction.columns import OutputColumns
from nativelang.prediction.stream import Result

Writer = Callable[[Iterable[Result], OutputColumns, Path], None]

_ROWS_PER_GROUP = 10_000


def write_json_lines(results: Iterable[Result], columns: OutputColumns, stream: TextIO) -> None:
    for _, prediction in results:
        stream.write(json.dumps(columns.row(prediction)) + "\n")


def _json_lines(results: Iterable[Result], columns: OutputColumns, path: Path) -> None:
    with path.open("w", encoding="utf-8") as stream:
        write_json_lines(results, columns, stream)


def _json(results: Iterable[Result], columns: OutputColumns, path: Path) -> None:
    with path.open("w", encoding="utf-8") as stream:
        stream.write("[")
        for number, (_, prediction) in enumerate(results):
            stream.write(("," if number else "") + "\n" + json.dumps(columns.row(prediction)))
        stream.write("\n]\n")


def as_text(cell: Any) -> Any:
    """A cell that a spreadsheet would run as a formula, behind the quote that marks it as text."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def write_delimited(rows: Iterable[Iterable[Any]], path: Path) -> None:
    """A CSV or TSV file that suits Excel, which needs the byte order mark to read UTF-8."""
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as stream:
        writer = csv.writer(stream, delimiter="\t" if path.suffix.lower() == ".tsv" else ",")
        writer.writerows(map(as_text, row) for row in rows)


def _delimited(results: Iterable[Result], columns: OutputColumns, path: Path) -> None:
    rows = (columns.flat_row(prediction) for _, prediction in results)
    write_delimited(chain([columns.flat_header()], rows), path)


def _parquet(results: Iterable[Result], columns: OutputColumns, path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    number, text = pa.float64(), pa.string()
    span = pa.struct({"start": pa.int64(), "end": pa.int64(), "text": text, "weight": number})
    evidence = pa.struct(
        {"label": text, "score": number, "baseline": number, "rest": number, "spans": pa.list_(span)}
    )
    kinds = {
        "explanation": pa.struct({"kind": text, "evidence": pa.list_(evidence)}),
        "probabilities": pa.struct([(label, pa.float64()) for label in columns.labels]),
        "unfamiliar": pa.bool_(),
        "strangeness": number,
        "label_set": pa.list_(pa.string()),
        "likelihood_ratio": pa.float64(),
    }
    schema = pa.schema([(name, kinds.get(name, pa.string())) for name in columns.fields])
    rows = (columns.row(prediction) for _, prediction in results)
    with pq.ParquetWriter(path, schema) as writer:
        while group := list(islice(rows, _ROWS_PER_GROUP)):
            try:
                table = pa.Table.from_pylist(group, schema)
            except UnicodeEncodeError:  # a file name or an argument that was not in UTF-8
                mended = json.dumps(group, ensure_ascii=False).encode("utf-8", "replace")
                table = pa.Table.from_pylist(json.loads(mended), schema)
            writer.write_table(table)


def _workbook(results: Iterable[Result], columns: OutputColumns, path: Path) -> None:
    from nativelang.prediction.workbook import write_workbook

    write_workbook(results, columns, path)


def _page(results: Iterable[Result], columns: OutputColumns, path: Path) -> None:
    from nativelang.prediction.explanation_page import write_page

    write_page(results, columns, path)


_WRITERS: dict[str, Writer] = {
    ".xlsx": _workbook,
    ".csv": _delimited,
    ".tsv": _delimited,
    ".jsonl": _json_lines,
    ".json": _json,
    ".parquet": _parquet,
    ".html": _page,
}


def check_output(path: Path, overwrite: bool, source: Path | None = None) -> None:
    """Fail now if `path` could not be written, or if it is the input `source`."""
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"{path} names no known format. End it in one of: {', '.join(_WRITERS)}.")
    if source and source.exists() and path.exists() and path.samefile(source):
        raise InputError(f"{path} is the input, which would be lost. Choose another name for the results.")
    check_new_file(path, overwrite)


def write_predictions(results: Iterable[Result], columns: OutputColumns, path: Path, overwrite: bool) -> None:
    check_output(path, overwrite)
    with new_file(path, overwrite) as partial:
        _WRITERS[path.suffix.lower()](results, columns, partial)
