"""An output's lock, as another run would hold it."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from unittest.mock import patch

from nativelang.storage import files


@contextmanager
def held_elsewhere(path):
    lock = files.locked(path)
    with ThreadPoolExecutor(1) as other, patch.object(files, "_LOCK_SECONDS", 0):
        other.submit(lock.__enter__).result()
        try:
            yield
        finally:
            other.submit(lock.__exit__, None, None, None).result()
