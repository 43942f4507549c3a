"""Calibrate a fitted method on held-out authors, at the lengths of text that users will bring."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from nativelang.answers.calibration import Calibration, HeldOut, describe_scores, fit_by_length, fit_offsets
from nativelang.answers.screening import join_texts, texts_to_score
from nativelang.core import Documents, column, log, track
from nativelang.dataset_scripts.corpora.catalog import IMITATED
from nativelang.methods.contract import Method
from nativelang.methods.pieces import PieceScores, join_pieces
from nativelang.metrics.text_report import chance_warning
from nativelang.splits.authors import author_groups, number_groups
from nativelang.splits.sampling import ranks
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


class HeldOutRows(NamedTuple):
    """The rows of some prepared documents that can calibrate a method, and what scores them."""

    documents: Documents
    rows: np.ndarray
    score: Scorer

    @classmethod
    def of(cls, documents: Documents, rows: np.ndarray, score: Scorer) -> "HeldOutRows":
        """Imitations are taken only if there are no real texts."""
        is_real = np.array(column(documents, "corpus"))[rows] != IMITATED
        return cls(documents, rows[is_real] if is_real.any() else rows, score)


class Sample(NamedTuple):
    """The texts that a method scores in order to be calibrated."""

    documents: Documents
    texts: list[str]  # the documents' own, then excerpts of them and joins of one writer's
    sources: np.ndarray  # for each text, the position of its document
    rows: np.ndarray  # for each text, the row of the data that its document is


def calibration_sample(documents: Documents, rows: np.ndarray, seed: int) -> Sample:
    random = np.random.default_rng(seed)
    if len(rows) > _MOST_TEXTS:  # the largest L1s give way first
        turns = ranks(number_groups(column(documents.select(rows), "label")), random.random(len(rows)))
        rows = np.sort(rows[np.argsort(turns, kind="stable")[:_MOST_TEXTS]])
    chosen = documents.select(rows)
    texts = texts_to_score(chosen)
    words = Preprocessing.words(texts)
    writers = list(zip(author_groups(chosen), column(chosen, "label"), strict=True))
    budget = np.clip(_SHARE_PER_LENGTH * words.sum(), *_WORDS_PER_LENGTH)
    extra = _excerpts(texts, words, budget, random)
    extra += _joined(texts, words, writers, budget, random)
    sources = np.array([*range(len(texts)), *(source for source, _ in extra)])
    return Sample(chosen, [*texts, *(text for _, text in extra)], sources, rows[sources])


def calibrate(
    method: Method, held_out: HeldOutRows, sizes: Mapping[str, int]
) -> tuple[Calibration, Documents, PieceScores]:
    """The calibration, the documents used and their raw scores. `sizes` counts each L1's training texts."""
    sample, texts, sources, rows = calibration_sample(held_out.documents, held_out.rows, method.context.seed)
    truth, authors, whole = method.label_numbers(sample), author_groups(sample), len(sample)
    pieces = _in_batches(held_out.score, texts[:whole], rows[:whole])
    scores, words = method.pooled(pieces), Preprocessing.words(texts)
    covered = sum(sizes[label] for label in set(column(sample, "label"))) / sum(sizes.values())
    is_centred = method.options.offsets and whole > 1 and covered > _COVERED
    offsets = fit_offsets(scores, truth) if is_centred else None
    corrected = offsets(scores) if offsets else scores
    gate = float(np.quantile(scores.sum(axis=1), _GATED)) if getattr(method.options, "gate", False) else None
    calibration = Calibration(offsets, gate=gate, **describe_scores(corrected, truth))

    names = np.array(method.labels)
    if warning := chance_warning(names[corrected.argmax(axis=1)].tolist(), names[truth].tolist()):
        log.warning(warning)
    if untested := np.delete(names, np.unique(truth)).tolist():
        log.warning(
            f"No writer of {', '.join(untested)} could be held out, so their probabilities are unchecked. "
            "Add writers, or drop rare L1s with --min-authors."
        )

    if len(texts) > whole:
        scores = np.vstack([scores, method.pooled(_in_batches(held_out.score, texts[whole:], rows[whole:]))])
    calibration = fit_by_length(calibration, HeldOut(scores, truth[sources], words, authors[sources]))
    return calibration, sample, pieces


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
    texts: Sequence[str], words: np.ndarray, writers: list[Any], budget: float, random: np.random.Generator
) -> list[tuple[int, str]]:
    """Several texts of one writer as one, which is what pooling by author scores."""
    by_author = defaultdict(list)
    for source in random.permutation(len(texts)).tolist():
        by_author[writers[source]].append(source)
    found = []
    for count in _JOINED_TEXTS:
        # Half of the count is enough, and with less the smaller count has covered the writer.
        groups = [own[:count] for own in by_author.values() if len(own) >= count // 2][:_MOST_PER_LENGTH]
        affordable = np.searchsorted(np.cumsum([words[group].sum() for group in groups]), budget, "right")
        found += [(group[0], join_texts([texts[row] for row in group])) for group in groups[:affordable]]
    return found
