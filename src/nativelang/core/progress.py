"""Notes, warnings and progress. All go to standard error, from the main process only."""

import logging
import os
import sys
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from time import monotonic
from typing import Any, TypeVar
from weakref import WeakSet


def world_size() -> int:
    return int(os.environ.get("WORLD_SIZE", "1"))


def rank() -> int:
    return int(os.environ.get("RANK", "0"))


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def is_main_process() -> bool:
    """Whether this is the process that writes results and talks to the user."""
    return rank() == 0


def wait_for_everyone() -> None:
    """Block until every process of the launch gets here. Does nothing outside a process group."""
    distributed = sys.modules.get("torch.distributed")
    if distributed is not None and distributed.is_available() and distributed.is_initialized():
        distributed.barrier()


T = TypeVar("T")

_SECONDS_BETWEEN_LINES = 30

log = logging.getLogger("nativelang")
log.addFilter(lambda record: is_main_process())

_bars: WeakSet[Any] = WeakSet()


def describe_duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} seconds"


def print_note(text: str) -> None:
    """Print on a line of its own. A bar that was there is drawn again at its next step."""
    for bar in list(_bars):
        bar.clear()
    print(text, file=sys.stderr, flush=True)


def _with_lines(items: Iterable[T], description: str, total: int | None) -> Iterator[T]:
    start = said = monotonic()
    for done, item in enumerate(items):
        if done and (now := monotonic()) - said >= _SECONDS_BETWEEN_LINES:
            said = now
            if total and total > done:
                left = describe_duration((now - start) * (total - done) / done)
                log.info("%s: %s of %s, about %s left.", description, f"{done:,}", f"{total:,}", left)
            else:
                log.info("%s: %s so far.", description, f"{done:,}")
        yield item


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    """Iterate, and show how far long work has come: a bar on a terminal, a line now and then in a log."""
    if not (is_main_process() and log.isEnabledFor(logging.INFO)):
        return items
    if not sys.stderr.isatty():
        return _with_lines(items, description, total or (len(items) if isinstance(items, Sized) else None))
    from tqdm import tqdm

    bar = tqdm(items, desc=description, total=total, delay=2, leave=False, mininterval=0.2)
    _bars.add(bar)
    return bar


@contextmanager
def progress_bars(shown: bool) -> Iterator[None]:
    """Hide the bars of `datasets`, unless `shown` on a terminal: it draws one for every step, in logs too."""
    import datasets

    hide = not (shown and sys.stderr.isatty()) and not datasets.are_progress_bars_disabled()
    if hide:
        datasets.disable_progress_bars()
    try:
        yield
    finally:
        if hide:
            datasets.enable_progress_bars()
