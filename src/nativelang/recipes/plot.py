"""A run's table as a picture: a heat map of a matrix, learning curves, or else a line for each row."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Sequence
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from nativelang.evaluation.html_report import BLUE, heat_map, tidy, write_on
from nativelang.recipes.cells import LEAK_FREE
from nativelang.recipes.recipe import METRICS, Recipe
from nativelang.recipes.results import CellRun, shown_metrics

# Shapes differ as well as colours, for print.
_SOUND: dict[str, Any] = {"color": BLUE, "marker": "o", "label": "Ours, with its 95% interval"}
_LEAKY = {"color": "#c05621", "marker": "s", "mfc": "white", "label": "Ours, by a leaking protocol"}
_MOST_ACROSS = 4


def _point(run: CellRun, metric: str) -> list[float]:
    """The figure and the ends of its interval, with NaN for what is missing."""
    figure = run.figures.get(metric, {})
    return [figure.get("value", np.nan), *figure.get("interval", (np.nan, np.nan))]


def _tasks(runs: Sequence[CellRun]) -> str:
    """The count of L1s and the majority baseline, or the range of each."""

    def span(key: str, form: str) -> str:
        values = [run.baselines[key] for run in runs if run.table]
        return " to ".join(dict.fromkeys(format(end, form) for end in (min(values), max(values))))

    if not any(run.table for run in runs):
        return "failed"
    return f"{span('l1s', 'd')} L1s, majority {span('majority', '.3f')}"


def _dots(axes: Axes, runs: Sequence[CellRun], metric: str, rows: list[str]) -> None:
    versions = Counter(run.cell.row for run in runs)
    for run in runs:
        cell, (value, low, high) = run.cell, _point(run, metric)
        offset = 0 if versions[cell.row] == 1 else 0.17 if cell.protocol == LEAK_FREE else -0.17
        height, style = rows.index(cell.row) + offset, _LEAKY if cell.leaks else _SOUND
        axes.hlines(height, low, high, style["color"], linewidth=1.4)
        axes.plot(value, height, linestyle="", markersize=5, **style)
        if metric in cell.published:
            axes.plot(cell.published[metric], height, "kx", markersize=6, label="Published")
    axes.set_yticks(range(len(rows)), [textwrap.shorten(row, 60, placeholder="…") for row in rows])
    axes.set(xlabel=METRICS[metric], ylim=(len(rows) - 0.5, -0.5))
    axes.locator_params(axis="x", nbins=5)


def _curves(axes: Axes, runs: Sequence[CellRun], metric: str, series: list[str], unit: str) -> None:
    curves = defaultdict(list)
    for run in filter(lambda run: metric in run.figures, runs):
        curves[run.cell.series, run.cell.leaks].append([run.training_size(unit), *_point(run, metric)])
    for (name, leaks), points in curves.items():
        number, (sizes, values, lows, highs) = series.index(name), np.transpose(sorted(points))
        style = f"C{number % 10}{'os^Dv'[number % 5]}{'--' if leaks else '-'}"
        (line,) = axes.plot(sizes, values, style, markersize=4, label=f"{name} (leaks)" if leaks else name)
        axes.fill_between(sizes, lows, highs, facecolor=line.get_color(), alpha=0.15)
    if metric == "accuracy":
        for share in {run.baselines["majority"] for run in runs if run.table}:
            axes.axhline(share, color="grey", linestyle=":", label="Majority baseline")
    axes.set(xscale="log", xlabel=f"Training {unit} per L1", ylabel=f"{METRICS[metric]}, with 95% interval")
    axes.xaxis.set(
        major_locator=LogLocator(subs=(1, 3)), major_formatter="{x:,.0f}", minor_formatter=NullFormatter()
    )


def _panels(recipe: Recipe, results: Sequence[CellRun]) -> Figure:
    panels, rows = defaultdict(list), list(dict.fromkeys(cell.series for cell in recipe.cells))
    for run, metric, _ in shown_metrics(recipe, results):
        panels[run.cell.column, metric].append(run)
    down = ceil(len(panels) / _MOST_ACROSS)
    across = ceil(len(panels) / down)
    names = 0.08 * min(60, max(map(len, rows)))
    width = 1 + 3.6 * across if recipe.curve else max(7.5, 0.6 + names + 3 * across)
    height = 3.2 if recipe.curve else 1.1 + 0.32 * len(rows)
    figure = Figure(figsize=(width, 0.9 + down * height), layout="constrained")
    grid = figure.subplots(down, across, sharey=not recipe.curve, squeeze=False).ravel()
    for axes, ((column, metric), runs) in zip(grid, panels.items(), strict=False):
        if recipe.curve:
            _curves(axes, runs, metric, rows, recipe.curve)
        else:
            _dots(axes, runs, metric, rows)
        tidy(axes)
        axes.set_title(f"{textwrap.fill(column, 36)}\n{_tasks(runs)}", size=10)
    for axes in grid[len(panels) :]:
        axes.set_visible(False)
    entries = {line.get_label(): line for axes in grid for line in axes.lines}
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=3, frameon=False, fontsize=9)
    return figure


def _matrix(recipe: Recipe, results: Sequence[CellRun]) -> Figure:
    rows, columns = list(dict.fromkeys(cell.row for cell in recipe.cells)), recipe.columns
    figure = Figure(figsize=(2.6 + 1.3 * len(columns), 1.3 + 1.3 * len(rows)), layout="constrained")
    axes, metric, values = figure.subplots(), recipe.metrics[0], np.full((len(rows), len(columns)), np.nan)
    for run in filter(lambda run: metric in run.figures, results):
        row, column, found = rows.index(run.cell.row), columns.index(run.cell.column), run.figures[metric]
        values[row, column] = value = found["value"]
        spread = f" ±{found['sd']:.3f}" if "sd" in found else ""
        write_on(axes, row - 0.2, column, f"{value:.3f}{spread}", value, 11)
        task = "{l1s} L1s\nmajority {majority:.3f}".format(**run.baselines)
        task += ("\ncross-validated" if run.cell.is_diagonal else "") + (
            "\nleaks" if run.is_too_high() else ""
        )
        write_on(axes, row + 0.18, column, task, value)
    across, down = ([textwrap.fill(name, 14) for name in names] for names in (columns, rows))
    figure.colorbar(heat_map(axes, values, across, down), ax=axes, shrink=0.7, label=METRICS[metric])
    axes.set_xticks(range(len(columns)), across, rotation=0, ha="center")
    axes.set(xlabel="Tested on", ylabel="Trained on")
    return figure


def write_plot(recipe: Recipe, results: Sequence[CellRun], path: Path) -> None:
    with rc_context({"text.parse_math": False}):  # names are the user's, and a dollar sign is no formula
        figure = (
            _matrix(recipe, results) if recipe.is_matrix and not recipe.curve else _panels(recipe, results)
        )
        figure.suptitle(textwrap.fill(recipe.title, int(11 * figure.get_figwidth())), size=11)
        figure.savefig(path, dpi=130)
