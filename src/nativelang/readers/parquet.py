"""Parquet files, and Arrow's batches of rows."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

from nativelang.readers.columns import Row, Table
from nativelang.readers.json_files import flatten, object_table
from nativelang.readers.streams import File, damaged

_BATCH_ROWS = 128
_BATCH_BYTES = 2**24
# From metadata of another shape, a date past the year 9999, an unknown time zone and the like.
_ODD_VALUES = (ValueError, TypeError, AttributeError, LookupError, OverflowError, RecursionError)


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


def _batches(parquet: Any, row_groups: Sequence[int] | None) -> Iterator[Any]:
    """Each batch sets the size of the next, because the file's own sizes count a repeated text only once."""
    for batch in parquet.iter_batches(1, row_groups):
        fitting = _BATCH_BYTES * len(batch) // max(1, batch.get_total_buffer_size())
        parquet.reader.set_batch_size(max(1, min(fitting, 2 * len(batch), _BATCH_ROWS)))
        yield batch


def _parquet_rows(file: IO[bytes], path: File, row_groups: Sequence[int] | None) -> Iterator[Row]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        # Otherwise a whole row group is read at once, and that may be the whole file.
        parquet = pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False, page_checksum_verification=True)
        described = json.loads((parquet.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
        features = described.get("info", {}).get("features", {})
        class_names = {name: kind["names"] for name, kind in features.items() if "names" in kind}
        yield from arrow_rows(_batches(parquet, row_groups), class_names)
    except (pa.ArrowException, *_ODD_VALUES) as error:
        raise damaged(path, error) from error


def parquet_table(file: IO[bytes], path: File, row_groups: Sequence[int] | None = None) -> Table:
    return object_table(_parquet_rows(file, path, row_groups))
