"""Interrupted runs: the one test of "the same settings?", and the life of a run's work folder."""

import hashlib
import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from nativelang.core.errors import InputError
from nativelang.core.progress import is_main_process
from nativelang.storage.files import check_new_folder, locked, read_json, work_folder, write_json

FORMAT_VERSION = 1
_RECORD = "run.json"


def digest(settings: Any) -> str:
    """Equal for settings that are equal as JSON. Work that is kept under this name is never stale."""
    return hashlib.sha256(json.dumps(settings, sort_keys=True, default=str).encode()).hexdigest()[:24]


def check_same(earlier: Mapping[str, Any], settings: Mapping[str, Any], folder: Path) -> None:
    """Refuse to go on with the run in `folder`, unless it had these settings."""
    keys = {**settings, **earlier}
    if changed := [key for key in keys if digest(earlier.get(key)) != digest(settings.get(key))]:
        raise InputError(
            f"The run in {folder} differs in its {', '.join(changed)}. "
            "Repeat its command, or start again with --overwrite and without --resume."
        )


def unfinished_settings(out: Path) -> dict[str, Any] | None:
    record = work_folder(out) / _RECORD
    earlier = read_json(record, FORMAT_VERSION) if record.is_file() else None
    return earlier["settings"] if earlier and not earlier["finished"] else None


def was_to_replace(out: Path, record: Path) -> bool:
    """Whether the run that wrote `record` began when `out` stood as it does now, which takes --overwrite."""
    return out.exists() and record.exists() and out.stat().st_ctime_ns < record.stat().st_mtime_ns


def check_run(out: Path, marker: str, resume: bool, overwrite: bool) -> bool:
    """As `check_new_folder`. Returns whether `out` may be replaced, since a resumed run keeps that leave."""
    if resume and unfinished_settings(out) is not None:
        overwrite = overwrite or was_to_replace(out, work_folder(out) / _RECORD)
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
