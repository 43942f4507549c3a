"""Batch prediction: constant memory, every core, and a restart that loses at most the shards in hand.

Shards are cut by the input alone, so no count of workers or machines changes them.
"""

import hashlib
import json
import os
import shutil
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import asdict, dataclass, replace
from datetime import timedelta
from itertools import chain, islice
from pathlib import Path

from nativelang.answers.verdict import PredictSettings
from nativelang.core.errors import FULL_DISK, InputError, is_full_disk
from nativelang.core.limits import MAX_CHARACTERS
from nativelang.core.progress import is_main_process, rank, track, usable_cores, wait_for_everyone, world_size
from nativelang.llm.method import is_llm
from nativelang.prediction.columns import OutputColumns
from nativelang.prediction.outputs import check_output
from nativelang.prediction.shards import ModelSource, Shard, ShardFolder, describe, write_shard
from nativelang.prediction.stream import in_batches
from nativelang.prediction.worker_pool import worker_pool
from nativelang.readers import Record
from nativelang.readers.columns import peek
from nativelang.ready.catalog import model_folder
from nativelang.storage.files import locked, new_file, work_folder
from nativelang.storage.manifest import read_manifest

_SHARD_CHARACTERS = 16_000_000
_FEWEST_HEAD_ROWS = 200  # that name the columns; otherwise the first shard does
# One process reads for its workers, and cannot keep more than about this many busy.
_MOST_WORKERS_BY_DEFAULT = 16


@dataclass(frozen=True)
class Batch:
    source: ModelSource
    settings: PredictSettings
    out: Path
    joined: bool  # whether `out` is one file, or a folder of shards
    suffix: str  # the shards' format
    shard_rows: int
    workers: int | None = None
    resume: bool = False
    overwrite: bool = False
    keep: bool = False
    top: int | None = None
    # Reads the input and writes the shards in place of this machine, and returns their numbers.
    cluster: "Callable[[Batch, OutputColumns], Sequence[int]] | None" = None

    @property
    def folder(self) -> ShardFolder:
        path = work_folder(self.out) if self.joined else self.out
        return ShardFolder(path, self.suffix, 15 if self.cluster else 6)


def cut_shards(records: Iterable[Record], rows: int, keep: bool) -> Iterator[Shard]:
    """At least one shard, so that an input with no rows still gives a file with the right columns."""
    batches = in_batches(records, rows, _SHARD_CHARACTERS)
    for number, batch in enumerate(chain([next(batches, [])], batches)):
        ids = [str(record.document["id"]) for record in batch]
        # One character over the limit is enough for the text to be refused.
        texts = [(record.document["text"] or "")[: MAX_CHARACTERS + 1] for record in batch]
        cells = [record.cells for record in batch] if keep else []
        digest = hashlib.sha256(
            "\0".join([*ids, *texts, *map(repr, cells)]).encode("utf-8", "surrogatepass")
        ).hexdigest()
        yield Shard(number, digest, ids, texts, cells, [record.problem for record in batch])


def _job(batch: Batch) -> dict[str, object]:
    name = batch.source.model
    manifest = name if is_llm(name) else read_manifest(model_folder(name, None)).to_json()
    model = json.dumps([manifest, {"model": None, "int8": batch.source.int8}])
    return {
        "model": hashlib.sha256(model.encode()).hexdigest(),
        "settings": asdict(batch.settings),
        "format": batch.suffix,
        "shard rows": batch.shard_rows,
        "--keep-columns": batch.keep or None,
        "--ray": bool(batch.cluster) or None,
        "--top": batch.top,
        "--mask": batch.source.mask or None,
    }


def _write_all(
    batch: Batch, columns: OutputColumns, shards: Iterable[Shard], pool: Executor | None, workers: int
) -> Sequence[int]:
    """Write this process's share of the unfinished shards, and return the numbers of all shards."""
    running: set[Future[None]] = set()
    count = 0
    for shard in shards:
        count += 1
        if shard.number % world_size() != rank() or batch.folder.has(shard.number, shard.digest):
            continue
        if pool is None:
            write_shard(batch.source, batch.settings, columns, shard, batch.folder)
            continue
        running.add(pool.submit(write_shard, batch.source, batch.settings, columns, shard, batch.folder))
        if len(running) > workers:  # reading further ahead would only fill memory
            done, running = wait(running, return_when=FIRST_COMPLETED)
            for future in done:
                future.result()
    for future in running:
        future.result()
    return range(count)


def _default_workers() -> int:
    """A transformer uses every core by itself, and `llm` sends its own requests at once."""
    return 1 if {"torch", "openai"} & sys.modules.keys() else min(usable_cores(), _MOST_WORKERS_BY_DEFAULT)


def _join_launch() -> None:
    from accelerate import PartialState

    # The processes only wait for each other, and a slow machine may keep the rest waiting long.
    PartialState(cpu=True, timeout=timedelta(days=7))


def _run(batch: Batch, records: Iterable[Record]) -> tuple[OutputColumns, Counter[str]]:
    folder, pool, workers = batch.folder, None, batch.workers or 1
    with ExitStack() as stack:
        if world_size() > 1:
            cores = usable_cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
            pool = stack.enter_context(worker_pool(workers, cores))
            _join_launch()
            columns = pool.submit(describe, batch.source, batch.settings).result()
        else:
            columns = describe(batch.source, batch.settings)
            workers = batch.workers or _default_workers()
        head, records = peek(records, max(batch.shard_rows, _FEWEST_HEAD_ROWS), lambda record: record.cells)
        columns = replace(columns, keep=batch.keep, top=batch.top).fitted(head)
        shards = cut_shards(track(records, "Predicting"), batch.shard_rows, batch.keep)
        first = [] if batch.cluster else list(islice(shards, 2))
        # Workers take a second or two to start, which one shard would not repay.
        if pool is None and workers > 1 and len(first) > 1:
            pool = stack.enter_context(worker_pool(workers, usable_cores()))
        if is_main_process():
            # Finished shards that were never joined are an interrupted run too.
            resume = batch.resume or (batch.joined and not batch.overwrite)
            folder.open(_job(batch), resume, batch.overwrite)
        wait_for_everyone()
        if batch.cluster:
            numbers = batch.cluster(batch, columns)
        else:
            numbers = _write_all(batch, columns, chain(first, shards), pool, workers)
    wait_for_everyone()
    if not is_main_process():
        return columns, Counter()
    statuses = folder.finish(numbers)
    if batch.joined:
        with new_file(batch.out) as partial:
            folder.join(numbers, partial)
        shutil.rmtree(folder.path)
    return columns, statuses


def _held(batch: Batch) -> AbstractContextManager[None]:
    if not is_main_process():
        return nullcontext()
    return locked(batch.out) if batch.joined else batch.folder.held()


def predict_batch(batch: Batch, records: Iterable[Record]) -> tuple[OutputColumns, Counter[str]]:
    """Label every record. Returns the columns of the results, and their count by status."""
    kept = f"The finished shards in {batch.folder.path} are whole"
    try:
        with _held(batch):
            if batch.joined:
                check_output(batch.out, batch.overwrite or (batch.resume and batch.folder.finished))
            return _run(batch, records)
    except BrokenExecutor as error:
        raise InputError(
            f"A worker was killed, perhaps for lack of memory. {kept}: run again with fewer --workers."
        ) from error
    except OSError as error:
        if not is_full_disk(error):
            raise
        raise InputError(f"{FULL_DISK}. {kept}: free some space, and run again with --resume.") from error
    finally:
        ModelSource.load.cache_clear()
