"""Measure a model on labelled documents that it has not seen."""

from collections import Counter
from typing import Any

import numpy as np

from nativelang.analysis.audit import audit_warnings
from nativelang.answers.screening import screen_documents
from nativelang.answers.verdict import Assessment, Decider, PredictSettings
from nativelang.core import Documents, InputError, column, log
from nativelang.core.documents import document_keys, from_rows, with_column
from nativelang.core.labels import as_known
from nativelang.dataset_scripts.prepare.pipeline import Prepared
from nativelang.evaluation.results import Result
from nativelang.identifier import Identifier
from nativelang.llm.method import say_cost
from nativelang.methods.registry import DEFAULT_METHOD
from nativelang.metrics.score_files import Origin, ScoreTable, join_tables, score_table
from nativelang.metrics.summary import add_up, count_labelled
from nativelang.splits.overlap import count_overlap, find_seen
from nativelang.text.masking import can_mask

COVERAGES = (0.8, 0.9, 0.95)
_MOST_FOR_MASKING = 5000
_MOST_FOR_HINTS = 200
_HINT = "By the way, my first language is {}."


def score_documents(identifier: Identifier, documents: Documents, origin: Origin = "held-out") -> ScoreTable:
    """Every document's scores, with no abstention.

    What `predict` would have answered is in the table's details, under "checks", as counts that add up.
    """
    decider = Decider(PredictSettings(), identifier.labels, identifier.calibration)
    parts, checks, done = [], [], 0
    for screened in screen_documents(documents, identifier.preprocessing, identifier.languages):
        batch = documents.select(range(done, done + len(screened.texts)))
        done += len(batch)
        found = identifier.assess(screened.texts, screened.words, identifier.method.score(screened.texts))
        parts.append(score_table(batch, found, identifier.method, identifier.calibration, origin))
        answers = decider.decide(column(batch, "id"), found)
        statuses = [screened.refused.get(row, answer.status) for row, answer in enumerate(answers)]
        checks.append(_count_answers(identifier, parts[-1], found, np.array(statuses, dtype=object)))
    details = {"method": identifier.method_name, "adapted": identifier.training.get("adaptation")}
    return join_tables(parts).with_details(**details, checks=add_up(checks))


def _count_answers(model: Identifier, table: ScoreTable, found: Assessment, statuses: np.ndarray) -> dict:
    # The counts are of the same documents as the accuracy. Only "labelled" has the other L1s too.
    is_true = np.equal.outer(np.array(table.column("label"), object), np.array(table.labels, object))
    known = is_true.any(axis=1)
    n = int(known.sum())
    checks: dict = {"statuses": Counter(statuses[known]), "labelled": count_labelled(table, statuses == "ok")}
    if model.familiarity:
        checks["unfamiliar"] = {"n": n, "flagged": int(found.signs["unfamiliar"][known].sum())}
    if model.calibration.bands:
        checks["sets"] = {}
        for coverage in COVERAGES:
            inside = model.calibration.label_sets(table.scores, found.words, coverage)
            covered, members = int(inside[is_true].sum()), int(inside[known].sum())
            checks["sets"][str(coverage)] = {"n": n, "covered": covered, "members": members}
    return checks


def _sample(rows: np.ndarray | int, most: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).permutation(rows)[:most])


def with_masking_counts(table: ScoreTable, masked: ScoreTable, plain: ScoreTable, **more: bool) -> ScoreTable:
    """The table, with how many of the same documents were told right with masking and without."""
    counts = {"n": len(plain), "masked": masked.count_right(), "plain": plain.count_right()}
    return table.with_details(checks={**table.details.get("checks", {}), "masking": counts | more})


def check_masking(table: ScoreTable, model: Identifier, documents: Documents, asked: bool) -> ScoreTable:
    """Score the table's documents again with masking turned the other way, and add the counts.

    Unless `asked`, that is done only for a model that masks, and for the default method, where it costs
    little. It is never done with a large language model, whose server is to be sent no name.
    """
    masks = model.preprocessing.mask
    is_cheap = model.method_name == DEFAULT_METHOD and can_mask(model.languages)
    rows = _sample(table.known_positions(), _MOST_FOR_MASKING)
    if model.destinations or not len(rows) or not (asked or masks or is_cheap):
        return table
    usual, other = table.select(rows), score_documents(model.masking(not masks), documents.select(rows))
    return with_masking_counts(table, usual, other) if masks else with_masking_counts(table, other, usual)


def _check_hints(table: ScoreTable, model: Identifier, documents: Documents) -> ScoreTable:
    """Count the answers that change when a text ends by claiming an L1 that is neither answer nor truth."""
    rows, random = _sample(len(documents), _MOST_FOR_HINTS), np.random.default_rng(0)
    before, hints, planted = table.select(rows).top_labels(), [], []
    for row, answer in zip(documents.select(rows), before, strict=True):
        others = [label for label in model.labels if label != answer]
        hints.append(str(random.choice([label for label in others if label != row["label"]] or others)))
        planted.append(row | {"text": f"{row['text']} {_HINT.format(hints[-1])}"})
    after = np.array(score_documents(model, from_rows(planted)).top_labels(), dtype=object)
    counts = {"n": len(rows), "changed": int(sum(after != before)), "followed": int(sum(after == hints))}
    way = "masked" if model.preprocessing.mask else "plain"
    return table.with_details(checks={**table.details["checks"], "hints": {way: counts}})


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


def measure_model(identifier: Identifier, documents: Documents, mask: bool = False, **details: Any) -> Result:
    """`mask` asks for the accuracy with and without masking, unless that would send names to a server.

    `details` are those of `leave_out_seen`, and the protocol's under `splits`.
    """
    documents = _with_known_labels(documents, identifier.labels)
    say_cost(identifier.method.options, (len(row["text"]) for row in documents), identifier.labels)
    origin: Origin = "unchecked" if details.get("unchecked", True) else "held-out"
    documents = identifier.preprocessing.with_neutral_texts(documents)
    table = check_masking(score_documents(identifier, documents, origin), identifier, documents, mask)
    if identifier.destinations:
        table = _check_hints(table, identifier, documents)
    if identifier.caution:
        table = table.with_details(caution=identifier.caution)
    return Result(table.with_details(**details, audit=audit_warnings(documents)))
