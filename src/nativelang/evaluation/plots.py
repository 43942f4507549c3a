"""Pictures of results. They are drawn without pyplot, so no screen or global state is involved."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

_BLUE = "#2b6cb0"


def confusion_figure(confusion: np.ndarray, labels: Sequence[str], title: str) -> Figure:
    """Counts of documents, shaded by their share of the true L1."""
    side = max(5.0, 2.2 + 0.42 * len(labels))
    figure = Figure(figsize=(side + 1, side), layout="constrained")
    axes = figure.subplots()
    shares = confusion / np.maximum(confusion.sum(axis=1, keepdims=True), 1)
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in zip(*np.nonzero(confusion), strict=True):
        colour = "white" if shares[row, column] > 0.55 else "black"
        axes.text(column, row, f"{confusion[row, column]:,}", ha="center", va="center", color=colour, size=8)
    # A label is the user's text, and a dollar sign in it is no formula.
    axes.set_xticks(
        range(len(labels)), labels, rotation=45, ha="right", rotation_mode="anchor", parse_math=False
    )
    axes.set_yticks(range(len(labels)), labels, parse_math=False)
    axes.set(xlabel="Predicted L1", ylabel="True L1")
    axes.set_title(title, parse_math=False, size=10)
    figure.colorbar(image, ax=axes, shrink=0.7, label="Share of the true L1's documents")
    return figure


def _square(across: str, up: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(4.6, 4), layout="constrained")
    axes = figure.subplots()
    axes.set(xlim=(0, 1.02), ylim=(0, 1.02), xlabel=across, ylabel=up)
    axes.grid(color="#e6e6e6")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def reliability_figure(bins: Sequence[Mapping[str, float]]) -> Figure:
    """Accuracy against confidence. Each point shows its count of documents."""
    figure, axes = _square("Probability of the top L1", "Accuracy")
    confidence, accuracy, counts = (
        np.array([row[key] for row in bins]) for key in ("confidence", "accuracy", "n")
    )
    axes.plot([0, 1], [0, 1], color="grey", linestyle="--", linewidth=1, label="Perfect calibration")
    axes.plot(confidence, accuracy, color=_BLUE, linewidth=1)
    axes.scatter(confidence, accuracy, 12 + 110 * counts / counts.max(), color=_BLUE, clip_on=False, zorder=3)
    for point, count in zip(zip(confidence, accuracy, strict=True), counts, strict=True):
        axes.annotate(f"{count:,}", point, (6, -12), textcoords="offset points", size=8)
    axes.legend(loc="upper left", frameon=False)
    return figure


def coverage_figure(curve: Sequence[Mapping[str, float]]) -> Figure:
    figure, axes = _square("Share of documents answered, surest first", "Accuracy of those answers")
    coverage, accuracy = ([point[key] for point in curve] for key in ("coverage", "accuracy"))
    axes.plot(coverage, accuracy, color=_BLUE, marker="o", markersize=3, clip_on=False)
    return figure
