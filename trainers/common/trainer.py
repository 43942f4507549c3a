"""The Trainer that the others extend: quiet, resumable, and the same on any number of processes."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from peft import PeftModel
from safetensors.torch import save_file
from transformers import (
    PreTrainedModel,
    PrinterCallback,
    ProgressCallback,
    Trainer,
    TrainerCallback,
    TrainerState,
)
from transformers.utils import SAFE_WEIGHTS_NAME

from nativelang.core.documents import column
from nativelang.core.progress import log, wait_for_everyone
from nativelang.methods.contract import Context
from nativelang.trainers.common.arguments import training_arguments
from nativelang.trainers.common.callbacks import Diverged, EarlyStopping, Progress, TimedCheckpoints
from nativelang.trainers.common.checkpoints import clear_checkpoints, last_checkpoint, temporary_folder
from nativelang.trainers.common.hardware import from_main_process, quiet
from nativelang.trainers.common.options import NeuralOptions
from nativelang.trainers.common.splitter import TextSplitter, score_in_order

# Rows are sorted only among this many batches, so that a batch's members change between epochs.
_BATCHES_SORTED_TOGETHER = 50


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


class RowsByLength(torch.utils.data.Dataset, TrainerCallback):
    """A view of `rows`, to be read from start to end, that takes a new order at each epoch.

    The Trainer's own group_by_length draws a different order for each number of processes, and
    another after a resume. This one depends on the seed and the epoch alone.
    """

    def __init__(self, rows: Dataset, lengths: np.ndarray, batch_size: int) -> None:
        self.rows, self.lengths, self.batch_size = rows, lengths, batch_size
        self.order = np.arange(len(rows))

    def on_epoch_begin(self, args: Any, state: TrainerState, control: Any, **_: Any) -> None:
        self.order = order_by_length(self.lengths, self.batch_size, (args.seed, int(state.epoch or 0)))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, position: int) -> dict[str, Any]:
        return self.rows[int(self.order[position])]


# From this many parameters on, activations are computed twice, because keeping them would fill the GPU.
_LARGE_MODEL = 1_000_000_000


class BaseTrainer(Trainer):
    """Trains on `rows` from `splitter.dataset`, as a method's options say. Call `run` in place of `train`.

    Checkpoints go to `folder` in the context's work folder, or in a temporary one.
    """

    @quiet()
    def __init__(
        self,
        model: torch.nn.Module,
        splitter: TextSplitter,
        options: NeuralOptions,
        context: Context,
        rows: Dataset,
        held_out: Dataset | None,
        folder: str = "checkpoints",
        progress: Progress | None = None,
    ) -> None:
        self.splitter, self.options, self.context = splitter, options, context
        self._parent = context.work_dir or from_main_process(temporary_folder(self))
        pretrained = next(module for module in model.modules() if isinstance(module, PreTrainedModel))
        self.model_config = pretrained.config
        width, best_by = self.model_config.get_text_config().hidden_size, self.best_by() if held_out else None
        settings = self.settings()
        if pretrained.num_parameters() >= _LARGE_MODEL:
            settings["gradient_checkpointing"] = True
        arguments = training_arguments(options, context, self._parent / folder, width, best_by, **settings)
        super().__init__(model, arguments, self.collate, rows, held_out, processing_class=splitter.tokenizer)
        # Our losses are means over one device's batch, which the Trainer must average, not add up.
        self.model_accepts_loss_kwargs = False
        self.remove_callback(PrinterCallback)
        self.remove_callback(ProgressCallback)
        for callback in (progress or Progress(), TimedCheckpoints(), EarlyStopping()):
            self.add_callback(callback)

    def best_by(self) -> str:
        """Which of the `held_out_figures` picks the weights to keep."""
        return "loss"

    def settings(self) -> dict[str, Any]:
        """Any TrainingArguments that this trainer needs."""
        return {}

    def own_rate(self) -> tuple[torch.nn.Module, float] | None:
        """Any part of the model that learns at a rate of its own, with that rate."""
        return None

    def create_optimizer(self, *args: Any, **kwargs: Any) -> torch.optim.Optimizer:
        optimizer = super().create_optimizer(*args, **kwargs)
        if own := self.own_rate():
            part = [weight for weight in own[0].parameters() if weight.requires_grad]
            for group in optimizer.param_groups:
                group["params"] = [weight for weight in group["params"] if id(weight) not in map(id, part)]
            optimizer.add_param_group({"params": part, "lr": own[1]})
        return optimizer

    def held_out_figures(self, rows: Dataset) -> dict[str, float]:
        raise NotImplementedError

    def collate(self, rows: list[dict[str, Any]]) -> dict[str, Any]:
        """The padded pieces, and a tensor for each other column."""
        others = {name: torch.tensor([row[name] for row in rows]) for name in rows[0] if name != "input_ids"}
        return {**self.splitter.pad([row["input_ids"] for row in rows]), **others}

    @property
    def global_batch_size(self) -> int:
        return self.args.train_batch_size * self.args.gradient_accumulation_steps * self.args.world_size

    @quiet()
    def run(self) -> torch.nn.Module:
        """Train, from the last checkpoint if the context says so. Returns the bare model, in eval mode."""
        self._prepare_rows()
        self._batch_by_length()
        self.train(resume_from_checkpoint=self._starting_point())
        self.save_state()
        wait_for_everyone()
        if self.context.work_dir is None:
            shutil.rmtree(self._parent, ignore_errors=True)
        model = self.accelerator.unwrap_model(self.model, keep_fp32_wrapper=False, keep_torch_compile=False)
        if not all(weight.isfinite().all() for weight in model.parameters() if weight.requires_grad):
            raise Diverged
        return model.eval()

    def visit_numbers(self, rows: torch.Tensor) -> np.ndarray:
        """A number for this epoch's visit to each `row`, from which to derive its random choices.

        Unlike a draw from a generator, it is the same after a resume and on any number of processes.
        """
        return int(self.state.epoch or 0) * len(self.train_dataset) + rows.cpu().numpy()

    def evaluate(
        self, eval_dataset: Dataset | None = None, ignore_keys: Any = None, metric_key_prefix: str = "eval"
    ) -> dict[str, float]:
        """Log figures of our own and tell the callbacks, as the Trainer does with its ones."""
        figures = self.held_out_figures(self.eval_dataset if eval_dataset is None else eval_dataset)
        named = {f"{metric_key_prefix}_{name}": float(value) for name, value in figures.items()}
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


class TokenLossTrainer(BaseTrainer):
    """For a language model, whose loss is a mean over the tokens that it predicts."""

    passes = 1  # how many times the model reads each piece

    def piece_losses(
        self, model: torch.nn.Module, pieces: list[list[int]], draws: np.ndarray
    ) -> torch.Tensor:
        """Each piece's summed loss. Any random choice for a piece must follow from its number in `draws`."""
        raise NotImplementedError

    def predicted_tokens(self, rows: Dataset) -> np.ndarray:
        return np.array(column(rows, "tokens"))

    def run(self) -> torch.nn.Module:
        # Dividing by a constant weighs all tokens alike, however a batch is split.
        self._tokens_per_piece = float(self.predicted_tokens(self.train_dataset).mean())
        return super().run()

    def collate(self, rows: list[dict[str, Any]]) -> dict[str, Any]:
        return {
            "pieces": [row["input_ids"] for row in rows],
            "row": torch.tensor([row["row"] for row in rows]),
        }

    def compute_loss(self, model: torch.nn.Module, inputs: dict[str, Any], **_: Any) -> torch.Tensor:
        losses = self.piece_losses(model, inputs["pieces"], self.visit_numbers(inputs["row"]))
        return losses.mean() / self._tokens_per_piece

    def held_out_figures(self, rows: Dataset) -> dict[str, float]:
        """The loss per predicted token, with the same random choices every time."""
        pieces, model = column(rows, "input_ids"), self.model.eval()
        losses = score_in_order(
            [len(piece) * self.passes for piece in pieces],
            lambda batch: self.piece_losses(model, [pieces[row] for row in batch], batch)[:, None],
            width=1,
        )
        return {"loss": float(losses.sum() / self.predicted_tokens(rows).sum())}
