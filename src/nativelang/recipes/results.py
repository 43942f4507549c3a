"""Each cell's figures over all its folds, draws and seeds, and the data frame of a whole table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, groupby
from statistics import fmean, stdev
from typing import Any

import numpy as np
import pandas as pd

from nativelang.core import column
from nativelang.evaluation.cross_validate import join_folds
from nativelang.fitting.teacher import inherited_records
from nativelang.metrics.comparison import TITLES, compare, correct
from nativelang.metrics.score_files import ScoreTable, join_tables, read_scores, recorded_leaks
from nativelang.metrics.summary import known_rows, summarise
from nativelang.metrics.text_report import result_warnings
from nativelang.recipes.cells import Cell
from nativelang.recipes.recipe import METRICS, Recipe
from nativelang.recipes.training import Draw
from nativelang.splits.authors import split_authors
from nativelang.splits.overlap import find_seen


@dataclass
class CellRun:
    """A cell with a draw for each of its folds and seeds. `measure` fills in the other fields."""

    cell: Cell
    draws: list[Draw]
    table: ScoreTable | None = None  # None if its training failed
    n: int = 0  # texts tested with each seed
    authors: int = 0
    figures: dict[str, dict[str, Any]] = field(default_factory=dict)  # by metric
    # The count of L1s that it chose among, and the accuracy of guessing and of always naming the largest.
    baselines: dict[str, Any] = field(default_factory=dict)
    warnings: Sequence[str] = ()
    paired: dict[str, Any] = field(default_factory=dict)  # what `compare` says of it and the row `against`

    @property
    def key(self) -> tuple[str, ...]:
        """Equal for cells that have the same scores."""
        return tuple(draw.score_file.stem for draw in self.draws)

    def is_done(self) -> bool:
        return all(draw.score_file.exists() for draw in self.draws)

    def is_too_high(self) -> bool:
        """Whether the recipe or the data shows a leak."""
        return bool(self.cell.leaks or (self.table and recorded_leaks([self.table])))

    def training_size(self, unit: str) -> float:
        """The mean count of writers or words for each L1."""
        return fmean(draw.split.train.size_per_label(unit) for draw in self.draws)


def _overlap(draws: Sequence[Draw]) -> dict[str, int]:
    """Count the tested authors and texts that were seen, as published splits and saved checkpoints allow."""
    authors, texts = set[str](), 0
    for draw in draws:
        test, inherited = draw.split.test.documents, inherited_records(draw.system.options)
        for seen in [draw.split.overlap, *([find_seen(test, inherited)] if inherited else [])]:
            authors.update(compress(column(test, "author"), seen.by_name))
            texts += int(seen.by_text.sum())
    return {"authors": len(authors), "texts": texts}


def _pooled(cell: Cell, draws: Sequence[Draw]) -> ScoreTable:
    """The scores of all these draws as one table."""
    parts = [read_scores(draw.score_file) for draw in draws]
    details = cell.system.describe() | {"draws": [part.details for part in parts], "overlap": _overlap(draws)}
    table = replace(join_tables(parts), details=details)
    if not all(draw.split.overlap.is_checked for draw in draws):
        table = replace(table, origin="unchecked")
    if len(parts) == 1 and not cell.data.folds:
        return table
    ids, numbers = table.column("id"), np.repeat(np.arange(len(parts)), [*map(len, parts)]).tolist()
    rows = zip(table.column("author"), table.column("corpus"), ids, strict=True)
    writers = [author or f"{corpus}:{id}" for author, corpus, id in rows]
    if not split_authors(writers, numbers):
        return replace(join_folds(parts, range(len(parts))), details=details)
    # Draws and seeds test a writer again, unlike folds. The writer still counts once in intervals and tests.
    return table.with_columns(id=[f"{id}@{n}" for id, n in zip(ids, numbers, strict=True)], author=writers)


def _figures(summary: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """From a table's summary, a value for each metric that applies, and its interval if it has one."""
    found = {name: (summary[name], summary[f"{name}_interval"]) for name in (*TITLES, "roc_auc")}
    others = {f"top_{k}": row for k, row in summary["top_k"].items()}
    others |= {"family_accuracy": summary["families"], "piece_accuracy": summary["per_piece"]}
    found |= {name: (row["accuracy"], row["accuracy_interval"]) for name, row in others.items() if row}
    figures = {name: {"value": value, "interval": ends} for name, (value, ends) in found.items() if ends}
    return figures | {"confidence": {"value": summary["confidence"]}}


