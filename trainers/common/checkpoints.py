"""Finding the checkpoint to go on from."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path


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
