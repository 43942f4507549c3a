"""Cross-validation over authors."""

from __future__ import annotations

import gc
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from nativelang.core.documents import column
from nativelang.core.folds import folds_digest, split_fold, write_folds
from nativelang.core.processes import is_main_process, wait_for_everyone
from nativelang.core.progress import log
from nativelang.core.scores.table import ScoreTable, join_tables, read_scores, write_scores
from nativelang.core.storage.files import new_folder
from nativelang.experiments.checks import add_up, with_audit, with_checks, with_retrained
from nativelang.experiments.results import METRICS, measure, write_results
from nativelang.experiments.stack_scores import has_file_members, out_of_fold_with_files
from nativelang.identifier import Identifier
from nativelang.training.fit import Plan, fit
from nativelang.training.runs import start_run
from nativelang.training.scoring import score_table

if TYPE_CHECKING:
    from datasets import Dataset

FOLDS = "folds.json"


def in_fold(table: ScoreTable, documents: Dataset, folds: np.ndarray, fold: int) -> ScoreTable:
    """The scores of a fold's test side, marked with the fold and the digest of all the folds."""
    place = table.rows.column_names.index("fold")
    rows = table.rows.set_column(place, "fold", pa.array([fold] * len(table), pa.int32()))
    digest = folds_digest(column(documents, "id"), folds)
    return replace(table, rows=rows, origin="out-of-fold", folds_digest=digest)


def out_of_fold(
    documents: Dataset,
    folds: np.ndarray,
    plan: Plan,
    scratch: Path,
    target: Dataset | None = None,
    only: Sequence[int] = (),
    resume: bool = False,
    check: Callable[[ScoreTable, Identifier, Dataset], ScoreTable] | None = None,
) -> ScoreTable:
    """Each document's scores from a model that never saw its author. Finished folds are kept in `scratch`.

    `check` adds a report's counts to each fold's scores, while the fold's model is at hand.
    """
    chosen = sorted(set(only or folds.tolist()))
    sides = [split_fold(documents, folds, fold) for fold in chosen]
    if has_file_members(plan):

        def run(member: Plan, name: str) -> ScoreTable:
            return out_of_fold(documents, folds, member, scratch / name, target, (), resume)

        return out_of_fold_with_files(documents, folds, plan, run).select(
            np.flatnonzero(np.isin(folds, chosen))
        )
    tables = []
    for fold, (train, test, _) in zip(chosen, sides, strict=True):
        finished = scratch / f"fold-{fold}.parquet"
        if resume and finished.exists():
            log.info("Fold %d is already done.", fold)
            tables.append(read_scores(finished))
            continue
        log.info("Fold %d: training on %d documents, testing on %d.", fold, len(train), len(test))
        identifier = fit(train, plan, target, scratch / f"fold-{fold}", resume).identifier
        table = in_fold(score_table(identifier, test, "out-of-fold"), documents, folds, fold)
        tables.append(check(table, identifier, test) if check else table)
        if is_main_process():
            write_scores(tables[-1], finished)
        del identifier
        gc.collect()  # or a GPU would hold this fold's model beside the next
    order = np.concatenate([np.flatnonzero(folds == fold) for fold in chosen])
    details = plan.settings() | {
        "folds": len(set(folds.tolist())),
        "folds_run": chosen,
        "dropped_from_training": sum(dropped for _, _, dropped in sides),
    }
    if check:
        details["checks"] = add_up([table.details.get("checks", {}) for table in tables])
    return replace(join_tables(tables).select(np.argsort(order)), details=details)


def cross_validate(
    documents: Dataset,
    folds: np.ndarray,
    plan: Plan,
    out: Path,
    target: Dataset | None = None,
    *,
    only: Sequence[int] = (),
    resume: bool = False,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Write the results and the folds into `out`, and return the metrics."""
    settings = plan.settings() | {"folds": folds_digest(column(documents, "id"), folds)}
    with start_run(out, METRICS, settings, [documents, target], resume, overwrite) as run:
        check = partial(with_checks, masking=False) if plan.preprocessing.mask else with_checks
        table = out_of_fold(documents, folds, plan, run.scratch, target, only, resume, check)
        if plan.preprocessing.mask:
            log.info("Repeating the folds without masking, to compare.")
            plain = replace(plan, preprocessing=replace(plan.preprocessing, mask=False))
            unmasked = out_of_fold(documents, folds, plain, run.scratch / "unmasked", target, only, resume)
            table = with_retrained(table, unmasked)
        metrics = measure(with_audit(table, documents))
        if is_main_process():
            with new_folder(out, overwrite, METRICS) as folder:
                write_results(table, metrics, folder)
                write_folds(documents, folds, folder / FOLDS)
        wait_for_everyone()
    return metrics
