"""Measure a saved model on labelled documents."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nativelang.core.progress import log
from nativelang.core.storage.files import check_new_folder, new_folder
from nativelang.core.storage.overlap import count_seen
from nativelang.experiments.checks import with_audit, with_checks
from nativelang.experiments.results import METRICS, measure, write_results
from nativelang.identifier import Identifier
from nativelang.training.scoring import score_table

if TYPE_CHECKING:
    from datasets import Dataset


def evaluate(
    identifier: Identifier,
    documents: Dataset,
    out: Path,
    work_dir: Path | None = None,
    overwrite: bool = False,
    mask: bool = False,
    splits: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Write the results into `out`, and return the metrics. `work_dir` is the model's `DIR.work`.

    `mask` asks for the accuracy with and without masking, whatever the method.
    `splits` is the protocol that chose the documents, with its leak if it has one.
    """
    check_new_folder(out, overwrite, METRICS)
    overlap = count_seen(documents, identifier.training["data_digest"], work_dir) if work_dir else None
    if overlap is None:
        log.info("The model's .work folder is not beside it, so overlap with its training data is unchecked.")
    table = score_table(identifier, documents, "in-sample" if overlap and overlap["texts"] else "held-out")
    table = with_checks(table, identifier, documents, mask or None)
    table = replace(table, details={**table.details, "overlap": overlap, "splits": splits})
    metrics = measure(with_audit(table, documents))
    with new_folder(out, overwrite, METRICS) as folder:
        write_results(table, metrics, folder)
    return metrics
