"""Label the rows of an input, a batch at a time, with one answer per row."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from nativelang.core.progress import log
from nativelang.core.readers import Record, read_records
from nativelang.identifier import Identifier, Prediction
from nativelang.workflows.data import DataOptions, is_user_file, load_documents

_BATCH_ROWS = 2000
_BATCH_CHARACTERS = 4_000_000


def input_records(source: str, options: DataOptions) -> Iterator[Record]:
    """Every row of the input. A user's own file is streamed, without importing `datasets`."""
    if is_user_file(source):
        return read_records(Path(source).expanduser(), options.columns(), labelled=False)
    return (Record(row, {}) for row in load_documents([source], options, "predict"))


def in_batches(records: Iterable[Record]) -> Iterator[list[Record]]:
    """Batches that are bounded in both rows and characters."""
    batch: list[Record] = []
    size = 0
    for record in records:
        batch.append(record)
        size += len(record.document["text"] or "")
        if len(batch) == _BATCH_ROWS or size > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def predict_records(
    identifier: Identifier, records: Iterable[Record], **settings: Any
) -> Iterator[tuple[Record, Prediction]]:
    """Each record with its prediction. `settings` go to `Identifier.predict`."""
    for batch in in_batches(records):
        for record in batch:
            if record.problem:
                log.warning("%s The row gets no label.", record.problem)
        texts = [record.document["text"] for record in batch]
        ids = [str(record.document["id"]) for record in batch]
        yield from zip(batch, identifier.predict(texts, ids=ids, **settings), strict=True)
