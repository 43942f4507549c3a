"""Notes, warnings and progress bars. All go to standard error, from the main process only."""

import logging
import sys
from collections.abc import Iterable
from typing import TypeVar

from nativelang.core.processes import is_main_process

T = TypeVar("T")

log = logging.getLogger("nativelang")
log.addFilter(lambda record: is_main_process())


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    """Iterate, showing a bar once the work has lasted two seconds, if notes are being shown."""
    if not (is_main_process() and log.isEnabledFor(logging.INFO)):
        return items
    from tqdm import tqdm

    # A log file gets a line now and then, where a terminal gets a live bar.
    interval = 0.2 if sys.stderr.isatty() else 30.0
    return tqdm(items, desc=description, total=total, delay=2, leave=False, mininterval=interval)
