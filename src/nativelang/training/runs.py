"""The life of a long run: its work folder, and the rules for resuming and overwriting."""

from __future__ import annotations

import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nativelang.core.documents import data_digest
from nativelang.core.errors import InputError
from nativelang.core.processes import is_main_process
from nativelang.core.storage.files import check_new_folder, read_json, work_folder, write_json

if TYPE_CHECKING:
    from datasets import Dataset

FORMAT_VERSION = 1
_RUN = "run.json"


@dataclass(frozen=True)
class Run:
    work_dir: Path  # DIR.work
    scratch: Path  # inside it: checkpoints, logs and finished folds


def _has_progress(scratch: Path) -> bool:
    return any(path.is_file() for path in scratch.rglob("*"))


@contextmanager
def start_run(
    out: Path,
    marker: str,
    settings: Mapping[str, Any],
    data: Sequence[Dataset | None],
    resume: bool,
    overwrite: bool,
) -> Iterator[Run]:
    """Check that `out` can be written, and that any interrupted run is either resumed or given up."""
    check_new_folder(out, overwrite, marker)
    run = Run(work_folder(out), work_folder(out) / "run")
    if not is_main_process():
        yield run
        return
    digests = [None if part is None else data_digest(part) for part in data]
    state = json.loads(json.dumps({**settings, "data": digests}, default=str))
    _clear_or_resume(run, state, resume, overwrite)
    write_json(run.work_dir / _RUN, {"finished": False, "settings": state}, FORMAT_VERSION)
    try:
        yield run
    except BaseException:
        if not _has_progress(run.scratch):
            shutil.rmtree(run.scratch, ignore_errors=True)
            (run.work_dir / _RUN).unlink(missing_ok=True)
            with suppress(OSError):
                run.work_dir.rmdir()
        raise
    write_json(run.work_dir / _RUN, {"finished": True, "settings": state}, FORMAT_VERSION)


def _clear_or_resume(run: Run, state: Mapping[str, Any], resume: bool, overwrite: bool) -> None:
    if not _has_progress(run.scratch):
        return
    if not (run.work_dir / _RUN).is_file():
        raise InputError(f"{run.scratch} holds files of unknown origin. Move them, or choose another folder.")
    earlier = read_json(run.work_dir / _RUN, FORMAT_VERSION)
    if resume and not earlier["finished"]:
        if changed := [key for key, value in state.items() if earlier["settings"].get(key) != value]:
            raise InputError(
                f"The interrupted run in {run.work_dir} differs in its {', '.join(changed)}. "
                "Repeat its command, or start again with --overwrite in place of --resume."
            )
        return
    if not (earlier["finished"] or overwrite):
        raise InputError(
            f"{run.work_dir} holds an interrupted run. Pass --resume, or --overwrite to start again."
        )
    shutil.rmtree(run.scratch)
