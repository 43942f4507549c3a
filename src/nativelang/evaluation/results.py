"""The results of measuring and of comparing systems, and the folder that a result is saved as."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from tabulate import tabulate

from nativelang.core.documents import SYNTHETIC, Documents
from nativelang.core.version import library_versions
from nativelang.evaluation.checks import checked_figures
from nativelang.metrics.comparison import TITLES, comparison_summary, comparison_tables
from nativelang.metrics.score_files import ScoreTable, write_scores
from nativelang.metrics.score_loading import SCORES
from nativelang.metrics.summary import summarise
from nativelang.metrics.text_report import headline
from nativelang.metrics.warnings import result_warnings
from nativelang.splits.folds import FOLDS, write_folds
from nativelang.storage.files import new_folder, write_json
from nativelang.storage.manifest import MANIFEST, Manifest, write_manifest

if TYPE_CHECKING:
    from pandas import DataFrame

FORMAT_VERSION = 1
METRICS = "metrics.json"
REPORT = "report.html"
TREE = "tree.png"


def _notebook_view(heading: str, tables: Iterable[str], notes: list[str]) -> str:
    return "".join(
        [f"<p>{escape(heading)}</p>", *tables, *(f"<p>Note: {escape(note)}</p>" for note in notes)]
    )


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
        from nativelang.evaluation.html_report import confusion_figure, html_report, tree_figure

        metrics = self.metrics
        caveat = "Synthetic texts: " if SYNTHETIC.intersection(self.table.column("corpus")) else ""
        with new_folder(Path(folder).expanduser(), overwrite, METRICS, (FOLDS, TREE, MANIFEST)) as partial:
            if self.manifest:
                write_manifest(self.manifest, partial)
            if self.folds:
                write_folds(*self.folds, partial / FOLDS)
            write_scores(self.table, partial / SCORES)
            write_json(partial / METRICS, metrics, FORMAT_VERSION)
            if metrics["tree"]:
                tree_figure(metrics["tree"]).savefig(partial / TREE, dpi=130)
            page = html_report(metrics, (partial / TREE).read_bytes() if metrics["tree"] else b"")
            (partial / REPORT).write_text(page, encoding="utf-8")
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
        rows = [{"L1": label} | row for label, row in self.metrics["per_label"].items()]
        return _notebook_view(self._heading(), [tabulate(rows, "keys", "html", floatfmt=".3f")], notes)


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """What `compare` returns."""

    metrics: dict[str, Any]  # what `nativelang compare --json` prints

    def __repr__(self) -> str:
        lead, metrics = "{difference:+.3f} (p = {p_value:.4f})".format, self.metrics
        leads = ", ".join(
            f"{title} {lead(**metrics[name])}" for name, title in TITLES.items() if name in metrics
        )
        heading = f"{' against '.join(metrics['names'])} on {metrics['n']:,} documents"
        return f"<Comparison of {heading}: {leads}>" if leads else f"<Comparison of {heading}>"

    def _repr_html_(self) -> str:
        tables = (
            tabulate(rows, "firstrow", "html", disable_numparse=True)
            for rows in comparison_tables(self.metrics)
        )
        return _notebook_view(" ".join(comparison_summary(self.metrics)), tables, self.metrics["warnings"])
