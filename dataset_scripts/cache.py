"""The digests that keep cached rows from going stale, and the checksums that find them damaged."""

import hashlib
import os
import time
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from pathlib import Path

from nativelang.core.errors import InputError
from nativelang.storage.files import checksum, new_file

CODE_FOLDERS = tuple(
    Path(import_module(f"nativelang.{name}").__path__[0])
    for name in ("core", "dataset_scripts", "readers", "splits", "text")
)
_READ_UP_TO = 256 * 2**20


def files_digest(files: Iterable[Path]) -> str:
    """A digest of names and contents. A huge file is known by its times: no write keeps its change time."""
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
                    while block := file.read(2**16):
                        digest.update(block)
        except OSError as error:
            raise InputError(f"Cannot read {path} ({error.strerror}). Check its permissions.") from None
    return digest.hexdigest()[:32]


def _source_digest(folders: Iterable[Path]) -> str:
    paths = {path for folder in folders for path in folder.rglob("*")}
    return files_digest(sorted(path for path in paths if path.suffix in (".py", ".txt")))


@cache
def code_digest() -> str:
    """Covers all the code and lists that shape rows. `datasets` does not notice changes in imports."""
    return _source_digest(CODE_FOLDERS)


@cache
def package_digest() -> str:
    """Covers all the code that shapes scores. In a clone, some packages lie outside src/nativelang."""
    names = ("", ".dataset_scripts", ".stacking", ".trainers")
    return _source_digest(Path(import_module(f"nativelang{name}").__path__[0]) for name in names)


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(repr((code_digest(), parts)).encode()).hexdigest()[:24]


def record_checksums(files: Iterable[Path]) -> None:
    """Beside each file that has none yet. A huge one would take too long to check at every use."""
    for path in files:
        if not (record := path.with_suffix(".crc")).exists() and path.stat().st_size <= _READ_UP_TO:
            with new_file(record) as partial:
                partial.write_text(checksum(path))


def remove_damaged(files: Iterable[Path]) -> bool:
    """Delete the files that have changed since `record_checksums`, and say whether there were any."""
    records = {path: record for path in files if (record := path.with_suffix(".crc")).exists()}
    damaged = [path for path, record in records.items() if record.read_bytes() != checksum(path).encode()]
    for path in damaged:
        path.unlink(missing_ok=True)
        records[path].unlink(missing_ok=True)
    return bool(damaged)
