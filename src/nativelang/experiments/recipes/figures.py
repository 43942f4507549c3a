"""A cell's figures, from its scores over all its folds or draws."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from nativelang.core.scores.table import ScoreTable, join_tables, read_scores
from nativelang.evaluation.comparison import compare
from nativelang.evaluation.reliability import confidences
from nativelang.evaluation.summary import known_rows, measure_accuracy, outcomes, piece_accuracy
from nativelang.evaluation.warnings import result_warnings
from nativelang.experiments.fold import join_folds
from nativelang.experiments.recipes.fits import Fit
from nativelang.experiments.recipes.recipe import Cell
from nativelang.experiments.recipes.splits import Subset


@dataclass(frozen=True)
class Job:
    """A cell with its data: a fit and a test side for each fold or draw."""

    cell: Cell
    draws: tuple[tuple[Fit, Subset], ...]

    @property
    def key(self) -> tuple[str, ...]:
        return tuple(fit.path(test).stem for fit, test in self.draws)

    @property
    def tests(self) -> tuple[str, ...]:
        return tuple(test.retyped_from or test.digest for _, test in self.draws)

    @cached_property
    def reads_test(self) -> bool:
        """Whether its unlabelled target holds test texts, by whatever name the recipe gives them."""
        return any(fit.target and test.meets(fit.target) for fit, test in self.draws)

    def is_done(self) -> bool:
        return all(fit.path(test).exists() for fit, test in self.draws)


@dataclass(frozen=True)
class Result:
    job: Job
    table: ScoreTable | None = None  # None if its training failed
    n: int = 0
    authors: int = 0
    figures: dict[str, dict[str, Any]] = field(default_factory=dict)  # a value and an interval by metric
    warnings: Sequence[str] = ()
    paired: dict[str, Any] | None = None  # what `compare` says of it and the row `against`
    # The count of L1s that it chose among, and the accuracy of guessing and of always naming the largest.
    baselines: dict[str, float] = field(default_factory=dict)

    @property
    def cell(self) -> Cell:
        return self.job.cell


def _overlap(job: Job) -> dict[str, int]:
    """Official splits and leaking protocols stay as they are, so the table must say what they share."""
    authors = {author for fit, test in job.draws for author in fit.train.authors() & test.authors()}
    return {"authors": len(authors), "texts": sum(test.texts_in(fit.train) for fit, test in job.draws)}


def _pooled(job: Job) -> ScoreTable:
    parts = [read_scores(fit.path(test)) for fit, test in job.draws]
    details = job.cell.system.describe()
    details |= {"draws": [part.details for part in parts], "overlap": _overlap(job)}
    table = replace(join_tables(parts), details=details)
    if len(parts) == 1 and not job.cell.data.folds:
        return table
    ids, draws = table.column("id"), np.repeat(np.arange(len(parts)), [*map(len, parts)]).tolist()
    rows = zip(table.column("author"), table.column("corpus"), ids, strict=True)
    writers = [author or (corpus, id) for author, corpus, id in rows]
    if len(set(zip(writers, draws, strict=True))) == len(set(writers)):
        return replace(join_folds(parts, range(len(parts))), details=details)
    # Draws may test a writer again, unlike folds. The writer still counts once in intervals and tests.
    return table.with_columns(id=[f"{id}@{draw}" for id, draw in zip(ids, draws, strict=True)])


def _measure(job: Job, per_piece: bool) -> Result:
    table = _pooled(job)
    measured = measure_accuracy(table)
    figures = {
        name: {"value": measured[name], "interval": measured[f"{name}_interval"]}
        for name in ("accuracy", "macro_f1", "roc_auc")
        if measured[name] is not None
    }
    figures["confidence"] = {"value": float(confidences(known_rows(table)).mean())}
    if per_piece and (pieces := piece_accuracy(table)):
        figures["piece_accuracy"] = pieces
    writers, count = int(outcomes(known_rows(table))[2].max()) + 1, len(table.labels)
    baselines = {"l1s": count, "chance": 1 / count, "majority": measured["majority"]}
    return Result(job, table, measured["n"], writers, figures, result_warnings(table), baselines=baselines)


def _rival(result: Result, results: Sequence[Result]) -> Result | None:
    """The cell of the row `against` that was tested on the same documents, by the same protocol if any is."""
    cell = result.cell
    rivals = [
        other
        for other in results
        if (other.cell.row, other.cell.column, other.job.tests)
        == (cell.against, cell.column, result.job.tests)
        and other.table is not None
        and result.table is not None
        and other.table.labels == result.table.labels
        and other.cell.row != cell.row
    ]
    return min(rivals, key=lambda other: bool(other.cell.leaks) != bool(cell.leaks), default=None)


def measure(jobs: Sequence[Job], metrics: Sequence[str], failures: Mapping[str, str]) -> list[Result]:
    """Cells that have the same scores are measured and compared once. `failures` are by fit."""
    distinct = {job.key: job for job in jobs if job.is_done()}
    measured = {key: _measure(job, "piece_accuracy" in metrics) for key, job in distinct.items()}
    results = [
        replace(measured[job.key], job=job)
        if job.key in measured
        else Result(job, warnings=[failures[fit.key] for fit, _ in job.draws if fit.key in failures][:1])
        for job in jobs
    ]
    compared: dict[tuple, dict[str, Any]] = {}
    for number, result in enumerate(results):
        if rival := _rival(result, results):
            assert result.table is not None and rival.table is not None
            pair = (result.job.key, rival.job.key)
            compared[pair] = compared.get(pair) or compare(result.table, rival.table)
            results[number] = replace(result, paired=compared[pair])
    return results
