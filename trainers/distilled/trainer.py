"""The Trainer that brings a classifier's logits close to a teacher's scores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from datasets import Dataset

from nativelang.core.documents import Documents, column
from nativelang.core.progress import track
from nativelang.trainers.classifier.trainer import DocumentTrainer
from nativelang.trainers.common.splitter import TextSplitter

_PASSAGES_AT_ONCE = 200


@dataclass(frozen=True)
class Lessons:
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


def _windows(text: str, spans: np.ndarray, start: int, size: int) -> list[str]:
    """The text of each whole window from token `start` on. A passage too short for one is its own."""
    if len(spans) <= size:
        return [text[spans[0, 0] : spans[-1, 1]] if len(spans) else ""]
    return [text[spans[at, 0] : spans[at + size - 1, 1]] for at in range(start, len(spans) - size + 1, size)]


def prepare_lessons(
    teacher: Callable[[Sequence[str]], np.ndarray],
    documents: Documents,
    passages: Dataset,
    splitter: TextSplitter,
    window: int,
    epochs: int,
    seed: int,
) -> Lessons:
    """`passages` are the rows that `splitter` made of the documents."""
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
    return Lessons(window, starts, [[(own - mean) / spread for own in epoch] for epoch in scores])


# How many windows make one example, update by update. Single windows teach the most. The longer runs
# are for `pipeline`, which reads a text whole.
_JOINED = (1, 1, 1, 4, 1, 1, 1, 32)
# Most of what a teacher knows is which words speak for which L1. An embedding must move far to hold
# that, and a rare word's is seldom updated, while the layers above it would be wrecked at such a rate.
_EMBEDDING_RATE = 0.02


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


class DistillationTrainer(DocumentTrainer):
    """Its rows are the passages of `lessons`."""

    def __init__(self, *args: Any, lessons: Lessons) -> None:
        super().__init__(*args)
        self.lessons = lessons
        if not self.options.lora_rank:  # adapters leave the checkpoint as it is
            _prepare_student(self.model)
        # Dividing by a constant weighs all windows alike, however a batch is split.
        self._windows_per_passage = max(1.0, np.mean(column(self.train_dataset, "tokens")) / lessons.window)

    def own_rate(self) -> tuple[torch.nn.Module, float]:
        return self.model.get_input_embeddings(), _EMBEDDING_RATE

    def compute_loss(self, model: torch.nn.Module, inputs: dict[str, Any], **_: Any) -> torch.Tensor:
        epoch = int(self.state.epoch or 0) % len(self.lessons.scores)
        joined = _JOINED[self.state.global_step % len(_JOINED)]
        prefix, suffix = self.splitter.prefix, self.splitter.suffix
        examples = []
        for row, ids, mask in zip(
            inputs["row"].tolist(), inputs["input_ids"], inputs["attention_mask"], strict=True
        ):
            tokens = ids[mask.bool()].tolist()
            examples += self.lessons.examples(
                epoch, row, tokens[len(prefix) : len(tokens) - len(suffix)], joined
            )
        batch = self.splitter.pad([[*prefix, *tokens, *suffix] for tokens, _ in examples]).to(
            self.args.device
        )
        logits = model(**batch)["logits"].float()
        errors = (logits - logits.new_tensor(np.stack([scores for _, scores in examples]))).square()
        return joined**0.5 * errors.mean(dim=1).sum() / (len(inputs["row"]) * self._windows_per_passage)
