"""Train a domain-adversarial classifier, which learns the L1 while it hides the corpus or prompt.

    accelerate launch trainers/train_dann.py --data essays.csv --target posts.csv --output_dir model

`nativelang train --method adversarial` runs the same class.
"""

if __name__ == "__main__":
    from nativelang.cli.main import run_script

    run_script(__file__)  # runs `main` below, and reports a mistake or a missing library in one line

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from torch import nn

from nativelang.core import Documents, InputError, column, log
from nativelang.core.documents import document_keys, text_keys
from nativelang.splits.authors import number_groups
from nativelang.trainers.base_trainer import BaseTrainer
from nativelang.trainers.hardware import from_all_processes
from nativelang.trainers.options import AdversarialOptions
from nativelang.trainers.tokenization import TextSplitter
from nativelang.trainers.train_cls import Classifier, ClassifierTrainer

_FULL_PACE = 10
_HEAD_RATE_FACTOR = 10
_LOGGED = ("label_loss", "domain_loss", "domain_accuracy")


def main(argv: Sequence[str] | None = None) -> None:
    from nativelang.cli import script  # not at the top, since loading a saved model imports this file

    args, plan = script.parse_arguments("adversarial", Adversarial, argv)
    data = script.load_data(args, plan)
    script.train_and_save(args, plan, *data)  # calls `fit` below, and then calibrates
    script.push_to_hub(args)


class Adversarial(Classifier):
    """The `adversarial` method. Once trained, it is a plain classifier: the domain head is thrown away."""

    options_class = AdversarialOptions
    default_adaptation = "none"

    options: AdversarialOptions

    def fit(self, train: Documents, validation: Documents | None, target: Documents | None) -> None:
        options = self.options
        domains = number_domains(train, target, options.domains)
        self.splitter = splitter = TextSplitter(options.model, options.max_tokens)
        summary_first = splitter.tokenizer.cls_token_id in splitter.prefix
        trainer = AdversarialTrainer(
            model=AdversarialModel(self.new_model(), int(domains.max()) + 1, summary_first, options),
            splitter=splitter,
            options=options,
            context=self.context,
            train_dataset=self.tokenize(train, domain_labels=domains),
            eval_dataset=self.tokenize(validation),
            target_dataset=splitter.dataset(target, domain_labels=domains[len(train) :]) if target else None,
        )
        self.model = self.merge_adapters(trainer.run().classifier)

    def tells_genres(self) -> bool:
        return False


