"""Train a language model for each L1. A text goes to the L1 whose model gives it the lowest loss.

    accelerate launch trainers/train_lm.py --data essays.csv --output_dir model

`nativelang train --method multi-lm` runs the same class. It trains in stages: one on all the L1s, then one
for each. Every finished stage is a folder, so a resumed run skips it, and only one model is in memory.
"""

if __name__ == "__main__":
    from nativelang.cli.main import run_script

    run_script(__file__)  # runs `main` below, and reports a mistake or a missing library in one line

import gc
import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from datasets import Dataset
from peft import PeftModel
from safetensors.torch import load_file, save_file
from transformers import set_seed

from nativelang.core import Documents, InputError, column, is_main_process, log, track
from nativelang.core.progress import wait_for_everyone
from nativelang.methods.attribution import Attribution, Tokens
from nativelang.methods.contract import Method
from nativelang.methods.pieces import PieceScores
from nativelang.storage.files import new_folder
from nativelang.storage.hub import Reference
from nativelang.trainers import language_modeling as lm
from nativelang.trainers import pretrained
from nativelang.trainers.base_trainer import clear_checkpoints, temporary_folder
from nativelang.trainers.hardware import autocast, device, from_main_process
from nativelang.trainers.options import MultiLMOptions
from nativelang.trainers.tokenization import score_in_order

