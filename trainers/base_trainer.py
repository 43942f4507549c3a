"""The Trainer that the others extend: quiet, resumable, and the same on any number of processes."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from peft import PeftModel
from safetensors.torch import save_file
from transformers import PreTrainedModel, PrinterCallback, ProgressCallback, Trainer
from transformers.utils import SAFE_WEIGHTS_NAME

from nativelang.core.errors import InputError
from nativelang.core.processes import wait_for_everyone
from nativelang.core.progress import log
from nativelang.trainers.callbacks import EarlyStopping, Progress, TimedCheckpoints
from nativelang.trainers.resuming import last_checkpoint, rows_digest, start_afresh


class BaseTrainer(Trainer):
    """Takes `BaseArguments` and a `datasets.Dataset`. Call `run` in place of `train`."""

    def __init__(self, *args: Any, progress: Progress | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.remove_callback(PrinterCallback)
        self.remove_callback(ProgressCallback)
        for callback in (progress or Progress(), TimedCheckpoints(), EarlyStopping()):
            self.add_callback(callback)

    @property
    def global_batch_size(self) -> int:
        return self.args.train_batch_size * self.args.gradient_accumulation_steps * self.args.world_size

    def describe_run(self) -> dict[str, Any]:
        """What must be unchanged for a checkpoint to be resumed. The process count is not among it."""
        weights = [(name, tuple(weight.shape)) for name, weight in self._trainable().items()]
        return {
            "data": rows_digest(self.train_dataset),
            "model": f"{len(weights)} tensors, {sum(int(np.prod(shape)) for _, shape in weights)} weights",
            "batch_size": self.global_batch_size,
            "learning_rate": self.args.learning_rate,
            "epochs": self.args.num_train_epochs,
            "max_steps": self.args.max_steps,
            "seed": self.args.seed,
        }

    def run(self, resume: bool = False) -> torch.nn.Module:
        """Train, going on from the last checkpoint if asked. Returns the bare model, in eval mode."""
        self._fill_last_batch()
        self.train(resume_from_checkpoint=self._starting_point(resume))
        self.save_state()
        wait_for_everyone()
        model = self.accelerator.unwrap_model(self.model, keep_fp32_wrapper=False, keep_torch_compile=False)
        if not all(weight.isfinite().all() for weight in self._trainable().values()):
            raise InputError("Training diverged: some weights are not numbers. Lower learning_rate.")
        return model.eval()

    def save_model(self, output_dir: str | None = None, *args: Any, **kwargs: Any) -> None:
        """Keep the weights' present names, which are the only ones that a resume looks for."""
        sharded = self.is_fsdp_enabled or self.is_deepspeed_enabled
        if sharded or isinstance(self.model, PeftModel):
            super().save_model(output_dir, *args, **kwargs)
        elif self.args.should_save:
            folder = Path(output_dir or self.args.output_dir)
            folder.mkdir(parents=True, exist_ok=True)
            if isinstance(self.model, PreTrainedModel):
                self.model.save_pretrained(folder, save_original_format=False)
            else:
                weights = {name: weight.detach().contiguous() for name, weight in self._trainable().items()}
                save_file(weights, folder / SAFE_WEIGHTS_NAME, metadata={"format": "pt"})
            if self.processing_class is not None:
                self.processing_class.save_pretrained(folder)

    def _trainable(self) -> dict[str, torch.Tensor]:
        return {name: weight for name, weight in self.model.named_parameters() if weight.requires_grad}

    def _fill_last_batch(self) -> None:
        """Repeat a few rows, so that every update is a full batch.

        A short last batch would be padded or weighted differently for each number of processes.
        """
        rows = len(self.train_dataset)
        if missing := -rows % self.global_batch_size:
            repeated = np.resize(np.random.default_rng(self.args.seed).permutation(rows), missing)
            self.train_dataset: Any = self.train_dataset.select(np.concatenate([np.arange(rows), repeated]))

    def _starting_point(self, resume: bool) -> str | None:
        if named := self.args.resume_from_checkpoint:
            if not (Path(named) / "trainer_state.json").is_file():
                raise InputError(
                    f"{named} is not a Trainer checkpoint. Give a checkpoint-N folder, or --resume."
                )
            return named
        folder, run = Path(self.args.output_dir), self.describe_run()
        checkpoint = last_checkpoint(folder, run) if resume else None
        wait_for_everyone()
        if checkpoint is None:
            if self.args.should_save:
                start_afresh(folder, run)
            return None
        log.info("Resuming from %s.", checkpoint.folder)
        if checkpoint.finished:
            # The Trainer would take another step. With no epochs to run, it only restores the weights.
            self.args.num_train_epochs, self.args.max_steps = 0, -1
        return str(checkpoint.folder)
