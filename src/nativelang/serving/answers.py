"""What the page does with a text or with uploaded files, as plain functions."""

import logging
import re
import sys
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from logging.handlers import BufferingHandler
from pathlib import Path

from nativelang.answers.verdict import Decider, Prediction, PredictSettings
from nativelang.core.errors import InputError
from nativelang.core.progress import log
from nativelang.identifier import Identifier
from nativelang.prediction.columns import OutputColumns, output_columns
from nativelang.prediction.outputs import write_predictions
from nativelang.prediction.stream import PredictedRow, predict_records, text_records
from nativelang.readers import Columns, Record, pool_students, read_handed_in
from nativelang.readers.streams import Stream
from nativelang.ready.catalog import MODELS, LicenceNeeded, ready_folder

# By the fields of `Columns`, in the order that the route /identify_files takes them.
CAPTIONS = {
    "text": "Essay column",
    "id": "Id column",
    "author": "Student column",
    "sheet": "Sheet",
    "label": "First language column",
    "header_row": "Header row",
}
DOWNLOADS = {"Download for Excel": ".xlsx", "Download CSV": ".csv"}
# The page and the service share a model and a log, and neither is made for threads.
MODEL_LOCK = threading.Lock()


@dataclass(frozen=True)
class Served:
    """A model, and how it answers."""

    identifier: Identifier
    settings: PredictSettings = field(default_factory=PredictSettings)
    by_author: bool = False

    @property
    def output(self) -> OutputColumns:
        return output_columns(self.identifier, self.settings, self.by_author, keep=True)

    @property
    def explaining(self) -> "Served":
        return replace(self, settings=replace(self.settings, explain=True))

    @property
    def possible(self) -> list[str]:
        """The L1s that an answer can name."""
        identifier = self.identifier
        mask = Decider(self.settings, identifier.labels, identifier.calibration).possible
        return [label for label, allowed in zip(identifier.labels, mask, strict=True) if allowed]

    def for_class(self, ticked: Sequence[str], by_author: bool) -> "Served":
        if len(ticked) == 1:
            raise InputError("Tick at least one more first language, or untick them all.")
        settings = replace(self.settings, candidates=tuple(ticked) or self.settings.candidates)
        return Served(self.identifier, settings, by_author)

    def results(self, records: Iterable[Record]) -> list[PredictedRow]:
        return list(predict_records(self.identifier, records, self.settings, self.by_author))


@dataclass(frozen=True)
class Labelled:
    served: Served
    results: list[PredictedRow]
    notes: list[str]  # what the command line would have said

    @property
    def predictions(self) -> list[Prediction]:
        return [prediction for _, prediction in self.results]


def uploaded(paths: Sequence[Path]) -> list[Stream]:
    """The files by the visitor's names for them, so that no message or result shows the server's folder."""
    return [Stream(path.name, partial(path.open, "rb")) for path in paths]


def _for_the_page(message: str) -> str:
    """A message with the page's fields in place of flags."""
    for name, caption in CAPTIONS.items():
        message = re.sub(f"--{name.replace('_', '-')}(-column)?\\b", f"“{caption}”", message)
    return message


@contextmanager
def collecting_notes() -> Iterator[list[str]]:
    """Yield a list that holds the block's notes once it ends. They, and any refusal, are worded for the page.

    One request is answered at a time, so the notes are all about the caller's own files.
    """
    notes: list[str] = []
    with MODEL_LOCK:
        collector, level = BufferingHandler(sys.maxsize), log.level
        log.addHandler(collector)
        log.setLevel(logging.INFO)
        try:
            yield notes
        except InputError as error:
            raise InputError(_for_the_page(str(error))) from error
        finally:
            log.removeHandler(collector)
            log.setLevel(level)
    notes += [_for_the_page(record.getMessage()) for record in collector.buffer]


def label_text(served: Served, text: str | None) -> Labelled:
    with collecting_notes() as notes:
        return Labelled(served, served.results(text_records([text or ""])), notes)


def label_files(served: Served, paths: Sequence[Path], columns: Columns) -> Labelled:
    """One row for each row of a table, and for each document, in order."""
    if not paths:
        raise InputError("There is no file yet. Upload your class's sheet, or their essays.")
    with collecting_notes() as notes:
        return Labelled(served, served.results(read_handed_in(uploaded(paths), columns)), notes)


def explain_row(served: Served, paths: Sequence[Path], columns: Columns, row: int) -> Labelled:
    """One row of `label_files` with its explanation, which can take too long to make for all of them."""
    with collecting_notes():
        records = list(
            islice(read_handed_in(uploaded(paths), columns), None if served.by_author else row + 1)
        )
        records = pool_students(records) if served.by_author else records
    record = records.pop(row)
    author = served.by_author and record.document["author"]
    pooled = [other for other in records if other.document["author"] == author] if author else []
    with collecting_notes() as notes:
        results = replace(served.explaining, by_author=bool(author)).results([record, *pooled])
    return Labelled(served, results[:1], notes)


def write_downloads(labelled: Labelled, folder: Path) -> list[Path]:
    """The results in each format of DOWNLOADS, after the input's own columns. Warnings join the notes."""
    paths = [folder / f"first-languages{suffix}" for suffix in DOWNLOADS.values()]
    with collecting_notes() as notes:
        for path in paths:
            write_predictions(labelled.results, labelled.served.output, path, overwrite=True)
    labelled.notes.extend(dict.fromkeys(notes))
    return paths


@dataclass
class ReadyModels:
    settings: PredictSettings = field(default_factory=PredictSettings)
    by_author: bool = False
    accept_licence: bool = False  # whether the page's box starts ticked
    mask: bool = False
    _loaded: dict[str, Served] = field(default_factory=dict, init=False)

    def load(self, name: str, accepted: bool = False) -> Served:
        """A model that is not yet built is built now, if its licence is `accepted`."""
        if name not in MODELS:
            raise InputError("Choose a model first.")
        if name not in self._loaded:
            try:
                identifier = Identifier.from_pretrained(ready_folder(name, accepted))
            except LicenceNeeded as needed:
                raise InputError(f"{needed.terms} To go on, tick “I accept the licence”.") from None
            identifier = identifier.masking() if self.mask else identifier
            self._loaded[name] = Served(identifier, self.settings, self.by_author)
        return self._loaded[name]


@dataclass(frozen=True)
class Summary:
    """Counts of essays, or of students if each one's essays were pooled. Only answers count."""

    unit: str
    guessed: Counter[str]
    # By the L1 that the sheet gives.
    stated: Counter[str]
    right: Counter[str]
    unknown: Counter[str]  # L1s that the model does not know, which are left out of `stated`


def summarise(labelled: Labelled) -> Summary:
    pooled, answers = labelled.served.by_author, {}
    truths: dict[str | int, str] = {}
    for row, (record, prediction) in enumerate(labelled.results):
        key = (pooled and record.document["author"]) or row
        if prediction.label:
            answers[key] = prediction
        if truth := record.document.get("label"):
            truths.setdefault(key, truth)
    pairs = [(truths[key], answer.label) for key, answer in answers.items() if key in truths]
    known = labelled.served.identifier.labels
    return Summary(
        "student" if pooled else "essay",
        guessed=Counter(str(answer.label) for answer in answers.values()),
        stated=Counter(truth for truth, _ in pairs if truth in known),
        right=Counter(truth for truth, label in pairs if truth == label),
        unknown=Counter(truth for truth, _ in pairs if truth not in known),
    )
