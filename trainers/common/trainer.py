"""The Trainer that the others extend: quiet, resumable, and the same on any number of processes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from peft import PeftModel
from safetensors.torch import save_file
from transformers import PreTrainedModel, PrinterCallback, ProgressCallback, Trainer
from transformers.utils import SAFE_WEIGHTS_NAME

from nativelang.core.documents import column
from nativelang.core.processes import wait_for_everyone
from nativelang.core.progress import log
from nativelang.trainers.common.batch_order import RowsByLength, lengths_are_mixed
from nativelang.trainers.common.callbacks import Diverged, EarlyStopping, Progress, TimedCheckpoints
from nativelang.trainers.common.checkpoints import clear_checkpoints, last_checkpoint


class BaseTrainer(Trainer):
    """Takes `BaseArguments` and rows from `Cutter.dataset`. Call `run` in place of `train`."""

    def __init__(self, *args: Any, progress: Progress | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.remove_callback(PrinterCallback)
        self.remove_callback(ProgressCallback)
        for callback in (progress or Progress(), TimedCheckpoints(), EarlyStopping()):
            self.add_callback(callback)

    @property
    def global_batch_size(self) -> int:
        return self.args.train_batch_size * self.args.gradient_accumulation_steps * self.args.world_size

    def run(self, resume: bool = False) -> torch.nn.Module:
        """Train, going on from the last checkpoint if asked. Returns the bare model, in eval mode."""
        self._prepare_rows()
        self._batch_by_length()
        self.train(resume_from_checkpoint=self._starting_point(resume))
        self.save_state()
        wait_for_everyone()
        model = self.accelerator.unwrap_model(self.model, keep_fp32_wrapper=False, keep_torch_compile=False)
        if not all(weight.isfinite().all() for weight in model.parameters() if weight.requires_grad):
            raise Diverged
        return model.eval()

    def visit_numbers(self, rows: torch.Tensor) -> np.ndarray:
        """A number for this epoch's visit to each `row`, from which to derive its random choices.

        Unlike a draw from a generator, it is the same after a resume and on any number of processes.
        """
        return int(self.state.epoch or 0) * len(self.train_dataset) + rows.cpu().numpy()

    def report_evaluation(self, figures: Mapping[str, float], prefix: str) -> dict[str, float]:
        """Log an `evaluate` of our own and tell the callbacks, as the Trainer does for its one."""
        named = {f"{prefix}_{name}": float(value) for name, value in figures.items()}
        self.log(dict(named))
        self.control: Any = self.callback_handler.on_evaluate(self.args, self.state, self.control, named)
        return named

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
                # safetensors refuses tied weights unless they are copies.
                weights = {name: weight.cpu().clone() for name, weight in self.model.state_dict().items()}
                save_file(weights, folder / SAFE_WEIGHTS_NAME, metadata={"format": "pt"})
            if self.processing_class is not None:
                self.processing_class.save_pretrained(folder)

    def _prepare_rows(self) -> None:
        """Number the rows in a `row` column, and repeat a few so that every update is a full batch.

        A short last batch would be padded or weighted differently for each number of processes.
        """
        rows = len(self.train_dataset)
        self.train_dataset: Any = self.train_dataset.add_column("row", np.arange(rows))
        if missing := -rows % self.global_batch_size:
            repeated = np.resize(np.random.default_rng(self.args.seed).permutation(rows), missing)
            self.train_dataset = self.train_dataset.select(np.concatenate([np.arange(rows), repeated]))

    def _batch_by_length(self) -> None:
        """Only where it saves much, since it also puts the equal pieces of one text side by side."""
        lengths = np.array(column(self.train_dataset, "tokens"))
        if self.args.batch_by_length and lengths_are_mixed(lengths):
            self.train_dataset = RowsByLength(self.train_dataset, lengths, self.global_batch_size)
            self.add_callback(self.train_dataset)
            self.args.train_sampling_strategy = "sequential"

    def _starting_point(self, resume: bool) -> str | None:
        folder = Path(self.args.output_dir)
        # The main process may still be clearing an earlier run away.
        wait_for_everyone()
        checkpoint = last_checkpoint(folder) if resume else None
        if checkpoint is None:
            if self.args.should_save:
                clear_checkpoints(folder)
            return None
        log.info("Resuming from %s.", checkpoint.folder)
        if checkpoint.finished:
            # The Trainer would take another step. With no epochs to run, it only restores the weights.
            self.args.num_train_epochs, self.args.max_steps = 0, -1
        return str(checkpoint.folder)
