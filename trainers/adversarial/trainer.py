"""The Trainer for domain-adversarial classifiers."""

from typing import Any

import numpy as np
import torch
from datasets import Dataset

from nativelang.trainers.adversarial.method import AdversarialOptions
from nativelang.trainers.adversarial.model import reversal_schedule
from nativelang.trainers.classifier.trainer import ClassifierTrainer
from nativelang.trainers.common.hardware import from_all_processes

_PARTS = ("label_loss", "domain_loss", "domain_accuracy")
_HEAD_SPEED = 10


class AdversarialTrainer(ClassifierTrainer):
    """Trains an `AdversarialModel`. Source and target rows have a `domain_labels` column.

    Every source piece is paired with a target piece, so each batch holds as many of both.
    """

    options: AdversarialOptions

    def __init__(self, *args: Any, target: Dataset | None) -> None:
        super().__init__(*args)
        self.target_dataset, self.reverse = target, self.options.form == "reversal"
        self._pairing = np.random.default_rng(self.args.seed).permutation(len(target or ()))
        self._parts: list[torch.Tensor] = []

    def settings(self) -> dict[str, Any]:
        # Held-out source authors reward the very cues that the adversary removes, so they
        # would pick an epoch from before it took effect.
        return {"patience": 0, "load_best_model_at_end": False} if self.options.weight else {}

    def own_rate(self) -> tuple[torch.nn.Module, float]:
        """The domain head learns faster than the encoder.

        If it lags, the encoder fools it by swapping the domains back and forth instead of hiding
        them, and that chase drowns out the L1s.
        """
        return self.model.domain_head, _HEAD_SPEED * self.args.learning_rate

    def compute_loss(self, model: torch.nn.Module, inputs: dict[str, Any], **_: Any) -> torch.Tensor:
        target, domains = None, inputs["domain_labels"][None]
        if self.target_dataset is not None:
            # Each epoch moves on through the target, so that all of a large one is seen.
            partners = self._pairing[self.visit_numbers(inputs["row"]) % len(self._pairing)]
            rows = self.target_dataset[partners.tolist()]
            target = dict(self.splitter.pad(rows["input_ids"]).to(domains.device))
            domains = torch.cat([domains, domains.new_tensor([rows["domain_labels"]])])
        outputs = model(
            inputs["input_ids"],
            inputs["attention_mask"],
            target=target,
            reversal=self._reversal(),
            domain_labels=domains.T if self.reverse else None,
            labels=inputs["labels"],
        )
        guesses, domains = outputs["domain_logits"].transpose(0, 1).flatten(0, 1), domains.flatten()
        label_loss = self.label_loss(outputs["logits"], inputs["labels"])
        domain_loss = torch.nn.functional.cross_entropy(guesses.float(), domains)
        accuracy = (guesses.argmax(dim=1) == domains).float().mean()
        self._parts.append(torch.stack([label_loss, domain_loss, accuracy]).detach())
        return label_loss + self.options.weight * domain_loss

    def log(self, logs: dict[str, float], *args: Any, **kwargs: Any) -> None:
        if "loss" in logs and self._parts:
            means = np.mean(from_all_processes([torch.stack(self._parts).mean(dim=0).tolist()]), axis=0)
            logs |= {**dict(zip(_PARTS, means.tolist(), strict=True)), "reversal": self._reversal()}
            self._parts.clear()
        super().log(logs, *args, **kwargs)

    def _reversal(self) -> float:
        # A reversal of -1 is no reversal: the two losses are simply added.
        return reversal_schedule(self.state.global_step / self.state.max_steps) if self.reverse else -1.0
