"""What a student is to learn: passages cut into windows, anew for each epoch, with the teacher's scores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from datasets import Dataset

from nativelang.core.display.progress import track
from nativelang.core.documents import Documents, column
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
