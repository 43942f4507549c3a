"""Distil a teacher, by default the n-gram model, into a transformer that learns its scores of short windows.

    accelerate launch trainers/train_distil.py --data essays.csv --output_dir model

`nativelang train --method distilled` runs the same class.
"""

if __name__ == "__main__":
    from nativelang.cli.main import run_script

    run_script(__file__)  # runs `main` below, and reports a mistake or a missing library in one line

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import torch
from datasets import Dataset

from nativelang.core import Documents, InputError, column, track
from nativelang.core.documents import joined
from nativelang.trainers.options import DistilledOptions
from nativelang.trainers.tokenization import TextSplitter
from nativelang.trainers.train_cls import Classifier, DocumentTrainer

_PASSAGE_TOKENS = 512
_PASSAGES_AT_ONCE = 200
# How many windows make one example, update by update. Single windows teach the most. The longer runs
# are for `pipeline`, which reads a text whole.
_JOINED = (1, 1, 1, 4, 1, 1, 1, 32)
# Most of what a teacher knows is which words speak for which L1. An embedding must move far to hold
# that, and a rare word's is seldom updated, while the layers above it would be wrecked at such a rate.
_EMBEDDING_RATE = 0.02


def main(argv: Sequence[str] | None = None) -> None:
    from nativelang.cli import script  # not at the top, since loading a saved model imports this file

    args, plan = script.parse_arguments("distilled", Distilled, argv)
    data = script.load_data(args, plan)
    script.train_and_save(args, plan, *data)  # calls `fit` below, and then calibrates
    script.push_to_hub(args)


class Distilled(Classifier):
    """The `distilled` method. Once trained, it is a plain classifier, and no longer needs its teacher."""

    options_class = DistilledOptions
    default_adaptation = "none"
    takes_second_model = False  # its teacher does, so that the student stays a plain transformer

    options: DistilledOptions

    def fit(self, train: Documents, validation: Documents | None, target: Documents | None) -> None:
        if self.context.teacher is None:
            raise InputError("Method distilled gets its teacher from nativelang.train. Train it with that.")
        self.splitter = TextSplitter(self.options.model, self.options.max_tokens)
        student = self.new_model()
        if not self.options.lora_rank:  # adapters leave the checkpoint as it is
            _prepare_student(student)
        teacher = self.context.teacher(self, train, validation)

        documents = reduce(joined, [target, self.context.extra, self.context.background], train)
        splitter = TextSplitter(self.options.model, _PASSAGE_TOKENS)
        passages, window = splitter.dataset(documents), min(self.splitter.room, splitter.room)
        epochs, seed = math.ceil(self.options.epochs), self.context.seed
        trainer = DistillationTrainer(
            model=student,
            splitter=self.splitter,
            options=self.options,
            context=self.context,
            train_dataset=passages,
            eval_dataset=self.tokenize(validation),
            targets=soft_targets(teacher, documents, passages, splitter, window, epochs, seed),
        )
        self.model = self.merge_adapters(trainer.run())


