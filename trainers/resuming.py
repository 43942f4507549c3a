"""Finding the checkpoint to go on from, and making sure that it belongs to this run."""

import hashlib
import json
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from datasets import Dataset

from nativelang.core.errors import InputError
from nativelang.core.storage import read_json, write_json

_RUN_FILE = "run.json"
_FORMAT = 1


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    step: int
    finished: bool  # the run had reached its last step, or stopped early


def rows_digest(rows: Dataset) -> str:
    digest = hashlib.sha256()
    for batch in rows.iter(1000):
        digest.update(repr(batch).encode())
    return digest.hexdigest()[:32]


def _read_checkpoint(folder: Path) -> Checkpoint | None:
    # The Trainer writes its state last, so a checkpoint without one was cut short.
    try:
        state = json.loads((folder / "trainer_state.json").read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return None
    control = state["stateful_callbacks"]["TrainerControl"]["args"]
    return Checkpoint(folder, state["global_step"], control["should_training_stop"])


def last_checkpoint(folder: Path, run: Mapping[str, Any]) -> Checkpoint | None:
    """The newest whole checkpoint in `folder`. `run` must equal what `start_afresh` was given."""
    whole = [found for path in folder.glob("checkpoint-*") if (found := _read_checkpoint(path))]
    if not whole:
        return None
    earlier = read_json(folder / _RUN_FILE, _FORMAT)
    if changed := [name for name, value in run.items() if earlier.get(name) != value]:
        raise InputError(
            f"The checkpoints in {folder} come from a run with other settings ({', '.join(changed)}). "
            "Resume with the same ones, or start again with --overwrite in place of --resume."
        )
    return max(whole, key=lambda checkpoint: checkpoint.step)


def start_afresh(folder: Path, run: Mapping[str, Any]) -> None:
    """Clear an earlier run's checkpoints, which a later resume could mistake for this run's."""
    for path in folder.glob("checkpoint-*"):
        shutil.rmtree(path)
    write_json(folder / _RUN_FILE, run, _FORMAT)
