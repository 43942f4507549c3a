"""Train a language model for each L1. A text goes to the L1 whose model gives it the lowest loss.

    accelerate launch trainers/train_lm.py --data essays.csv --output_dir model

`nativelang train --method multi-lm` runs the same class. It trains in stages: one on all the L1s, then one
for each. Every finished stage is a folder, so a resumed run skips it, and only one model is in memory.
"""

if __name__ == "__main__":
    from nativelang.cli.main import exit_without_torch, guarded

    exit_without_torch()

import gc
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from datasets import Dataset
from safetensors.torch import save_file
from transformers import set_seed

from nativelang.core.documents import Documents, column
from nativelang.core.errors import InputError
from nativelang.core.progress import is_main_process, log, track, wait_for_everyone
from nativelang.methods.attribution import Attribution, Tokens
from nativelang.methods.contract import Method
from nativelang.methods.pieces import PieceScores
from nativelang.storage.files import new_folder
from nativelang.storage.hub import Reference
from nativelang.trainers.base_trainer import clear_checkpoints, temporary_folder
from nativelang.trainers.callbacks import Progress
from nativelang.trainers.hardware import from_main_process
from nativelang.trainers.language_modeling import LanguageModelTrainer, PredictionTask, commonest_tokens
from nativelang.trainers.multi_lm_models import (
    BASE,
    VOCABULARY,
    L1Models,
    model_names,
    top_linear_modules,
)
from nativelang.trainers.options import MultiLMOptions
from nativelang.trainers.pretrained import (
    adapter_files,
    add_lora,
    load_headless_lm,
    merge_lora,
    save_checkpoint,
    write_adapter,
)

_LARGEST_RATE_FACTOR = 2.0


def main(argv: Sequence[str] | None = None) -> None:
    from nativelang.cli import script  # not at the top, since loading a saved model imports this file

    args, plan = script.parse_arguments("multi-lm", MultiLM, argv)
    data = script.load_data(args, plan)
    script.train_and_save(args, plan, *data)  # calls `fit` below, and then calibrates
    script.push_to_hub(args)


class Stage(NamedTuple):
    name: str  # of its folder
    description: str
    train_dataset: Dataset
    eval_dataset: Dataset | None
    epochs: float
    rate_factor: float = 1.0


