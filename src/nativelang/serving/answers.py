"""What the page does with a text or with uploaded files, as plain functions."""

import logging
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from logging.handlers import BufferingHandler
from pathlib import Path

from nativelang.core.answers.decisions import Prediction, PredictSettings
from nativelang.core.display.progress import log
from nativelang.core.errors import InputError
from nativelang.core.readers import Columns, Record, read_records
from nativelang.identifier import Identifier
from nativelang.prediction.columns import OutputColumns, output_columns
from nativelang.prediction.outputs import write_predictions
from nativelang.prediction.stream import Result, predict_records, text_records

DOWNLOADS = {"Download for Excel": ".xlsx", "Download CSV": ".csv"}


@dataclass(frozen=True)
class Served:
    """A model, and how it answers every visitor."""

    identifier: Identifier
    settings: PredictSettings = field(default_factory=PredictSettings)
    by_author: bool = False

    @property
    def output(self) -> OutputColumns:
        return output_columns(self.identifier, self.settings, self.by_author)

    @property
    def explaining(self) -> "Served":
        return replace(self, settings=replace(self.settings, explain=True))

    def results(self, records: Iterable[Record]) -> list[Result]:
        return list(predict_records(self.identifier, records, self.settings, self.by_author))


@dataclass(frozen=True)
class Labelled:
    results: list[Result]
    notes: list[str]  # what the command line would have warned of

    @property
    def predictions(self) -> list[Prediction]:
        return [prediction for _, prediction in self.results]


@contextmanager
def _collected_notes() -> Iterator[list[str]]:
    """Yield a list, which holds the block's notes once it ends.

    The page answers one request at a time, so these are all about the caller's files.
    """
    notes: list[str] = []
    collector, level = BufferingHandler(sys.maxsize), log.level
    log.addHandler(collector)
    log.setLevel(logging.INFO)
    try:
        yield notes
    finally:
        log.removeHandler(collector)
        log.setLevel(level)
        notes += [record.getMessage() for record in collector.buffer]


def _for_the_page(message: str, paths: Sequence[Path]) -> str:
    """A message in the visitor's terms: their file's name, and the page's fields in place of flags."""
    for folder in {path.parent for path in paths}:
        message = message.replace(f"{folder}{os.sep}", "")
    return re.sub(
        r"--(text-column|id-column|author-column|sheet)\b",
        lambda flag: f"“{flag[1].replace('-', ' ').capitalize()}” under “Table options”",
        message,
    )


def _records(paths: Sequence[Path], columns: Columns) -> Iterator[Record]:
    if len(paths) == 1:
        yield from read_records(paths[0], columns, labelled=False)
        return
    for path in paths:
        try:
            for record in read_records(path, columns, labelled=False):
                id = record.document["id"]
                id = id if id == path.name else f"{path.name}: {id}"  # two tables may both have a row 1
                yield replace(record, document=record.document | {"id": id})
        except InputError as error:  # one bad file must not cost a teacher the rest of the class
            yield Record({"id": path.name, "text": "", "author": None}, {"file": path.name}, str(error))


def named_columns(*fields: str | None) -> Columns:
    """From the page's fields for the text, id and author columns and the sheet. A blank one is guessed."""
    text, id, author, sheet = ((name or "").strip() or None for name in fields)
    return Columns(text=(text,) if text else (), id=id, author=author, sheet=sheet)


def label_text(served: Served, text: str | None) -> Labelled:
    with _collected_notes() as notes:
        results = served.results(text_records([text or ""]))
    return Labelled(results, notes)


def label_files(served: Served, paths: Sequence[Path], columns: Columns) -> Labelled:
    """One row for each row of a table, and for each Word or text file, in order."""
    if not paths:
        raise InputError("There is no file yet. Upload a table, or Word files.")
    try:
        with _collected_notes() as notes:
            results = served.results(_records(paths, columns))
    except InputError as error:
        raise InputError(_for_the_page(str(error), paths)) from error
    return Labelled(results, [_for_the_page(note, paths) for note in notes])


def write_downloads(served: Served, labelled: Labelled, folder: Path) -> list[Path]:
    """The results in each format of DOWNLOADS, as `predict --out` writes them. Warnings join the notes."""
    paths = [folder / f"first-languages{suffix}" for suffix in DOWNLOADS.values()]
    with _collected_notes() as notes:
        for path in paths:
            write_predictions(labelled.results, served.output, path, overwrite=True)
    labelled.notes.extend(notes)
    return paths
