"""Worker processes. This module imports no library, so a worker's settings are in place before any loads."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    if parent is not None:
        parent.join()
        os._exit(1)


def _start_worker(threads: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    # A killed run must leave no worker behind to write into the folder of the next.
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    os.environ.update(OMP_NUM_THREADS=str(threads), OPENBLAS_NUM_THREADS=str(threads))
    if "LOCAL_RANK" in os.environ:
        place, visible = int(os.environ["LOCAL_RANK"]), os.environ.get("CUDA_VISIBLE_DEVICES")
        own = str(place) if visible is None else "".join(visible.split(",")[place : place + 1])
        os.environ["CUDA_VISIBLE_DEVICES"] = own
    # Inside a launch, a model would wait for the other processes to score the same texts.
    for name in ("RANK", "LOCAL_RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE"):
        os.environ.pop(name, None)


@contextmanager
def worker_pool(count: int, cores: int) -> Iterator[Executor]:
    """`count` workers that share `cores`. They stand outside any launch, and see only this process's GPU."""
    pool = ProcessPoolExecutor(
        count, multiprocessing.get_context("spawn"), _start_worker, (max(1, cores // count),)
    )
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
