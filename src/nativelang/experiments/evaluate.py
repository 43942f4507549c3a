"""Measure a model on labelled documents."""

from collections.abc import Mapping
from typing import Any

from nativelang.audit.findings import audit_warnings
from nativelang.core.display.progress import log
from nativelang.core.documents import Documents
from nativelang.core.scores.table import Origin
from nativelang.core.storage.overlap import count_seen
from nativelang.experiments.checks import with_checks, with_hints
from nativelang.experiments.results import Result
from nativelang.identifier import Identifier
from nativelang.training.scoring import score_documents


def evaluate(
    identifier: Identifier, documents: Documents, mask: bool = False, splits: Mapping[str, Any] | None = None
) -> Result:
    """`mask` asks for the accuracy with and without masking, whatever the method.

    `splits` is the protocol that chose the documents, with its leak if it has one.
    """
    seen = identifier.history.seen_hashes(identifier.training.get("data_digest", ""))
    overlap = count_seen(documents, seen) if seen else None
    if overlap is None and "data_digest" in identifier.training:
        log.info("The model's .work folder is not beside it, so overlap with its training data is unchecked.")
    origin: Origin = "in-sample" if overlap and overlap["texts"] else "held-out"
    scored = score_documents(identifier, documents, origin, check_language=True)
    table = with_checks(scored, identifier, documents, mask or None)
    if identifier.destinations:
        table = with_hints(table, identifier, documents, mask)
    if identifier.caution:
        table = table.with_details(caution=identifier.caution)
    return Result(table.with_details(overlap=overlap, splits=splits, audit=audit_warnings(documents)))
