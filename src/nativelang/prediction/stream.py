"""Label the rows of an input, a batch at a time, with one answer per row."""

from collections.abc import Iterable, Iterator

import numpy as np

from nativelang.answers.screening import readable
from nativelang.answers.verdict import Prediction, PredictSettings
from nativelang.identifier import Identifier
from nativelang.readers.columns import Record, peek
from nativelang.readers.students import pool_students
from nativelang.text.own_words import HEAD_ROWS, find_shared

PredictedRow = tuple[Record, Prediction]

_BATCH_ROWS = 2000
_BATCH_CHARACTERS = 4_000_000
_CELL_CHARACTERS = 64_000_000  # a record holds its whole row, of which the text may be a small part


def first_rows(rows: Iterable[PredictedRow], count: int) -> tuple[list[PredictedRow], Iterator[PredictedRow]]:
    """The first `count` rows, or fewer if their cells are huge, and then all the rows."""
    return peek(rows, count, lambda row: row[0].cells)


def text_records(texts: Iterable[str], author: str | None = "writer") -> list[Record]:
    """Texts from the command line or the page, as rows."""
    return [
        Record({"id": str(number), "text": text, "author": author}, {"text": text})
        for number, text in enumerate(texts, 1)
    ]


def in_batches(
    records: Iterable[Record], rows: int = _BATCH_ROWS, characters: int = _BATCH_CHARACTERS
) -> Iterator[list[Record]]:
    """Batches that are bounded in both rows and characters."""
    batch: list[Record] = []
    size = held = 0
    for record in records:
        batch.append(record)
        size += len(record.document["text"] or "")
        held += sum(map(len, record.cells.values()))
        if len(batch) == rows or size > characters or held > _CELL_CHARACTERS:
            yield batch
            batch, size, held = [], 0, 0
    if batch:
        yield batch


def with_shared(records: Iterable[Record], settings: PredictSettings) -> tuple[np.ndarray, Iterator[Record]]:
    """What the writers of a whole input share, and then all its records."""
    count = 1 if settings.keep_all_words else HEAD_ROWS
    head, records = peek(records, count, lambda record: record.cells)
    texts = readable(record.document["text"] for record in head)
    return find_shared(texts, [record.document.get("author") for record in head]), records


def predict_records(
    identifier: Identifier,
    records: Iterable[Record],
    settings: PredictSettings,
    by_author: bool = False,
    shared: np.ndarray | None = None,
    batch_rows: int = _BATCH_ROWS,
) -> Iterator[PredictedRow]:
    """Each record with its prediction. Pooling by author holds the whole input in memory.

    If the records are only a part of their input, `shared` is that of the whole.
    """
    identifier.predict([], **vars(settings))  # a mistaken setting shows before any row is read
    if shared is None:
        shared, records = with_shared(records, settings)
    for batch in [pool_students(list(records))] if by_author else in_batches(records, batch_rows):
        texts = [record.document["text"] for record in batch]
        ids = [str(record.document["id"]) for record in batch]
        authors = [record.document["author"] for record in batch] if by_author else None
        predictions = identifier.predict(texts, ids=ids, authors=authors, shared=shared, **vars(settings))
        yield from zip(batch, predictions, strict=True)
