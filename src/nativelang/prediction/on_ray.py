"""Batch prediction on a Ray cluster: some tasks read the parts of the input, and others label its shards.

Rows pass through our own readers and writers, so they are those of a local run. A task can be done twice
without harm, which is how Ray makes up for a lost worker.
"""

import logging
import pickle
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import accumulate
from math import ceil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import ray
from ray.data import DataContext, TaskPoolStrategy

from nativelang.core import InputError, first_line, log, track
from nativelang.prediction.columns import OutputColumns
from nativelang.prediction.job import PredictJob
from nativelang.prediction.shards import ShardFolder, cut_shards, write_shard
from nativelang.prediction.stream import with_shared
from nativelang.readers import Columns, Record, read_handed_in
from nativelang.readers.folders import folder_files
from nativelang.readers.objects import parquet_table
from nativelang.readers.records import open_table, table_names, table_records
from nativelang.storage.files import remove_partials

_SHARDS_PER_PART = 10**9  # a shard is numbered by its part, and then within it
_WORKERS_PER_READER = 4
_RETRIES = 5  # Ray would try for good, also where a shard can never fit in memory


@dataclass(frozen=True)
class _Part:
    """What one task reads."""

    path: Path
    source: str | None = None  # a table's name in messages, or None for an input that cannot be divided
    prefix: str = ""  # of its row numbers
    row_groups: range | None = None
    rows_before: int = 0

    def records(self, columns: Columns) -> Iterator[Record]:
        if self.source is None:
            yield from read_handed_in([self.path], columns)
            return
        with open_table(self.path, columns) as table, self.path.open("rb") as file:
            # Taking the sample first makes every part choose its columns by the file's first rows.
            if self.row_groups and table.sample:
                table.rows = parquet_table(file, self.path, self.row_groups).rows
            table.source = self.source
            for record in table_records(table, columns) if table.header else ():
                if record.numbered:
                    record.document["id"] = (
                        f"{self.prefix}{self.rows_before + int(record.document['id'] or 0)}"
                    )
                if record.problem:
                    log.warning("%s The row gets no label.", record.problem)
                yield record


def _divided(whole: _Part, rows: int) -> list[_Part]:
    """A Parquet file in runs of row groups, of about `rows` rows. Any other table is one part."""
    with suppress(pa.ArrowException, OSError):
        about = pq.read_metadata(whole.path)
        groups = range(about.num_row_groups)
        before = [0, *accumulate(about.row_group(group).num_rows for group in groups)]
        if about.num_rows:
            step = ceil(rows * len(groups) / about.num_rows)
            return [
                replace(whole, row_groups=groups[at : at + step], rows_before=before[at])
                for at in groups[::step]
            ]
    return [whole]


def _parts(source: Path, rows: int) -> list[_Part]:
    files = folder_files(source) if source.is_dir() else {}
    tables = {name: files[name] for name in table_names(files)}
    if source.is_file() and source.suffix.lower() == ".parquet":
        tables = {source.name: source}
    parts = []
    for name, path in tables.items():
        parts += _divided(_Part(path.absolute(), str(path), f"{name}/" if len(tables) > 1 else ""), rows)
    return parts or [_Part(source.absolute())]


def _read(row: dict, job: PredictJob, shared: np.ndarray) -> Iterator[dict]:
    number, part = pickle.loads(row["part"])
    for shard in cut_shards(part.records(job.data.columns), job, shared):
        yield {"shard": pickle.dumps(shard._replace(number=number * _SHARDS_PER_PART + shard.number))}


def _label(row: dict, job: PredictJob, columns: OutputColumns) -> dict:
    shard, folder = pickle.loads(row["shard"]), ShardFolder.of(job)
    if not folder.started:
        raise InputError(f"A node cannot see {folder.path}. Give a folder that all the machines share.")
    if not folder.has(shard.number, shard.digest):
        write_shard(job, columns, shard)
    return {"number": shard.number}


def _run(parts: list[_Part], job: PredictJob, columns: OutputColumns, shared: np.ndarray) -> list[int]:
    context = DataContext.get_current()
    context.target_max_block_size = 1024  # a block is a task, so each shard must be one
    context.enable_progress_bars, context.raise_original_map_exception = False, True
    readers = max(2, int(ray.cluster_resources().get("CPU", 0)) // _WORKERS_PER_READER)
    # Readers reserve no core, so one that waits never holds up a worker, and Ray keeps the two steps apart.
    reading = {"num_cpus": 0, "compute": TaskPoolStrategy(readers), "max_retries": _RETRIES}
    labelling = {"num_cpus": 1, "compute": TaskPoolStrategy(job.batch.workers), "max_retries": _RETRIES}
    finished = (
        ray.data.from_items(
            [{"part": pickle.dumps(one)} for one in enumerate(parts)], override_num_blocks=len(parts)
        )
        .flat_map(_read, fn_args=(job, shared), **reading)
        .map(_label, fn_args=(job, columns), **labelling)
    )
    batches = finished.iter_batches(batch_size=None, prefetch_batches=0)
    return sorted(track((int(number) for some in batches for number in some["number"]), "Shards"))


def write_on_ray(job: PredictJob, columns: OutputColumns) -> list[int]:
    """Write the unfinished shards of the input, and return the numbers of all its shards."""
    assert job.file and job.out
    # The nodes work from other folders.
    model, address = Path(job.model).expanduser(), job.batch.ray
    parts, (shared, _) = _parts(job.file, job.batch.shard_rows), with_shared(job.records(), job.settings)
    job = replace(job, model=str(model.absolute()) if model.is_dir() else job.model, out=job.out.absolute())
    try:
        cluster = ray.init(address, logging_level=logging.ERROR)
    except (ConnectionError, ValueError) as error:
        raise InputError(
            f"No Ray cluster answers at {address} ({first_line(error)}). Check --ray."
        ) from error
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    try:
        with cluster:
            numbers = _run(parts, job, columns, shared)
    except ray.exceptions.RayTaskError as error:
        raise error.cause from None
    except ray.exceptions.RayError as error:
        raise InputError(
            f"Ray gave up ({first_line(error)}). Run again, and it goes on after the finished shards."
        ) from error
    remove_partials(ShardFolder.of(job).path)
    return numbers
