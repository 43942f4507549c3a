"""Outputs that appear whole or not at all, have one writer, and never replace earlier work unasked."""

import json
import os
import shutil
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from nativelang.core import InputError, first_line
from nativelang.core.version import check_format

# Marks a folder of prediction shards. Arrow, Spark and the like skip names that start with "_" or ".".
JOB_FILE = "_job.json"
_LOCK, _PARTIAL = ".lock-", ".partial-"
_LOCK_SECONDS = 5  # long enough for another process to write one entry of a cache


def work_folder(out: Path) -> Path:
    """`DIR.work`, the sibling of an output folder that holds what is never published."""
    out = out.resolve()
    return out.with_name(out.name + ".work")


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other processes and threads from writing `path`. A killed process holds no lock."""
    from filelock import FileLock, Timeout  # slow to import, and most predictions write no file

    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path.with_name(_LOCK + path.name), is_singleton=True)
    try:
        lock.acquire(_LOCK_SECONDS)
    except Timeout:
        place = path.parent if path.name == JOB_FILE else path
        raise InputError(f"Another run is writing {place}. Wait for it, or choose another place.") from None
    try:
        yield
    finally:
        if lock.lock_counter == 1:
            with suppress(OSError):  # filelock tries again if it has locked a file that is gone
                Path(lock.lock_file).unlink()
        lock.release()


@contextmanager
def _scratch(path: Path) -> Iterator[Path]:
    """An empty folder beside `path`. Its name is fixed, so the next writer clears what a killed one left."""
    scratch = path.with_name(_PARTIAL + path.name)
    with locked(path):
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def remove_partials(folder: Path) -> None:
    """Delete what killed writers left in a folder. Each left its lock's file too."""
    for lock in list(folder.glob(f"{_LOCK}*")):
        with _scratch(folder / lock.name.removeprefix(_LOCK)):
            pass


def _follow_umask(file: Path, scratch: Path, mode: int = 0o666) -> None:
    """safetensors writes for the owner alone. A new folder's mode shows the umask without changing it."""
    with suppress(OSError):  # some file systems have no modes
        file.chmod(mode & scratch.stat().st_mode)


def checksum(content: Path | bytes) -> str:
    """The CRC-32 of a file or of some bytes. A text file's line ends do not count: Git may change them."""
    if isinstance(content, bytes):
        return f"{zlib.crc32(content):08x}"
    value, is_text = 0, content.suffix in (".json", ".txt", ".md", ".jinja")
    with content.open("rb") as file:
        while block := file.read(2**20):
            value = zlib.crc32(block.replace(b"\r", b"") if is_text else block, value)
    return f"{value:08x}"


def _check_writable(path: Path) -> None:
    parent = next(folder for folder in path.resolve().parents if folder.exists())
    if path.is_dir() and os.access(path, os.W_OK) and (path.is_mount() or not os.access(parent, os.W_OK)):
        raise InputError(
            f"The folder {path} cannot be replaced. Give a new one inside it, as {path / 'out'}."
        )
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise InputError(f"Cannot write {path}: {parent} is not a writable folder. Choose another place.")


