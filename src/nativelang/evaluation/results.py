"""The results of measuring and of comparing systems, and the folder that a result is saved as."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from tabulate import tabulate

from nativelang.core import Documents
from nativelang.core.documents import SYNTHETIC
from nativelang.core.labels import measure_name
from nativelang.core.version import library_versions
from nativelang.metrics.comparison import comparison_summary, comparison_tables
from nativelang.metrics.score_files import ScoreTable, write_scores
from nativelang.metrics.score_loading import SCORES
from nativelang.metrics.summary import checked_figures, summarise
from nativelang.metrics.text_report import headline, result_warnings
from nativelang.splits.folds import FOLDS, write_folds
from nativelang.storage.files import new_folder, write_json
from nativelang.storage.manifest import MANIFEST, Manifest, write_manifest

if TYPE_CHECKING:
    from pandas import DataFrame

FORMAT_VERSION = 1
METRICS = "metrics.json"
REPORT = "report.html"
TREE = "tree.png"
_OUTSIDE_DETAILS = ("audit", "checks", "members")

Folds = tuple[Documents, np.ndarray]  # all the documents, and the fold of each


def _notebook_view(heading: str, tables: Iterable[str], notes: list[str]) -> str:
    remarks = [f"<p>Note: {escape(note)}</p>" for note in notes]
    return "".join([f"<p>{escape(heading)}</p>", *tables, *remarks])


class Result:
    """What `evaluate` and `cross_validate` return. `metrics` has the content of metrics.json.

    Example:
        >>> result = nativelang.cross_validate("essays.csv")
        >>> result.metrics["accuracy"], result.scores.head()
    """

    def __init__(
        self, table: ScoreTable, folds: Folds | None = None, manifest: Manifest | None = None
    ) -> None:
        self.table = table
        self.folds = folds
        self.manifest = manifest  # tells whoever takes the folder for a model why it is not one
        metrics = {
            "format_version": FORMAT_VERSION,
            "measure": measure_name(table.column("corpus")),
            **summarise(table),
            **checked_figures(table),
            "warnings": result_warnings(table),
            "audit": table.details.get("audit"),
            "corpora": sorted(set(filter(None, table.column("corpus")))),
            "members": table.details.get("members"),
            "details": {key: value for key, value in table.details.items() if key not in _OUTSIDE_DETAILS},
            "versions": library_versions(),
        }
        self.metrics: dict[str, Any] = json.loads(json.dumps(metrics))

    @property
    def scores(self) -> DataFrame:
        """The content of scores.parquet: a row per document, with its scores for each L1."""
        return self.table.to_arrow().to_pandas()

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the metrics, the scores, the report and any folds, as the commands' `--out` does.

        Args:
            folder: A new folder.
            overwrite: Replace a result that is there.
        """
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
            confusion, title = np.array(metrics["confusion"]), caveat + headline(metrics)
            confusion_figure(confusion, self.table.labels, title).savefig(partial / "confusion.png", dpi=130)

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
    """What `compare` returns. `metrics` has what `nativelang compare --json` prints.

    Example:
        >>> nativelang.compare(first, second).metrics["accuracy"]["p_value"]
    """

    metrics: dict[str, Any]

    def __repr__(self) -> str:
        found = self.metrics
        tests = {title: found[name] for name, title in found["titles"].items() if name in found}
        leads = [f"{name} {one['difference']:+.3f} (p = {one['p_value']:.4f})" for name, one in tests.items()]
        heading = f"{' against '.join(self.metrics['names'])} on {self.metrics['n']:,} documents"
        return f"<Comparison of {heading}: {', '.join(leads)}>" if leads else f"<Comparison of {heading}>"

    def _repr_html_(self) -> str:
        grids = comparison_tables(self.metrics)
        tables = [tabulate(rows, "firstrow", "html", disable_numparse=True) for rows in grids]
        return _notebook_view(" ".join(comparison_summary(self.metrics)), tables, self.metrics["warnings"])
