"""A folder of prediction shards: which are finished, and how they join into one file."""

import csv
import hashlib
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nativelang.core import InputError, log
from nativelang.core.limits import MAX_CHARACTERS, MAX_ROW_CHARACTERS
from nativelang.prediction.columns import OutputColumns
from nativelang.prediction.job import PredictJob
from nativelang.prediction.outputs import write_delimited, write_predictions
from nativelang.prediction.stream import in_batches, with_shared
from nativelang.readers import Record
from nativelang.storage.files import (
    JOB_FILE,
    check_new_folder,
    checksum,
    locked,
    new_file,
    read_json,
    remove_partials,
    work_folder,
    write_json,
)
from nativelang.storage.resuming import check_same

FORMAT_VERSION = 1
_RECEIPTS, _FINISHED = ".receipts", "_SUCCESS"
_SHARD_CHARACTERS = 16_000_000


def _lines(shard: Path) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
    with shard.open(encoding="utf-8-sig", newline="") as stream:
        yield from csv.reader(stream, delimiter="\t" if shard.suffix == ".tsv" else ",")


def _header(shard: Path) -> list[str]:
    if shard.suffix != ".parquet":
        return next(_lines(shard))
    import pyarrow.parquet as pq

    return pq.read_schema(shard).names


def _copy_with_columns(shard: Path, names: list[str], target: Path) -> None:
    """The columns that the shard lacks are left empty."""
    if shard.suffix == ".parquet":
        import pyarrow as pa
        import pyarrow.parquet as pq

        table = pq.ParquetFile(shard).read()
        blank = pa.nulls(len(table), pa.string())
        columns = {name: table[name] if name in table.column_names else blank for name in names}
        pq.write_table(pa.table(columns), target, write_page_checksum=True)
    else:
        header, *lines = _lines(shard)
        rows = (dict(zip(header, line, strict=True)) for line in lines)
        write_delimited([names, *(map(row.get, names) for row in rows)], target)


