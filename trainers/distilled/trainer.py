"""The Trainer that brings a classifier's logits close to a teacher's scores."""

from typing import Any

import numpy as np
import torch

from nativelang.core.documents import column
from nativelang.trainers.classifier.trainer import DocumentTrainer
from nativelang.trainers.distilled.lessons import Lessons

# How many windows make one example, update by update. Single windows teach the most. The longer runs
# are for `pipeline`, which reads a text whole.
_JOINED = (1, 1, 1, 4, 1, 1, 1, 32)


class DistillationTrainer(DocumentTrainer):
    """Its rows are the passages of `lessons`."""

    def __init__(self, *args: Any, lessons: Lessons) -> None:
        super().__init__(*args)
        self.lessons = lessons
        # Dividing by a constant weighs all windows alike, however a batch is split.
        self._windows_per_passage = max(1.0, np.mean(column(self.train_dataset, "tokens")) / lessons.window)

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
