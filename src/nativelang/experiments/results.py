"""The folder of results that `evaluate` and `cv` write."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from nativelang.core.scores.table import ScoreTable, write_scores
from nativelang.core.storage.files import write_json
from nativelang.core.version import library_versions
from nativelang.evaluation.summary import summarise
from nativelang.evaluation.text_report import headline
from nativelang.evaluation.warnings import result_warnings
from nativelang.experiments.checks import checked_figures

FORMAT_VERSION = 1
METRICS = "metrics.json"
REPORT = "report.html"
SCORES = "scores.parquet"


def measure(table: ScoreTable) -> dict[str, Any]:
    """The content of metrics.json."""
    return summarise(table) | {
        **checked_figures(table),
        "warnings": result_warnings(table),
        "audit": table.details.get("audit"),
        "details": {name: value for name, value in table.details.items() if name not in ("audit", "checks")},
        "versions": library_versions(),
    }


def write_results(table: ScoreTable, metrics: dict[str, Any], folder: Path) -> None:
    """Fill an existing folder."""
    from nativelang.evaluation.html_report import html_report
    from nativelang.evaluation.plots import confusion_figure

    write_scores(table, folder / SCORES)
    write_json(folder / METRICS, metrics, FORMAT_VERSION)
    (folder / REPORT).write_text(html_report(metrics), encoding="utf-8")
    synthetic = "Synthetic texts: " if "synthetic" in table.column("corpus") else ""
    figure = confusion_figure(np.array(metrics["confusion"]), table.labels, synthetic + headline(metrics))
    figure.savefig(folder / "confusion.png", dpi=130)
