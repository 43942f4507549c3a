"""A run's table as a picture: a heat map of a matrix, learning curves, or else a line for each row."""

import textwrap
from collections.abc import Sequence
from math import ceil
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from nativelang.evaluation.html_report import BLUE, heat_map, tidy, write_on
from nativelang.recipes.cells import LEAK_FREE, PUBLISHED
from nativelang.recipes.recipe import METRICS, Recipe
from nativelang.recipes.results import CellRun, summary_frame

# Shapes differ as well as colours, for print.
_SOUND: dict[str, Any] = {"color": BLUE, "marker": "o", "label": "Ours, with its 95% interval"}
_LEAKY = {"color": "#c05621", "marker": "s", "mfc": "white", "label": "Ours, by a leaking protocol"}
_MOST_ACROSS = 4


def _tasks(frame: pd.DataFrame) -> str:
    """The count of L1s and the majority baseline, or the range of each."""
    if frame["l1s"].isna().all():
        return "failed"
    counts = dict.fromkeys(f"{count:.0f}" for count in frame["l1s"].agg(["min", "max"]))
    shares = dict.fromkeys(f"{share:.3f}" for share in frame["majority"].agg(["min", "max"]))
    return f"{' to '.join(counts)} L1s, majority {' to '.join(shares)}"


def _dots(axes: Axes, frame: pd.DataFrame, rows: pd.Index) -> None:
    has_two_versions = frame.duplicated("row", keep=False)
    offsets = frame["protocol"].map({PUBLISHED: -0.17, LEAK_FREE: 0.17}).where(has_two_versions, 0)
    frame = frame.assign(height=rows.get_indexer(frame["row"]) + offsets)
    for leaks, part in frame.groupby(frame["leak"] != ""):
        style = _LEAKY if leaks else _SOUND
        axes.hlines(part["height"], part["low"], part["high"], style["color"], linewidth=1.4)
        axes.plot(part["value"], part["height"], linestyle="", markersize=5, **style)
    if frame["published"].notna().any():
        axes.plot(frame["published"], frame["height"], "kx", markersize=6, label="Published")
    axes.set_yticks(range(len(rows)), [textwrap.shorten(row, 60, placeholder="…") for row in rows])
    axes.set(xlabel=METRICS[frame["metric"].iloc[0]], ylim=(len(rows) - 0.5, -0.5))
    axes.locator_params(axis="x", nbins=5)


def _curves(axes: Axes, frame: pd.DataFrame, series: pd.Index, unit: str) -> None:
    metric, size = frame["metric"].iloc[0], f"{unit}_per_l1"
    for _, points in frame.dropna(subset="value").sort_values(size).groupby(["series", "leak"], sort=False):
        name, leak = points[["series", "leak"]].iloc[0]
        number, label = list(series).index(name), f"{name} (leaks)" if leak else name
        style = f"C{number % 10}{'os^Dv'[number % 5]}{'--' if leak else '-'}"
        (line,) = axes.plot(points[size], points["value"], style, markersize=4, label=label)
        axes.fill_between(points[size], points["low"], points["high"], facecolor=line.get_color(), alpha=0.15)
    if metric == "accuracy":
        for share in frame["majority"].dropna().unique():
            axes.axhline(share, color="grey", linestyle=":", label="Majority baseline")
    axes.set(xscale="log", xlabel=f"Training {unit} per L1", ylabel=f"{METRICS[metric]}, with 95% interval")
    axes.xaxis.set(
        major_locator=LogLocator(subs=(1, 3)), major_formatter="{x:,.0f}", minor_formatter=NullFormatter()
    )


def _panels(frame: pd.DataFrame, unit: str | None) -> Figure:
    """`unit` is that of a learning curve."""
    panels, rows = frame.groupby("panel", sort=False), pd.Index(frame["series" if unit else "row"].unique())
    down = ceil(len(panels) / _MOST_ACROSS)
    across = ceil(len(panels) / down)
    names = 0.08 * min(60, max(map(len, rows)))
    width = 1 + 3.6 * across if unit else max(7.5, 0.6 + names + 3 * across)
    height = 3.2 if unit else 1.1 + 0.32 * len(rows)
    figure = Figure(figsize=(width, 0.9 + down * height), layout="constrained")
    grid = figure.subplots(down, across, sharey=not unit, squeeze=False).ravel()
    entries: dict[str, Any] = {}
    for axes, (_, part) in zip(grid, panels, strict=False):
        if unit:
            _curves(axes, part, rows, unit)
        else:
            _dots(axes, part, rows)
        tidy(axes)
        axes.set_title(f"{textwrap.fill(part['column'].iloc[0], 36)}\n{_tasks(part)}", size=10)
        entries |= {label: handle for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)}
    for axes in grid[len(panels) :]:
        axes.set_visible(False)
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=3, frameon=False, fontsize=9)
    return figure


def _matrix(frame: pd.DataFrame) -> Figure:
    rows, columns = list(frame["row"].unique()), list(frame["column"].unique())
    figure = Figure(figsize=(2.6 + 1.3 * len(columns), 1.3 + 1.3 * len(rows)), layout="constrained")
    axes, metric = figure.subplots(), frame["metric"].iloc[0]
    frame = frame[frame["metric"] == metric]
    for line in frame.dropna(subset="value").to_dict("records"):
        row, column, value = rows.index(line["row"]), columns.index(line["column"]), line["value"]
        spread = "" if pd.isna(line["sd"]) else f" ±{line['sd']:.3f}"
        write_on(axes, row - 0.2, column, f"{value:.3f}{spread}", value, 11)
        task = f"{line['l1s']:.0f} L1s\nmajority {line['majority']:.3f}"
        marks = ("\ncross-validated" if line["cross_validated"] else "") + (
            "\nleaks" if line["too_high"] else ""
        )
        write_on(axes, row + 0.18, column, task + marks, value)
    values = frame.groupby(["row", "column"])["value"].last().unstack().reindex(index=rows, columns=columns)
    across, down = ([textwrap.fill(name, 14) for name in names] for names in (columns, rows))
    figure.colorbar(
        heat_map(axes, values.to_numpy(), across, down), ax=axes, shrink=0.7, label=METRICS[metric]
    )
    axes.set_xticks(range(len(columns)), across, rotation=0, ha="center")
    axes.set(xlabel="Tested on", ylabel="Trained on")
    return figure


def write_plot(recipe: Recipe, results: Sequence[CellRun], path: Path) -> None:
    frame = summary_frame(recipe, results)
    frame = frame.astype(dict.fromkeys(("value", "low", "high", "published", "l1s", "majority"), float))
    with rc_context({"text.parse_math": False}):  # names are the user's, and a dollar sign is no formula
        figure = _matrix(frame) if recipe.is_matrix and not recipe.curve else _panels(frame, recipe.curve)
        figure.suptitle(textwrap.fill(recipe.title, int(11 * figure.get_figwidth())), size=11)
        figure.savefig(path, dpi=130)
