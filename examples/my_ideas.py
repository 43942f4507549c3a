"""Three ideas of a researcher's own: a feature block, a member of a stack, and a loss.

`ablation.yaml` measures each of them. Copy this file, and name what is in it as `module:name`.
"""

import re
from pathlib import Path
from statistics import mean, pstdev

import numpy as np
import torch
from safetensors.numpy import load_file, save_file
from transformers import Trainer

from nativelang.methods import Method, MethodOptions, PieceScores


def rhythm(text: str) -> dict[str, float]:
    """A feature block. It gives rates and not counts, so that a short excerpt is like its whole text."""
    lengths = [len(sentence.split()) for sentence in re.split(r"(?<=[.!?])\s+", text)]
    return {
        "sentence length": mean(lengths),
        "its spread": pstdev(lengths),
        "commas per word": text.count(",") / max(sum(lengths), 1),
    }


class Letters(Method):
    """A member of a stack: the likelihood of a text's bytes under each L1's frequencies."""

    options_class = MethodOptions

    def counts(self, texts):
        return np.array([np.bincount([*text.lower().encode()], minlength=256) for text in texts])

    def fit(self, train, validation, target):
        totals = np.ones((len(self.labels), 256))
        np.add.at(totals, self.label_numbers(train), self.counts(train["text"]))
        self.logs = np.log(totals / totals.sum(axis=1, keepdims=True))

    def score(self, texts):
        counts = self.counts(texts)
        sizes = np.maximum(counts.sum(axis=1), 1)
        return PieceScores.whole(counts @ self.logs.T / sizes[:, None], sizes)

    def save(self, folder: Path):
        save_file({"logs": self.logs}, folder / "letters.safetensors")

    def load(self, folder: Path):
        self.logs = load_file(folder / "letters.safetensors")["logs"]


class FocalTrainer(Trainer):
    """A loss in which the pieces that are already told right count for less."""

    def compute_loss(self, model, inputs, return_outputs=False, num_items_in_batch=None):
        labels = inputs.pop("labels")
        outputs = model(**inputs)
        losses = torch.nn.functional.cross_entropy(outputs.logits, labels, reduction="none")
        loss = ((1 - torch.exp(-losses)) ** 2 * losses).mean()
        return (loss, outputs) if return_outputs else loss
