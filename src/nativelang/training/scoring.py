"""Score whole data sets with an Identifier, a batch at a time."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nativelang.core.answers.decisions import MIN_WORDS
from nativelang.core.answers.familiarity import strangeness_of
from nativelang.core.answers.screening import screen_strings, too_long
from nativelang.core.display.progress import track
from nativelang.core.documents import Documents, batches, column
from nativelang.core.pieces import PieceScores, higher_is_better, join_pieces, pool, unanswered
from nativelang.core.scores.table import Origin, ScoreTable, describe_rows
from nativelang.identifier import Identifier

_BATCH = 2000


class Scored(NamedTuple):
    """All that one pass over some documents finds."""

    table: ScoreTable  # calibrated
    raw: ScoreTable  # as the method gave them, such as a classifier's logits
    words: np.ndarray  # of the texts as the method saw them
    strangeness: np.ndarray
    statuses: Counter[str]  # that `predict` would give


def _batches(documents: Documents) -> Iterable[list[str]]:
    return track(batches(documents, size=_BATCH), "Scoring", math.ceil(len(documents) / _BATCH))


def score_pieces(identifier: Identifier, documents: Documents) -> PieceScores:
    steps, score = identifier.preprocessing, identifier.method.score
    return join_pieces([score(steps.masked(steps.cleaned(texts))) for texts in _batches(documents)])


def score_documents(
    identifier: Identifier,
    documents: Documents,
    origin: Origin,
    pieces: PieceScores | None = None,
    check_language: bool = False,
) -> Scored:
    """Every document's scores, with no abstention. `pieces` are the method's scores, if they are known."""
    languages = identifier.languages if check_language else []
    parts, measured, refusals = [], [], list[str | None]()
    for texts in _batches(documents):
        screened = screen_strings(texts, identifier.preprocessing, languages, MIN_WORDS)
        refused = screened.refused | too_long(texts)
        refusals += map(refused.get, range(len(texts)))
        measured.append((screened.words, strangeness_of(identifier.familiarity, screened.texts)))
        if pieces is None:
            parts.append(identifier.method.score(screened.texts))
    pieces, kind = join_pieces(parts) if pieces is None else pieces, identifier.method.score_kind
    words, strangeness = map(np.concatenate, zip(*measured, strict=True))
    each_piece = identifier.calibration.corrected(higher_is_better(pieces.scores, kind))
    truth = np.array(column(documents, "label"), dtype=object)
    right = np.array(identifier.labels, dtype=object)[each_piece.argmax(axis=1)] == truth[pieces.document]
    right &= ~unanswered(pieces.scores, kind)
    rows = describe_rows(
        documents,
        pieces=np.bincount(pieces.document),
        pieces_correct=np.bincount(pieces.document[right], minlength=len(documents)),
    )
    scores = identifier.calibration.log_probabilities(pooled := identifier.pooled(pieces), words, strangeness)
    scores[blank := unanswered(pooled, kind)] = 0
    statuses = Counter(
        given or ("uncertain" if none else "ok") for given, none in zip(refusals, blank, strict=True)
    )
    details = {"method": identifier.method_name, "adapted": identifier.training.get("adaptation")}
    table = ScoreTable(rows, identifier.labels, scores, "log-probability", origin, details=details)
    return Scored(table, replace(table, scores=pool(pieces, kind), kind=kind), words, strangeness, statuses)


def score_table(
    identifier: Identifier, documents: Documents, origin: Origin, pieces: PieceScores | None = None
) -> ScoreTable:
    """The calibrated log-probabilities alone."""
    return score_documents(identifier, documents, origin, pieces).table
