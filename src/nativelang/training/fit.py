"""Fit a method, calibrate it on held-out authors, and adapt it to a target."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from nativelang.core.answers.familiarity import fit_familiarity
from nativelang.core.documents import column, data_digest, joined, without_labels
from nativelang.core.errors import InputError
from nativelang.core.method import Context, Method
from nativelang.core.pieces import PieceScores
from nativelang.core.progress import log
from nativelang.core.text.masking import can_mask
from nativelang.evaluation.summary import quick_metrics
from nativelang.identifier import Identifier
from nativelang.training.adapt import adapt
from nativelang.training.calibrate import calibrate, training_languages
from nativelang.training.genres import find_genres, warn_of_pooling
from nativelang.training.plan import Plan

if TYPE_CHECKING:
    from datasets import Dataset


@dataclass(frozen=True)
class Fitted:
    identifier: Identifier
    # The documents that calibrated it and their raw scores, or None if no author could be spared.
    held_out: tuple[Dataset, PieceScores] | None


def _new_method(documents: Dataset, plan: Plan, context: Context) -> Method:
    labels = sorted(set(column(documents, "label")))
    if len(labels) < 2:
        found = f"only one L1, {labels[0]}" if labels else "no documents"
        raise InputError(f"The training data has {found}. Add texts of other L1s, or check --label-column.")
    return plan.method_class(labels, plan.method_options, context)


def fit(
    documents: Dataset,
    plan: Plan,
    target: Dataset | None = None,
    work_dir: Path | None = None,
    resume: bool = False,
    metrics: Callable[[np.ndarray, np.ndarray], dict[str, float]] = quick_metrics,
    member_store: Callable[[Any], Any] | None = None,
) -> Fitted:
    """Train and calibrate. The labels of `target` never reach the method."""
    genres = {} if plan.pool_corpora else find_genres(documents, plan.seed)
    context = Context(plan.seed, work_dir, resume, metrics, plan.training_arguments, member_store)
    context = replace(context, neutral_typography=plan.typography == "neutral", genres=genres)
    method = _new_method(documents, plan, context)
    identifier = Identifier(plan.method_name, method, plan.preprocessing, training=_describe(documents, plan))
    if genres and method.tells_genres():
        log.info("The corpora are of %d genres, which are kept out of the L1s.", len(set(genres.values())))
        identifier.training["genres"] = genres
    if target is not None:
        plan.adaptation.shares(method.labels)  # a mistyped L1 shows before training
        target = without_labels(target)
        identifier.training["target_corpora"] = sorted(set(column(target, "corpus")))
    if plan.mask and not can_mask(identifier.languages):
        log.warning("Masking is made for English. In other languages it goes mostly by capital letters.")
    documents = plan.preprocessing.for_training(documents)
    target = None if target is None else plan.preprocessing.for_training(target)
    held_out = _fit_method(identifier, documents, target)

    def refit(extra: Dataset) -> None:
        nonlocal held_out
        again = replace(context, work_dir=work_dir and work_dir / "self-trained")
        identifier.method = _new_method(documents, plan, again)
        held_out = _fit_method(identifier, documents, target, extra)

    identifier.familiarity = fit_familiarity(documents, plan.seed)
    if target is not None:
        adapt(identifier, target, plan.adaptation, documents, refit)
    if held_out is None and not method.options.validation_share:
        log.info("With validation_share=0 the probabilities are not calibrated.")
    elif held_out is None:
        log.warning("No author could be held out, so the probabilities are not calibrated.")
    return Fitted(identifier, held_out)


def check_corpora(documents: Dataset, plan: Plan) -> None:
    """Warn of corpora that will be pooled unasked. A run does this once, however many fits it has."""
    if not plan.pool_corpora:
        warn_of_pooling(documents, _new_method(documents, plan, Context(plan.seed)), plan.method_name)


def may_hold_out(documents: Dataset, plan: Plan) -> bool:
    """False if it is plain, without training, that `fit` will have no held-out scores."""
    method = _new_method(documents, plan, Context(plan.seed))
    return method.held_out_plan(documents) == "own" or method.validation_split(documents) is not None


def _fit_method(
    identifier: Identifier, documents: Dataset, target: Dataset | None, extra: Dataset | None = None
) -> tuple[Dataset, PieceScores] | None:
    """`extra` rows have guessed labels, so they are learnt from and never held out."""
    method: Method = identifier.method
    everything = joined(documents, extra)
    how = method.held_out_plan(everything)
    identifier.training["held_out"] = how
    if how == "own":
        method.fit(everything, None, target)
        rows = method.held_out_rows(everything)
        rows = rows[rows < len(documents)]
        return calibrate(identifier, documents, rows, method.score_held_out) if len(rows) else None
    if (split := method.validation_split(documents)) is None:
        method.fit(everything, None, target)
        return None
    train, held_out = split
    method.fit(joined(train, extra), held_out, target)
    calibrated = calibrate(
        identifier, held_out, np.arange(len(held_out)), lambda texts, _: method.score(texts)
    )
    if how == "refit":
        method.fit(everything, None, target)
    return calibrated


def _describe(documents: Dataset, plan: Plan) -> dict[str, Any]:
    authors = column(documents, "author")
    return {
        "seed": plan.seed,
        "data_digest": data_digest(documents),
        "corpora": sorted(set(column(documents, "corpus"))),
        "languages": training_languages(documents),
        "documents": dict(sorted(Counter(column(documents, "label")).items())),
        "authors": len(set(authors)) if all(authors) else None,
    }
