"""The parts of a stack, trained so that they can also score a text as if its author had been left out."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nativelang.core import Documents, column, log
from nativelang.methods.contract import Context, Method
from nativelang.methods.registry import method_class
from nativelang.splits.authors import assign_folds, number_groups, split_by_mask
from nativelang.stacking.ensemble.members import Input, Member
from nativelang.stacking.ensemble.meta import Meta, MetaOptions, fit_meta, spread_columns

NEVER = -1  # the fold of rows that always stay on the training side
_BATCH = 2000
_META_FOLDS = 5
_MOST_BAGS = 10  # enough to calibrate on


def score_texts(method: Method, texts: Sequence[str]) -> np.ndarray:
    """One row per text, where higher is better."""
    parts = (method.pooled(method.score(texts[at : at + _BATCH])) for at in range(0, len(texts), _BATCH))
    return np.concatenate([np.zeros((0, len(method.labels))), *parts])


@dataclass(frozen=True)
class Trained:
    """A trained member: its model of all the training texts, and those for held-out scores."""

    final: Method
    folds: np.ndarray = field(default_factory=lambda: np.zeros(0, int))  # of the training rows
    # The model that never saw each fold. There are none if `final` can leave an author out by itself.
    without: dict[int, Method] = field(default_factory=dict)

    def score(self, texts: Sequence[str]) -> np.ndarray:
        return score_texts(self.final, texts)

    def held_out(self, texts: Sequence[str], rows: np.ndarray) -> np.ndarray:
        labels = self.final.labels
        scores = np.empty((len(texts), len(labels)))
        if not self.without:
            for at in range(0, len(texts), _BATCH):
                part = slice(at, at + _BATCH)
                scores[part] = self.final.pooled(self.final.score_held_out(texts[part], rows[part]))
            return scores
        for fold in np.unique(self.folds[rows]).tolist():
            method, chosen = self.without[fold], np.flatnonzero(self.folds[rows] == fold)
            found = score_texts(method, [texts[number] for number in chosen.tolist()])
            scores[chosen] = spread_columns(found, [*map(labels.index, method.labels)], len(labels))
        return scores


class MemberJob(NamedTuple):
    """Everything that decides a trained member."""

    member: Member
    labels: list[str]
    train: Documents
    validation: Documents | None  # the stack's, which it will be calibrated on
    target: Documents | None
    folds: np.ndarray
    rows: np.ndarray  # those that will be held out
    context: Context


def train_member(job: MemberJob) -> Trained:
    """One model per fold, and a last one on all the training texts.

    A costly member with a single fold is trained only once, without that fold.
    """
    member, labels, train, _, target, folds, rows, context = job

    def new(labels: list[str], name: str) -> Method:
        work_dir = context.work_dir and context.work_dir / name
        return method_class(member.method)(labels, member.options, replace(context, work_dir=work_dir))

    def fit(method: Method, documents: Documents) -> Method:
        validation = None
        if method.held_out_plan(documents) == "validation" and (split := method.validation_split(documents)):
            documents, validation = split  # for its early stopping
        method.fit(documents, validation, target)
        return method

    final = new(labels, "final")
    plan, numbers = final.held_out_plan(train), sorted(set(folds.tolist()) - {NEVER})
    if plan == "own":
        fit(final, train)
        if np.isin(rows, final.held_out_rows(train)).all():  # a stack within a stack may have only a split
            return Trained(final, folds)
    if plan == "validation" and len(numbers) > 1:
        log.info("It is trained %d times. With --set held_out=split it would be once.", len(numbers) + 1)
    without = {}
    for fold in numbers:
        rest, held, _ = split_by_mask(train, folds == fold)
        known = set(column(rest, "label"))
        if plan == "validation" and len(numbers) == 1 and len(known) == len(labels):
            final.fit(rest, held, target)
            return Trained(final, folds, {fold: final})
        without[fold] = fit(new([label for label in labels if label in known], f"fold-{fold}"), rest)
    return Trained(final if plan == "own" else fit(final, train), folds, without)


@dataclass
class HeldOutMeta:
    """The meta-classifier, cross-validated. Calibrating on rows that it has learnt would make it too sure."""

    raw: np.ndarray
    truth: np.ndarray
    groups: np.ndarray
    forms: Sequence[Input]
    options: MetaOptions
    seed: int

    @cached_property
    def _folds(self) -> np.ndarray:
        labels = self.truth.astype(str).tolist()
        return assign_folds(labels, number_groups(self.groups), _META_FOLDS, self.seed)

    @cached_property
    def _without(self) -> dict[int, Meta]:
        options = replace(self.options, bags=min(self.options.bags, _MOST_BAGS))
        rests = {fold: self._folds != fold for fold in np.unique(self._folds).tolist()}
        return {
            fold: fit_meta(self.raw[rest], self.truth[rest], self.forms, options, self.seed)
            for fold, rest in rests.items()
        }

    def scores(self, raw: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Each row of `raw` is scored without the author of the training row beside it."""
        scores, folds = np.empty((len(raw), raw.shape[2])), self._folds[rows]
        for fold in np.unique(folds).tolist():
            scores[folds == fold] = self._without[fold].scores(raw[folds == fold])
        return scores
