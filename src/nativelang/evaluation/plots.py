"""Pictures of results. They are drawn without pyplot, so no screen or global state is involved."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure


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
