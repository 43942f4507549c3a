"""Train a model to keep: a fit, with what its card and later checks need, in a run that can be resumed."""

from dataclasses import replace
from pathlib import Path

from nativelang.core.documents import Documents, data_digests, joined
from nativelang.core.options import checkpoints
from nativelang.core.progress import is_main_process, wait_for_everyone
from nativelang.fitting.extra import Extra, extra_settings
from nativelang.fitting.fit import Fitted, check_corpora, fit
from nativelang.fitting.plan import Plan
from nativelang.fitting.scoring import score_table
from nativelang.fitting.teacher import inherited_histories
from nativelang.identifier import Identifier
from nativelang.methods.pieces import pool
from nativelang.methods.registry import check_savable
from nativelang.model_cards.history import History
from nativelang.model_cards.provenance import checkpoint_corpora
from nativelang.storage.manifest import MANIFEST
from nativelang.storage.resuming import start_run


def _with_history(fitted: Fitted, documents: Documents, extra: Extra | None) -> Identifier:
    identifier, method = fitted.identifier, fitted.identifier.method
    # The terms of what a checkpoint had learnt bind this model too.
    if inherited := {corpus for name in checkpoints(method.options) for corpus in checkpoint_corpora(name)}:
        identifier.training["checkpoint_corpora"] = sorted(
            {*inherited, *identifier.training.get("checkpoint_corpora", [])}
        )
    seen = joined(documents, extra and extra.documents)
    # Calibration texts stay fit for a test, and their terms do not bind the model, unless they had
    # a say in which L1 is likeliest.
    if extra and extra.calibration and (identifier.calibration.offsets or len(extra.labelled)):
        seen = joined(seen, extra.calibration)
        identifier.training["tuning_corpora"] = identifier.training["calibrated_on"]
    identifier.history = History.of_training(
        seen, identifier.training["data_digest"], inherited_histories(method.options)
    )
    if fitted.held_out is not None:
        held_out, pieces = fitted.held_out
        # A shift to a target is right only there, and these authors are of the training corpus.
        unshifted = replace(identifier, calibration=replace(identifier.calibration, shift=None))
        table = score_table(unshifted, held_out, "held-out", pieces)
        raw = replace(table, scores=pool(pieces, method.score_kind), kind=method.score_kind)
        identifier.history = replace(identifier.history, scores=table, raw_scores=raw)
    return identifier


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
    """With `out`, the model is saved there, and checkpoints are kept in `out.work`."""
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
