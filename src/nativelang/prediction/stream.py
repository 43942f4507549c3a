"""Label the rows of an input, a batch at a time, with one answer per row."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from nativelang.answers.verdict import Prediction, PredictSettings
from nativelang.core.errors import InputError
from nativelang.dataset_scripts.load import is_user_file, load_documents
from nativelang.dataset_scripts.options import DataOptions
from nativelang.identifier import Identifier
from nativelang.readers import Record, read_handed_in
from nativelang.readers.records import STANDARD_INPUT

Result = tuple[Record, Prediction]

UNFAMILIAR = "unfamiliar"  # counted beside the statuses
_BATCH_ROWS = 2000
_BATCH_CHARACTERS = 4_000_000
_CELL_CHARACTERS = 64_000_000  # a record holds its whole row, of which the text may be a small part


def input_records(source: str, options: DataOptions) -> Iterator[Record]:
    """The rows of the input or its chosen split. A whole file is streamed, without importing `datasets`."""
    whole = not (options.split or options.protocol)
    if source == "-" and not whole:
        raise InputError("Standard input cannot be split. Save it as a file, or drop --split and --protocol.")
    if source == "-" or (whole and is_user_file(source)):
        return read_handed_in(
            [STANDARD_INPUT if source == "-" else Path(source).expanduser()], options.columns
        )
    documents = load_documents([source], options, "predict")
    return (Record(row, {name: cell or "" for name, cell in row.items()}) for row in documents)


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


def counting_statuses(results: Iterable[Result], statuses: Counter[str]) -> Iterator[Result]:
    for result in results:
        statuses[result[1].status] += 1
        if result[1].unfamiliar:
            statuses[UNFAMILIAR] += 1
        yield result


def predict_records(
    identifier: Identifier, records: Iterable[Record], settings: PredictSettings, by_author: bool = False
) -> Iterator[Result]:
    """Each record with its prediction. Pooling by author holds the whole input in memory."""
    identifier.predict([], **vars(settings))  # a mistaken setting shows before any row is read
    for batch in [list(records)] if by_author else in_batches(records):
        texts = [record.document["text"] for record in batch]
        ids = [str(record.document["id"]) for record in batch]
        authors = [record.document["author"] for record in batch] if by_author else None
        if authors and not any(authors):
            raise InputError(
                "The input names no authors to pool by. Name their column with --author-column, "
                "or put each one's files in a folder."
            )
        predictions = identifier.predict(texts, ids=ids, authors=authors, **vars(settings))
        yield from zip(batch, predictions, strict=True)
