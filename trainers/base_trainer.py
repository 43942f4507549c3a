"""The Trainer that the others extend: quiet, resumable, and the same on any number of processes."""

import json
import shutil
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from peft import PeftModel
from safetensors.torch import save_file
from transformers import PreTrainedModel, PrinterCallback, Trainer, TrainerCallback, TrainerState
from transformers.utils import SAFE_WEIGHTS_NAME

from nativelang.core import column, log
from nativelang.core.errors import Diverged
from nativelang.core.progress import wait_for_everyone
from nativelang.methods.contract import Context
from nativelang.trainers.arguments import training_arguments
from nativelang.trainers.callbacks import EarlyStopping, Progress, TimedCheckpoints
from nativelang.trainers.hardware import from_main_process, quiet
from nativelang.trainers.options import NeuralOptions
from nativelang.trainers.tokenization import TextSplitter

# Rows are sorted only among this many batches, so that a batch's members change between epochs.
_BATCHES_SORTED_TOGETHER = 50
# From this many parameters on, activations are computed twice, because keeping them would fill the GPU.
_LARGE_MODEL = 1_000_000_000


def temporary_folder(owner: object) -> Path:
    """A new folder, the same for every process, which lasts as long as `owner` does."""
    folder = tempfile.mkdtemp(prefix="nativelang-")
    weakref.finalize(owner, shutil.rmtree, folder, ignore_errors=True)
    return from_main_process(Path(folder))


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


def lengths_are_mixed(lengths: np.ndarray) -> bool:
    """Whether random batches would be more than about a quarter padding."""
    return bool(lengths.mean() < 0.75 * np.quantile(lengths, 0.95))


def order_by_length(lengths: np.ndarray, batch_size: int, seed: tuple[int, int]) -> np.ndarray:
    """Row numbers, in shuffled runs of `batch_size` rows of similar length. The runs must come out even."""
    random = np.random.default_rng(seed)
    shuffled = random.permutation(len(lengths))
    group = np.arange(len(lengths)) // (batch_size * _BATCHES_SORTED_TOGETHER)
    batches = shuffled[np.lexsort((lengths[shuffled], group))].reshape(-1, batch_size)
    return random.permutation(batches).ravel()


class RowsByLength(torch.utils.data.Subset, TrainerCallback):
    """A view of `rows`, to be read from start to end, that takes a new order at each epoch.

    The Trainer's own group_by_length seeds a different order for each number of processes, and
    another after a resume. This one depends on the seed and the epoch alone.
    """

    def __init__(self, rows: Dataset, lengths: np.ndarray, batch_size: int) -> None:
        super().__init__(rows, range(len(rows)))
        self.lengths, self.batch_size = lengths, batch_size

    def on_epoch_begin(self, args: Any, state: TrainerState, control: Any, **_: Any) -> None:
        self.indices = order_by_length(self.lengths, self.batch_size, (args.seed, int(state.epoch))).tolist()


