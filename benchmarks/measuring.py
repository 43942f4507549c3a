"""What the benchmarks share: CPU time, and the peak memory of work done in a process of its own."""

import multiprocessing
import os
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from typing import Any

import psutil


def private_megabytes(process: psutil.Process) -> float:
    """Of a process and its children. Mapped files are left out, since the system can drop their pages."""
    total = 0
    with suppress(psutil.Error):
        for member in (process, *process.children(recursive=True)):
            with suppress(psutil.Error):
                memory = member.memory_info()
                total += memory.rss - getattr(memory, "shared", 0)
    return total / 1e6


def in_new_process(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """The function's result, and its process's peak private memory in MB."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        process = psutil.Process(pool.submit(os.getpid).result())
        future, peak = pool.submit(function, *arguments), 0.0
        while not future.done():
            peak = max(peak, private_megabytes(process))
            time.sleep(0.05)
        return future.result(), peak


def cpu_seconds(function: Callable[[], object], repeats: int = 1) -> float:
    """The least CPU time that a call took. Other work on the machine distorts it less than the clock."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        function()
        times.append(time.process_time() - start)
    return min(times)
