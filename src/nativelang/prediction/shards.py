"""A folder of prediction shards: which are finished, and how they join into one file."""

import shutil
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nativelang.core.display.progress import log
from nativelang.core.errors import InputError
from nativelang.core.storage.files import (
    JOB_FILE,
    check_new_folder,
    checksum,
    locked,
    read_json,
    remove_partials,
    write_json,
)
from nativelang.core.storage.resuming import check_same

FORMAT_VERSION = 1
_RECEIPTS, _FINISHED = ".receipts", "_SUCCESS"
_PROBLEM = "problem column"


@dataclass(frozen=True)
class ShardFolder:
    """A shard counts as finished once its receipt exists, which is written after the shard."""

    path: Path
    suffix: str
    digits: int = 6  # of a shard's number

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

    def open(self, job: Mapping[str, Any], resume: bool, overwrite: bool, problem: bool) -> None:
        """Start the job, or go on with it. An unfinished job with the same settings always goes on."""
        remove_partials(self.path)
        remove_partials(self.path / _RECEIPTS)
        check_new_folder(self.path, overwrite or resume or not self.finished, JOB_FILE, in_place=True)
        if self.started and (resume or not overwrite):
            check_same(read_json(self.path / JOB_FILE, FORMAT_VERSION) | {_PROBLEM: None}, job, self.path)
            log.info("Going on with the run in %s.", self.path)
            return
        # In this order, a kill never leaves an old shard looking like part of the new job.
        (self.path / _FINISHED).unlink(missing_ok=True)
        shutil.rmtree(self.path / _RECEIPTS, ignore_errors=True)
        for shard in self.path.glob("part-[0-9]*"):
            shard.unlink()
        write_json(self.path / JOB_FILE, {**job, _PROBLEM: problem}, FORMAT_VERSION)

    @property
    def has_problem_column(self) -> bool:
        """As the job began, so that the shards of a resumed run all have the same columns."""
        return bool(read_json(self.path / JOB_FILE, FORMAT_VERSION).get(_PROBLEM))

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
        return all(receipt.get(key) == value for key, value in self._measure(number).items())

    def _measure(self, number: int) -> dict[str, object]:
        return {"bytes": self.shard(number).stat().st_size, "checksum": checksum(self.shard(number))}

    def record(self, number: int, digest: str, statuses: Mapping[str, int]) -> None:
        receipt = {"digest": digest, **self._measure(number), "statuses": statuses}
        write_json(self._receipt(number), receipt, FORMAT_VERSION)

    def finish(self, numbers: Sequence[int]) -> Counter[str]:
        """Mark the folder as whole, and count its rows by status."""
        if len([*(self.path / _RECEIPTS).glob("[0-9]*.json")]) > len(numbers):
            raise self._changed_input()
        statuses: Counter[str] = Counter()
        for number in numbers:
            if not self._receipt(number).exists():
                raise InputError(
                    f"{self.shard(number)} is missing. Give a folder that all the machines share."
                )
            statuses.update(read_json(self._receipt(number), FORMAT_VERSION)["statuses"])
        (self.path / _FINISHED).touch()
        return statuses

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
