"""Train a method, calibrate it on held-out authors, adapt it to a target, and save the model."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nativelang.answers.calibration import Calibration
from nativelang.answers.familiarity import Familiarity, fit_familiarity
from nativelang.answers.screening import texts_to_score
from nativelang.core import Documents, InputError, column, is_main_process, log
from nativelang.core.documents import data_digest, data_digests, joined, with_column
from nativelang.core.labels import NATIVE_CAUTION, NON_NATIVE
from nativelang.core.progress import wait_for_everyone
from nativelang.dataset_scripts.corpora.catalog import IMITATED
from nativelang.fitting.adapt import adapt
from nativelang.fitting.calibrate import HeldOutRows, calibrate, training_languages
from nativelang.fitting.extra import Extra, add_second_model, extra_settings
from nativelang.fitting.genres import find_genres, warn_of_pooling, without_telling_tasks
from nativelang.fitting.plan import Plan
from nativelang.fitting.teacher import find_teacher, inherited_corpora, inherited_histories
from nativelang.identifier import Identifier
from nativelang.methods.contract import Context, Method
from nativelang.methods.registry import check_savable
from nativelang.metrics.score_files import score_table
from nativelang.metrics.summary import quick_metrics
from nativelang.model_cards.history import History
from nativelang.splits.overlap import join_writers
from nativelang.storage.manifest import MANIFEST, TrainingSummary
from nativelang.storage.resuming import start_run
from nativelang.text.masking import can_mask

_ENOUGH_TO_FINE_TUNE = 10_000  # texts


class _Prepared(NamedTuple):
    """The data of one fit, with its texts as the method is to see them."""

    documents: Documents
    target: Documents | None
    calibration: Documents | None  # takes the place of held-out authors
    familiarity: Familiarity | None


def train(
    documents: Documents,
    plan: Plan,
    out: Path | None = None,
    target: Documents | None = None,
    *,
    extra: Extra | None = None,
    resume: bool = False,
    overwrite: bool = False,
) -> Identifier:
    """Fit a model that records whom it has seen. With `out`, save it there, and checkpoints in `out.work`."""
    check_corpora(documents, plan)
    if out is None:
        return _with_history(fit(documents, plan, target, extra=extra), documents, extra)
    check_savable(plan.method_name)
    settings = plan.settings() | {"data": data_digests(documents, target)} | extra_settings(extra)
    with start_run(out, MANIFEST, settings, resume, overwrite) as scratch:
        fitted = fit(documents, plan, target, scratch / "fit", resume, extra=extra)
        identifier = _with_history(fitted, documents, extra)
        if is_main_process():
            identifier.save_pretrained(out, overwrite=overwrite)
        wait_for_everyone()
    return identifier


def fit(
    documents: Documents,
    plan: Plan,
    target: Documents | None = None,
    work_dir: Path | None = None,
    resume: bool = False,
    metrics: Callable[[np.ndarray, np.ndarray], dict[str, float]] = quick_metrics,
    member_store: Callable[[Any], Any] | None = None,
    extra: Extra | None = None,
) -> Identifier:
    """Train, calibrate and adapt a model. Its `history.scores` are those of the held-out authors, if any."""
    steps = plan.preprocessing
    genres = {} if plan.pool_corpora else find_genres(documents, plan.seed)
    context = Context(plan.seed, work_dir, resume, metrics, plan.training_arguments, member_store)
    context = replace(context, genres=genres, teacher=partial(find_teacher, plan, extra))
    if extra:
        labelled, background = steps.for_training(extra.labelled), steps.for_training(extra.background)
        context = replace(context, extra=labelled or None, background=background or None)
    method = _new_method(documents, plan, context)
    training = _describe(documents, method, extra)
    if plan.own_code:
        training["code"] = plan.own_code
    if plan.mask and not can_mask(training["languages"]):
        log.warning("Masking is made for English. In other languages it goes mostly by capital letters.")
    if target is None:
        return _learn(method, _prepare(documents, None, extra, plan), plan, training, extra)

    shares = plan.adaptation.shares(method.labels)  # a mistyped L1 shows before training
    target = steps.with_neutral_texts(with_column(target, "label", [None] * len(target)))
    training["target_corpora"] = sorted(set(column(target, "corpus")))
    data = _prepare(documents, target, extra, plan)

    def self_train(guessed: Documents) -> Identifier:
        again = replace(context, work_dir=work_dir and work_dir / "self-trained")
        if plan.target_mix:  # without it, what looks like the target's genre may be its leading L1
            again = replace(again, target_shares=shares)
        return _learn(_new_method(documents, plan, again), data, plan, training, extra, guessed)

    identifier = _learn(method, data, plan, training, extra)
    return adapt(identifier, target, plan.adaptation, data.documents, self_train)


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


def _new_method(documents: Documents, plan: Plan, context: Context) -> Method:
    labels = sorted(set(column(documents, "label")))
    if len(labels) < 2:
        found = f"only one L1, {labels[0]}" if labels else "no documents"
        raise InputError(f"The training data has {found}. Add texts of other L1s, or check --label-column.")
    return plan.method_class(labels, plan.method_options, context)


def _describe(documents: Documents, method: Method, extra: Extra | None) -> TrainingSummary:
    """What is known of a model before it is trained."""
    authors, corpora = column(documents, "author"), sorted(set(column(documents, "corpus")))
    training: TrainingSummary = {
        "seed": method.context.seed,
        "data_digest": data_digest(documents),
        "corpora": corpora,
        "languages": training_languages(documents),
        "documents": dict(sorted(Counter(column(documents, "label")).items())),
        "authors": len(set(authors)) if all(authors) else None,
    }
    # Any other word may be a path, which often holds a user's name.
    flags = method.context.training_arguments.items()
    if kept := {k: v for k, v in flags if isinstance(v, int | float) or k in ("optim", "lr_scheduler_type")}:
        training["training_arguments"] = kept
    if NON_NATIVE in method.labels:
        training["caution"] = NATIVE_CAUTION
    if (genres := method.context.genres) and method.tells_genres():
        log.info("The corpora are of %d genres, which are kept out of the L1s.", len(set(genres.values())))
        training["genres"] = dict(genres)
    if extra and extra.calibration:
        training["calibrated_on"] = sorted(set(column(extra.calibration, "corpus")))
    if training.get("calibrated_on", corpora) == [IMITATED]:
        # Held-out imitations are nearly all told right, so they make a model far too sure of real texts.
        training["only_imitations"] = True
        log.warning("The model will give labels only once it has met real texts. Add --calibrate-on DATA.")
    if extra and extra.corpora:
        added = [name for name in extra.corpora if name not in corpora]
        counts = {"texts": len(extra.labelled), "background": len(extra.background)}
        training |= {"corpora": corpora + added, "extra": {"corpora": added, **counts}}
    return training


def _prepare(documents: Documents, target: Documents | None, extra: Extra | None, plan: Plan) -> _Prepared:
    steps, documents = plan.preprocessing, join_writers(documents)
    documents = steps.for_training(documents if plan.pool_corpora else without_telling_tasks(documents))
    calibration = steps.for_training(extra.calibration) if extra and extra.calibration else None
    familiarity = fit_familiarity(documents, plan.seed)
    if familiarity and calibration:
        familiarity = familiarity.halved().expecting(column(calibration, "text"))
    return _Prepared(documents, target and steps.for_training(target), calibration, familiarity)


def _fit_method(method: Method, how: str, data: _Prepared, guessed: Documents | None) -> HeldOutRows | None:
    """Fit the method by its held-out plan, `how`. Returns the rows that can calibrate it, if any."""
    if how == "own" and not data.calibration:
        method.fit(everything := joined(data.documents, guessed), None, data.target)
        rows = method.held_out_rows(everything)
        rows = rows[rows < len(data.documents)]
        return HeldOutRows.of(data.documents, rows, method.score_held_out) if len(rows) else None
    # Beside texts to calibrate on, held-out authors serve only for early stopping.
    split = method.validation_split(data.documents) if how == "validation" or not data.calibration else None
    train_side, validation = split or (data.documents, None)
    method.fit(joined(train_side, guessed), validation, data.target)
    if not (held_out := data.calibration or validation):
        return None
    return HeldOutRows.of(held_out, np.arange(len(held_out)), lambda texts, _: method.score(texts))


def _learn(
    main: Method,
    data: _Prepared,
    plan: Plan,
    training: TrainingSummary,
    extra: Extra | None,
    guessed: Documents | None = None,
) -> Identifier:
    """Fit and calibrate a new method. `guessed` rows have a model's own labels, and are never held out."""
    everything, training = joined(data.documents, guessed), training.copy()
    how = main.held_out_plan(everything)
    if not data.calibration:
        training["held_out"] = how
    if any(not all(column(part, "author")) for part in (guessed, extra and extra.labelled) if part):
        training["added_anonymous"] = True

    method, calibration = main, Calibration()
    if held_out := _fit_method(main, how, data, guessed):
        if extra and main.takes_second_model and (second := extra.model(plan)):
            method, held_out, weight = add_second_model(main, second, extra, held_out, data.familiarity)
            training["extra"] = training["extra"] | {"weight": weight, "grows": True}
        calibration, sample, pieces = calibrate(method, held_out, training["documents"])
        if how == "refit" and not data.calibration:
            main.fit(everything, None, data.target)
    model = Identifier(plan.method_name, method, plan.preprocessing, calibration, training, data.familiarity)
    if not held_out:
        _warn_uncalibrated(main, extra)
        return model
    texts = texts_to_score(sample)
    found = model.assess(texts, plan.preprocessing.words(texts), pieces)
    scores = score_table(sample, found, method, calibration, "held-out")
    return replace(model, history=History(scores=scores.with_details(method=plan.method_name)))


def _warn_uncalibrated(method: Method, extra: Extra | None) -> None:
    if method.options.validation_share:
        log.warning("No author could be held out, so the probabilities are not calibrated.")
    else:
        log.info("With validation_share=0 the probabilities are not calibrated.")
    if extra and extra.labelled and method.takes_second_model:
        log.warning("With no held-out author to weigh them on, the extra texts of these L1s are not used.")


def _with_history(fitted: Identifier, documents: Documents, extra: Extra | None) -> Identifier:
    """The model with a record of the writers that it has seen, and of the corpora whose terms bind it."""
    training, options = fitted.training.copy(), fitted.method.options
    if inherited := inherited_corpora(options):
        training["checkpoint_corpora"] = inherited
    seen = joined(documents, extra and extra.documents)
    # Calibration texts stay fit for a test, and their terms do not bind the model, unless they had
    # a say in which L1 is likeliest.
    if extra and extra.calibration and (fitted.calibration.offsets or extra.labelled):
        seen = joined(seen, extra.calibration)
        training["tuning_corpora"] = training["calibrated_on"]
    history = History.of_training(seen, training["data_digest"], inherited_histories(options))
    return replace(fitted, training=training, history=replace(history, scores=fitted.history.scores))