@dataclass(frozen=True)
class SoftTargets:
    """The teacher's standardised scores, for the student to learn."""

    window: int  # in tokens
    starts: np.ndarray  # [epochs, passages], the token at which a passage's first window starts
    scores: list[list[np.ndarray]]  # per epoch and passage, [windows, L1s]

    def examples(
        self, epoch: int, passage: int, tokens: Sequence[int], joined: int
    ) -> list[tuple[Sequence[int], np.ndarray]]:
        """The passage's windows, up to `joined` at a time, each run with the scores to be learnt.

        A run's scores are the sum of its windows', brought back to their spread. So a text that is read
        whole gets the answer that the mean of its windows gives.
        """
        scores, start = self.scores[epoch][passage], self.starts[epoch, passage]
        runs = np.array_split(np.arange(len(scores)), -(-len(scores) // joined))
        return [
            (
                tokens[start + run[0] * self.window : start + (run[-1] + 1) * self.window],
                scores[run].sum(axis=0) / len(run) ** 0.5,
            )
            for run in runs
        ]


class DistillationTrainer(DocumentTrainer):
    """The squared error between the student's logits and the teacher's scores. A row is a passage."""

    def __init__(self, targets: SoftTargets, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.targets = targets
        self.own_rates[self.model.get_input_embeddings()] = _EMBEDDING_RATE
        # Dividing by a constant weighs all windows alike, however a batch is split.
        self._windows_per_passage = max(1.0, np.mean(column(self.train_dataset, "tokens")) / targets.window)

    def compute_loss(self, model: torch.nn.Module, inputs: dict[str, Any], **_: Any) -> torch.Tensor:
        epoch = int(self.state.epoch or 0) % len(self.targets.scores)
        joined = _JOINED[self.state.global_step % len(_JOINED)]
        prefix, suffix = self.splitter.prefix, self.splitter.suffix
        examples = []
        for row, ids in zip(inputs["row"].tolist(), inputs["pieces"], strict=True):
            examples += self.targets.examples(epoch, row, ids[len(prefix) : len(ids) - len(suffix)], joined)
        batch = self.splitter.pad([[*prefix, *tokens, *suffix] for tokens, _ in examples])
        logits = model(**batch.to(self.args.device))["logits"].float()
        errors = (logits - logits.new_tensor(np.stack([scores for _, scores in examples]))).square()
        return joined**0.5 * errors.mean(dim=1).sum() / (len(inputs["row"]) * self._windows_per_passage)


def soft_targets(
    teacher: Callable[[Sequence[str]], np.ndarray],
    documents: Documents,
    passages: Dataset,
    splitter: TextSplitter,
    window: int,
    epochs: int,
    seed: int,
) -> SoftTargets:
    """Score the windows of each passage, at a new offset for each epoch.

    `passages` are the rows that `splitter` made of the documents.
    """
    source, lengths = (np.array(column(passages, name)) for name in ("document", "tokens"))
    before = np.cumsum(lengths) - lengths
    first_token = before - before[np.searchsorted(source, source)]
    choices = np.clip(lengths - window + 1, 1, window)
    starts = np.random.default_rng(seed).integers(choices, size=(epochs, len(passages)))
    scores: list[list[np.ndarray]] = [[] for _ in range(epochs)]
    for first in track(range(0, len(passages), _PASSAGES_AT_ONCE), "Asking the teacher"):
        rows = np.arange(len(passages))[first : first + _PASSAGES_AT_ONCE]
        texts = column(documents.select(source[rows]), "text")
        spans = [
            of_text[first_token[row] :][: lengths[row]]
            for of_text, row in zip(splitter.spans(texts), rows, strict=True)
        ]
        for epoch in range(epochs):
            windows = [
                _windows(*passage, window) for passage in zip(texts, spans, starts[epoch, rows], strict=True)
            ]
            answers = teacher([text for own in windows for text in own]).astype(np.float32)
            answers -= answers.mean(axis=1, keepdims=True)
            scores[epoch] += np.split(answers, np.cumsum([*map(len, windows)])[:-1])
    # What every window shares is the teacher's leaning toward the larger L1s, and no evidence.
    sample = np.concatenate(scores[0])
    mean = sample.mean(axis=0)
    spread = float((sample - mean).std()) or 1.0
    return SoftTargets(window, starts, [[(own - mean) / spread for own in epoch] for epoch in scores])


def _windows(text: str, spans: np.ndarray, start: int, size: int) -> list[str]:
    """The text of each whole window from token `start` on. A passage too short for one is its own."""
    if len(spans) <= size:
        return [text[spans[0, 0] : spans[-1, 1]] if len(spans) else ""]
    return [text[spans[at, 0] : spans[at + size - 1, 1]] for at in range(start, len(spans) - size + 1, size)]


def _prepare_student(model: torch.nn.Module) -> None:
    """Make the model begin as a plain mean of its tokens, which is near what it has to learn."""
    modules = list(model.named_modules())
    queries = [module for name, module in modules if name.endswith((".query", ".q_lin", ".q_proj"))]
    poolers = [module for name, module in modules if name.endswith("pooler.dense")]
    for _, module in modules:
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.0  # the targets are exact and never repeat, so there is nothing to overfit
    with torch.no_grad():
        for weight in (weight for query in queries[-1:] for weight in query.parameters()):
            weight *= 0.01
        for pooler in poolers:  # a pretrained one is saturated
            pooler.weight.normal_(0, 0.02)
            pooler.bias.zero_()
