"""Training in stages: a shared start on all the L1s, then a model for each.

Every finished stage is a folder, so a resumed run skips it, and only one model is ever in memory.
"""

import gc
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from datasets import Dataset
from peft import PeftModel
from safetensors.torch import save_file
from transformers import set_seed

from nativelang.core.documents import column
from nativelang.core.errors import InputError
from nativelang.core.progress import is_main_process, log, wait_for_everyone
from nativelang.methods.contract import Context
from nativelang.storage.files import new_folder
from nativelang.trainers.common.callbacks import Progress
from nativelang.trainers.common.checkpoints import clear_checkpoints
from nativelang.trainers.common.hardware import from_main_process
from nativelang.trainers.common.language_model import load_body
from nativelang.trainers.common.pretrained import add_lora, merge_lora, save_checkpoint
from nativelang.trainers.multi_lm.method import MultiLM, MultiLMOptions
from nativelang.trainers.multi_lm.models import (
    BASE,
    VOCABULARY,
    model_names,
    save_adapter,
    top_linear_modules,
)
from nativelang.trainers.multi_lm.trainer import LanguageModelTrainer, PredictionTask, commonest_tokens

_LARGEST_RATE_FACTOR = 2.0


@dataclass(frozen=True)
class _Stage:
    name: str
    description: str
    options: MultiLMOptions
    rows: Dataset
    held_out: Dataset | None
    rate_factor: float = 1.0

    @property
    def work(self) -> float:
        return len(self.rows) * self.options.epochs


def _rows_by_label(pieces: Dataset, count: int) -> list[np.ndarray]:
    labels, filled = np.array(column(pieces, "labels")), np.array(column(pieces, "tokens")) > 0
    return [np.flatnonzero(filled & (labels == number)) for number in range(count)]


def _balancing_factors(own: list[np.ndarray], batch_size: int) -> list[float]:
    """Factors on the rate with which every L1's model moves as far from the base as the median one.

    A model that has moved further is better at any learner's text, and by an amount that varies
    from text to text, so that no offset could take it all back.
    """
    updates = np.ceil([len(rows) / batch_size for rows in own])
    return np.minimum(np.median(updates) / updates, _LARGEST_RATE_FACTOR).tolist()


def _stages(
    labels: list[str], pieces: Dataset, held_out: Dataset | None, options: MultiLMOptions
) -> list[_Stage]:
    own = _rows_by_label(pieces, len(labels))
    for label, rows in zip(labels, own, strict=True):
        if not len(rows):
            raise InputError(f"The training texts of {label} are all empty. Drop it with --labels.")
    own_held_out = _rows_by_label(held_out, len(labels)) if held_out else [np.arange(0)] * len(labels)

    def rows_of(members: slice) -> tuple[Dataset, Dataset | None]:
        rows, tested = np.concatenate(own[members]), np.concatenate(own_held_out[members])
        return pieces.select(rows), held_out.select(tested) if held_out and len(tested) else None

    factors = _balancing_factors(own, options.batch_size) if options.balance else [1.0] * len(labels)
    stages = [_Stage(BASE, "All L1s", replace(options, epochs=options.shared_epochs), *rows_of(slice(None)))]
    for number, name in enumerate(model_names(len(labels))):
        description = f"{labels[number]} ({number + 1} of {len(labels)})"
        rows, tested = rows_of(slice(number, number + 1))
        stages.append(_Stage(name, description, options, rows, tested, factors[number]))
    return stages


def _run_stage(
    folder: Path, stage: _Stage, task: PredictionTask, context: Context, later_work: float | None
) -> None:
    options, checkpoints = stage.options, f"checkpoints/{stage.name}"
    model = load_body(options.model if stage.name == BASE else folder / BASE)
    if stage.work:
        width = model.config.get_text_config().hidden_size
        options = replace(options, learning_rate=options.rate_for(width) * stage.rate_factor)
        where = top_linear_modules(model, options.top_layers) if options.top_layers else "all-linear"
        # Every L1's adapter starts from the same draw, so that they differ by their texts alone.
        set_seed(context.seed)
        model = add_lora(model, options.lora_rank, where)
        progress = Progress(stage.description, later_work)
        model = LanguageModelTrainer(
            model, task, options, context, stage.rows, stage.held_out, checkpoints, progress
        ).run()
    if is_main_process():
        with new_folder(folder / stage.name, overwrite=False, marker="config.json") as partial:
            if isinstance(model, PeftModel) and stage.name != BASE:
                save_adapter(model, partial)
            else:
                save_checkpoint(merge_lora(model), task.splitter.tokenizer, partial)
        if context.work_dir is not None:
            # With its optimiser, a checkpoint is three times the size of the model that it led to.
            clear_checkpoints(context.work_dir / checkpoints)
    wait_for_everyone()


def train_models(folder: Path, method: MultiLM, train: Dataset, validation: Dataset | None) -> None:
    """Fill `folder` with the base, every L1's model and the vocabulary."""
    labels, options, context = method.labels, method.options, method.context
    task = PredictionTask(options.model, options)
    pieces, held_out = (
        task.splitter.dataset(documents, labels=method.label_numbers(documents)) if documents else None
        for documents in (train, validation)
    )
    if options.vocabulary:
        task.vocabulary = commonest_tokens(pieces, task.splitter, options.vocabulary)
    stages = _stages(labels, pieces, held_out, options)
    if is_main_process() and not context.resume:
        shutil.rmtree(folder, ignore_errors=True)
    done = from_main_process({stage.name for stage in stages if (folder / stage.name).is_dir()})
    if done:
        log.info("Resuming, with %d of %d L1s done.", len(done - {BASE}), len(labels))
    stages = [stage for stage in stages if stage.name not in done]
    # The first stage that trains says how long they will all take.
    first, total = next((stage for stage in stages if stage.work), None), sum(stage.work for stage in stages)
    for stage in stages:
        _run_stage(folder, stage, task, context, total / stage.work - 1 if stage is first else None)
        gc.collect()  # a Trainer is a cycle of references, and holds its model and optimiser until then
    if options.vocabulary and is_main_process():
        save_file({"ids": task.vocabulary}, folder / VOCABULARY)
    wait_for_everyone()
