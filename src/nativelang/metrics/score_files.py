"""The score file: one Parquet row per document, with a score per L1 and no text."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from nativelang.answers.calibration import Calibration
from nativelang.answers.verdict import Assessment
from nativelang.core import Documents, InputError, column, first_line
from nativelang.core.documents import FIELDS, batches, count_words
from nativelang.core.version import check_format
from nativelang.methods.contract import Method
from nativelang.methods.pieces import ScoreKind, higher_is_better, log_softmax, pool, unanswered
from nativelang.splits.authors import number_groups
from nativelang.storage.files import new_file

FORMAT_VERSION = 1
SCORE_PREFIX = "score_"
RAW_PREFIX = "raw_"
_METADATA_KEY = b"nativelang"

Origin = Literal["out-of-fold", "held-out", "unchecked", "in-sample"]

# The counts of pieces are null where the scores were not made piece by piece.
ROW_SCHEMA = pa.schema(
    [(name, pa.string()) for name in FIELDS if name != "text"]
    + [(name, pa.int32()) for name in ("words", "fold", "pieces", "pieces_correct")]
)


@dataclass(frozen=True)
class ScoreTable:
    rows: pa.Table  # ROW_SCHEMA
    labels: list[str]
    scores: np.ndarray  # [rows, labels]
    kind: ScoreKind
    origin: Origin
    folds_digest: str | None = None
    details: Mapping[str, Any] = field(default_factory=dict)  # JSON: method, options, counts
    # Beside calibrated scores, those that the method gave, such as a classifier's logits.
    raw: np.ndarray | None = None
    raw_kind: ScoreKind = "logit"

    def __len__(self) -> int:
        return len(self.scores)

    def column(self, name: str) -> list:
        return self.rows[name].to_pylist()

    def logits(self) -> np.ndarray:
        """The scores, turned if need be so that higher is better."""
        return higher_is_better(self.scores, self.kind)

    def uncalibrated(self) -> ScoreTable:
        """The table with its raw scores, if it has any, in place of the calibrated ones."""
        return self if self.raw is None else replace(self, scores=self.raw, kind=self.raw_kind, raw=None)

    def probabilities(self) -> np.ndarray:
        return np.exp(log_softmax(self.logits()))

    def top_labels(self) -> list[str | None]:
        """None where a row names no L1. In another program's table, that is any row of equal scores."""
        blank = unanswered(self.scores, self.kind)
        if self.details.get("made_elsewhere"):
            blank = np.ptp(self.scores, axis=1) == 0
        best = self.logits().argmax(axis=1)
        return [None if none else self.labels[top] for top, none in zip(best, blank, strict=True)]

    def count_right(self) -> int:
        return sum(top == label for top, label in zip(self.top_labels(), self.column("label"), strict=True))

    def known_positions(self) -> np.ndarray:
        """The rows whose true L1 is one that has scores."""
        return np.flatnonzero([label in self.labels for label in self.column("label")])

    def unknown_labels(self) -> Counter[str]:
        """The documents of each true L1 that has no scores."""
        return Counter(label for label in self.column("label") if label not in self.labels)

    def writers(self) -> np.ndarray:
        """A number for each row's author. A text with no author is its own."""
        return number_groups(author or row for row, author in enumerate(self.column("author")))

    def to_arrow(self) -> pa.Table:
        """The rows, with a column of scores per L1, and one of any raw scores."""
        stored = self.rows
        parts = {SCORE_PREFIX: self.scores} | ({} if self.raw is None else {RAW_PREFIX: self.raw})
        for prefix, scores in parts.items():
            for label, own in zip(self.labels, scores.T, strict=True):
                stored = stored.append_column(prefix + label, pa.array(own, pa.float64()))
        return stored

    def with_details(self, **details: Any) -> ScoreTable:
        return replace(self, details={**self.details, **details})

    def with_columns(self, **columns: Sequence[Any]) -> ScoreTable:
        kept = {name: self.rows[name] for name in ROW_SCHEMA.names}
        return replace(self, rows=pa.table(kept | columns, schema=ROW_SCHEMA))

    def select(self, rows: np.ndarray) -> ScoreTable:
        """The rows at these positions."""
        raw = None if self.raw is None else self.raw[rows]
        return replace(self, rows=self.rows.take(rows), scores=self.scores[rows], raw=raw)

    def in_order(self, labels: list[str]) -> ScoreTable:
        """The same scores, with their columns in this order."""
        columns = [*map(self.labels.index, labels)]
        raw = None if self.raw is None else self.raw[:, columns]
        return replace(self, labels=labels, scores=self.scores[:, columns], raw=raw)


