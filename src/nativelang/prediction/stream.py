"""Label the rows of an input, a batch at a time, with one answer per row."""

from collections.abc import Iterable, Iterator

from nativelang.answers.verdict import Prediction, PredictSettings
from nativelang.identifier import Identifier
from nativelang.readers.columns import Record, peek
from nativelang.readers.students import pool_students

PredictedRow = tuple[Record, Prediction]

_BATCH_ROWS = 2000
_BATCH_CHARACTERS = 4_000_000
_CELL_CHARACTERS = 64_000_000  # a record holds its whole row, of which the text may be a small part


def first_rows(rows: Iterable[PredictedRow], count: int) -> tuple[list[PredictedRow], Iterator[PredictedRow]]:
    """The first `count` rows, or fewer if their cells are huge, and then all the rows."""
    return peek(rows, count, lambda row: row[0].cells)


def text_records(texts: Iterable[str]) -> list[Record]:
    """Texts from the command line, as rows. To pooling by author they are one writer's."""
    return [
        Record({"id": str(number), "text": text, "author": "writer"}, {"text": text})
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


def predict_records(
    identifier: Identifier, records: Iterable[Record], settings: PredictSettings, by_author: bool = False
) -> Iterator[PredictedRow]:
    """Each record with its prediction. Pooling by author holds the whole input in memory."""
    identifier.predict([], **vars(settings))  # a mistaken setting shows before any row is read
    for batch in [pool_students(list(records))] if by_author else in_batches(records):
        texts = [record.document["text"] for record in batch]
        ids = [str(record.document["id"]) for record in batch]
        authors = [record.document["author"] for record in batch] if by_author else None
        predictions = identifier.predict(texts, ids=ids, authors=authors, **vars(settings))
        yield from zip(batch, predictions, strict=True)
