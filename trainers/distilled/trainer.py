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