class AdversarialModel(nn.Module):
    """Both heads run inside `forward`: DistributedDataParallel tracks nothing outside it.

    `summary_first` says whether the classifier reads a piece's first token, as BERT does, or its
    last, as GPT-2 does. The domain head reads the same one.
    """

    def __init__(
        self, classifier: nn.Module, domains: int, summary_first: bool, options: AdversarialOptions
    ) -> None:
        super().__init__()
        self.classifier, self.summary_first, self.options = classifier, summary_first, options
        width = classifier.config.get_text_config().hidden_size
        self.domain_head = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, domains))

    def forward(
        self,
        input_ids: torch.Tensor,
        attention_mask: torch.Tensor,
        target: dict[str, torch.Tensor] | None = None,
        reversal: float | None = None,
        domain_labels: torch.Tensor | None = None,
        labels: torch.Tensor | None = None,
    ) -> dict[str, torch.Tensor]:
        """The source's L1 logits, and with `reversal` the domain logits of the source and then the target.

        With `domain_labels`, a piece sends no gradient back once its true domain gets under
        `fooled_at` times an even share. The loss has no ceiling, and an encoder that goes on raising
        it learns no L1.
        """
        logits, features = self._encode(input_ids, attention_mask)
        if reversal is None:
            return {"logits": logits}
        if target is not None:
            # The source must get the dropout that it would get in a plain classifier, or a
            # comparison of the two would also be one of random seeds.
            gpus = [input_ids.device] if input_ids.is_cuda else []
            with torch.random.fork_rng(gpus):
                features = torch.cat([features, self._encode(**target)[1]])
        strength: float | torch.Tensor = reversal
        if domain_labels is not None:
            belief = self.domain_head(features.detach()).softmax(dim=1)
            not_yet_fooled = (
                belief.gather(1, domain_labels[:, None]) >= self.options.fooled_at / belief.shape[1]
            )
            strength = reversal * not_yet_fooled.to(features.dtype)
            if self.options.paced and labels is not None:
                strength = strength * pace(logits, labels).repeat(len(features) // len(logits), 1)
        return {"logits": logits, "domain_logits": self.domain_head(reverse_gradient(features, strength))}

    def activation_checkpointing_enable(self, **settings: Any) -> None:
        self.classifier.activation_checkpointing_enable(**settings)

    def gradient_checkpointing_enable(self, **settings: Any) -> None:
        """The same, by the name that transformers 5.17 calls."""
        self.classifier.gradient_checkpointing_enable(**settings)

    def _encode(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> tuple[torch.Tensor, ...]:
        outputs = self.classifier(input_ids, attention_mask=attention_mask, output_hidden_states=True)
        states = (outputs.get("hidden_states") or outputs["decoder_hidden_states"])[-1]
        position = 0 if self.summary_first else attention_mask.cumsum(dim=1).argmax(dim=1)
        return outputs["logits"], states[torch.arange(len(states), device=states.device), position]


class AdversarialTrainer(ClassifierTrainer):
    """Trains an `AdversarialModel`. Source and target rows have a `domain_labels` column.

    Every source piece is paired with a target piece, so each batch holds as many of both.
    """

    collate = BaseTrainer.collate

    def __init__(self, options: AdversarialOptions, target_dataset: Dataset | None, **kwargs: Any) -> None:
        if options.weight:
            # Held-out source authors reward the very cues that the adversary removes, so they
            # would pick an epoch from before it took effect.
            options = replace(options, patience=0)
        super().__init__(options=options, **kwargs)
        self.target_dataset, self.domain_weight = target_dataset, options.weight
        self.reverse = options.form == "reversal"
        self._pairing = np.random.default_rng(self.args.seed).permutation(len(target_dataset or ()))
        self._parts: list[torch.Tensor] = []
        # If the domain head lags, the encoder fools it by swapping the domains back and forth instead of
        # hiding them, and that chase drowns out the L1s.
        self.own_rates[self.model.domain_head] = _HEAD_RATE_FACTOR * self.args.learning_rate

    def compute_loss(self, model: torch.nn.Module, inputs: dict[str, Any], *_: Any, **__: Any) -> Any:
        target, domains = None, inputs["domain_labels"]
        if self.target_dataset is not None:
            # Each epoch moves on through the target, so that all of a large one is seen.
            partners = self._pairing[self.example_seeds(inputs["row"]) % len(self._pairing)]
            rows = self.target_dataset[partners.tolist()]
            target = dict(self.splitter.pad(rows["input_ids"]).to(domains.device))
            domains = torch.cat([domains, domains.new_tensor(rows["domain_labels"])])
        outputs = model(
            **self.splitter.pad(inputs["pieces"]).to(domains.device),
            target=target,
            reversal=self._reversal(),
            domain_labels=domains if self.reverse else None,
            labels=inputs["labels"],
        )
        label_loss = self.label_loss(outputs["logits"], inputs["labels"])
        domain_loss = torch.nn.functional.cross_entropy(outputs["domain_logits"].float(), domains)
        accuracy = (outputs["domain_logits"].argmax(dim=1) == domains).float().mean()
        self._parts.append(torch.stack([label_loss, domain_loss, accuracy]).detach())
        return label_loss + self.domain_weight * domain_loss

    def log(self, logs: dict[str, float], *args: Any, **kwargs: Any) -> None:
        if "loss" in logs and self._parts:
            means = np.mean(from_all_processes([torch.stack(self._parts).mean(dim=0).tolist()]), axis=0)
            logs |= {**dict(zip(_LOGGED, means.tolist(), strict=True)), "reversal": self._reversal()}
            self._parts.clear()
        super().log(logs, *args, **kwargs)

    def _reversal(self) -> float:
        # A reversal of -1 is no reversal: the two losses are simply added.
        return reversal_schedule(self.state.global_step / self.state.max_steps) if self.reverse else -1.0


def reverse_gradient(features: torch.Tensor, strength: float | torch.Tensor) -> torch.Tensor:
    """`features` unchanged, but their gradient is multiplied by -`strength` on its way back."""
    passing = features.view_as(features)
    if passing.requires_grad:
        passing.register_hook(lambda gradient: -strength * gradient)
    return passing


def reversal_schedule(progress: float) -> float:
    """From 0 to nearly 1 (Ganin et al. 2016), so that an untrained domain head does no harm."""
    return 2 / (1 + math.exp(-10 * progress)) - 1


def pace(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """A factor for each row's reversed gradient: 0 while its L1 is a guess, and greatest once it is certain.

    An encoder that knows no L1 yet hides the domain most easily by forgetting the text. One that is
    sure may rest on a cue of the source alone, and only a strong push makes it look further.
    """
    chance = 1 / logits.shape[1]
    right = logits.detach().float().softmax(dim=1).gather(1, labels[:, None])
    return _FULL_PACE * ((right - chance) / (1 - chance)).clamp(min=0)


def number_domains(train: Documents, target: Documents | None, field: str) -> np.ndarray:
    """A domain number for each training document, and then for each target document."""
    from_target = _from_target(train, target) if target else []
    for name in ("corpus", "prompt", "domain") if field == "auto" else (field,):
        keys: list[object] = column(train, name)
        if target:
            # A target is another domain even if its corpus has the same name, or it names no prompt.
            keys = [
                ("target", key) if theirs and (name == "corpus" or not key) else key
                for key, theirs in zip(keys + column(target, name), from_target, strict=True)
            ]
        numbers = number_groups(keys)
        if numbers.max() > 0:
            log.info("Training against %d domains, by %s.", numbers.max() + 1, name)
            return numbers
    raise InputError(
        "Method adversarial needs two or more domains, and the training texts all have the same "
        f"{'corpus, prompt and domain' if field == 'auto' else field}. Add unlabelled text with --target."
    )


def _from_target(train: Documents, target: Documents) -> list[bool]:
    """Per training and then target document, whether it is the target's, as those of self-training are."""
    theirs = set(zip(document_keys(target), text_keys(target), strict=True))
    borrowed = [key in theirs for key in zip(document_keys(train), text_keys(train), strict=True)]
    # A target that holds all the training texts would leave no source.
    return ([False] * len(train) if all(borrowed) else borrowed) + [True] * len(target)
