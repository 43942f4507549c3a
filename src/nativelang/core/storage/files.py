"""Files and folders that appear whole or not at all, and never replace earlier work unasked."""

import json
import os
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from nativelang.core.errors import InputError, first_line
from nativelang.core.version import check_format

# Marks a folder of prediction shards. Arrow, Spark and the like skip names that start with "_" or ".".
JOB_FILE = "_job.json"


def work_folder(out: Path) -> Path:
    """`DIR.work`, the sibling of an output folder that holds what is never published."""
    out = out.resolve()
    return out.with_name(out.name + ".work")


def _hidden_sibling(path: Path) -> Path:
    # The name ends as the real one does, because writers choose their format by extension.
    return path.with_name(f".partial-{uuid.uuid4().hex[:8]}-{path.name}")


def remove_partials(folder: Path) -> None:
    """Delete the half-written files that a killed process left in a folder."""
    for partial in folder.glob(".partial-*"):
        if partial.is_file():
            partial.unlink()


def _check_writable(path: Path) -> None:
    parent = next(folder for folder in path.resolve().parents if folder.exists())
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
    """Other tools write a metrics.json or results.json too, but not one that opens as `write_json`'s do."""
    if marker.suffix != ".json" or not marker.is_file():
        return marker.exists()
    with marker.open("rb") as file:
        return b'"format_version"' in file.read(64)


def check_new_folder(path: Path, overwrite: bool, marker: str) -> None:
    """Fail now, before any work, if `path` could not be written later.

    Only a folder that holds the file `marker` is an earlier result of the same kind. Any other
    folder is the user's, and is not replaced even with `overwrite`.
    """
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file. Give the name of a new folder.")
    if path.is_dir() and any(path.iterdir()):
        if not is_ours(path / marker):
            raise InputError(
                f"{path} holds other files and no {marker} of ours. Choose a new or empty folder."
            )
        if not overwrite:
            raise InputError(f"{path} holds a finished result. Choose another folder, or pass --overwrite.")
    _check_writable(path)


@contextmanager
def new_file(path: Path, overwrite: bool = True, scratch: Path | None = None) -> Iterator[Path]:
    """Yield a temporary path, which becomes `path` if the block succeeds.

    It lies beside `path`, or in the folder `scratch`, which must be on the same file system.
    """
    check_new_file(path, overwrite)
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = _hidden_sibling(scratch / path.name if scratch else path)
    try:
        yield partial
        with partial.open("r+b") as written:
            os.fsync(written.fileno())  # or a power cut could leave the new name on an empty file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def new_folder(path: Path, overwrite: bool, marker: str) -> Iterator[Path]:
    """Yield a temporary folder, which becomes `path` if the block succeeds."""
    check_new_folder(path, overwrite, marker)
    path = path.resolve()
    partial, replaced = _hidden_sibling(path), _hidden_sibling(path)
    partial.mkdir(parents=True)
    try:
        yield partial
        check_new_folder(path, overwrite, marker)
        if path.exists() and not any(path.iterdir()) and path == Path.cwd():
            # Replacing the working folder itself would strand the user's shell.
            for entry in sorted(partial.iterdir(), key=lambda entry: entry.name == marker):
                entry.rename(path / entry.name)
            return
        if path.exists():
            path.rename(replaced)
        partial.rename(path)
        shutil.rmtree(replaced, ignore_errors=True)
    finally:
        if replaced.exists() and not path.exists():
            replaced.rename(path)
        shutil.rmtree(partial, ignore_errors=True)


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
    except (OSError, ValueError) as error:
        raise InputError(
            f"{path} is damaged ({first_line(error)}). Restore it from a copy, or make it again."
        ) from error
    check_format(
        content.pop("format_version", None) if isinstance(content, dict) else None, newest_format, path
    )
    return content
