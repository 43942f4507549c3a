"""The Trainer for domain-adversarial classifiers."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from datasets import Dataset

from nativelang.trainers.adversarial.model import reversal_schedule
from nativelang.trainers.classifier.trainer import ClassifierArguments, ClassifierTrainer
from nativelang.trainers.common.hardware import from_all_processes

_PARTS = ("label_loss", "domain_loss", "domain_accuracy")
_HEAD_SPEED = 10


@dataclass
class AdversarialArguments(ClassifierArguments):
    domain_weight: float = field(default=0.1, metadata={"help": "The domain loss's share of the gradient."})
    reverse: bool = field(default=True, metadata={"help": "Reverse that gradient, on a rising schedule."})


class AdversarialTrainer(ClassifierTrainer):
    """Trains an `AdversarialModel`. Source and target rows have a `domain_labels` column.

    Every source piece is paired with a target piece, so each batch holds as many of both.
    """

    def __init__(self, *, target_dataset: Dataset | None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.target_dataset = target_dataset
        self._pairing = np.random.default_rng(self.args.seed).permutation(len(target_dataset or ()))
        self._parts: list[torch.Tensor] = []

    def create_optimizer(self, *args: Any, **kwargs: Any) -> torch.optim.Optimizer:
        """The domain head learns faster than the encoder.

        If it lags, the encoder fools it by swapping the domains back and forth instead of hiding
        them, and that chase drowns out the L1s.
        """
        optimizer = super().create_optimizer(*args, **kwargs)
        head = list(self.model.domain_head.parameters())
        for group in optimizer.param_groups:
            group["params"] = [weight for weight in group["params"] if not any(weight is own for own in head)]
        optimizer.add_param_group({"params": head, "lr": _HEAD_SPEED * self.args.learning_rate})
        return optimizer

    def collate(self, rows: list[dict[str, Any]]) -> dict[str, torch.Tensor]:
        extra = {name: torch.tensor([row[name] for row in rows]) for name in ("domain_labels", "row")}
        return {**super().collate(rows), **extra}

    def compute_loss(
        self, model: torch.nn.Module, inputs: dict[str, Any], return_outputs: bool = False, **_: Any
    ) -> Any:
        target, domains = None, inputs["domain_labels"][None]
        if self.target_dataset is not None:
            # Each epoch moves on through the target, so that all of a large one is seen.
            partners = self._pairing[self.visit_numbers(inputs["row"]) % len(self._pairing)]
            rows = self.target_dataset[partners.tolist()]
            target = {
                name: ids.to(domains.device) for name, ids in self.cutter.pad(rows["input_ids"]).items()
            }
            domains = torch.cat([domains, domains.new_tensor([rows["domain_labels"]])])
        outputs = model(
            inputs["input_ids"],
            inputs["attention_mask"],
            target=target,
            reversal=self._reversal(),
            domain_labels=domains.T if self.args.reverse else None,
        )
        guesses, domains = outputs["domain_logits"].transpose(0, 1).flatten(0, 1), domains.flatten()
        label_loss = self.label_loss(outputs["logits"], inputs["labels"])
        domain_loss = torch.nn.functional.cross_entropy(guesses.float(), domains)
        accuracy = (guesses.argmax(dim=1) == domains).float().mean()
        self._parts.append(torch.stack([label_loss, domain_loss, accuracy]).detach())
        loss = label_loss + self.args.domain_weight * domain_loss
        return (loss, outputs) if return_outputs else loss

    def log(self, logs: dict[str, float], *args: Any, **kwargs: Any) -> None:
        if "loss" in logs and self._parts:
            means = np.mean(from_all_processes([torch.stack(self._parts).mean(dim=0).tolist()]), axis=0)
            logs |= {**dict(zip(_PARTS, means.tolist(), strict=True)), "reversal": self._reversal()}
            self._parts.clear()
        super().log(logs, *args, **kwargs)

    def _reversal(self) -> float:
        # A reversal of -1 is no reversal: the two losses are simply added.
        return reversal_schedule(self.state.global_step / self.state.max_steps) if self.args.reverse else -1.0
