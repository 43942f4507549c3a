"""A run's table as a picture: a panel for each column of the recipe, and a line for each row."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from nativelang.experiments.recipes.figures import Result
from nativelang.experiments.recipes.recipe import BOTH, LEAK_FREE, METRICS, PUBLISHED, Recipe
from nativelang.experiments.recipes.tables import by_column

# Shapes differ as well as colours, for print.
_SOUND = {"color": "#2b6cb0", "marker": "o"}
_LEAKY = {"color": "#c05621", "marker": "s", "markerfacecolor": "white"}
_REPORTED = {"color": "black", "marker": "x"}
_MOST_ACROSS = 4


def _panel(axes: Axes, results: Sequence[Result], rows: Sequence[str], metric: str) -> None:
    twice = {result.cell.row for result in results if result.cell.protocol == LEAK_FREE}
    twice &= {result.cell.row for result in results if result.cell.protocol == PUBLISHED}
    for result in results:
        cell = result.cell
        height = rows.index(cell.row) + (cell.row in twice) * (-0.17 if cell.leaks else 0.17)
        if figure := result.figures.get(metric):
            style = _LEAKY if cell.leaks else _SOUND
            ends = figure.get("interval", [figure["value"]] * 2)
            axes.plot(ends, [height, height], color=style["color"], linewidth=1.4)
            axes.plot(figure["value"], height, markersize=5, **style)  # type: ignore[arg-type]
        if metric in cell.published:
            axes.plot(cell.published[metric], height, markersize=6, **_REPORTED)  # type: ignore[arg-type]
    axes.set_xlabel(METRICS[metric])
    axes.locator_params(axis="x", nbins=5)
    axes.grid(color="#e6e6e6")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)


def write_plot(recipe: Recipe, results: Sequence[Result], path: Path) -> None:
    """The first metric, or all of them if the recipe has one column."""
    columns, rows = by_column(results), list(dict.fromkeys(result.cell.row for result in results))
    metrics = recipe.metrics if len(columns) == 1 else recipe.metrics[:1]
    panels = [(name, metric) for name in columns for metric in metrics]
    down = -(-len(panels) // _MOST_ACROSS)
    across = -(-len(panels) // down)
    labels = [textwrap.shorten(row, 60, placeholder="…") for row in rows]
    width = max(7.5, 0.6 + 0.08 * max(map(len, labels)) + 3 * across)
    figure = Figure(figsize=(width, 0.9 + down * (0.9 + 0.32 * len(rows))), layout="constrained")
    grid = figure.subplots(down, across, sharey=True, squeeze=False).ravel()
    for axes, (name, metric) in zip(grid, panels, strict=False):
        _panel(axes, columns[name], rows, metric)
        # Names are the user's text, and a dollar sign in them is no formula.
        axes.set_title(textwrap.fill(name, 36), size=10, parse_math=False)
        axes.set_yticks(range(len(rows)), labels, parse_math=False)
        axes.set_ylim(len(rows) - 0.5, -0.5)
    for axes in grid[len(panels) :]:
        axes.set_visible(False)
    protocols = {result.cell.protocol for result in results}
    entries = [
        (_SOUND, "Ours, with its 95% interval", protocols & {BOTH, LEAK_FREE}),
        (_LEAKY, "Ours, by a published protocol that leaks", PUBLISHED in protocols),
        (_REPORTED | {"linestyle": ""}, "Published", any(result.cell.published for result in results)),
    ]
    handles = [Line2D([], [], label=label, **style) for style, label, shown in entries if shown]  # type: ignore[arg-type]
    figure.legend(handles=handles, loc="outside lower center", ncols=3, frameon=False, fontsize=9)
    figure.suptitle(textwrap.fill(recipe.title, int(11 * width)), size=11, parse_math=False)
    figure.savefig(path, dpi=130)
