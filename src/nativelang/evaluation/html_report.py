"""Results as one HTML page that needs no other file, no network and no script."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nativelang.answers.verdict import family_of
from nativelang.core.display import printable, printable_lines, render
from nativelang.metrics.text_report import hint_sentences, label_sentences, masking_sentence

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


def _square(across: str, up: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(4.6, 4), layout="constrained")
    axes = figure.subplots()
    axes.set(xlim=(0, 1.02), ylim=(0, 1.02), xlabel=across, ylabel=up)
    tidy(axes)
    return figure, axes


def reliability_figure(bins: Sequence[Mapping[str, float]], measure: str) -> Figure:
    """Accuracy against confidence. Each point shows its count of documents."""
    figure, axes = _square("Probability of the top L1", measure.capitalize())
    confidence, accuracy, counts = (
        np.array([row[key] for row in bins]) for key in ("confidence", "accuracy", "n")
    )
    axes.plot([0, 1], [0, 1], color="grey", linestyle="--", linewidth=1, label="Perfect calibration")
    axes.plot(confidence, accuracy, color=BLUE, linewidth=1)
    axes.scatter(confidence, accuracy, 12 + 110 * counts / counts.max(), color=BLUE, clip_on=False, zorder=3)
    for point, count in zip(zip(confidence, accuracy, strict=True), counts, strict=True):
        axes.annotate(f"{count:,}", point, (6, -12), textcoords="offset points", size=8)
    axes.legend(loc="upper left", frameon=False)
    return figure


def coverage_figure(curve: Sequence[Mapping[str, float]], measure: str) -> Figure:
    figure, axes = _square(
        "Share of documents answered, surest first", f"{measure.capitalize()} of those answers"
    )
    coverage, accuracy = ([point[key] for point in curve] for key in ("coverage", "accuracy"))
    axes.plot(coverage, accuracy, color=BLUE, marker="o", markersize=3, clip_on=False)
    return figure


def _embedded(figure: Figure) -> str:
    """An address that holds the picture itself. The same figure always gives the same bytes."""
    picture = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "nativelang"}):
        figure.savefig(picture, format="svg", metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(picture.getvalue()).decode()}"


def html_report(metrics: Mapping[str, Any], tree_png: bytes) -> str:
    """The page for the content of metrics.json, and the picture of its tree if it has one."""
    return render(
        "evaluation",
        "report.html.jinja",
        **metrics,
        hint_sentences=hint_sentences(metrics),
        label_sentences=label_sentences(metrics),
        masking_sentence=masking_sentence(metrics),
        tree_picture=f"data:image/png;base64,{base64.b64encode(tree_png).decode()}",
        reliability_picture=_embedded(reliability_figure(metrics["reliability"], metrics["measure"])),
        coverage_picture=_embedded(coverage_figure(metrics["accuracy_by_coverage"], metrics["measure"])),
    )
