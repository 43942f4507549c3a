"""Measure a model on labelled documents that it has not seen."""

from typing import Any

import numpy as np

from nativelang.analysis.audit import audit_warnings
from nativelang.core.documents import Documents, column, document_keys, with_column
from nativelang.core.errors import InputError
from nativelang.core.labels import as_known
from nativelang.core.progress import log
from nativelang.dataset_scripts.prepare.pipeline import Prepared
from nativelang.evaluation.checks import with_checks, with_hints
from nativelang.evaluation.results import Result
from nativelang.fitting.scoring import score_documents
from nativelang.identifier import Identifier
from nativelang.metrics.score_files import Origin
from nativelang.splits.overlap import count_overlap, find_seen


def unseen_rows(seen: np.ndarray, learner: str) -> np.ndarray:
    """The rows outside the mask. The others are counted aloud, and at least one row must be left."""
    if seen.all():
        raise InputError(
            f"All {len(seen):,} texts, or their writers, are in the training data of {learner}, so nothing "
            "can be measured. Give texts by other writers. If other people have the same ids, change the ids."
        )
    if seen.any():
        log.info("Left out %s text(s) that %s has seen, or whose writers it has.", f"{seen.sum():,}", learner)
    return np.flatnonzero(~seen)


def leave_out_seen(
    identifier: Identifier, documents: Documents, prepared: Prepared
) -> tuple[Documents, dict[str, Any]]:
    """The documents that are new to the model, and the details of the others.

    All the `prepared` rows are checked, since a writer may be recognised through a text of another split.
    """
    overlap = find_seen(prepared.documents, identifier.history.seen())
    row_of = {key: row for row, key in enumerate(document_keys(prepared.documents))}
    taken = [row_of[key] for key in document_keys(documents)]
    seen_text, seen_writer = overlap.by_text[taken], overlap.by_writer[taken]
    stays = seen_writer & ~seen_text & prepared.shared_as_published()[taken]
    rows = unseen_rows((seen_text | seen_writer) & ~stays, "the model")
    details = {
        "left_out": len(documents) - len(rows),
        "overlap": count_overlap(documents.select(rows), seen_text[rows], seen_writer[rows]),
        "unchecked": not overlap.is_checked,
    }
    return documents.select(rows), details


def _with_known_labels(documents: Documents, known: list[str]) -> Documents:
    """The documents with each variety, such as Mandarin, under the model's name for its language."""
    given = column(documents, "label")
    renamed = {label: name for label in sorted(set(given)) if (name := as_known(label, known)) != label}
    if not renamed:
        return documents
    log.info("Counting %s.", ", ".join(f"{label} as {name}" for label, name in renamed.items()))
    return with_column(documents, "label", [renamed.get(label, label) for label in given])


def evaluate(identifier: Identifier, documents: Documents, mask: bool = False, **details: Any) -> Result:
    """`mask` asks for the accuracy with and without masking, unless that would send names to a server.

    `details` are those of `leave_out_seen`, and the protocol's under `splits`.
    """
    documents = _with_known_labels(documents, identifier.labels)
    origin: Origin = "unchecked" if details.get("unchecked", True) else "held-out"
    scored = score_documents(identifier, documents, origin, check_language=True)
    table = with_checks(scored, identifier, documents, mask or None)
    if identifier.destinations:
        table = with_hints(table, identifier, documents)
    if identifier.caution:
        table = table.with_details(caution=identifier.caution)
    return Result(table.with_details(**details, audit=audit_warnings(documents)))
