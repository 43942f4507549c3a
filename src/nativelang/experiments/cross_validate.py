"""Cross-validation over authors."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from nativelang.audit.findings import audit_warnings
from nativelang.core.display.progress import log
from nativelang.core.documents import Documents, column, data_digests
from nativelang.core.folds import folds_digest, split_fold
from nativelang.core.processes import is_main_process, wait_for_everyone
from nativelang.core.scores.table import ScoreTable, read_scores, write_scores
from nativelang.core.storage.resuming import start_run
from nativelang.dataset_scripts.cache import package_digest
from nativelang.experiments.checks import add_up, with_checks, with_retrained
from nativelang.experiments.fold import Check, fit_and_score, join_folds, without_inherited
from nativelang.experiments.results import METRICS, Result
from nativelang.experiments.stack_scores import has_file_members, out_of_fold_with_files
from nativelang.training.extra import Extra, extra_settings
from nativelang.training.fit import check_corpora, fit
from nativelang.training.plan import Plan


def out_of_fold(
    documents: Documents,
    folds: np.ndarray,
    plan: Plan,
    scratch: Path | None = None,
    target: Documents | None = None,
    only: Sequence[int] = (),
    resume: bool = False,
    check: Check | None = None,
    extra: Extra | None = None,
) -> ScoreTable:
    """Each document's scores from a model that never saw its author. Finished folds are kept in `scratch`."""
    chosen = sorted(set(only or folds.tolist()))
    sides = [split_fold(documents, folds, fold) for fold in chosen]
    if has_file_members(plan):

        def run(member: Plan, name: str) -> ScoreTable:
            return out_of_fold(
                documents, folds, member, scratch and scratch / name, target, (), resume, extra=extra
            )

        stacked = out_of_fold_with_files(documents, folds, plan, run)
        return stacked.select(np.flatnonzero(np.isin(folds, chosen)))

    def score(fold: int, train: Documents, test: Documents) -> ScoreTable:
        work_dir = scratch and scratch / f"fold-{fold}"
        finished = work_dir and work_dir.with_suffix(".parquet")
        if resume and finished and finished.exists():
            log.info("Fold %d is already done.", fold)
            return read_scores(finished)
        log.info("Fold %d: training on %d documents, testing on %d.", fold, len(train), len(test))
        (scored,) = fit_and_score(
            lambda: fit(train, plan, target, work_dir, resume, extra=extra).identifier, [test], check
        )
        if finished and is_main_process():
            write_scores(scored.table, finished)
        return scored.table

    tables = [score(fold, train, test) for fold, (train, test, _) in zip(chosen, sides, strict=True)]
    details = plan.settings() | {
        "folds": len(set(folds.tolist())),
        "folds_run": chosen,
        "dropped_from_training": sum(dropped for _, _, dropped in sides),
    }
    details |= extra_settings(extra)
    if check:
        details["checks"] = add_up([table.details.get("checks", {}) for table in tables])
    joined = join_folds(tables, chosen, folds_digest(column(documents, "id"), folds))
    order = np.concatenate([np.flatnonzero(folds == fold) for fold in chosen])
    return replace(joined.select(np.argsort(order)), details=details)


def cross_validate(
    documents: Documents,
    folds: np.ndarray,
    plan: Plan,
    out: Path | None = None,
    target: Documents | None = None,
    *,
    extra: Extra | None = None,
    only: Sequence[int] = (),
    resume: bool = False,
    overwrite: bool = False,
) -> Result:
    """With `out`, the result is saved there, and finished folds are kept in `out.work`."""

    def measure(scratch: Path | None) -> Result:
        check = partial(with_checks, masking=False) if plan.mask else with_checks
        table = out_of_fold(documents, folds, plan, scratch, target, only, resume, check, extra)
        if plan.mask and not plan.asking_options:  # the comparison would send the names to a server
            log.info("Repeating the folds without masking, to compare.")
            plain, place = replace(plan, mask=False), scratch and scratch / "unmasked"
            unmasked = out_of_fold(documents, folds, plain, place, target, only, resume, extra=extra)
            table = with_retrained(table, unmasked)
        return Result(table.with_details(**seen, audit=audit_warnings(documents)), (documents, folds))

    documents, folds, seen = without_inherited(documents, folds, plan)
    if not has_file_members(plan):
        check_corpora(documents, plan)
    if out is None:
        return measure(None)
    data = {"folds": folds_digest(column(documents, "id"), folds), "data": data_digests(documents, target)}
    settings = plan.settings() | data | extra_settings(extra) | {"source_code": package_digest()}
    with start_run(out, METRICS, settings, resume, overwrite) as scratch:
        result = measure(scratch)
        if is_main_process():
            result.save(out, overwrite=overwrite)
        wait_for_everyone()
    return result
