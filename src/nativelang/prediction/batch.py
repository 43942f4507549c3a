"""Batch prediction: constant memory, every core, and a restart that loses at most the shards in hand.

Shards are cut by the input alone, so no count of workers or machines changes them.
"""

import os
import shutil
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import ExitStack
from dataclasses import asdict
from datetime import timedelta
from itertools import chain, islice

from nativelang.core import InputError, is_main_process, track
from nativelang.core.errors import FULL_DISK, is_full_disk
from nativelang.core.progress import rank, usable_cores, wait_for_everyone, world_size
from nativelang.llm.method import is_llm, server_digests
from nativelang.methods.own_code import allowed_modules, source_digest
from nativelang.prediction.columns import OutputColumns
from nativelang.prediction.job import PredictJob
from nativelang.prediction.outputs import check_output
from nativelang.prediction.shards import Shard, ShardFolder, cut_shards, write_shard
from nativelang.prediction.worker_pool import worker_pool
from nativelang.readers.columns import peek
from nativelang.ready.catalog import model_folder
from nativelang.storage.files import locked, new_file
from nativelang.storage.manifest import read_manifest
from nativelang.storage.resuming import digest

_FEWEST_HEAD_ROWS = 200  # that name the columns; otherwise the first shard does
# One process reads for its workers, and cannot keep more than about this many busy.
_MOST_WORKERS_BY_DEFAULT = 16


def _run_settings(job: PredictJob) -> dict[str, object]:
    """What must stay the same if a run is to go on."""
    model = job.model if is_llm(job.model) else read_manifest(model_folder(job.model)).to_json()
    return {
        "model": digest([model, job.int8]),
        "server": server_digests(job.identifier.method.options),
        "code": [*map(source_digest, allowed_modules(job.allow_code))] or None,
        "settings": asdict(job.settings),
        "format": job.format,
        "shard rows": job.batch.shard_rows,
        "--keep-columns": job.keep_columns,
        "--ray": bool(job.batch.ray),
        "--top": job.top,
        "--mask": job.mask,
    }


def _write_all(
    job: PredictJob, columns: OutputColumns, shards: Iterable[Shard], pool: Executor | None, workers: int
) -> Sequence[int]:
    """Write this process's share of the unfinished shards, and return the numbers of all shards."""
    running: set[Future[None]] = set()
    count = 0
    for shard in shards:
        count += 1
        if shard.number % world_size() != rank() or ShardFolder.of(job).has(shard.number, shard.digest):
            continue
        if pool is None:
            write_shard(job, columns, shard)
            continue
        running.add(pool.submit(write_shard, job, columns, shard))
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


def _write_shards(job: PredictJob, folder: ShardFolder) -> tuple[OutputColumns, Sequence[int]]:
    """Returns the columns of the results, and the numbers of all shards."""
    pool, workers = None, job.batch.workers or 1
    with ExitStack() as stack:
        if world_size() > 1:
            cores = usable_cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
            pool = stack.enter_context(worker_pool(workers, cores))
            _join_launch()
            columns, settings = pool.submit(job.columns).result(), pool.submit(_run_settings, job).result()
        else:
            columns, settings = job.columns(), _run_settings(job)
            workers = job.batch.workers or _default_workers()
        head_rows = max(job.batch.shard_rows, _FEWEST_HEAD_ROWS)
        head, records = peek(job.records(), head_rows, lambda record: record.cells)
        columns = columns.fitted(head)
        shards = cut_shards(track(records, "Predicting"), job)
        first = [] if job.batch.ray else list(islice(shards, 2))
        # Workers take a second or two to start, which one shard would not repay.
        if pool is None and workers > 1 and len(first) > 1:
            pool = stack.enter_context(worker_pool(workers, usable_cores()))
        if is_main_process():
            # Finished shards that were never joined are an interrupted run too.
            resume = job.batch.resume or not (job.to_folder or job.overwrite)
            folder.open(settings, resume, job.overwrite)
        wait_for_everyone()
        if job.batch.ray:
            from nativelang.prediction.on_ray import write_on_ray

            return columns, write_on_ray(job, columns)
        return columns, _write_all(job, columns, chain(first, shards), pool, workers)


def _run(job: PredictJob, folder: ShardFolder) -> tuple[OutputColumns, Counter[str]]:
    file = None if job.to_folder else job.out
    with ExitStack() as stack:
        if is_main_process():
            stack.enter_context(locked(file) if file else folder.held())
        if file:
            check_output(file, job.overwrite or (job.batch.resume and folder.finished))
        columns, numbers = _write_shards(job, folder)
        wait_for_everyone()
        if not is_main_process():
            return columns, Counter()
        statuses = folder.finish(numbers)
        if file:
            with new_file(file) as partial:
                folder.join(numbers, partial)
            shutil.rmtree(folder.path)
    return columns, statuses


def predict_batch(job: PredictJob) -> tuple[OutputColumns, Counter[str]]:
    """Label every row. Returns the columns of the results, and their count by status."""
    folder = ShardFolder.of(job)
    kept = f"The finished shards in {folder.path} are whole"
    try:
        return _run(job, folder)
    except BrokenExecutor as error:
        raise InputError(
            f"A worker was killed, perhaps for lack of memory. {kept}: run again with fewer --workers."
        ) from error
    except OSError as error:
        if not is_full_disk(error):
            raise
        raise InputError(f"{FULL_DISK}. {kept}: free some space, and run again with --resume.") from error
