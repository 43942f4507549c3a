"""Train and save the model of one fold, so that folds can run as separate jobs."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from nativelang.core.folds import split_fold
from nativelang.core.pieces import pool
from nativelang.core.processes import is_main_process
from nativelang.core.scores.table import write_scores
from nativelang.core.storage.files import work_folder
from nativelang.experiments.cross_validate import in_fold
from nativelang.experiments.results import measure
from nativelang.training.fit import Plan, train
from nativelang.training.scoring import score_pieces, score_table

if TYPE_CHECKING:
    from datasets import Dataset

FOLD_SCORES = "fold.parquet"
FOLD_RAW_SCORES = "fold-raw.parquet"


def train_on_fold(
    documents: Dataset, folds: np.ndarray, fold: int, plan: Plan, out: Path, **settings: Any
) -> dict[str, Any]:
    """Save a model that never saw `fold`, and return its metrics there. `settings` go to `train`.

    The fold's scores go to `out.work` twice: calibrated, as `cv` writes them, and raw.
    """
    training_side, test, _ = split_fold(documents, folds, fold)
    identifier = train(training_side, plan, out, **settings).identifier
    pieces, kind = score_pieces(identifier, test), identifier.method.score_kind
    table = in_fold(score_table(identifier, test, "out-of-fold", pieces), documents, folds, fold)
    table = replace(table, details=plan.settings() | {"folds_run": [fold]})
    if is_main_process():
        write_scores(table, work_folder(out) / FOLD_SCORES)
        write_scores(replace(table, scores=pool(pieces, kind), kind=kind), work_folder(out) / FOLD_RAW_SCORES)
    return measure(table)
