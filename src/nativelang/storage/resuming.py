"""Resuming an interrupted run, if its settings are still the same."""

import hashlib
import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from nativelang.core import InputError, is_main_process
from nativelang.storage.files import check_new_folder, locked, read_json, work_folder, write_json

FORMAT_VERSION = 1
_RECORD = "run.json"


def digest(settings: Any) -> str:
    """A hash of any settings that can be written as JSON, for naming the work that depends on them."""
    return hashlib.sha256(json.dumps(settings, sort_keys=True, default=str).encode()).hexdigest()[:24]


def check_same(earlier: Mapping[str, Any], settings: Mapping[str, Any], folder: Path) -> None:
    """Refuse to go on with the run in `folder`, unless it had these settings."""
    keys = {**settings, **earlier}
    if changed := [key for key in keys if digest(earlier.get(key)) != digest(settings.get(key))]:
        raise InputError(
            f"The run in {folder} differs in its {', '.join(changed)}. "
            "Repeat its command, or start again with --overwrite and without --resume."
        )


def was_to_replace(out: Path, record: Path) -> bool:
    """Whether `out` is older than the run that wrote `record`. If so, that run was given --overwrite."""
    return out.exists() and record.exists() and out.stat().st_ctime_ns < record.stat().st_mtime_ns


def check_run(out: Path, marker: str, resume: bool, overwrite: bool) -> bool:
    """Fail now if `out` cannot be written, and return whether an earlier result there may be replaced.

    A resumed run may replace it if the interrupted run was given --overwrite.
    """
    record = work_folder(out) / _RECORD
    if resume and was_to_replace(out, record) and not read_json(record, FORMAT_VERSION)["finished"]:
        overwrite = True
    check_new_folder(out, overwrite, marker)
    return overwrite


def _has_progress(scratch: Path) -> bool:
    return any(path.is_file() for path in scratch.rglob("*"))


def _clear_or_resume(scratch: Path, settings: Mapping[str, Any], resume: bool, overwrite: bool) -> None:
    record = scratch.with_name(_RECORD)
    if not record.is_file():
        raise InputError(f"{scratch} holds files of unknown origin. Move them, or choose another folder.")
    earlier = read_json(record, FORMAT_VERSION)
    if resume and not earlier["finished"]:
        check_same(earlier["settings"], settings, scratch.parent)
    elif earlier["finished"] or overwrite:
        shutil.rmtree(scratch)
    else:
        raise InputError(
            f"{scratch.parent} holds an interrupted run. Pass --resume, or --overwrite to start again."
        )


@contextmanager
def start_run(
    out: Path, marker: str, settings: Mapping[str, Any], resume: bool, overwrite: bool
) -> Iterator[Path]:
    """Yield the folder for checkpoints, logs and finished folds, which lies in `out.work`.

    First check that `out` can be written, and that any interrupted run is either resumed or given up.
    """
    check_new_folder(out, overwrite, marker)
    scratch, record = work_folder(out) / "run", work_folder(out) / _RECORD
    if not is_main_process():
        yield scratch
        return
    settings = json.loads(json.dumps(settings, default=str))
    with locked(out):
        check_new_folder(out, overwrite, marker)  # the lock's last holder may just have finished
        if _has_progress(scratch):
            _clear_or_resume(scratch, settings, resume, overwrite)
        write_json(record, {"finished": False, "settings": settings}, FORMAT_VERSION)
        try:
            yield scratch
        except BaseException:
            if not _has_progress(scratch):
                shutil.rmtree(scratch, ignore_errors=True)
                record.unlink(missing_ok=True)
                with suppress(OSError):
                    scratch.parent.rmdir()
            raise
        write_json(record, {"finished": True, "settings": settings}, FORMAT_VERSION)
