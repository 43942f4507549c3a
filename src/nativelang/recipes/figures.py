"""A cell's figures, from its scores over all its folds, draws and seeds."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress, groupby, product
from statistics import fmean, stdev
from typing import Any

import numpy as np

from nativelang.core.documents import column
from nativelang.evaluation.cross_validate import join_folds
from nativelang.fitting.teacher import inherited_records
from nativelang.metrics.accuracy import majority
from nativelang.metrics.breakdowns import by_family, confidences, top_k
from nativelang.metrics.comparison import TITLES, compare, correct
from nativelang.metrics.score_files import ScoreTable, join_tables, read_scores, recorded_leaks
from nativelang.metrics.summary import known_rows, measure_accuracy, outcomes, piece_accuracy
from nativelang.metrics.text_report import result_warnings
from nativelang.recipes.corpora import Subset
from nativelang.recipes.fits import Fit
from nativelang.recipes.recipe import Cell, Recipe
from nativelang.splits.overlap import find_seen

Draws = tuple[tuple[Fit, Subset], ...]


@dataclass(frozen=True)
class Job:
    """A cell with its data: a fit and a test side for each fold or draw, seed after seed."""

    cell: Cell
    draws: Draws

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

    def by_seed(self) -> list[Draws]:
        return [tuple(own) for _, own in groupby(self.draws, lambda draw: draw[0].system.plan.seed)]

    def is_done(self) -> bool:
        return all(fit.path(test).exists() for fit, test in self.draws)


@dataclass(frozen=True)
class Result:
    job: Job
    table: ScoreTable | None = None  # None if its training failed
    n: int = 0  # texts tested with each seed
    authors: int = 0
    figures: dict[str, dict[str, Any]] = field(default_factory=dict)  # by metric
    warnings: Sequence[str] = ()
    paired: dict[str, Any] | None = None  # what `compare` says of it and the row `against`
    # The count of L1s that it chose among, and the accuracy of guessing and of always naming the largest.
    baselines: dict[str, Any] = field(default_factory=dict)
    trained_on: float | None = None  # on a curve, the mean count of its unit per L1

    @property
    def cell(self) -> Cell:
        return self.job.cell

    @property
    def leaks(self) -> bool:
        """By its protocol, or because its sides turned out to overlap."""
        return bool(self.cell.leaks or (self.table and recorded_leaks([self.table])))

    @property
    def task(self) -> tuple[int, float]:
        """What makes two figures comparable: the count of L1s, and the majority baseline."""
        return self.baselines["l1s"], round(self.baselines["majority"], 3)


def by_column(results: Sequence[Result]) -> dict[str, list[Result]]:
    grouped = defaultdict(list)
    for result in results:
        grouped[result.cell.column].append(result)
    return grouped


def panels(recipe: Recipe, results: Sequence[Result]) -> list[tuple[str, str]]:
    """What a summary has room for: each column's first metric, or all the metrics of a lone column."""
    columns = by_column(results)
    return [*product(columns, recipe.metrics if len(columns) == 1 else recipe.metrics[:1])]


def _overlap(draws: Draws) -> dict[str, int]:
    """Published splits, leaking protocols and saved checkpoints stay as they are, so the table says so."""
    authors, texts = set[str](), 0
    for fit, test in draws:
        inherited = inherited_records(fit.system.options)
        for seen in [test.seen_in(fit.train), *([find_seen(test.documents, inherited)] if inherited else [])]:
            authors.update(compress(column(test.documents, "author"), seen.by_name))
            texts += int(seen.by_text.sum())
    return {"authors": len(authors), "texts": texts}


def _pooled(cell: Cell, draws: Draws) -> ScoreTable:
    parts = [read_scores(fit.path(test)) for fit, test in draws]
    details = cell.system.describe() | {"draws": [part.details for part in parts], "overlap": _overlap(draws)}
    table = replace(join_tables(parts), details=details)
    if not all(test.seen_in(fit.train).is_checked for fit, test in draws):
        table = replace(table, origin="unchecked")
    if len(parts) == 1 and not cell.data.folds:
        return table
    ids, numbers = table.column("id"), np.repeat(np.arange(len(parts)), [*map(len, parts)]).tolist()
    rows = zip(table.column("author"), table.column("corpus"), ids, strict=True)
    writers = [author or f"{corpus}:{id}" for author, corpus, id in rows]
    if len(set(zip(writers, numbers, strict=True))) == len(set(writers)):
        return replace(join_folds(parts, range(len(parts))), details=details)
    # Draws and seeds test a writer again, unlike folds. The writer still counts once in intervals and tests.
    return table.with_columns(id=[f"{id}@{n}" for id, n in zip(ids, numbers, strict=True)], author=writers)


def _figures(table: ScoreTable, metrics: Sequence[str]) -> dict[str, dict[str, Any]]:
    """A value for each metric that applies, and its interval if it has one."""
    known, measured = known_rows(table), measure_accuracy(table)
    truth, predicted, groups = outcomes(known)
    found = {name: (measured[name], measured[f"{name}_interval"]) for name in (*TITLES, "roc_auc")}
    near = {f"top_{k}": row for k, row in top_k(known.scores, truth, predicted, groups).items()}
    near["family_accuracy"] = (
        "family_accuracy" in metrics and by_family(table.labels, truth, predicted, groups)
    ) or {}
    found |= {name: (row["accuracy"], row["accuracy_interval"]) for name, row in near.items() if row}
    figures = {name: {"value": value, "interval": ends} for name, (value, ends) in found.items() if ends}
    figures["confidence"] = {"value": float(confidences(known).mean())}
    if "piece_accuracy" in metrics and (pieces := piece_accuracy(table)):
        figures["piece_accuracy"] = pieces
    return figures


def _measure(recipe: Recipe, job: Job) -> Result:
    tables = [_pooled(job.cell, draws) for draws in job.by_seed()]
    table = _pooled(job.cell, job.draws) if len(tables) > 1 else tables[0]
    figures = _figures(table, recipe.metrics)
    if len(tables) > 1:
        each = [_figures(one, recipe.metrics) for one in tables]
        for name in set(figures).intersection(*each):
            values = [one[name]["value"] for one in each]
            figures[name] |= {"value": fmean(values), "sd": stdev(values), "by_seed": values}
    (truth, _, groups), count = outcomes(known_rows(table)), len(table.labels)
    texts, writers = round(len(truth) / len(tables)), int(groups.max()) + 1
    warnings = [*dict.fromkeys(warning for one in tables for warning in result_warnings(one))]
    baselines = {"l1s": count, "chance": 1 / count, "majority": majority(truth)}
    size = fmean(fit.train.size_per_label(recipe.curve) for fit, _ in job.draws) if recipe.curve else None
    return Result(job, table, texts, writers, figures, warnings, baselines=baselines, trained_on=size)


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


def measure(recipe: Recipe, jobs: Sequence[Job], failures: Mapping[str, str]) -> list[Result]:
    """Cells that have the same scores are measured and compared once. `failures` are by fit."""
    distinct = {job.key: job for job in jobs if job.is_done()}
    measured = {key: _measure(recipe, job) for key, job in distinct.items()}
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
    for name in TITLES:
        correct([paired[name] for paired in compared.values()])
    return results