def describe_rows(documents: Documents, **counts: Sequence[int] | np.ndarray) -> pa.Table:
    """The rows of a score table for these documents, with `fold` and the counts of pieces where given."""
    columns: dict[str, Any] = {name: column(documents, name) for name in FIELDS if name != "text"}
    columns["words"] = [count_words(text) for batch in batches(documents) for text in batch]
    blank = dict.fromkeys(ROW_SCHEMA.names, [None] * len(documents))
    return pa.table(blank | columns | counts, schema=ROW_SCHEMA)


def score_table(
    documents: Documents, found: Assessment, method: Method, calibration: Calibration, origin: Origin
) -> ScoreTable:
    """The assessment of these documents as a table, with a count of each one's pieces that are right."""
    pieces, kind = found.pieces, method.score_kind
    best = calibration.corrected(higher_is_better(pieces.scores, kind)).argmax(axis=1)
    truth = np.array(column(documents, "label"), dtype=object)[pieces.document]
    right = (np.array(method.labels, dtype=object)[best] == truth) & ~unanswered(pieces.scores, kind)
    correct = np.bincount(pieces.document[right], minlength=len(documents))
    rows = describe_rows(documents, pieces=np.bincount(pieces.document), pieces_correct=correct)
    scores = np.where(found.unanswered[:, None], 0.0, found.log_probabilities)
    raw = pool(pieces, kind)
    return ScoreTable(rows, method.labels, scores, "log-probability", origin, raw=raw, raw_kind=kind)


def join_tables(tables: Sequence[ScoreTable]) -> ScoreTable:
    """The rows of tables that share their labels, with the first one's metadata and anyone's leaks."""
    if any(table.labels != tables[0].labels for table in tables):
        raise InputError("The scores to be joined have different L1s. Make them all from the same data.")
    rows = pa.concat_tables([table.rows for table in tables])
    scores = np.concatenate([table.scores for table in tables])
    raws = [table.raw for table in tables if table.raw is not None]
    raw = np.concatenate(raws) if len(raws) == len(tables) else None
    return replace(tables[0], rows=rows, scores=scores, raw=raw).with_details(**recorded_leaks(tables))


def recorded_leaks(tables: Sequence[ScoreTable]) -> dict[str, Any]:
    """The details that say that some of these scores are too high. They hold for what is made of them.

    `splits` has a protocol and its leak, and `overlap` counts the scored authors and texts that were seen.
    """
    found = {}
    for table in reversed(tables):
        if (splits := table.details.get("splits")) and splits.get("leak"):
            found["splits"] = splits
        if (overlap := table.details.get("overlap")) and any(overlap.values()):
            found["overlap"] = overlap
    return found


def write_scores(table: ScoreTable, path: Path) -> None:
    metadata = {
        "format_version": FORMAT_VERSION,
        "kind": table.kind,
        "raw_kind": table.raw_kind,
        "origin": table.origin,
        "folds_digest": table.folds_digest,
        "details": dict(table.details),
    }
    stored = table.to_arrow().replace_schema_metadata({_METADATA_KEY: json.dumps(metadata)})
    with new_file(path) as partial:
        pq.write_table(stored, partial, write_page_checksum=True)


def is_score_file(path: Path) -> bool:
    """Whether `write_scores` made this file."""
    try:
        return _METADATA_KEY in (pq.read_schema(path).metadata or {})
    except (OSError, ValueError):
        return False


def read_scores(path: Path) -> ScoreTable:
    try:
        stored = pq.read_table(path, page_checksum_verification=True)
        metadata = json.loads((stored.schema.metadata or {})[_METADATA_KEY])
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except (OSError, KeyError, ValueError) as error:
        raise InputError(
            f"{path} is not a score file, or is damaged ({first_line(error)}). "
            "Give a scores.parquet from cv or evaluate."
        ) from error
    check_format(metadata.get("format_version"), FORMAT_VERSION, path)
    names = [name for name in stored.column_names if name.startswith(SCORE_PREFIX)]
    complete = names and set(ROW_SCHEMA.names) <= set(stored.column_names)
    if not complete or metadata.get("kind") not in get_args(ScoreKind):
        raise InputError(f"{path} lacks columns or metadata of a score file. Make it again.")
    raw = [stored[name].to_numpy() for name in stored.column_names if name.startswith(RAW_PREFIX)]
    return ScoreTable(
        rows=stored.select(ROW_SCHEMA.names).cast(ROW_SCHEMA),
        labels=[name.removeprefix(SCORE_PREFIX) for name in names],
        scores=np.column_stack([stored[name].to_numpy() for name in names]),
        kind=metadata["kind"],
        origin=metadata["origin"],
        folds_digest=metadata["folds_digest"],
        details=metadata["details"],
        raw=np.column_stack(raw) if len(raw) == len(names) else None,
        raw_kind=metadata.get("raw_kind", "logit"),
    )
