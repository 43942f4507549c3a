"""Folders for work in progress, and finding the checkpoint to go on from."""

import json
import shutil
import tempfile
import weakref
from dataclasses import dataclass
from pathlib import Path


def temporary_folder(owner: object) -> Path:
    """A new folder, which lasts as long as `owner` does."""
    folder = tempfile.mkdtemp(prefix="nativelang-")
    weakref.finalize(owner, shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    step: int
    finished: bool  # the run had reached its last step, or stopped early


def _read_checkpoint(folder: Path) -> Checkpoint | None:
    # The Trainer writes its state last, so a checkpoint without one was cut short.
    try:
        state = json.loads((folder / "trainer_state.json").read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return None
    control = state["stateful_callbacks"]["TrainerControl"]["args"]
    return Checkpoint(folder, state["global_step"], control["should_training_stop"])


def last_checkpoint(folder: Path) -> Checkpoint | None:
    """The newest whole checkpoint in `folder`."""
    whole = [found for path in folder.glob("checkpoint-*") if (found := _read_checkpoint(path))]
    return max(whole, key=lambda checkpoint: checkpoint.step, default=None)


def clear_checkpoints(folder: Path) -> None:
    """Remove an earlier run's checkpoints, which a later resume would mistake for this run's."""
    for path in folder.glob("checkpoint-*"):
        shutil.rmtree(path)
