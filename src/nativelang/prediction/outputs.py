"""Write predictions in the format that a file's extension names."""

import csv
import json
import pickle
import re
from collections.abc import Iterable
from dataclasses import is_dataclass, replace
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, TextIO, get_args, get_origin, get_type_hints

from nativelang.answers import verdict
from nativelang.core import InputError, track
from nativelang.core.display import without_controls
from nativelang.core.options import without_none
from nativelang.prediction.columns import IN_WORDS, OutputColumns
from nativelang.prediction.report import render_report
from nativelang.prediction.stream import PredictedRow, first_rows
from nativelang.prediction.workbook import write_workbook
from nativelang.readers.columns import HEAD_CHARACTERS
from nativelang.storage.files import JOB_FILE, check_new_file, new_file, work_folder
from nativelang.storage.resuming import was_to_replace

MOST_TEXTS = 2000  # on a page
_ROWS_PER_GROUP = 10_000
_FORMULA = re.compile(r"(?!-[0-9.]+\Z)[-=+@\t\r]")


def write_json_lines(rows: Iterable[PredictedRow], columns: OutputColumns, stream: TextIO) -> None:
    for record, prediction in rows:
        if columns.keep and record.cells.keys() - (columns.own or {}).keys():
            columns = columns.fitted([record])
        stream.write(json.dumps(columns.row(prediction, record)) + "\n")


def _json_lines(rows: Iterable[PredictedRow], columns: OutputColumns, path: Path) -> None:
    with path.open("w", encoding="utf-8") as stream:
        write_json_lines(rows, columns, stream)


def _json(rows: Iterable[PredictedRow], columns: OutputColumns, path: Path) -> None:
    with path.open("w", encoding="utf-8") as stream:
        stream.write("[")
        for number, (record, prediction) in enumerate(rows):
            stream.write(("," if number else "") + "\n" + json.dumps(columns.row(prediction, record)))
        stream.write("\n]\n")


def as_text(cell: Any) -> Any:
    """A cell that steers no terminal. One that a spreadsheet would run is put behind a quote."""
    if not isinstance(cell, str):
        return cell
    return without_controls(f"'{cell}" if _FORMULA.match(cell) else cell)


def write_delimited(rows: Iterable[Iterable[Any]], path: Path) -> None:
    """A CSV or TSV file that suits Excel, which needs the byte order mark to read UTF-8."""
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as stream:
        writer = csv.writer(stream, delimiter="\t" if path.suffix.lower() == ".tsv" else ",")
        writer.writerows(map(as_text, row) for row in rows)


def _delimited(rows: Iterable[PredictedRow], columns: OutputColumns, path: Path) -> None:
    lines = (columns.flat_row(prediction, record) for record, prediction in rows)
    write_delimited(chain([columns.flat_header()], lines), path)


def _arrow_type(annotation: Any) -> Any:
    import pyarrow as pa

    kind = without_none(annotation)
    if is_dataclass(kind):
        return pa.struct({name: _arrow_type(part) for name, part in get_type_hints(kind).items()})
    if get_origin(kind) is list:
        return pa.list_(_arrow_type(get_args(kind)[0]))
    return {bool: pa.bool_(), int: pa.int64(), float: pa.float64()}.get(kind, pa.string())


def _parquet(rows: Iterable[PredictedRow], columns: OutputColumns, path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    kinds = {name: _arrow_type(kind) for name, kind in get_type_hints(verdict.Prediction).items()}
    kinds["probabilities"] = pa.struct(dict.fromkeys(columns.labels, pa.float64()))
    names = [*(columns.own or {}).values(), *columns.fields, *(["problem"] if columns.problem else [])]
    schema = pa.schema({name: kinds[name] if name in columns.fields else pa.string() for name in names})
    rest = iter(rows)
    with pq.ParquetWriter(path, schema, write_page_checksum=True) as writer:
        while head := first_rows(rest, _ROWS_PER_GROUP)[0]:
            group = [columns.row(prediction, record) for record, prediction in head]
            try:
                table = pa.Table.from_pylist(group, schema)
            except UnicodeEncodeError:  # a file name or an argument that was not in UTF-8
                mended = json.dumps(group, ensure_ascii=False).encode("utf-8", "replace")
                table = pa.Table.from_pylist(json.loads(mended), schema)
            writer.write_table(table)


def _page(rows: Iterable[PredictedRow], columns: OutputColumns, path: Path) -> None:
    """A report on a single text. Several get a table, and a report each if they were explained."""
    reporter = columns.reporter
    assert reporter
    head, everything = first_rows(rows, MOST_TEXTS)
    if next(islice(everything, len(head), None), None):
        raise InputError(
            f"A page holds at most {MOST_TEXTS:,} texts, and {HEAD_CHARACTERS:,} characters. "
            "Give fewer, or end --out in .jsonl or .xlsx."
        )
    reported = range(len(head) if len(head) == 1 or reporter.settings.explain else 0)
    reports = [reporter.report(head, at) for at in track(reported, "Reporting")]
    values = {"rows": head, "columns": columns, "reports": reports, "about": reporter.about(columns.notes)}
    path.write_text(render_report("predictions.html.jinja", **values), "utf-8", "replace")


_WRITERS = {
    ".xlsx": write_workbook,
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


def _fit_columns(
    rows: Iterable[PredictedRow], columns: OutputColumns, spool: IO[bytes]
) -> tuple[Iterable[PredictedRow], OutputColumns]:
    """The rows again, with columns that suit them all. They wait in `spool` until the last is known."""
    rest, count, columns = iter(rows), 0, replace(columns, own={})
    while group := first_rows(rest, _ROWS_PER_GROUP)[0]:
        columns = columns.fitted([record for record, _ in group])
        pickle.dump(group, spool)
        count += 1
    spool.seek(0)
    return (row for _ in range(count) for row in pickle.load(spool)), columns


def write_predictions(
    rows: Iterable[PredictedRow], columns: OutputColumns, path: Path, overwrite: bool
) -> None:
    check_output(path, overwrite)
    suffix = path.suffix.lower()
    if suffix == ".xlsx":  # a workbook is read by people
        columns = replace(columns, keep=True, fields=[*columns.fields, IN_WORDS])
    with new_file(path, overwrite) as partial, TemporaryFile(dir=partial.parent) as spool:
        if columns.own is None:
            rows, columns = _fit_columns(rows, columns, spool)
        _WRITERS[suffix](rows, columns, partial)
