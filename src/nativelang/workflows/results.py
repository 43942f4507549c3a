"""The folder of results that `evaluate` and `cv` write."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from nativelang.core.score_file import ScoreTable, write_scores
from nativelang.core.storage import write_json
from nativelang.core.version import library_versions
from nativelang.evaluation.summary import summarise
from nativelang.evaluation.text_report import headline
from nativelang.evaluation.warnings import result_warnings
from nativelang.identifier import MIN_WORDS

FORMAT_VERSION = 1
METRICS = "metrics.json"
SCORES = "scores.parquet"


def measure(table: ScoreTable) -> dict[str, Any]:
    """The content of metrics.json."""
    return summarise(table) | {
        # The share of documents that `predict` would have labelled.
        "coverage": float(np.mean(np.array(table.column("words")) >= MIN_WORDS)),
        "warnings": result_warnings(table),
        "details": dict(table.details),
        "versions": library_versions(),
    }


def write_results(table: ScoreTable, metrics: dict[str, Any], folder: Path) -> None:
    """Fill an existing folder."""
    from nativelang.evaluation.plots import confusion_figure

    write_scores(table, folder / SCORES)
    write_json(folder / METRICS, metrics, FORMAT_VERSION)
    synthetic = "Synthetic texts: " if "synthetic" in table.column("corpus") else ""
    figure = confusion_figure(np.array(metrics["confusion"]), table.labels, synthetic + headline(metrics))
    figure.savefig(folder / "confusion.png", dpi=130)