class BaseTrainer(Trainer):
    """A Trainer whose TrainingArguments come from a method's options. Call `run` in place of `train`.

    The datasets come from `splitter.dataset`. Checkpoints go to `folder` within the context's work
    folder, or within a temporary one. `overrides` are TrainingArguments that a subclass needs.
    """

    @quiet()
    def __init__(
        self,
        model: torch.nn.Module,
        splitter: TextSplitter,
        options: NeuralOptions,
        context: Context,
        train_dataset: Dataset,
        eval_dataset: Dataset | None,
        folder: str = "checkpoints",
        description: str = "Training",
        **overrides: Any,
    ) -> None:
        self.splitter, self.options, self.context = splitter, options, context
        self.own_rates: dict[torch.nn.Module, float] = {}  # the parts that learn at a rate of their own
        self._parent = context.work_dir or temporary_folder(self)
        pretrained = next(module for module in model.modules() if isinstance(module, PreTrainedModel))
        self.model_config = pretrained.config
        if pretrained.num_parameters() >= _LARGE_MODEL:
            overrides["gradient_checkpointing"] = True
        width = self.model_config.get_text_config().hidden_size
        metric = self.best_metric() if eval_dataset else None
        args = training_arguments(options, context, self._parent / folder, width, metric, **overrides)
        super().__init__(
            model, args, self.collate, train_dataset, eval_dataset, processing_class=splitter.tokenizer
        )
        # Our losses are means over one device's batch, which the Trainer must average, not add up.
        self.model_accepts_loss_kwargs = False
        self.remove_callback(PrinterCallback)
        for callback in (Progress(description), TimedCheckpoints(), EarlyStopping(options.patience)):
            self.add_callback(callback)

    def collate(self, rows: list[dict[str, Any]]) -> dict[str, Any]:
        """The token ids as `pieces`, for `compute_loss` to pad, and a tensor for each other column."""
        others = {name: torch.tensor([row[name] for row in rows]) for name in rows[0] if name != "input_ids"}
        return {"pieces": [row["input_ids"] for row in rows], **others}

    def create_optimizer(self, *args: Any, **kwargs: Any) -> torch.optim.Optimizer:
        optimizer = super().create_optimizer(*args, **kwargs)
        for module, rate in self.own_rates.items():
            weights = [weight for weight in module.parameters() if weight.requires_grad]
            for group in optimizer.param_groups:
                group["params"] = [weight for weight in group["params"] if id(weight) not in map(id, weights)]
            optimizer.add_param_group({"params": weights, "lr": rate})
        return optimizer

    def best_metric(self) -> str:
        """Which of the `validation_metrics` picks the weights to keep."""
        return "loss"

    def validation_metrics(self, rows: Dataset) -> dict[str, float]:
        raise NotImplementedError

    @quiet()
    def run(self) -> torch.nn.Module:
        """Train, from the last checkpoint if the context says so. Returns the bare model, in eval mode."""
        self._prepare_batches()
        self.train(resume_from_checkpoint=self._starting_point())
        self.save_state()
        wait_for_everyone()
        if self.context.work_dir is None:
            shutil.rmtree(self._parent, ignore_errors=True)
        model = self.accelerator.unwrap_model(self.model, keep_fp32_wrapper=False, keep_torch_compile=False)
        if not all(weight.isfinite().all() for weight in model.parameters() if weight.requires_grad):
            raise Diverged
        return model.eval()

    def example_seeds(self, rows: torch.Tensor) -> np.ndarray:
        """A seed for each of these row numbers, which is new in each epoch.

        Unlike a draw from a generator, it is the same after a resume and on any number of processes.
        """
        return int(self.state.epoch or 0) * len(self.train_dataset) + rows.cpu().numpy()

    def evaluate(
        self, eval_dataset: Dataset | None = None, ignore_keys: Any = None, metric_key_prefix: str = "eval"
    ) -> dict[str, float]:
        """Log `validation_metrics` and tell the callbacks, as the stock Trainer does with its metrics."""
        metrics = self.validation_metrics(self.eval_dataset if eval_dataset is None else eval_dataset)
        named = {f"{metric_key_prefix}_{name}": float(value) for name, value in metrics.items()}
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

    def _prepare_batches(self) -> None:
        """Number the rows in a `row` column, fill the last batch, and group by length where that pays."""
        size = self.args.train_batch_size * self.args.gradient_accumulation_steps * self.args.world_size
        numbers = np.arange(len(self.train_dataset))
        rows = self.train_dataset.add_column("row", numbers)
        # A short last batch would be padded or weighted differently for each number of processes.
        if missing := -len(rows) % size:
            repeated = np.resize(np.random.default_rng(self.args.seed).permutation(numbers), missing)
            rows = rows.select(np.concatenate([numbers, repeated]))
        # Grouping also puts the equal pieces of one text side by side, so it must save much padding.
        lengths = np.array(column(rows, "tokens"))
        if "train_sampling_strategy" not in self.context.training_arguments and lengths_are_mixed(lengths):
            rows = RowsByLength(rows, lengths, size)
            self.add_callback(rows)
            self.args.train_sampling_strategy = "sequential"
        self.train_dataset: Any = rows

    def _starting_point(self) -> str | None:
        folder = Path(self.args.output_dir)
        # The main process may still be clearing an earlier run away.
        wait_for_everyone()
        checkpoint, finished = last_checkpoint(folder) if self.context.resume else (None, False)
        if checkpoint is None:
            if self.args.should_save:
                clear_checkpoints(folder)
            return None
        log.info("Resuming from %s.", checkpoint)
        if finished:
            # The Trainer would take another step. With no epochs to run, it only restores the weights.
            self.args.num_train_epochs, self.args.max_steps = 0, -1
        return str(checkpoint)
