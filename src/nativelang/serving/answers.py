"""What the page does with a text or with uploaded files, as plain functions."""

import logging
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from nativelang.answers.reasons import Reason, find_reasons
from nativelang.answers.verdict import Decider, Prediction, PredictSettings
from nativelang.core import InputError, log
from nativelang.identifier import Identifier
from nativelang.prediction.columns import OutputColumns, output_columns
from nativelang.prediction.outputs import write_predictions
from nativelang.prediction.report import Reporter
from nativelang.prediction.stream import PredictedRow, predict_records, text_records
from nativelang.readers import Columns, Record, read_handed_in
from nativelang.readers.streams import Stream
from nativelang.ready.catalog import MODELS, LicenceNeeded, ready_folder
from nativelang.serving.choices import ALONE

DOWNLOADS = {"Download for Excel": ".xlsx", "Download CSV": ".csv", "Download the report": ".html"}
# The page and the service share a model, which is not made for threads.
MODEL_LOCK = threading.Lock()

Tell = Callable[[int, str], None]  # hears a count and what is counted, and may raise Abandoned

_BATCH = 50  # texts, after which another visitor may have the model
_STEPS = ("getting the data", "learning from it")
_notes: ContextVar[list[str] | None] = ContextVar("notes", default=None)


class Abandoned(BaseException):
    """Nobody waits for this work any more."""


def _divert(record: logging.LogRecord) -> bool:
    """A visitor's notes name her students, so they go to her, and not to the server's log."""
    if (notes := _notes.get()) is not None:
        notes.append(record.getMessage())
    return notes is None


log.addFilter(_divert)


@contextmanager
def collecting_notes(notes: list[str]) -> Iterator[None]:
    """Add to `notes` what this thread would have said on the command line."""
    token = _notes.set(notes)
    try:
        yield
    finally:
        _notes.reset(token)


@dataclass(frozen=True)
class Served(Reporter):
    """A model, and how it answers on the page and in the service."""

    @property
    def output(self) -> OutputColumns:
        return output_columns(self.identifier, self.settings, self.by_author, keep=True)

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
        return replace(self, settings=settings, by_author=by_author)

    def results(self, records: Iterable[Record]) -> Iterator[PredictedRow]:
        rows = predict_records(self.identifier, records, self.settings, self.by_author, batch_rows=_BATCH)
        while True:
            with MODEL_LOCK:
                row = next(rows, None)
            if row is None:
                return
            yield row


def _build_apart(name: str, tell: Tell) -> None:
    """Build a ready model in a process that slows no visitor, and that `tell` can stop every second."""
    command = [sys.executable, "-P", "-m", "nativelang", "models", "--build", name, "--accept-licence"]
    with TemporaryDirectory() as scratch, (notes := Path(scratch, "notes")).open("wb") as written:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=written, stderr=written)
        said = "Building"
        try:
            while process.returncode is None:
                step = int(not said.startswith(("Building", "Downloading")))
                tell(step + 1, f"of 2 steps: {_STEPS[step]}. This can take some minutes")
                with suppress(subprocess.TimeoutExpired):
                    process.wait(1)
                said = [said, *notes.read_text("utf-8", "replace").splitlines()][-1]
        finally:
            process.kill()
            process.wait()
    if process.returncode:
        raise InputError(f"The model {name} could not be built. {said.removeprefix('nativelang: error: ')}")


