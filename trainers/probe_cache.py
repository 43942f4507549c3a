"""A folder of tensors, found by a digest of what they were made from, and kept under a size."""

import os
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save

from nativelang.core import InputError, first_line, log
from nativelang.storage.files import checksum, new_file

Tensors = dict[str, torch.Tensor]

# Entries used since then belong to the present run. Evicting them would make a corpus that is
# larger than the cache miss every time, where keeping them lets the part that fits hit.
_STARTED = time.time()
_CHECKSUM = "checksum"


def _checksum(tensors: Tensors) -> torch.Tensor:
    return torch.tensor(int(checksum(save(tensors)), 16))


class TensorCache:
    """Holds at most `limit` bytes, and drops the entries that have gone unused the longest.

    Whatever goes wrong with it, the cost is only time: a damaged entry is a miss, and a folder
    that cannot be written gives a warning.
    """

    def __init__(self, folder: Path, limit: int) -> None:
        self.folder, self.limit = folder, limit
        self.writable = True
        self._room = 0
        self._make_room(0)

    def get(self, key: str) -> Tensors | None:
        path = self._path(key)
        try:
            tensors = load(path.read_bytes())
        except (OSError, SafetensorError):
            return None
        if not torch.equal(tensors.pop(_CHECKSUM, torch.tensor(-1)), _checksum(tensors)):
            return None
        with suppress(OSError):
            os.utime(path)
        return tensors

    def put(self, key: str, tensors: Tensors) -> None:
        if not self.writable:
            return
        content = save(tensors | {_CHECKSUM: _checksum(tensors)})
        if len(content) > self._room and not self._make_room(len(content)):
            self._stop_writing(f"is full at {self.limit / 1e9:g} GB. Raise cache_gb to keep more")
            return
        try:
            with new_file(self._path(key)) as partial:
                partial.write_bytes(content)
        except (OSError, InputError) as error:
            self._stop_writing(f"cannot be written ({first_line(error)}). Set NATIVELANG_CACHE to a folder")
        self._room -= len(content)

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}.safetensors"

    def _stop_writing(self, reason: str) -> None:
        log.warning("The cache in %s %s.", self.folder, reason)
        self.writable = False

    def _make_room(self, needed: int) -> bool:
        entries = []
        for path in self.folder.glob("*.safetensors"):
            with suppress(OSError):  # another process may have just evicted it
                status = path.stat()
                entries.append((status.st_mtime, status.st_size, path))
        free, step = self.limit - sum(size for _, size, _ in entries), max(needed, self.limit // 100)
        for used, size, path in sorted(entries):
            if free >= step or (free >= 0 and used >= _STARTED):
                break
            with suppress(OSError):
                path.unlink()
                free += size
        # Counting again after each hundredth of the limit notices what other processes have written.
        self._room = min(free, step)
        return free >= needed


class UnnamedCache:
    """Serves as a TensorCache does, from a file that has no name, and so is never left behind."""

    def __init__(self, limit: int) -> None:
        self.limit, self.writable = limit, True
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (it lasts as long as the cache does)
        self._places: dict[str, tuple[int, int]] = {}

    def __reduce__(self) -> tuple[type, tuple[int]]:
        return UnnamedCache, (self.limit,)  # a copy starts empty

    def get(self, key: str) -> Tensors | None:
        start, size = self._places.get(key, (0, 0))
        self._file.seek(start)
        return load(self._file.read(size)) if size else None

    def put(self, key: str, tensors: Tensors) -> None:
        if self.writable and (start := self._file.seek(0, os.SEEK_END)) < self.limit:
            self._places[key] = start, self._file.write(save(tensors))


Cache = TensorCache | UnnamedCache