@dataclass(frozen=True)
class ShardFolder:
    """A shard counts as finished once its receipt exists, which is written after the shard."""

    path: Path
    suffix: str
    digits: int  # of a shard's number

    @classmethod
    def of(cls, job: PredictJob) -> "ShardFolder":
        assert job.out is not None
        path = job.out if job.to_folder else work_folder(job.out)
        return cls(path, f".{job.format}", 15 if job.batch.ray else 6)

    def shard(self, number: int) -> Path:
        return self.path / f"part-{number:0{self.digits}d}{self.suffix}"

    def _receipt(self, number: int) -> Path:
        return self.path / _RECEIPTS / f"{number:06d}.json"

    @property
    def started(self) -> bool:
        return (self.path / JOB_FILE).exists()

    @property
    def finished(self) -> bool:
        return (self.path / _FINISHED).exists()

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep other runs out. The lock lies inside the folder, whose parent need not be writable."""
        check_new_folder(self.path, True, JOB_FILE, in_place=True)
        existed = self.path.exists()
        try:
            with locked(self.path / JOB_FILE):
                yield
        finally:
            if not existed:
                with suppress(OSError):
                    self.path.rmdir()  # if the run never began

    def open(self, settings: Mapping[str, Any], resume: bool, overwrite: bool) -> None:
        """Start the job, or go on with it. Once a shard is done, the settings must stay the same."""
        remove_partials(self.path)
        remove_partials(self.path / _RECEIPTS)
        check_new_folder(self.path, overwrite or resume or not self.finished, JOB_FILE, in_place=True)
        if self.started and any((self.path / _RECEIPTS).glob("*.json")) and (resume or not overwrite):
            check_same(read_json(self.path / JOB_FILE, FORMAT_VERSION), settings, self.path)
            log.info("Going on with the run in %s.", self.path)
            return
        # In this order, a kill never leaves an old shard looking like part of the new job.
        (self.path / _FINISHED).unlink(missing_ok=True)
        shutil.rmtree(self.path / _RECEIPTS, ignore_errors=True)
        for shard in self.path.glob("part-[0-9]*"):
            shard.unlink()
        write_json(self.path / JOB_FILE, settings, FORMAT_VERSION)

    def _changed_input(self) -> InputError:
        return InputError(
            f"The input has changed since the run in {self.path} began. "
            "Restore it, or start again with --overwrite and without --resume."
        )

    def has(self, number: int, digest: str) -> bool:
        """Whether the shard of the input rows with this digest is finished."""
        if not (self._receipt(number).exists() and self.shard(number).exists()):
            return False
        receipt = read_json(self._receipt(number), FORMAT_VERSION)
        if receipt["digest"] != digest:
            raise self._changed_input()
        return receipt.get("checksum") == checksum(self.shard(number))

    def record(self, number: int, digest: str, statuses: Mapping[str, int]) -> None:
        receipt = {"digest": digest, "checksum": checksum(self.shard(number)), "statuses": statuses}
        write_json(self._receipt(number), receipt, FORMAT_VERSION)

    def finish(self, numbers: Sequence[int]) -> Counter[str]:
        """Mark the folder as whole, and count its rows by status."""
        if len([*(self.path / _RECEIPTS).glob("[0-9]*.json")]) > len(numbers):
            raise self._changed_input()
        statuses: Counter[str] = Counter()
        for number in numbers:
            if not self._receipt(number).exists():
                raise InputError(f"{self.shard(number)} is missing. Give a folder that all machines share.")
            statuses.update(read_json(self._receipt(number), FORMAT_VERSION)["statuses"])
        if self.suffix != ".jsonl":
            self._share_columns(numbers)
        (self.path / _FINISHED).touch()
        return statuses

    def _share_columns(self, numbers: Sequence[int]) -> None:
        """Give every shard the columns that only some have, since a column can first appear in any row."""
        headers = {number: _header(self.shard(number)) for number in numbers}
        names: list[str] = []
        for header in headers.values():
            for place, name in enumerate(header):
                if name not in names:
                    names.insert(names.index(header[place - 1]) + 1 if place else 0, name)
        for number in (number for number, header in headers.items() if header != names):
            with new_file(self.shard(number)) as partial:
                _copy_with_columns(self.shard(number), names, partial)
            receipt = read_json(self._receipt(number), FORMAT_VERSION)
            self.record(number, receipt["digest"], receipt["statuses"])

    def join(self, numbers: Sequence[int], target: Path) -> None:
        """Copy the shards into one file, holding a small part of one at a time."""
        shards = [self.shard(number) for number in numbers]
        if self.suffix == ".parquet":
            import pyarrow.parquet as pq

            with pq.ParquetWriter(target, pq.read_schema(shards[0]), write_page_checksum=True) as writer:
                for shard in shards:
                    writer.write_table(pq.ParquetFile(shard).read())
            return
        with target.open("wb") as joined:
            for number, shard in enumerate(shards):
                with shard.open("rb") as part:
                    if number and self.suffix != ".jsonl":
                        part.readline()  # the header
                    shutil.copyfileobj(part, joined)


class Shard(NamedTuple):
    number: int
    digest: str
    ids: list[str]
    texts: list[str]
    cells: list[dict[str, str]]  # empty unless the input's columns are kept
    problems: list[str | None]
    shared: np.ndarray  # by the writers of the whole input


def cut_shards(
    records: Iterable[Record], job: PredictJob, shared: np.ndarray | None = None
) -> Iterator[Shard]:
    """At least one shard, so that an input with no rows still gives a file with the right columns."""
    if shared is None:
        shared, records = with_shared(records, job.settings)
    batches = in_batches(records, job.batch.shard_rows, _SHARD_CHARACTERS)
    for number, batch in enumerate(chain([next(batches, [])], batches)):
        ids = [str(record.document["id"]) for record in batch]
        # One character over the limit is enough for the text to be refused.
        texts = [(record.document["text"] or "")[: MAX_CHARACTERS + 1] for record in batch]
        cells = [record.cells for record in batch] if job.keep_columns else []
        content = "\0".join([*ids, *texts, *map(repr, cells)])
        digest = hashlib.sha256(content.encode("utf-8", "surrogatepass") + shared.tobytes()).hexdigest()
        yield Shard(number, digest, ids, texts, cells, [record.problem for record in batch], shared)


def write_shard(job: PredictJob, columns: OutputColumns, shard: Shard) -> None:
    folder = ShardFolder.of(job)
    rows = zip(shard.ids, shard.texts, shard.cells or repeat({}), shard.problems, strict=False)
    records = [Record({"id": id, "text": text}, cells, problem) for id, text, cells, problem in rows]
    statuses: Counter[str] = Counter()
    predicted = job.predict(records, statuses, shard.shared)
    write_predictions(predicted, columns.fitted(records), folder.shard(shard.number), overwrite=True)
    folder.record(shard.number, shard.digest, statuses)
