"""The `adversarial` method: a classifier trained to hide which corpus or prompt a text is from."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from nativelang.core.documents import Documents, column, document_keys, text_keys
from nativelang.core.errors import InputError
from nativelang.core.options import option
from nativelang.core.progress import log
from nativelang.splits.authors import number_groups
from nativelang.trainers.classifier.method import Classifier, ClassifierOptions


@dataclass(frozen=True)
class AdversarialOptions(ClassifierOptions):
    domains: Literal["auto", "corpus", "prompt", "domain"] = option(
        "auto", "the field to hide: corpus, prompt or domain; auto takes the first of them that varies"
    )
    weight: float = option(0.1, "weight of the domain loss; 0 gives the plain classifier", low=0)
    fooled_at: float = option(
        1.0, "a piece stops pushing once its domain's probability is this share of chance", low=0, high=1
    )
    form: Literal["reversal", "published"] = option(
        "reversal", "reversal, or published: the losses added, with no reversal or schedule"
    )
    paced: bool = option(True, "reverse a piece's gradient by how well its L1 is learnt")


def _from_target(train: Documents, target: Documents) -> list[bool]:
    """Per training and then target document, whether it is the target's, as those of self-training are."""
    theirs = set(zip(document_keys(target), text_keys(target), strict=True))
    borrowed = [key in theirs for key in zip(document_keys(train), text_keys(train), strict=True)]
    # A target that holds all the training texts would leave no source.
    return ([False] * len(train) if all(borrowed) else borrowed) + [True] * len(target)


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


class Adversarial(Classifier):
    """Once trained, it is a plain classifier: the domain head is thrown away."""

    options_class = AdversarialOptions
    default_adaptation = "none"

    options: AdversarialOptions

    def tells_genres(self) -> bool:
        return False

    def fit(self, train: Documents, validation: Documents | None, target: Documents | None) -> None:
        from nativelang.trainers.adversarial.trainer import AdversarialModel, AdversarialTrainer

        domains = number_domains(train, target, self.options.domains)
        classifier = self._new_model()
        summary_first = self.splitter.tokenizer.cls_token_id in self.splitter.prefix
        model = AdversarialModel(
            classifier, int(domains.max()) + 1, summary_first, self.options.fooled_at, self.options.paced
        )
        pieces = self._labelled_pieces(train, domain_labels=domains), self._labelled_pieces(validation)
        others = self.splitter.dataset(target, domain_labels=domains[len(train) :]) if target else None
        trainer = AdversarialTrainer(model, self.splitter, self.options, self.context, *pieces, target=others)
        self.model = self._merged(trainer.run().classifier)
