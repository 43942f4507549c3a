"""One fold: train on one side and score the other. `cv`, recipes and the training scripts all come here."""

import gc
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from nativelang.core.documents import Documents, column
from nativelang.core.folds import folds_digest, split_fold
from nativelang.core.overlap import find_seen
from nativelang.core.processes import is_main_process
from nativelang.core.scores.table import ScoreTable, join_tables, write_scores
from nativelang.core.storage.files import work_folder
from nativelang.experiments.evaluate import unseen_rows
from nativelang.experiments.results import Result
from nativelang.identifier import Identifier
from nativelang.training.plan import Plan
from nativelang.training.scoring import Scored, score_documents
from nativelang.training.teacher import inherited_records
from nativelang.training.train import train

FOLD_SCORES = "fold.parquet"
FOLD_RAW_SCORES = "fold-raw.parquet"

# Adds to a table of scores while the model that made it is at hand.
Check = Callable[[Scored, Identifier, Documents], ScoreTable]


def fit_and_score(
    learn: Callable[[], Identifier], tests: Sequence[Documents], check: Check | None = None
) -> list[Scored]:
    """Each test side's scores from the model that `learn` trains, which is then let go."""
    identifier, scored = learn(), []
    for test in tests:
        one = score_documents(identifier, test, "held-out", check_language=check is not None)
        scored.append(one._replace(table=check(one, identifier, test)) if check else one)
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
    table, raw = (
        replace(join_folds([one], [fold], digest), details=details) for one in (scored.table, scored.raw)
    )
    if is_main_process():
        write_scores(table, work_folder(out) / FOLD_SCORES)
        write_scores(raw, work_folder(out) / FOLD_RAW_SCORES)
    return Result(table)
