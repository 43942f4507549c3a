"""What happens around the training steps: progress, timed checkpoints and early stopping."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from transformers import TrainerCallback, TrainerState

from nativelang.core import InputError, log, track
from nativelang.core.errors import Diverged
from nativelang.trainers.arguments import BaseArguments
from nativelang.trainers.hardware import from_main_process

_SHOWN = ("loss", "accuracy", "f1", "reversal")  # the endings of the log entries that are printed


class Progress(TrainerCallback):
    """The time left, and a line of figures for each log entry, on standard error."""

    def __init__(self, description: str) -> None:
        self.description = description
        self._bar: Iterator[int] = iter(())

    def on_train_begin(self, args: BaseArguments, state: TrainerState, control: Any, **_: Any) -> None:
        description = f"{self.description} on {args.device.type.upper()}"
        self._bar = iter(track(range(state.global_step, state.max_steps), description))
        next(self._bar, None)

    def on_step_end(self, args: BaseArguments, state: TrainerState, control: Any, **_: Any) -> None:
        next(self._bar, None)

    def on_log(
        self, args: BaseArguments, state: TrainerState, control: Any, logs: dict[str, float], **_: Any
    ) -> None:
        figures = [
            f"{name.replace('eval_', 'held-out ').replace('_', ' ').replace('f1', 'F1')} {value:.3f}"
            for name, value in logs.items()
            if name.endswith(_SHOWN)
        ]
        if figures and "train_runtime" not in logs:
            log.info("%s, epoch %.3g: %s", self.description, state.epoch or 0, ", ".join(figures))
        # The Trainer hides a training loss that is not a number, but not a held-out one.
        if not math.isfinite(logs.get("eval_loss", 0)):
            raise Diverged

    def on_train_end(self, args: BaseArguments, state: TrainerState, control: Any, **_: Any) -> None:
        self._bar = iter(())


class TimedCheckpoints(TrainerCallback):
    """An epoch can take hours, and a kill should cost minutes."""

    def __init__(self) -> None:
        self._saved = time.monotonic()

    def on_step_end(self, args: BaseArguments, state: TrainerState, control: Any, **_: Any) -> None:
        # Saving is a joint act, so one clock decides for all the processes.
        due = from_main_process(time.monotonic() - self._saved >= 60 * args.save_minutes)
        # The last step is left to the Trainer, which evaluates before it saves.
        if due and args.save_strategy != "no" and not float(state.epoch).is_integer():
            control.should_save = control.should_save or not control.should_training_stop

    def on_save(self, args: BaseArguments, state: TrainerState, control: Any, **_: Any) -> None:
        self._saved = time.monotonic()


def epochs_without_gain(history: Sequence[Mapping[str, float]], metric: str, higher_is_better: bool) -> float:
    """How long ago the held-out metric or the held-out loss, whichever did so last, was at its best.

    The loss counts too, because accuracy can stay flat for a while in a model that is learning.
    """
    entries = [entry for entry in history if metric in entry]
    best = (max if higher_is_better else min)(entries, key=lambda entry: entry[metric])
    lowest = min(entries, key=lambda entry: entry.get("eval_loss", 0))
    return entries[-1]["epoch"] - max(best["epoch"], lowest["epoch"])


class EarlyStopping(TrainerCallback):
    """Judges from the log, which a checkpoint holds, so a resumed run stops where a whole one would."""

    def __init__(self, patience: int) -> None:
        self.patience = patience

    def on_evaluate(self, args: BaseArguments, state: TrainerState, control: Any, **_: Any) -> None:
        if not self.patience or not args.metric_for_best_model or state.global_step >= state.max_steps:
            return
        metric = "eval_" + args.metric_for_best_model.removeprefix("eval_")
        if metric not in state.log_history[-1]:
            offered = ", ".join(name for name in state.log_history[-1] if name.startswith("eval_"))
            raise InputError(f"metric_for_best_model cannot be {metric}. Choose from: {offered}.")
        if epochs_without_gain(state.log_history, metric, args.greater_is_better) >= self.patience:
            log.info("Stopping early: no gain on held-out authors for %d epoch(s).", self.patience)
            control.should_training_stop = True
