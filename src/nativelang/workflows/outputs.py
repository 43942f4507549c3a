"""Write predictions in the format that a file's extension names."""

from __future__ import annotations

import csv
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from nativelang.core.errors import InputError
from nativelang.core.storage import check_new_file, new_file
from nativelang.identifier import Prediction

Writer = Callable[[Iterable[Prediction], Sequence[str], Path], None]

_ROWS_PER_GROUP = 10_000


def write_json_lines(predictions: Iterable[Prediction], stream: TextIO) -> None:
    for prediction in predictions:
        stream.write(json.dumps(vars(prediction)) + "\n")


def _json_lines(predictions: Iterable[Prediction], labels: Sequence[str], path: Path) -> None:
    with path.open("w", encoding="utf-8") as stream:
        write_json_lines(predictions, stream)


def _json(predictions: Iterable[Prediction], labels: Sequence[str], path: Path) -> None:
    with path.open("w", encoding="utf-8") as stream:
        stream.write("[")
        for number, prediction in enumerate(predictions):
            stream.write(("," if number else "") + "\n" + json.dumps(vars(prediction)))
        stream.write("\n]\n")


def _flat_rows(predictions: Iterable[Prediction], labels: Sequence[str]) -> Iterator[list[Any]]:
    """A header, then rows with a column per L1."""
    yield ["id", "status", "label", *labels]
    for prediction in predictions:
        probabilities = prediction.probabilities or {}
        yield [prediction.id, prediction.status, prediction.label, *map(probabilities.get, labels)]


def _as_text(cell: Any) -> Any:
    """A cell that a spreadsheet would run as a formula, behind the quote that marks it as text."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def _delimited(predictions: Iterable[Prediction], labels: Sequence[str], path: Path) -> None:
    # Excel needs the byte order mark to read UTF-8.
    with path.open("w", encoding="utf-8-sig", newline="") as stream:
        writer = csv.writer(stream, delimiter="\t" if path.suffix.lower() == ".tsv" else ",")
        writer.writerows(map(_as_text, row) for row in _flat_rows(predictions, labels))


def _parquet(predictions: Iterable[Prediction], labels: Sequence[str], path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    columns = [(name, pa.string()) for name in ("id", "status", "label")]
    schema = pa.schema([*columns, ("probabilities", pa.struct([(label, pa.float64()) for label in labels]))])
    rows = map(vars, predictions)
    with pq.ParquetWriter(path, schema) as writer:
        while group := list(islice(rows, _ROWS_PER_GROUP)):
            writer.write_table(pa.Table.from_pylist(group, schema))


_WRITERS: dict[str, Writer] = {
    ".csv": _delimited,
    ".tsv": _delimited,
    ".jsonl": _json_lines,
    ".json": _json,
    ".parquet": _parquet,
}


def check_output(path: Path, overwrite: bool) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"{path} names no known format. End it in one of: {', '.join(_WRITERS)}.")
    check_new_file(path, overwrite)


def write_predictions(
    predictions: Iterable[Prediction], labels: Sequence[str], path: Path, overwrite: bool
) -> None:
    check_output(path, overwrite)
    with new_file(path, overwrite) as partial:
        _WRITERS[path.suffix.lower()](predictions, labels, partial)
