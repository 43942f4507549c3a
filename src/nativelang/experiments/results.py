"""The results of measuring and of comparing systems, and the folder that a result is saved as."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from nativelang.core.documents import Documents
from nativelang.core.folds import FOLDS, write_folds
from nativelang.core.scores.loading import SCORES
from nativelang.core.scores.table import ScoreTable, write_scores
from nativelang.core.storage.files import new_folder, write_json
from nativelang.core.storage.manifest import Manifest, write_manifest
from nativelang.core.version import library_versions
from nativelang.evaluation.summary import summarise
from nativelang.evaluation.text_report import headline
from nativelang.evaluation.warnings import result_warnings
from nativelang.experiments.checks import checked_figures

if TYPE_CHECKING:
    from pandas import DataFrame

FORMAT_VERSION = 1
METRICS = "metrics.json"
REPORT = "report.html"


def _notebook_table(heading: str, rows: dict[str, dict[str, Any]], notes: list[str]) -> str:
    from pandas import DataFrame

    table = DataFrame.from_dict(rows, orient="index").to_html(float_format="{:.3f}".format, border=0)
    return f"<p>{escape(heading)}</p>{table}" + "".join(f"<p>Note: {escape(note)}</p>" for note in notes)


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """What `evaluate` and `cross_validate` return."""

    table: ScoreTable
    folds: tuple[Documents, np.ndarray] | None = None  # all the documents, and the fold of each
    manifest: Manifest | None = None  # tells whoever takes the folder for a model why it is not one

    def __post_init__(self) -> None:
        self.metrics  # noqa: B018 (data that cannot be measured is refused at once)

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """The content of metrics.json."""
        details = self.table.details
        metrics = {
            "format_version": FORMAT_VERSION,
            **summarise(self.table),
            **checked_figures(self.table),
            "warnings": result_warnings(self.table),
            "audit": details.get("audit"),
            "details": {name: value for name, value in details.items() if name not in ("audit", "checks")},
            "versions": library_versions(),
        }
        return json.loads(json.dumps(metrics))

    @property
    def scores(self) -> DataFrame:
        """The content of scores.parquet: a row per document, with a log-probability per L1."""
        return self.table.to_arrow().to_pandas()

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the metrics, the scores, the report and any folds, as the commands' `--out` does."""
        from nativelang.evaluation.html_report import html_report
        from nativelang.evaluation.plots import confusion_figure

        metrics = self.metrics
        caveat = "Synthetic texts: " if "synthetic" in self.table.column("corpus") else ""
        with new_folder(Path(folder).expanduser(), overwrite, METRICS) as partial:
            if self.manifest:
                write_manifest(self.manifest, partial)
            if self.folds:
                write_folds(*self.folds, partial / FOLDS)
            write_scores(self.table, partial / SCORES)
            write_json(partial / METRICS, metrics, FORMAT_VERSION)
            (partial / REPORT).write_text(html_report(metrics), encoding="utf-8")
            figure = confusion_figure(
                np.array(metrics["confusion"]), self.table.labels, caveat + headline(metrics)
            )
            figure.savefig(partial / "confusion.png", dpi=130)

    def _heading(self) -> str:
        metrics = self.metrics
        return f"{metrics['details']['method']} on {metrics['n']:,} documents: {headline(metrics)}"

    def __repr__(self) -> str:
        notes = len(self.metrics["warnings"])
        return f"<Result of {self._heading()}{f'; {notes} warning(s)' if notes else ''}>"

    def _repr_html_(self) -> str:
        notes = self.metrics["warnings"] + (self.metrics["audit"] or [])
        return _notebook_table(self._heading(), self.metrics["per_label"], notes)


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """What `compare` returns."""

    metrics: dict[str, Any]  # what `nativelang compare --json` prints

    def _heading(self) -> str:
        return "{} against {} on {:,} documents".format(*self.metrics["names"], self.metrics["n"])

    def __repr__(self) -> str:
        lead = "{difference:+.3f} (p = {p_value:.4f})".format
        leads = f"accuracy {lead(**self.metrics['accuracy'])}, macro F1 {lead(**self.metrics['macro_f1'])}"
        return f"<Comparison of {self._heading()}: {leads}>"

    def _repr_html_(self) -> str:
        rows = {name: dict(self.metrics[name]) for name in ("accuracy", "macro_f1")}
        for row in rows.values():
            row["interval"] = "{:+.3f} to {:+.3f}".format(*row["interval"])
            row["p_value"] = f"{row['p_value']:.4f}"
        return _notebook_table(self._heading(), rows, self.metrics["warnings"])