BASE = "base"
VOCABULARY = "vocabulary.safetensors"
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
    """The `multi-lm` method. Its folder holds `l1_00`, `l1_01`, ... in the order of the labels.

    Each is a PEFT adapter for the checkpoint in `base`, or else a whole checkpoint. Adapters stay in
    memory, and whole models are loaded in turn at every call.
    """

    options_class = MultiLMOptions
    score_kind = "loss"

    @property
    def _names(self) -> list[str]:
        """Numbered, because a label may be any text, and neither a folder nor PEFT takes any name."""
        return [f"l1_{number:02d}" for number in range(len(self.labels))]

    def fit(self, train: Documents, validation: Documents | None, target: Documents | None) -> None:
        task = lm.PredictionTask(self.options.model, self.options)
        pieces, held_out = (
            task.splitter.dataset(documents, labels=self.label_numbers(documents)) if documents else None
            for documents in (train, validation)
        )
        if self.options.vocabulary:
            task.vocabulary = lm.commonest_tokens(pieces, task.splitter, self.options.vocabulary)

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
        for number, name in enumerate(self._names):
            description = f"{self.labels[number]} ({number + 1} of {len(numbers)})"
            rows, eval_rows = by_l1[number], _rows_of(held_out, [number])
            stages.append(Stage(name, description, rows, eval_rows, options.epochs, float(factors[number])))
        return stages

    def _train_stage(self, stage: Stage, task: lm.PredictionTask, folder: Path) -> None:
        options, checkpoints = self.options, f"checkpoints/{stage.name}"
        model = pretrained.load_headless_lm(options.model if stage.name == BASE else folder / BASE)
        if stage.epochs:
            rate = options.rate_for(model.config.get_text_config().hidden_size) * stage.rate_factor
            modules = lm.top_linear_modules(model, options.top_layers)
            # Every L1's adapter starts from the same draw, so that they differ by their texts alone.
            set_seed(self.context.seed)
            trainer = lm.LanguageModelTrainer(
                model=pretrained.add_lora(model, options.lora_rank, modules),
                task=task,
                options=replace(options, epochs=stage.epochs, learning_rate=rate),
                context=self.context,
                train_dataset=stage.train_dataset,
                eval_dataset=stage.eval_dataset,
                folder=checkpoints,
                description=stage.description,
            )
            model = trainer.run()
        if is_main_process():
            with new_folder(folder / stage.name, overwrite=False, marker="config.json") as partial:
                if options.lora_rank and stage.name != BASE:
                    pretrained.write_adapter(pretrained.adapter_files(model, Reference(BASE)), partial)
                else:
                    pretrained.save_checkpoint(pretrained.merge_lora(model), task.splitter.tokenizer, partial)
            # With its optimiser, a checkpoint is three times the size of the model that it led to.
            clear_checkpoints(folder.parent / checkpoints)
        wait_for_everyone()

    def score(self, texts: Sequence[str]) -> PieceScores:
        pieces = self.task.splitter.split(texts)
        totals = self._losses(pieces.input_ids).sum(axis=1, dtype=np.float64)
        return PieceScores(totals / np.maximum(pieces.tokens, 1)[:, None], pieces.document, pieces.tokens)

    def token_losses(self, text: str) -> tuple[np.ndarray, np.ndarray]:
        """The character spans [tokens, 2] of a text, and the losses [tokens, L1s] that `score` averages."""
        pieces = self.task.splitter.split([text])
        losses = self._losses(pieces.input_ids)
        is_token = np.arange(losses.shape[1]) < pieces.tokens[:, None]
        return self.task.splitter.spans([text])[0], losses[is_token]

    def contributions(self, tokens: Tokens) -> Attribution:
        spans, losses = self.token_losses(tokens.text)
        return Attribution(tokens.spread(spans, -losses / max(len(spans), 1)), "token-loss")

    def save(self, folder: Path) -> None:
        if not self._folder.is_dir():
            raise InputError(f"The L1s' models were in {self._folder}, which is gone. Restore it first.")
        for name in [BASE, *self._names] if self.options.lora_rank else self._names:
            shutil.copytree(self._folder / name, folder / name)
        if self.options.vocabulary:
            shutil.copy(self._folder / VOCABULARY, folder)

    def load(self, folder: Path) -> None:
        options, (first, *others) = self.options, self._names
        self._folder = folder.resolve()
        self.task = lm.PredictionTask(folder / (BASE if options.lora_rank else first), options)
        if options.vocabulary:
            self.task.vocabulary = load_file(folder / VOCABULARY)["ids"].clone()
        if options.lora_rank:
            base = pretrained.load_headless_lm(folder / BASE)
            self.shared_layers = (
                list(lm.layer_stack(base)[1])[: -options.top_layers] if options.top_layers else []
            )
            with pretrained.loading_checkpoint(folder):
                self.model = PeftModel.from_pretrained(base, folder / first, first, torch_device="cpu")
                for name in others:
                    self.model.load_adapter(folder / name, name, torch_device="cpu")
            self.model.requires_grad_(False).eval().to(device())
            self._output = pretrained.output_weights(self.model, self.task.vocabulary)

    def _losses(self, pieces: list[list[int]]) -> np.ndarray:
        """An array [pieces, tokens, L1s]."""
        if self.options.lora_rank:
            return self._in_batches(pieces, len(self.labels), self._adapter_losses)
        return np.dstack([self._whole_model_losses(name, pieces) for name in track(self._names, "L1 models")])

    def _adapter_losses(self, batch: lm.PredictionBatch) -> torch.Tensor:
        losses = []
        with lm.run_once(self.shared_layers):  # the layers below the adapters are the same for every L1
            for name in self._names:
                self.model.set_adapter(name, inference_mode=True)
                losses.append(lm.token_losses(self.model, self._output, batch))
        return torch.stack(losses, dim=2)

    def _whole_model_losses(self, name: str, pieces: list[list[int]]) -> np.ndarray:
        model = pretrained.load_headless_lm(self._folder / name).requires_grad_(False).to(device())
        output = pretrained.output_weights(model, self.task.vocabulary)
        return self._in_batches(pieces, 1, lambda batch: lm.token_losses(model, output, batch)[..., None])

    def _in_batches(self, pieces: list[list[int]], models: int, batch_losses: Callable) -> np.ndarray:
        """An array [pieces, tokens, models], from `batch_losses` of that shape for each PredictionBatch."""
        longest, where = max(map(len, pieces), default=0), device()

        def score_rows(rows: np.ndarray) -> torch.Tensor:
            losses = batch_losses(self.task.batch([pieces[row] for row in rows], where))
            return torch.nn.functional.pad(losses, (0, 0, 0, longest - losses.shape[1])).flatten(1)

        lengths = [len(piece) * self.task.passes for piece in pieces]
        with autocast(self.options.scoring_precision, where):
            return score_in_order(lengths, score_rows, longest * models).reshape(len(pieces), longest, models)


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