@dataclass
class ReadyModels:
    """The models that a server can load, and the settings that they all get."""

    settings: PredictSettings = field(default_factory=PredictSettings)
    by_author: bool = False
    accept_licence: bool = False  # whether the page's box starts ticked
    mask: bool = False
    _loaded: dict[str, Served] = field(default_factory=dict, init=False)

    def open(self, model: str | Path, allow_code: Sequence[str] = ()) -> Served:
        """Any model. A mistaken setting shows here, and not at each request."""
        identifier = Identifier.from_pretrained(model, allow_code=allow_code)
        identifier.predict([], **vars(self.settings))
        identifier = identifier.masking() if self.mask else identifier
        return Served(identifier, self.settings, self.by_author, Path(model).name)

    def load(self, name: str, accepted: bool = False, tell: Tell = lambda *_: None) -> Served:
        """A model that is not yet built is built now, if its licence is `accepted`."""
        if name not in MODELS:
            raise InputError("Choose a model first.")
        if name not in self._loaded:
            try:
                ready_folder(name)
            except LicenceNeeded as needed:
                if not accepted:
                    raise InputError(f"{needed.terms} To go on, tick “I accept the licence”.") from None
                _build_apart(name, tell)
            self._loaded[name] = replace(self.open(ready_folder(name)), name=name)
        return self._loaded[name]


@dataclass(frozen=True)
class Labelled:
    served: Served
    results: list[PredictedRow]
    notes: list[str]
    find_reasons: Callable[..., list[Reason]] = find_reasons

    @property
    def predictions(self) -> list[Prediction]:
        return [prediction for _, prediction in self.results]


def uploaded(paths: Sequence[Path]) -> list[Stream]:
    """The files by the visitor's names for them, so that no message or result shows the server's folder."""
    return [Stream(path.name, partial(path.open, "rb")) for path in paths]


@dataclass
class Reading:
    """Uploads, and how to read them. They are read once, however often their records are asked for."""

    paths: Sequence[Path]
    columns: Columns = field(default_factory=Columns)

    def __post_init__(self) -> None:
        self.notes: list[str] = []
        self._records: list[Record] = []
        self._rest: Iterator[Record] | None = None
        self._lock = threading.Lock()
        self.find_reasons = cache(find_reasons)  # a tick changes no reason

    def records(self, tell: Tell) -> list[Record]:
        """One for each row of a table, and for each document. If `tell` stops this, the next call goes on."""
        if not self.paths:
            raise InputError("There is no file yet. Upload your class's sheet, or their essays.")
        with self._lock, collecting_notes(self.notes):
            self._rest = self._rest or read_handed_in(uploaded(self.paths), self.columns)
            try:
                for record in self._rest:
                    self._records.append(record)
                    tell(len(self._records), "essays read")
            except Exception as error:
                self._rest, self._records = None, []
                if isinstance(error, InputError) and len(self.paths) > 1:
                    raise InputError(f"{error} {ALONE}") from error
                raise
        return self._records


def label_text(served: Served, text: str | None, explain: bool = False) -> Labelled:
    settings = replace(served.settings, explain=explain or served.settings.explain)
    labelled = Labelled(replace(served, settings=settings, by_author=False), [], [])
    with collecting_notes(labelled.notes):
        labelled.results.extend(labelled.served.results(text_records([text or ""])))
    return labelled


def label_files(served: Served, reading: Reading, tell: Tell = lambda *_: None) -> Labelled:
    records = reading.records(tell)
    labelled = Labelled(replace(served, paths=reading.paths), [], [*reading.notes], reading.find_reasons)
    with collecting_notes(labelled.notes):
        for count, row in enumerate(served.results(records), 1):
            labelled.results.append(row)
            tell(count, f"of {len(records)} essays judged")
    return labelled


def write_downloads(labelled: Labelled, folder: Path) -> list[Path]:
    """The results in the formats of DOWNLOADS, after the input's own columns. Warnings join the notes."""
    *tables, report = (folder / f"first-languages{suffix}" for suffix in DOWNLOADS.values())
    columns = replace(labelled.served.output, reporter=labelled.served)
    with collecting_notes(labelled.notes):
        for path in tables:
            write_predictions(labelled.results, columns, path, overwrite=True)
        if len(labelled.results) > 1 or not labelled.served.settings.explain:
            return tables
        with MODEL_LOCK:
            write_predictions(labelled.results, columns, report, overwrite=True)
    return [*tables, report]
