"""Write predictions in the format that a file's extension names."""

import csv
import json
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, TextIO

from nativelang.core.errors import InputError
from nativelang.prediction.columns import IN_WORDS, OutputColumns, fit_all_columns
from nativelang.prediction.stream import Result
from nativelang.readers.columns import peek
from nativelang.storage.files import JOB_FILE, check_new_file, new_file, work_folder
from nativelang.storage.resuming import was_to_replace

Writer = Callable[[Iterable[Result], OutputColumns, Path], None]

_ROWS_PER_GROUP = 10_000
_FORMULA = re.compile(r"(?!-[0-9.]+\Z)[-=+@\t\r]")


def write_json_lines(results: Iterable[Result], columns: OutputColumns, stream: TextIO) -> None:
    for record, prediction in results:
        if columns.keep and record.cells.keys() - (columns.own or {}).keys():
            columns = columns.fitted([record])
        stream.write(json.dumps(columns.row(prediction, record)) + "\n")


def _json_lines(results: Iterable[Result], columns: OutputColumns, path: Path) -> None:
    with path.open("w", encoding="utf-8") as stream:
        write_json_lines(results, columns, stream)


def _json(results: Iterable[Result], columns: OutputColumns, path: Path) -> None:
    with path.open("w", encoding="utf-8") as stream:
        stream.write("[")
        for number, (record, prediction) in enumerate(results):
            stream.write(("," if number else "") + "\n" + json.dumps(columns.row(prediction, record)))
        stream.write("\n]\n")


def as_text(cell: Any) -> Any:
    """A cell that a spreadsheet would run as a formula, behind the quote that marks it as text."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def write_delimited(rows: Iterable[Iterable[Any]], path: Path) -> None:
    """A CSV or TSV file that suits Excel, which needs the byte order mark to read UTF-8."""
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as stream:
        writer = csv.writer(stream, delimiter="\t" if path.suffix.lower() == ".tsv" else ",")
        writer.writerows(map(as_text, row) for row in rows)


def _delimited(results: Iterable[Result], columns: OutputColumns, path: Path) -> None:
    rows = (columns.flat_row(prediction, record) for record, prediction in results)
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
        "ratio_capped": pa.bool_(),
        "strangeness": number,
        "label_set": pa.list_(pa.string()),
        "likelihood_ratio": pa.float64(),
    }
    ours = {name: kinds.get(name, text) for name in [*columns.fields, *["problem"] * columns.problem]}
    schema = pa.schema(dict.fromkeys((columns.own or {}).values(), text) | ours)
    rest = iter(results)
    with pq.ParquetWriter(path, schema, write_page_checksum=True) as writer:
        while head := peek(rest, _ROWS_PER_GROUP, lambda result: result[0].cells)[0]:
            group = [columns.row(prediction, record) for record, prediction in head]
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
    from nativelang.prediction.html_output import write_page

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
    check_new_file(path, overwrite or was_to_replace(path, work_folder(path) / JOB_FILE))


def write_predictions(results: Iterable[Result], columns: OutputColumns, path: Path, overwrite: bool) -> None:
    check_output(path, overwrite)
    suffix = path.suffix.lower()
    if suffix == ".xlsx":  # a workbook is read by people
        columns = replace(columns, keep=True, fields=[*columns.fields, IN_WORDS])
    with new_file(path, overwrite) as partial, TemporaryFile(dir=partial.parent) as spool:
        if columns.own is None:
            results, columns = fit_all_columns(results, columns, spool)
        _WRITERS[suffix](results, columns, partial)
