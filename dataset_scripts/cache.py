"""The digests that keep cached rows from going stale, and the checksums that find them damaged."""

import hashlib
import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path

from nativelang.core import InputError
from nativelang.storage.files import checksum, new_file

# In a clone, some of the packages lie outside src/nativelang.
CODE_FOLDERS = [
    Path(import_module(f"nativelang{name}").__path__[0])
    for name in ("", ".dataset_scripts", ".stacking", ".trainers")
]
_READ_UP_TO = 256 * 2**20


def files_digest(files: Iterable[Path]) -> str:
    """A digest of names and contents. For a huge file, its inode and times stand in for its content."""
    digest = hashlib.sha256()
    for path in files:
        try:
            status = path.stat()
            digest.update(os.fsencode(path) + f"\0{status.st_size}\0".encode())
            if not path.is_file():  # a pipe can be read only once, and is never the same twice
                digest.update(str(time.time_ns()).encode())
            elif status.st_size > _READ_UP_TO:
                digest.update(f"{status.st_ino} {status.st_mtime_ns} {status.st_ctime_ns}".encode())
            else:
                with path.open("rb", buffering=0) as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
        except OSError as error:
            raise InputError(f"Cannot read {path} ({error.strerror}). Check its permissions.") from None
    return digest.hexdigest()[:32]


@cache
def package_digest() -> str:
    """A digest of all our code and word lists. `datasets` does not notice changes in imported code."""
    paths = {path for folder in CODE_FOLDERS for path in folder.rglob("*")}
    return files_digest(sorted(path for path in paths if path.suffix in (".py", ".txt", ".tsv", ".toml")))


def fingerprint(*parts: object) -> str:
    """The name of the cache entry that today's code makes from these inputs."""
    return hashlib.sha256(repr((package_digest(), parts)).encode()).hexdigest()[:24]


@contextmanager
def checked_entry(folder: Path) -> Iterator[None]:
    """For a block that reuses a folder's Arrow files or makes them. If one is damaged, all are made again."""
    records = {record.with_suffix(".arrow"): record.read_bytes() for record in folder.glob("*.crc")}
    if not all(path.exists() and checksum(path).encode() == value for path, value in records.items()):
        shutil.rmtree(folder)
    yield
    for path in set(folder.glob("*.arrow")).difference(records):
        if path.stat().st_size <= _READ_UP_TO:  # a huge one would take too long to check at every use
            with new_file(path.with_suffix(".crc")) as partial:
                partial.write_text(checksum(path))
