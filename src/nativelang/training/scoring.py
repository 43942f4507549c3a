"""Score whole data sets with an Identifier, a batch at a time."""

import math
from collections.abc import Iterator

import numpy as np

from nativelang.core.answers.familiarity import strangeness_of
from nativelang.core.display.progress import track
from nativelang.core.documents import Documents, batches, column
from nativelang.core.pieces import PieceScores, higher_is_better, join_pieces
from nativelang.core.scores.table import Origin, ScoreTable, describe_rows
from nativelang.identifier import Identifier

_BATCH = 2000


def _prepared(identifier: Identifier, documents: Documents) -> Iterator[list[str]]:
    steps = identifier.preprocessing
    return (steps.masked(steps.cleaned(batch)) for batch in batches(documents, size=_BATCH))


def score_pieces(identifier: Identifier, documents: Documents) -> PieceScores:
    texts = track(_prepared(identifier, documents), "Scoring", math.ceil(len(documents) / _BATCH))
    return join_pieces([*map(identifier.method.score, texts)])


def score_table(
    identifier: Identifier, documents: Documents, origin: Origin, pieces: PieceScores | None = None
) -> ScoreTable:
    """The calibrated log-probabilities of every document, with no abstention."""
    if pieces is None:
        pieces = score_pieces(identifier, documents)
    raw = higher_is_better(pieces.scores, identifier.method.score_kind)
    each_piece = identifier.calibration.corrected(raw)
    truth = np.array(column(documents, "label"), dtype=object)
    right = np.array(identifier.labels, dtype=object)[each_piece.argmax(axis=1)] == truth[pieces.document]
    rows = describe_rows(
        documents,
        pieces=np.bincount(pieces.document),
        pieces_correct=np.bincount(pieces.document[right], minlength=len(documents)),
    )
    measured = [
        (identifier.preprocessing.words(texts), strangeness_of(identifier.familiarity, texts))
        for texts in _prepared(identifier, documents)
    ]
    words, strangeness = map(np.concatenate, zip(*measured, strict=True))
    scores = identifier.calibration.log_probabilities(identifier.pooled(pieces), words, strangeness)
    details = {"method": identifier.method_name, "adapted": identifier.training.get("adaptation")}
    return ScoreTable(rows, identifier.labels, scores, "log-probability", origin, details=details)
