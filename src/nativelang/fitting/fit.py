"""Fit a method, calibrate it on held-out authors, and adapt it to a target."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from nativelang.answers.familiarity import fit_familiarity
from nativelang.core.documents import Documents, column, data_digest, joined, without_labels
from nativelang.core.errors import InputError
from nativelang.core.labels import NATIVE_CAUTION, NON_NATIVE
from nativelang.core.progress import log
from nativelang.dataset_scripts.corpora.catalog import IMITATED
from nativelang.fitting.adapt import adapt
from nativelang.fitting.calibrate import Scorer, calibrate, training_languages
from nativelang.fitting.extra import Extra, add_second_model
from nativelang.fitting.genres import find_genres, warn_of_pooling, without_telling_tasks
from nativelang.fitting.plan import Plan
from nativelang.fitting.teacher import find_teacher
from nativelang.identifier import Identifier
from nativelang.methods.contract import Context, Method
from nativelang.methods.pieces import PieceScores
from nativelang.metrics.summary import quick_metrics
from nativelang.splits.overlap import join_writers
from nativelang.text.masking import can_mask

_ENOUGH_TO_FINE_TUNE = 10_000


@dataclass(frozen=True)
class Fitted:
    identifier: Identifier
    # The documents that calibrated it and their raw scores, or None if no author could be spared.
    held_out: tuple[Documents, PieceScores] | None


def _new_method(documents: Documents, plan: Plan, context: Context) -> Method:
    labels = sorted(set(column(documents, "label")))
    if len(labels) < 2:
        found = f"only one L1, {labels[0]}" if labels else "no documents"
        raise InputError(f"The training data has {found}. Add texts of other L1s, or check --label-column.")
    return plan.method_class(labels, plan.method_options, context)


def fit(
    documents: Documents,
    plan: Plan,
    target: Documents | None = None,
    work_dir: Path | None = None,
    resume: bool = False,
    metrics: Callable[[np.ndarray, np.ndarray], dict[str, float]] = quick_metrics,
    member_store: Callable[[Any], Any] | None = None,
    extra: Extra | None = None,
) -> Fitted:
    """Train and calibrate. The labels of `target` never reach the method."""
    genres = {} if plan.pool_corpora else find_genres(documents, plan.seed)
    context = Context(plan.seed, work_dir, resume, metrics, plan.training_arguments, member_store)
    inherited: set[str] = set()
    context = replace(context, genres=genres, teacher=partial(find_teacher, corpora=inherited))
    if extra and len(extra.background):
        context = replace(context, background=plan.preprocessing.for_training(extra.background))
    method = _new_method(documents, plan, context)
    identifier = Identifier(plan.method_name, method, plan.preprocessing, training=_describe(documents, plan))
    if NON_NATIVE in method.labels:
        identifier.training["caution"] = NATIVE_CAUTION
    if genres and method.tells_genres():
        log.info("The corpora are of %d genres, which are kept out of the L1s.", len(set(genres.values())))
        identifier.training["genres"] = genres
    real = None
    if extra and extra.calibration:
        real = plan.preprocessing.for_training(extra.calibration)
        identifier.training["calibrated_on"] = sorted(set(column(real, "corpus")))
    if identifier.training.get("calibrated_on", identifier.training["corpora"]) == [IMITATED]:
        # Held-out imitations are nearly all told right, so they make a model far too sure of real texts.
        identifier.training["only_imitations"] = True
        log.warning("The model will give labels only once it has met real texts. Add --calibrate-on DATA.")
    if extra and extra.corpora:
        own, counts = identifier.training["corpora"], (len(extra.labelled), len(extra.background))
        added = [name for name in extra.corpora if name not in own]
        identifier.training["corpora"] = own + added
        identifier.training["extra"] = {"corpora": added, "texts": counts[0], "background": counts[1]}
    if target is not None:
        plan.adaptation.shares(method.labels)  # a mistyped L1 shows before training
        target = without_labels(target)
        identifier.training["target_corpora"] = sorted(set(column(target, "corpus")))
    if plan.mask and not can_mask(identifier.languages):
        log.warning("Masking is made for English. In other languages it goes mostly by capital letters.")
    documents = join_writers(documents)
    if not plan.pool_corpora:
        documents = without_telling_tasks(documents)
    documents = plan.preprocessing.for_training(documents)
    target = None if target is None else plan.preprocessing.for_training(target)
    identifier.familiarity = fit_familiarity(documents, plan.seed)
    if identifier.familiarity and real is not None:
        identifier.familiarity = identifier.familiarity.halved().expecting(column(real, "text"))
    held_out = _fit_method(identifier, documents, plan, target, extra, real)

    def refit(guessed: Documents) -> None:
        nonlocal held_out
        again = replace(context, work_dir=work_dir and work_dir / "self-trained")
        if plan.target_mix:  # without it, what looks like the target's genre may be its leading L1
            again = replace(again, target_shares=plan.adaptation.shares(method.labels))
        identifier.method = _new_method(documents, plan, again)
        held_out = _fit_method(identifier, documents, plan, target, extra, real, guessed)

    if inherited:
        identifier.training["checkpoint_corpora"] = sorted(inherited)
    if target is not None:
        adapt(identifier, target, plan.adaptation, documents, refit)
    if held_out is None and not method.options.validation_share:
        log.info("With validation_share=0 the probabilities are not calibrated.")
    elif held_out is None:
        log.warning("No author could be held out, so the probabilities are not calibrated.")
    if held_out is None and extra and len(extra.labelled):
        log.warning("With no held-out author to weigh them on, the extra texts of these L1s are not used.")
    return Fitted(identifier, held_out)


def check_corpora(documents: Documents, plan: Plan) -> None:
    """Warn of data that does not suit the plan. A run does this once, however many fits it has."""
    if plan.method_name == "classifier" and len(documents) < _ENOUGH_TO_FINE_TUNE:
        log.info("With so few texts, --method distilled trains a far more accurate transformer.")
    if not plan.pool_corpora:
        warn_of_pooling(documents, _new_method(documents, plan, Context(plan.seed)), plan.method_name)


def may_hold_out(documents: Documents, plan: Plan) -> bool:
    """False if it is plain, without training, that `fit` will have no held-out scores."""
    method = _new_method(documents, plan, Context(plan.seed))
    return method.held_out_plan(documents) == "own" or method.validation_split(documents) is not None


def _fit_method(
    identifier: Identifier,
    documents: Documents,
    plan: Plan,
    target: Documents | None,
    extra: Extra | None,
    real: Documents | None,
    guessed: Documents | None = None,
) -> tuple[Documents, PieceScores] | None:
    """Fit the method and calibrate it: on the `real` documents if there are any, or else on held-out ones.

    `guessed` rows have the model's own labels, so they are learnt from and never held out. Imitations
    calibrate only where nothing else can.
    """

    def calibrated_on(part: Documents, rows: np.ndarray, score: Scorer) -> tuple[Documents, PieceScores]:
        is_real = np.array(column(part, "corpus"))[rows] != IMITATED
        rows = rows[is_real] if is_real.any() else rows
        score = add_second_model(identifier, extra, plan, part, rows, score) if extra else score
        return calibrate(identifier, part, rows, score)

    method: Method = identifier.method
    everything = joined(documents, guessed)
    added = (part for part in (guessed, extra and extra.labelled) if part)
    if not all(author for part in added for author in column(part, "author")):
        identifier.training["added_anonymous"] = True  # which `push` must know
    how = method.held_out_plan(everything)
    if real is not None:
        split = method.validation_split(documents) if how == "validation" else None  # for early stopping
        method.fit(joined(split[0], guessed) if split else everything, split and split[1], target)
        return calibrated_on(real, np.arange(len(real)), lambda texts, _: method.score(texts))
    identifier.training["held_out"] = how
    if how == "own":
        method.fit(everything, None, target)
        rows = method.held_out_rows(everything)
        rows = rows[rows < len(documents)]
        return calibrated_on(documents, rows, method.score_held_out) if len(rows) else None
    if (split := method.validation_split(documents)) is None:
        method.fit(everything, None, target)
        return None
    train, held_out = split
    method.fit(joined(train, guessed), held_out, target)
    calibrated = calibrated_on(held_out, np.arange(len(held_out)), lambda texts, _: method.score(texts))
    if how == "refit":
        method.fit(everything, None, target)
    return calibrated


def _describe(documents: Documents, plan: Plan) -> dict[str, Any]:
    authors = column(documents, "author")
    return {
        "seed": plan.seed,
        "data_digest": data_digest(documents),
        "corpora": sorted(set(column(documents, "corpus"))),
        "languages": training_languages(documents),
        "documents": dict(sorted(Counter(column(documents, "label")).items())),
        "authors": len(set(authors)) if all(authors) else None,
    }
