"""Folders for work in progress, and finding the checkpoint to go on from."""

import json
import shutil
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path


def temporary_folder(owner: object) -> Path:
    """A new folder, which lasts as long as `owner` does."""
    folder = tempfile.mkdtemp(prefix="nativelang-")
    weakref.finalize(owner, shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def last_checkpoint(folder: Path) -> tuple[Path | None, bool]:
    """The newest whole checkpoint in `folder`, and whether the run had ended there, early or not."""
    whole = []
    for path in folder.glob("checkpoint-*"):
        # The Trainer writes its state last, so a checkpoint without one was cut short.
        with suppress(OSError, ValueError):
            state = json.loads((path / "trainer_state.json").read_text(encoding="utf-8"))
            control = state["stateful_callbacks"]["TrainerControl"]["args"]
            whole.append((state["global_step"], path, control["should_training_stop"]))
    return max(whole)[1:] if whole else (None, False)


def clear_checkpoints(folder: Path) -> None:
    """Remove an earlier run's checkpoints, which a later resume would mistake for this run's."""
    for path in folder.glob("checkpoint-*"):
        shutil.rmtree(path)
