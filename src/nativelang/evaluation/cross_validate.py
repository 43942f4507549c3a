"""Cross-validation over authors."""

import gc
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from nativelang.analysis.audit import audit_warnings
from nativelang.core import Documents, column, is_main_process, log
from nativelang.core.documents import data_digests
from nativelang.core.progress import wait_for_everyone
from nativelang.dataset_scripts.cache import package_digest
from nativelang.evaluation.evaluate import check_masking, score_documents, unseen_rows, with_masking_counts
from nativelang.evaluation.results import METRICS, Result
from nativelang.evaluation.stack_scores import has_file_members, out_of_fold_with_files
from nativelang.fitting.extra import Extra, extra_settings
from nativelang.fitting.plan import Plan
from nativelang.fitting.teacher import inherited_records
from nativelang.fitting.train import check_corpora, fit, train
from nativelang.identifier import Identifier
from nativelang.llm.method import say_cost
from nativelang.metrics.score_files import ScoreTable, join_tables, read_scores, write_scores
from nativelang.metrics.summary import add_up
from nativelang.splits.folds import folds_digest, split_fold
from nativelang.splits.overlap import find_seen
from nativelang.storage.files import work_folder
from nativelang.storage.resuming import start_run

FOLD_SCORES = "fold.parquet"
FOLD_RAW_SCORES = "fold-raw.parquet"


def fit_and_score(
    learn: Callable[[], Identifier], tests: Sequence[Documents], masking: bool = False
) -> list[ScoreTable]:
    """Each test side's scores from the model that `learn` trains. `masking` adds `check_masking`'s counts."""
    identifier, scored = learn(), []
    for test in tests:
        table = score_documents(identifier, test)
        scored.append(check_masking(table, identifier, test, asked=False) if masking else table)
    del identifier
    gc.collect()  # a Trainer is a cycle, whose model a GPU would hold beside the next fold's
    return scored


def join_folds(tables: Sequence[ScoreTable], numbers: Sequence[int], digest: str | None = None) -> ScoreTable:
    """The folds' scores as one table. `digest` is that of all the folds, if these are only some."""
    joined, fold_of = join_tables(tables), np.repeat(numbers, [*map(len, tables)])
    digest = digest or folds_digest(joined.column("id"), fold_of)
    return replace(joined.with_columns(fold=fold_of.tolist()), origin="out-of-fold", folds_digest=digest)


def without_inherited(
    documents: Documents, folds: np.ndarray, plan: Plan
) -> tuple[Documents, np.ndarray, dict[str, Any]]:
    """The documents that are new to the plan's saved teacher or checkpoint, their folds, and the details."""
    if not (records := inherited_records(plan.method_options)):
        return documents, folds, {}
    overlap = find_seen(documents, records)
    rows = unseen_rows(overlap.rows, "the teacher or checkpoint")
    details = {"left_out": len(documents) - len(rows), "unchecked": not overlap.is_checked}
    return documents.select(rows), folds[rows], details


def train_on_fold(
    documents: Documents, folds: np.ndarray, fold: int, plan: Plan, out: Path, **settings: Any
) -> Result:
    """Save a model that never saw `fold`, so that folds can be separate jobs. `settings` go to `train`.

    The fold's scores go to `out.work` twice: calibrated, as `cv` writes them, and raw.
    """
    documents, folds, seen = without_inherited(documents, folds, plan)
    side, test, _ = split_fold(documents, folds, fold)
    (scored,) = fit_and_score(lambda: train(side, plan, out, **settings), [test])
    digest = folds_digest(column(documents, "id"), folds)
    details = plan.settings() | seen | {"folds_run": [fold]}
    table = replace(join_folds([scored], [fold], digest), details=details)
    if is_main_process():
        write_scores(table, work_folder(out) / FOLD_SCORES)
        write_scores(table.uncalibrated(), work_folder(out) / FOLD_RAW_SCORES)
    return Result(table)


def out_of_fold(
    documents: Documents,
    folds: np.ndarray,
    plan: Plan,
    scratch: Path | None = None,
    target: Documents | None = None,
    only: Sequence[int] = (),
    resume: bool = False,
    masking: bool = False,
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

        return out_of_fold_with_files(documents, folds, chosen, plan, run)

    def score(fold: int, train: Documents, test: Documents) -> ScoreTable:
        work_dir = scratch and scratch / f"fold-{fold}"
        finished = work_dir and work_dir.with_suffix(".parquet")
        if resume and finished and finished.exists():
            log.info("Fold %d is already done.", fold)
            return read_scores(finished)
        log.info("Fold %d: training on %d documents, testing on %d.", fold, len(train), len(test))
        learn = partial(fit, train, plan, target, work_dir, resume, extra=extra)
        (scored,) = fit_and_score(learn, [test], masking)
        if finished and is_main_process():
            write_scores(scored, finished)
        return scored

    tables = [score(fold, train, test) for fold, (train, test, _) in zip(chosen, sides, strict=True)]
    details = plan.settings() | {
        "folds": len(set(folds.tolist())),
        "folds_run": chosen,
        "dropped_from_training": sum(dropped for _, _, dropped in sides),
        "checks": add_up([table.details["checks"] for table in tables]),
        **extra_settings(extra),
    }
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
    removed_labels: Sequence[str] = (),
    resume: bool = False,
    overwrite: bool = False,
) -> Result:
    """With `out`, the result is saved there, and finished folds are kept in `out.work`."""

    def measure(scratch: Path | None) -> Result:
        steps = plan.preprocessing
        texts, unlabelled = steps.with_neutral_texts(documents), target and steps.with_neutral_texts(target)
        more = extra and extra.with_neutral_texts(steps)
        table = out_of_fold(texts, folds, plan, scratch, unlabelled, only, resume, not plan.mask, more)
        if plan.mask and not plan.llm_options:  # the comparison would send the names to a server
            log.info("Repeating the folds without masking, to compare.")
            plain, place = replace(plan, mask=False), scratch and scratch / "unmasked"
            unmasked = out_of_fold(texts, folds, plain, place, unlabelled, only, resume, extra=more)
            table = with_masking_counts(table, table, unmasked, retrained=True)
        table = table.with_details(**seen, removed_labels=removed_labels, audit=audit_warnings(documents))
        return Result(table, (documents, folds))

    documents, folds, seen = without_inherited(documents, folds, plan)
    if not has_file_members(plan):
        check_corpora(documents, plan)
    say_cost(plan.method_options, (len(row["text"]) for row in documents), [*{*column(documents, "label")}])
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