class MultiLM(Method[MultiLMOptions]):
    """The `multi-lm` method."""

    options_class = MultiLMOptions
    score_kind = "loss"

    models: L1Models

    def fit(self, train: Documents, validation: Documents | None, target: Documents | None) -> None:
        task = PredictionTask(self.options.model, self.options)
        pieces, held_out = (
            task.splitter.dataset(documents, labels=self.label_numbers(documents)) if documents else None
            for documents in (train, validation)
        )
        if self.options.vocabulary:
            task.vocabulary = commonest_tokens(pieces, task.splitter, self.options.vocabulary)

        # The models wait for `save` on disk, because whole ones would not fit in memory.
        folder = (self.context.work_dir or temporary_folder(self)) / "models"
        if is_main_process() and not self.context.resume:
            shutil.rmtree(folder, ignore_errors=True)
        stages = self._stages(pieces, held_out)
        done = from_main_process({stage.name for stage in stages if (folder / stage.name).is_dir()})
        if done:
            log.info("Resuming, with %d of %d L1s done.", len(done - {BASE}), len(self.labels))
        for stage in track([stage for stage in stages if stage.name not in done], "Language models"):
            self._train_stage(stage, task, folder)
            gc.collect()  # a Trainer is a cycle of references, and holds its model and optimiser until then
        if self.options.vocabulary and is_main_process():
            save_file({"ids": task.vocabulary}, folder / VOCABULARY)
        wait_for_everyone()
        self.load(folder)

    def _stages(self, pieces: Dataset, held_out: Dataset | None) -> list[Stage]:
        options, numbers = self.options, range(len(self.labels))
        by_l1 = [_rows_of(pieces, [number]) for number in numbers]
        if None in by_l1:
            label = self.labels[by_l1.index(None)]
            raise InputError(f"The training texts of {label} are all empty. Drop it with --labels.")
        factors = _balancing_factors(by_l1, options.batch_size) if options.balance else np.ones(len(by_l1))
        rows, eval_rows = _rows_of(pieces, numbers), _rows_of(held_out, numbers)
        stages = [Stage(BASE, "All L1s", rows, eval_rows, options.shared_epochs)]
        for number, name in enumerate(model_names(len(numbers))):
            description = f"{self.labels[number]} ({number + 1} of {len(numbers)})"
            rows, eval_rows = by_l1[number], _rows_of(held_out, [number])
            stages.append(Stage(name, description, rows, eval_rows, options.epochs, float(factors[number])))
        return stages

    def _train_stage(self, stage: Stage, task: PredictionTask, folder: Path) -> None:
        options, checkpoints = self.options, f"checkpoints/{stage.name}"
        model = load_headless_lm(options.model if stage.name == BASE else folder / BASE)
        if stage.epochs:
            rate = options.rate_for(model.config.get_text_config().hidden_size) * stage.rate_factor
            modules = top_linear_modules(model, options.top_layers) if options.top_layers else "all-linear"
            # Every L1's adapter starts from the same draw, so that they differ by their texts alone.
            set_seed(self.context.seed)
            trainer = LanguageModelTrainer(
                model=add_lora(model, options.lora_rank, modules),
                task=task,
                options=replace(options, epochs=stage.epochs, learning_rate=rate),
                context=self.context,
                train_dataset=stage.train_dataset,
                eval_dataset=stage.eval_dataset,
                folder=checkpoints,
                progress=Progress(stage.description),
            )
            model = trainer.run()
        if is_main_process():
            with new_folder(folder / stage.name, overwrite=False, marker="config.json") as partial:
                if options.lora_rank and stage.name != BASE:
                    write_adapter(adapter_files(model, Reference(BASE)), partial)
                else:
                    save_checkpoint(merge_lora(model), task.splitter.tokenizer, partial)
            # With its optimiser, a checkpoint is three times the size of the model that it led to.
            clear_checkpoints(folder.parent / checkpoints)
        wait_for_everyone()

    def score(self, texts: Sequence[str]) -> PieceScores:
        pieces = self.models.task.splitter.split(texts)
        totals = self.models.losses(pieces.input_ids).sum(axis=1, dtype=np.float64)
        return PieceScores(totals / np.maximum(pieces.tokens, 1)[:, None], pieces.document, pieces.tokens)

    def token_losses(self, text: str) -> tuple[np.ndarray, np.ndarray]:
        """The character spans [tokens, 2] of a text, and the losses [tokens, L1s] that `score` averages."""
        splitter = self.models.task.splitter
        pieces = splitter.split([text])
        losses = self.models.losses(pieces.input_ids)
        is_token = np.arange(losses.shape[1]) < pieces.tokens[:, None]
        return splitter.spans([text])[0], losses[is_token]

    def contributions(self, tokens: Tokens) -> Attribution:
        spans, losses = self.token_losses(tokens.text)
        return Attribution(tokens.spread(spans, -losses / max(len(spans), 1)), "token-loss")

    def save(self, folder: Path) -> None:
        self.models.copy_to(folder)

    def load(self, folder: Path) -> None:
        self.models = L1Models(folder, len(self.labels), self.options)


def _rows_of(pieces: Dataset | None, l1s: Sequence[int]) -> Dataset | None:
    """The pieces of these L1s that hold text, or None if there are none."""
    if pieces is None:
        return None
    labels, has_text = np.array(column(pieces, "labels")), np.array(column(pieces, "tokens")) > 0
    rows = np.concatenate([np.flatnonzero(has_text & (labels == number)) for number in l1s])
    return pieces.select(rows) if len(rows) else None


def _balancing_factors(by_l1: list[Dataset], batch_size: int) -> np.ndarray:
    """Factors on the learning rate with which every L1's model moves as far from the base as the median one.

    A model that has moved further is better at any learner's text, and by an amount that varies
    from text to text, so that no offset could take it all back.
    """
    updates = np.ceil([len(rows) / batch_size for rows in by_l1])
    return np.minimum(np.median(updates) / updates, _LARGEST_RATE_FACTOR)


if __name__ == "__main__":
    raise SystemExit(guarded(main))