def check_new_file(path: Path, overwrite: bool) -> None:
    """Fail now, before any work, if `path` could not be written later."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} already exists. Choose another name, or pass --overwrite to replace it.")
    _check_writable(path)


def is_ours(marker: Path) -> bool:
    """Whether we wrote this file. Other tools write a metrics.json too, but not with our first key."""
    if marker.suffix != ".json" or not marker.is_file():
        return marker.exists()
    with marker.open("rb") as file:
        return b'"format_version"' in file.read(64)


def check_new_folder(path: Path, overwrite: bool, marker: str, in_place: bool = False) -> None:
    """Fail now, before any work, if `path` could not be written later.

    Only a folder that holds the file `marker` is an earlier result of the same kind. Any other
    folder is the user's, and is not replaced even with `overwrite`. One that is filled `in_place`
    needs no writable parent.
    """
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file. Give the name of a new folder.")
    if path.is_dir() and set(path.iterdir()) - {path / (_LOCK + marker), path / (_PARTIAL + marker)}:
        if not is_ours(path / marker):
            raise InputError(
                f"{path} holds other files and no {marker} of ours. Choose a new or empty folder."
            )
        if not overwrite:
            raise InputError(f"{path} holds a finished result. Choose another folder, or pass --overwrite.")
    _check_writable(path / marker if in_place else path)


@contextmanager
def new_file(path: Path, overwrite: bool = True, mode: int = 0o666) -> Iterator[Path]:
    """Yield a path in a temporary folder. That file becomes `path` if the block succeeds."""
    _check_writable(path)
    with _scratch(target := path.resolve()) as scratch:
        check_new_file(path, overwrite)
        yield (partial := scratch / target.name)
        with partial.open("r+b") as written:
            os.fsync(written.fileno())  # or a power cut could leave the new name on an empty file
        _follow_umask(partial, scratch, mode)
        partial.replace(target)


def _listed_files(marker: Path) -> list[str]:
    """The files that the marker of a model, a checkpoint or an export lists. A damaged one lists none."""
    try:
        return [str(name) for name in json.loads(marker.read_bytes())["files"]]
    except (OSError, ValueError, KeyError, TypeError):
        return []


def _copy_users_files(old: Path, new: Path, ours: set[str]) -> None:
    for path in old.rglob("*"):
        name = path.relative_to(old).as_posix()
        if name in ours or os.path.lexists(new / name):
            continue
        if path.is_symlink() or path.is_file():
            (new / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, new / name, follow_symlinks=False)
        elif path.is_dir() and not any(path.iterdir()):
            (new / name).mkdir(parents=True)


@contextmanager
def new_folder(path: Path, overwrite: bool, marker: str, outdated: Iterable[str] = ()) -> Iterator[Path]:
    """Yield a temporary folder, which becomes `path` if the block succeeds.

    Of an earlier result in `path`, only our own files go: those that are written again, those that
    its `marker` lists, and those named in `outdated`. Whatever the user added stays.
    """
    check_new_folder(path, overwrite, marker)
    with _scratch(path := path.resolve()) as scratch:
        partial, replaced = scratch / "new", scratch / "old"
        partial.mkdir()
        yield partial
        check_new_folder(path, overwrite, marker)
        for file in filter(Path.is_file, partial.rglob("*")):
            _follow_umask(file, scratch)
        _copy_users_files(path, partial, ours={*outdated, *_listed_files(path / marker)})
        if path.exists() and not any(path.iterdir()) and path == Path.cwd():
            # Replacing the working folder itself would strand the user's shell.
            for entry in sorted(partial.iterdir(), key=lambda entry: entry.name == marker):
                entry.rename(path / entry.name)
            return
        try:
            if path.exists():
                path.rename(replaced)
            partial.rename(path)
        finally:
            if replaced.exists() and not path.exists():
                replaced.rename(path)


def write_json(path: Path, content: Mapping[str, Any], format_version: int) -> None:
    """Write a JSON object that carries its format version."""
    text = json.dumps({"format_version": format_version, **content}, indent=1, ensure_ascii=False)
    with new_file(path) as partial:
        partial.write_text(text + "\n", encoding="utf-8")


def read_json(path: Path, newest_format: int) -> dict[str, Any]:
    """Read what `write_json` wrote, without its format version."""
    try:
        content = json.loads(path.read_text(encoding="utf-8"))
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except PermissionError:
        raise InputError(f"{path} may not be read. Check its permissions.") from None
    except (OSError, ValueError, RecursionError) as error:
        cause = f"{path} is damaged ({first_line(error)})."
        raise InputError(cause, "Restore it from a copy, or make it again.") from error
    check_format(
        content.pop("format_version", None) if isinstance(content, dict) else None, newest_format, path
    )
    return content