def _measured(run: CellRun) -> CellRun:
    table = _pooled(run.cell, run.draws)
    summary, by_seed = summarise(table), [table]
    figures = _figures(summary)
    if run.cell.data.seeds > 1:
        groups = groupby(run.draws, lambda draw: draw.system.plan.seed)
        by_seed = [_pooled(run.cell, list(draws)) for _, draws in groups]
        each = [_figures(summarise(one)) for one in by_seed]
        for name in set(figures).intersection(*each):
            values = [one[name]["value"] for one in each]
            figures[name] |= {"value": fmean(values), "sd": stdev(values), "by_seed": values}
    texts, writers = round(summary["n"] / len(by_seed)), len(set(known_rows(table).writers()))
    baselines = {"l1s": len(table.labels), "chance": 1 / len(table.labels), "majority": summary["majority"]}
    warnings = list(dict.fromkeys(warning for one in by_seed for warning in result_warnings(one)))
    return CellRun(run.cell, run.draws, table, texts, writers, figures, baselines, warnings)


def _task(run: CellRun) -> tuple:
    """Cells can be compared if this is equal: their column, their L1s and their test documents."""
    tests = [draw.split.test.retyped_from or draw.split.test.digest for draw in run.draws]
    return run.cell.column, run.table and run.table.labels, tests


def measure(runs: Sequence[CellRun], failures: Mapping[str, str]) -> list[CellRun]:
    """The cells with their figures and paired tests. `failures` has the errors, by model name."""
    distinct = {run.key: run for run in runs if run.is_done()}
    measured = {key: _measured(run) for key, run in distinct.items()}
    results = []
    for run in runs:
        errors = [failures[draw.model_name] for draw in run.draws if draw.model_name in failures]
        result = measured.get(run.key) or replace(run, warnings=errors[:1])
        results.append(replace(result, cell=run.cell, draws=run.draws))
    compared: dict[tuple, dict[str, Any]] = {}
    for run in results:
        rivals = [other for other in results if other.cell.row == run.cell.against != run.cell.row]
        rivals = [other for other in rivals if _task(other) == _task(run)]
        # Of a rival's two versions, the one that leaks if this cell does.
        rival = min(rivals, key=lambda other: bool(other.cell.leaks) != bool(run.cell.leaks), default=None)
        if run.table and rival and rival.table:
            if (run.key, rival.key) not in compared:
                compared[run.key, rival.key] = compare(run.table, rival.table)
            run.paired = compared[run.key, rival.key]
    for name in TITLES:
        correct([paired[name] for paired in compared.values()])
    return results


def _line(recipe: Recipe, run: CellRun, metric: str) -> dict[str, Any]:
    cell, figure, test = run.cell, run.figures.get(metric, {}), run.paired.get(metric, {})
    line: dict[str, Any] = {"row": cell.row, "column": cell.column, "protocol": cell.protocol}
    line |= {"leak": "; ".join(cell.leaks), "texts": run.n, "authors": run.authors}
    line |= {"metric": metric, "value": figure.get("value")}
    line["low"], line["high"] = figure.get("interval", (None, None))
    line["published"] = cell.published.get(metric)
    line |= {"against": cell.against if test else None, "gain": test.get("difference")}
    line["gain_low"], line["gain_high"] = test.get("interval", (None, None))
    line |= {"p": test.get("p_value"), "table": recipe.title}
    line |= {key: run.baselines.get(key) for key in ("l1s", "chance", "majority")}
    line |= {"same_label": run.paired.get("same_label"), "p_corrected": test.get("p_corrected")}
    line |= {"seeds": cell.data.seeds, "sd": figure.get("sd")}
    if recipe.curve:
        line |= {"series": cell.series, f"{recipe.curve}_per_l1": run.training_size(recipe.curve)}
    return line


def results_frame(recipe: Recipe, results: Sequence[CellRun]) -> pd.DataFrame:
    """The content of table.csv: a line for each cell and metric. The index is the cell's number."""
    metrics = dict.fromkeys([*recipe.metrics, *TITLES])
    lines = [_line(recipe, run, metric) for run in results for metric in metrics]
    return pd.DataFrame(lines, np.arange(len(results)).repeat(len(metrics))).astype({"l1s": "Int64"})


def shown_metrics(recipe: Recipe, results: Sequence[CellRun]) -> list[tuple[CellRun, str, str]]:
    """Each cell and metric that the compact table and the plot have room for, with the title of its panel."""
    if len(recipe.columns) == 1:
        return [(run, metric, METRICS[metric]) for run in results for metric in recipe.metrics]
    return [(run, recipe.metrics[0], run.cell.column) for run in results]
