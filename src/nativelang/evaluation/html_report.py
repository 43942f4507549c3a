"""Results as one HTML page that needs no other file, no network and no script."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nativelang.answers.verdict import family_of
from nativelang.core.display import printable, printable_lines, render

BLUE = "#2b6cb0"
_MOST_IN_FULL = 30  # L1s; with more, a picture's letters shrink and it grows no larger


def heat_map(
    axes: Axes, shades: np.ndarray, across: Sequence[str], down: Sequence[str], size: float = 10
) -> Any:
    """Shades from 0 to 1. The names are the user's text, and a dollar sign in them is no formula."""
    style: dict[str, Any] = {"size": size, "parse_math": False}
    across, down = ([*map(printable_lines, names)] for names in (across, down))
    axes.set_xticks(range(len(across)), across, rotation=45, ha="right", rotation_mode="anchor", **style)
    axes.set_yticks(range(len(down)), down, **style)
    return axes.imshow(shades, cmap="Blues", vmin=0, vmax=1)


def write_on(axes: Axes, row: float, column: float, text: str, shade: float, size: float = 8) -> None:
    """In a cell of a heat map."""
    axes.text(
        column, row, text, ha="center", va="center", color="white" if shade > 0.6 else "black", size=size
    )


def confusion_figure(confusion: np.ndarray, labels: Sequence[str], title: str) -> Figure:
    """Counts of documents, shaded by their share of the true L1."""
    shown = min(len(labels), _MOST_IN_FULL)
    side = max(5.0, 2.2 + 0.42 * shown)
    figure = Figure(figsize=(side + 1, side), layout="constrained")
    axes = figure.subplots()
    shares = confusion / np.maximum(confusion.sum(axis=1, keepdims=True), 1)
    image = heat_map(axes, shares, labels, labels, min(10, 22 * shown / len(labels)))
    if shown == len(labels):
        for row, column in np.argwhere(confusion):
            write_on(axes, row, column, f"{confusion[row, column]:,}", shares[row, column])
    axes.set(xlabel="Predicted L1", ylabel="L1 in the data")
    axes.set_title(title, parse_math=False, size=10)
    figure.colorbar(image, ax=axes, shrink=0.7, label="Share of the row's documents")
    return figure


def tree_figure(tree: Mapping[str, Any]) -> Figure:
    """The tree of the L1s, with each one's true family beside it. Relatives share a colour."""
    from scipy.cluster.hierarchy import dendrogram

    drawn = dendrogram(np.array(tree["merges"]), labels=tree["labels"], no_plot=True)
    labels, families = drawn["ivl"], [*map(family_of, drawn["ivl"])]
    shared = [family for family in dict.fromkeys(families) if families.count(family) > 1]
    colours = {family: colormaps["Dark2"](number % 7) for number, family in enumerate(shared)}
    step = 0.26 * min(1, 2 * _MOST_IN_FULL / len(labels))
    figure = Figure(figsize=(6.4, 1 + step * len(labels)))
    axes = figure.add_axes((0.03, 0.55 / figure.get_figheight(), 0.55, 1 - 0.9 / figure.get_figheight()))
    # SciPy puts the leaves at 5, 15, 25 and so on.
    axes.plot(np.transpose(drawn["dcoord"]), np.transpose(drawn["icoord"]), color="#444444", linewidth=1)
    axes.set(xlim=(axes.get_xlim()[1], 0), ylim=(10 * len(labels), 0), yticks=[])
    axes.set_xlabel("Distance in the model's scores (log odds)")
    axes.spines[["top", "left", "right"]].set_visible(False)
    place = axes.get_yaxis_transform()
    for across, title, names in ((1.02, "L1", labels), (1.42, "True family", families)):
        axes.text(across, 1, title, transform=axes.transAxes, va="bottom", weight="bold")
        for row, (name, family) in enumerate(zip(names, families, strict=True)):
            style = {"color": colours.get(family, "#444444"), "size": 38 * step, "parse_math": False}
            axes.text(across, 10 * row + 5, printable(name[:20]), style, transform=place, va="center")
    return figure


def tidy(axes: Axes) -> None:
    axes.grid(color="#e6e6e6")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)


def html_report(metrics: Mapping[str, Any], tree_png: bytes) -> str:
    """The page for the content of metrics.json, and the picture of its tree if it has one."""
    return render(
        "evaluation",
        "report.html.jinja",
        **metrics,
        label_sentences=render("metrics", "labelled.txt.jinja", **metrics),
        masking_sentences=render("metrics", "masking.txt.jinja", **metrics).splitlines(),
        tree_picture=f"data:image/png;base64,{base64.b64encode(tree_png).decode()}",
    )
