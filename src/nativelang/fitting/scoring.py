"""Score whole data sets with an Identifier, a batch at a time."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nativelang.answers.screening import screen_strings, too_long
from nativelang.answers.verdict import MIN_WORDS, Decider, PredictSettings, Status
from nativelang.core.documents import Documents, batches, column
from nativelang.core.progress import track
from nativelang.identifier import Identifier
from nativelang.methods.pieces import PieceScores, higher_is_better, join_pieces, pool, unanswered
from nativelang.metrics.score_files import Origin, ScoreTable, describe_rows

_BATCH = 2000


class Scored(NamedTuple):
    """All that one pass over some documents finds."""

    table: ScoreTable  # calibrated
    raw: ScoreTable  # as the method gave them, such as a classifier's logits
    words: np.ndarray  # of the texts as the method saw them
    unfamiliar: list[bool]  # whether each is unlike the training data
    statuses: list[Status]  # that `predict` would give, by default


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
    decider = Decider(PredictSettings(strangeness=True), identifier.labels, identifier.calibration)
    known = None if pieces is None else identifier.pooled(pieces)
    parts, measured, unfamiliar, statuses = [], [], list[bool](), list[Status]()
    for texts in _batches(documents):
        screened = screen_strings(texts, identifier.preprocessing, languages, MIN_WORDS)
        if known is None:
            parts.append(identifier.method.score(screened.texts))
        pooled = identifier.pooled(parts[-1]) if known is None else known[len(statuses) :][: len(texts)]
        answers = identifier.judge([""] * len(texts), screened.texts, screened.words, pooled, decider)
        refused = screened.refused | too_long(texts)
        statuses += [refused.get(row, answer.status) for row, answer in enumerate(answers)]
        unfamiliar += [bool(answer.unfamiliar) for answer in answers]
        measured.append((pooled, screened.words, [answer.strangeness or 0.0 for answer in answers]))
    pieces, kind = join_pieces(parts) if pieces is None else pieces, identifier.method.score_kind
    pooled, words, strangeness = map(np.concatenate, zip(*measured, strict=True))
    each_piece = identifier.calibration.corrected(higher_is_better(pieces.scores, kind))
    truth = np.array(column(documents, "label"), dtype=object)
    right = np.array(identifier.labels, dtype=object)[each_piece.argmax(axis=1)] == truth[pieces.document]
    right &= ~unanswered(pieces.scores, kind)
    rows = describe_rows(
        documents,
        pieces=np.bincount(pieces.document),
        pieces_correct=np.bincount(pieces.document[right], minlength=len(documents)),
    )
    scores = identifier.calibration.log_probabilities(pooled, words, strangeness)
    scores[unanswered(pooled, kind)] = 0
    details = {"method": identifier.method_name, "adapted": identifier.training.get("adaptation")}
    table = ScoreTable(rows, identifier.labels, scores, "log-probability", origin, details=details)
    return Scored(table, replace(table, scores=pool(pieces, kind), kind=kind), words, unfamiliar, statuses)


def score_table(
    identifier: Identifier, documents: Documents, origin: Origin, pieces: PieceScores | None = None
) -> ScoreTable:
    """The calibrated log-probabilities alone."""
    return score_documents(identifier, documents, origin, pieces).table
