"""A run's table as a picture: a heat map of a matrix, learning curves, or else a line for each row."""

import textwrap
from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from nativelang.evaluation.html_report import BLUE, heat_map, tidy, write_on
from nativelang.recipes.figures import Result, by_column, panels
from nativelang.recipes.recipe import LEAK_FREE, METRICS, PUBLISHED, Recipe

_Style = dict[str, Any]

# Shapes differ as well as colours, for print.
_SOUND: _Style = {"color": BLUE, "marker": "o", "label": "Ours, with its 95% interval"}
_LEAKY: _Style = {"color": "#c05621", "marker": "s", "mfc": "white", "label": "Ours, by a leaking protocol"}
_REPORTED: _Style = {"color": "black", "marker": "x", "linestyle": "", "label": "Published"}
_MOST_ACROSS = 4


def _tasks(results: Sequence[Result]) -> str:
    """Their count of L1s and their majority baseline, or the range of each."""
    tasks = [result.task for result in results if result.table] or [(0, 0.0)]
    counts, shares = (dict.fromkeys((min(part), max(part))) for part in zip(*tasks, strict=True))
    return f"{' to '.join(map(str, counts))} L1s, majority {' to '.join(map('{:.3f}'.format, shares))}"


def _dots(axes: Axes, results: Sequence[Result], rows: Sequence[str], metric: str) -> None:
    twice = {result.cell.row for result in results if result.cell.protocol == LEAK_FREE}
    twice &= {result.cell.row for result in results if result.cell.protocol == PUBLISHED}
    for result in results:
        cell = result.cell
        height = rows.index(cell.row) + (cell.row in twice) * (-0.17 if cell.leaks else 0.17)
        if figure := result.figures.get(metric):
            style = _LEAKY if cell.leaks else _SOUND
            ends = figure.get("interval", [figure["value"]] * 2)
            axes.plot(ends, [height, height], color=style["color"], linewidth=1.4)
            axes.plot(figure["value"], height, markersize=5, **style)
        if metric in cell.published:
            axes.plot(cell.published[metric], height, markersize=6, **_REPORTED)
    axes.set_yticks(range(len(rows)), [textwrap.shorten(row, 60, placeholder="…") for row in rows])
    axes.set(xlabel=METRICS[metric], ylim=(len(rows) - 0.5, -0.5))
    axes.locator_params(axis="x", nbins=5)


def _curves(axes: Axes, results: Sequence[Result], series: Sequence[str], metric: str, unit: str) -> None:
    lines, markers = defaultdict(list), dict(zip(series, cycle("os^Dv")))
    for result in sorted(results, key=lambda result: result.trained_on or 0):
        if metric in result.figures:
            lines[result.cell.series, bool(result.cell.leaks)].append(result)
    for (name, leaks), points in lines.items():
        sizes, figures = [one.trained_on or 0 for one in points], [one.figures[metric] for one in points]
        colour, label = f"C{series.index(name)}", name + " (leaks)" * leaks
        values, dashes = [one["value"] for one in figures], "--" if leaks else "-"
        axes.plot(sizes, values, dashes, marker=markers[name], markersize=4, color=colour, label=label)
        low, high = np.transpose([one.get("interval", [one["value"]] * 2) for one in figures])
        axes.fill_between(sizes, low, high, color=colour, alpha=0.15, linewidth=0)
    for share in {result.task[1] for result in results if result.table and metric == "accuracy"}:
        axes.axhline(share, color="grey", linestyle=":", label="Majority baseline")
    axes.set(xscale="log", xlabel=f"Training {unit} per L1", ylabel=f"{METRICS[metric]}, with 95% interval")
    axes.xaxis.set(
        major_locator=LogLocator(subs=(1, 3)), major_formatter="{x:,.0f}", minor_formatter=NullFormatter()
    )


def _panels(recipe: Recipe, results: Sequence[Result]) -> Figure:
    columns, shown = by_column(results), panels(recipe, results)
    rows = list(dict.fromkeys(result.cell.series for result in results))
    down = -(-len(shown) // _MOST_ACROSS)
    across = -(-len(shown) // down)
    names = 0.08 * min(60, max(map(len, rows)))
    width = 1 + 3.6 * across if recipe.curve else max(7.5, 0.6 + names + 3 * across)
    height = 3.2 if recipe.curve else 1.1 + 0.32 * len(rows)
    figure = Figure(figsize=(width, 0.9 + down * height), layout="constrained")
    grid = figure.subplots(down, across, sharey=not recipe.curve, squeeze=False).ravel()
    entries: dict[str, Any] = {}
    for axes, (name, metric) in zip(grid, shown, strict=False):
        if recipe.curve:
            _curves(axes, columns[name], rows, metric, recipe.curve)
        else:
            _dots(axes, columns[name], rows, metric)
        tidy(axes)
        axes.set_title(f"{textwrap.fill(name, 36)}\n{_tasks(columns[name])}", size=10)
        entries |= {label: handle for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)}
    for axes in grid[len(shown) :]:
        axes.set_visible(False)
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=3, frameon=False, fontsize=9)
    return figure


def _matrix(recipe: Recipe, results: Sequence[Result]) -> Figure:
    rows, columns = list(dict.fromkeys(result.cell.row for result in results)), list(by_column(results))
    figure = Figure(figsize=(2.6 + 1.3 * len(columns), 1.3 + 1.3 * len(rows)), layout="constrained")
    axes, metric = figure.subplots(), recipe.metrics[0]
    values = np.full((len(rows), len(columns)), np.nan)
    for result in results:
        if found := result.figures.get(metric):
            row, column = rows.index(result.cell.row), columns.index(result.cell.column)
            values[row, column] = value = found["value"]
            spread = f" ±{found['sd']:.3f}" if "sd" in found else ""
            write_on(axes, row - 0.2, column, f"{value:.3f}{spread}", value, 11)
            small = (
                _tasks([result]) + ", cross-validated" * result.cell.on_diagonal + ", leaks" * result.leaks
            )
            write_on(axes, row + 0.18, column, small.replace(", ", "\n"), value)
    across, down = ([textwrap.fill(name, 14) for name in names] for names in (columns, rows))
    figure.colorbar(heat_map(axes, values, across, down), ax=axes, shrink=0.7, label=METRICS[metric])
    axes.set_xticks(range(len(columns)), across, rotation=0, ha="center")
    axes.set(xlabel="Tested on", ylabel="Trained on")
    return figure


def write_plot(recipe: Recipe, results: Sequence[Result], path: Path) -> None:
    with rc_context({"text.parse_math": False}):  # names are the user's, and a dollar sign is no formula
        figure = (_matrix if recipe.is_matrix and not recipe.curve else _panels)(recipe, results)
        figure.suptitle(textwrap.fill(recipe.title, int(11 * figure.get_figwidth())), size=11)
        figure.savefig(path, dpi=130)
