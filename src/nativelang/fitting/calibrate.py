"""Calibrate a fitted method on held-out authors, at the lengths of text that users will bring."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nativelang.answers.calibration import (
    Calibration,
    HeldOut,
    describe_scores,
    fit_by_length,
    fit_offsets,
)
from nativelang.answers.screening import join_texts
from nativelang.core.documents import Documents, column
from nativelang.core.progress import log, track
from nativelang.identifier import Identifier
from nativelang.methods.pieces import PieceScores, join_pieces
from nativelang.metrics.warnings import chance_warning
from nativelang.splits.authors import author_groups
from nativelang.text.language import main_languages
from nativelang.text.preprocessing import Preprocessing

# Scores texts as if the author of the row beside each were unknown to the method.
Scorer = Callable[[Sequence[str], np.ndarray], PieceScores]

_MOST_TEXTS = 20_000
_BATCH = 2500
_LANGUAGE_SAMPLE = 200
# Offsets need texts of the L1s of this share of the training data, or they would favour the missing L1s.
_COVERED = 0.75
_GATED = 0.05  # the share of learners who may be taken for fluent writers
_EXCERPT_WORDS = (10, 25, 50, 100, 200, 400, 800)
_JOINED_TEXTS = (4, 16, 64)
_MOST_PER_LENGTH = 600
# Each extra length may cost this share of the held-out words, within the bounds below.
_SHARE_PER_LENGTH = 0.06
_WORDS_PER_LENGTH = (4000, 200_000)


def training_languages(documents: Documents) -> list[str]:
    """The languages that the documents are written in, from an even sample."""
    rows = np.unique(np.linspace(0, len(documents) - 1, _LANGUAGE_SAMPLE).astype(int))
    return main_languages(column(documents.select(rows), "text"))


class Sample(NamedTuple):
    """What a method is asked, in order to be calibrated."""

    documents: Documents
    texts: list[str]  # the documents' own, then excerpts of them and joins of one writer's
    sources: np.ndarray  # for each text, the position of its document
    rows: np.ndarray  # for each text, the row of the data that its document is


def calibration_sample(documents: Documents, rows: np.ndarray, steps: Preprocessing, seed: int) -> Sample:
    random = np.random.default_rng(seed)
    rows = rows[_capped(np.array(column(documents.select(rows), "label")), random)]
    chosen = documents.select(rows)
    texts = steps.cleaned(column(chosen, "text"))
    words, truth = steps.words(texts), np.array(column(chosen, "label"))
    budget = np.clip(_SHARE_PER_LENGTH * words.sum(), *_WORDS_PER_LENGTH)
    extra = _excerpts(texts, words, budget, random)
    extra += _joined(texts, words, author_groups(chosen), truth, budget, random)
    sources = np.array([*range(len(texts)), *(source for source, _ in extra)])
    return Sample(chosen, [*texts, *(text for _, text in extra)], sources, rows[sources])


def calibrate(
    identifier: Identifier, documents: Documents, rows: np.ndarray, score: Scorer
) -> tuple[Documents, PieceScores]:
    """Set the identifier's calibration from these rows. Returns the documents used and their raw scores."""
    method, steps = identifier.method, identifier.preprocessing
    held_out, texts, sources, rows = calibration_sample(documents, rows, steps, method.context.seed)
    truth, authors, whole = method.label_numbers(held_out), author_groups(held_out), len(held_out)
    pieces = _in_batches(score, texts[:whole], rows[:whole])
    scores = identifier.pooled(pieces)
    sizes = identifier.training["documents"]
    covered = sum(sizes[label] for label in set(column(held_out, "label"))) / sum(sizes.values())
    centred = method.options.offsets and len(scores) > 1 and covered > _COVERED
    offsets = fit_offsets(scores, truth) if centred else None
    calibration = Calibration(offsets, **describe_scores(offsets(scores) if offsets else scores, truth))

    if getattr(method.options, "gate", False):
        calibration = replace(calibration, gate=float(np.quantile(scores.sum(axis=1), _GATED)))
    names = np.array(identifier.labels)
    predicted = calibration.corrected(scores).argmax(axis=1)
    if warning := chance_warning(names[predicted].tolist(), names[truth].tolist()):
        log.warning(warning)

    if untested := np.delete(names, np.unique(truth)).tolist():
        log.warning(
            "No writer of %s could be held out, so their probabilities are unchecked. Add writers, "
            "or drop rare L1s with --min-authors.",
            ", ".join(untested),
        )

    if len(texts) > whole:
        scores = np.concatenate([scores, identifier.pooled(_in_batches(score, texts[whole:], rows[whole:]))])
    sample = HeldOut(scores, truth[sources], steps.words(texts), authors[sources])
    identifier.calibration = fit_by_length(calibration, sample)
    return held_out, pieces


def _capped(truth: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Positions of at most _MOST_TEXTS texts, in order. The largest L1s give way first."""
    if len(truth) <= _MOST_TEXTS:
        return np.arange(len(truth))
    places = np.empty(len(truth), dtype=np.int64)
    for label in np.unique(truth):
        places[truth == label] = random.permutation(np.count_nonzero(truth == label))
    return np.sort(np.argsort(places, kind="stable")[:_MOST_TEXTS])


def _in_batches(score: Scorer, texts: Sequence[str], rows: np.ndarray) -> PieceScores:
    starts = track(range(0, len(texts), _BATCH), "Calibrating")
    return join_pieces([score(texts[at : at + _BATCH], rows[at : at + _BATCH]) for at in starts])


def _excerpts(
    texts: Sequence[str], words: np.ndarray, budget: float, random: np.random.Generator
) -> list[tuple[int, str]]:
    """The openings of some texts, each with the position of its source."""
    found = []
    for length in _EXCERPT_WORDS:
        sources = random.permutation(np.flatnonzero(words >= 1.4 * length))
        for source in sources[: min(_MOST_PER_LENGTH, int(budget / length))].tolist():
            text = texts[source]
            spaced = re.match(rf"\s*(?:\S++\s+){{{length - 1}}}\S+", text)
            found.append((source, spaced[0] if spaced else text[: len(text) * length // words[source]]))
    return found


def _joined(
    texts: Sequence[str],
    words: np.ndarray,
    authors: np.ndarray,
    truth: np.ndarray,
    budget: float,
    random: np.random.Generator,
) -> list[tuple[int, str]]:
    """Several texts of one writer as one, which is what pooling by author scores."""
    by_author = defaultdict(list)
    for source in random.permutation(len(texts)).tolist():
        by_author[authors[source], truth[source]].append(source)
    found = []
    for count in _JOINED_TEXTS:
        # Half of the count is enough, and with less the smaller count has covered the writer.
        groups = [own[:count] for own in by_author.values() if len(own) >= count // 2][:_MOST_PER_LENGTH]
        affordable = np.searchsorted(np.cumsum([words[group].sum() for group in groups]), budget, "right")
        found += [
            (group[0], join_texts([texts[source] for source in group])) for group in groups[:affordable]
        ]
    return found
