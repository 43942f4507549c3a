"""Find the texts that are copies of one another: second drafts, shortened copies and excerpts.

Texts are compared as *traces*, which have one character per word. Only texts that share uncommon runs
of words are aligned. So the cost is near linear, and a task's wording or a letter's formula, which
many texts have, makes no copies.
"""

import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import compress

import numpy as np

from nativelang.core import Documents
from nativelang.core.documents import batches
from nativelang.text.word_hashes import MULTIPLIER

FEWEST_WORDS, MOST_WORDS = 30, 3000  # the bounds of a trace's length, where it has to be cut
_SHARE = 0.4  # of the shorter text's words, in order, beyond those that agree by chance
_FEWEST_LUCKY = 10  # so many words can agree by luck in any corpus
_SURE_WORDS = 24  # so many, word for word, are a copy in any corpus
_MOST_TEXTS = 10  # a run of words that more texts have is a formula
_LEAST_SHARED = 0.02  # of a text's uncommon runs, for another text to be worth aligning
_MOST_RUNS = 12_000_000  # to bound the memory, a larger corpus is searched by a sample of its runs
_CHARACTERS_PER_WORD = 12  # more than enough, so the rest of a long text need not be read
_ROW_BITS = 26
_BATCH = 2000

_PUNCTUATION = bytes(code if code > 127 or chr(code).isalnum() else ord(" ") for code in range(256))
_OTHER_PUNCTUATION = re.compile(r"[^\w\x00-\x7f]")


@dataclass(frozen=True)
class Tracing:
    """How much a trace tells of its text. Saved models depend on `bits` and `first_character`."""

    bits: int  # of each word's hash
    first_character: int
    run_lengths: tuple[int, ...]
    most_chance: float  # no more than this share of two traces is taken to agree by chance
    luck: int  # how fast the allowance for short texts grows with that share
    most_words: int  # of a corpus; in a larger one, only the texts' openings are traced

    def trace(self, text: str, words: int, salt: int) -> str:
        """The trace of a text's first `words` words, whatever their case and punctuation."""
        text = text[: words * _CHARACTERS_PER_WORD]
        plain = text.casefold() if text.isascii() else _OTHER_PUNCTUATION.sub(" ", text.casefold())
        found = plain.encode().translate(_PUNCTUATION).split(None, words)[:words]
        hashes = np.fromiter(map(zlib.crc32, found), np.uint64, len(found))
        codes = (hashes ^ salt) * MULTIPLIER >> 64 - self.bits
        return (codes + self.first_character).astype("<u2").tobytes().decode("utf-16-le")

    def traces(self, documents: Documents, salt: int = 0, most_words: int | None = None) -> list[str]:
        words = np.clip((most_words or self.most_words) // max(len(documents), 1), FEWEST_WORDS, MOST_WORDS)
        return [self.trace(text, int(words), salt) for batch in batches(documents) for text in batch]


FINE = Tracing(14, 0x4E00, (2, 4, 16), 0.4, 38, 30_000_000)
# Fit to publish: a quarter of all words share each character, so no word or name can be read or confirmed.
COARSE = Tracing(2, ord("0"), (20,), 0.8, 5, 400_000)


def _run_hashes(trace: str, length: int) -> np.ndarray:
    """A hash of each run of `length` words. Its low bits are left free for a row's number."""
    codes = np.frombuffer(trace.encode("utf-16-le"), "<u2")
    hashes = codes * MULTIPLIER
    for offset in range(1, length):
        hashes = (hashes[:-1] + codes[offset:]) * MULTIPLIER
    return hashes >> _ROW_BITS << _ROW_BITS


def _index_runs(traces: Sequence[str], lengths: Sequence[int]) -> tuple[set[int], np.ndarray, np.ndarray]:
    """The hashes of the formulas, how many traces have each run, and the rows of those, run after run."""
    sampled = _MOST_RUNS / max(len(lengths) * sum(map(len, traces)), 1)
    found = []
    for first in range(0, len(traces), _BATCH):
        batch = traces[first : first + _BATCH]
        rows = np.repeat(np.arange(first, first + len(batch), dtype=np.uint64), [*map(len, batch)])
        for length in lengths:
            hashes, last_rows = _run_hashes("".join(batch), length), rows[length - 1 :]
            kept = (last_rows == rows[: len(hashes)]) & (hashes < sampled * 2**64)
            found.append(hashes[kept] | last_rows[kept])  # one number sorts much faster than a pair
    packed = np.concatenate(found)
    found.clear()
    packed.sort()
    packed = np.delete(packed, np.flatnonzero(packed[1:] == packed[:-1]))
    owners = (packed % 2**_ROW_BITS).astype(np.int32)
    packed -= owners.view(np.uint32)
    starts = np.flatnonzero(np.append(len(packed) > 0, packed[1:] != packed[:-1]))
    text_counts = np.diff(starts, append=len(packed))
    return set(packed[starts[text_counts > _MOST_TEXTS]].tolist()), text_counts, owners


def _candidates(text_counts: np.ndarray, rows: np.ndarray, count: int) -> Iterator[tuple[int, int]]:
    """The pairs of rows that share enough uncommon runs of words, with the earlier row first."""
    from scipy.sparse import csr_array

    uncommon = np.bincount(rows[np.repeat(text_counts <= _MOST_TEXTS, text_counts)], minlength=count)
    shared = (text_counts > 1) & (text_counts <= _MOST_TEXTS)
    rows, starts = rows[np.repeat(shared, text_counts)], np.append(0, np.cumsum(text_counts[shared]))
    texts_of_runs = csr_array((np.ones(len(rows), np.int32), rows, starts), (len(starts) - 1, count))
    runs_of_texts = texts_of_runs.T.tocsr()
    for first in range(0, count, _BATCH):
        counts = (runs_of_texts[first : first + _BATCH] @ texts_of_runs).tocoo()
        earlier, later = counts.row + first, counts.col
        least = 1 + _LEAST_SHARED * np.minimum(uncommon[earlier], uncommon[later])
        enough = (earlier < later) & (counts.data >= least)
        yield from zip(earlier[enough].tolist(), later[enough].tolist(), strict=True)


def _without_formulas(trace: str, formulas: set[int], length: int) -> str:
    """The trace without the words that lie in one of these runs."""
    own = np.ones(len(trace), bool)
    for start, run in enumerate(_run_hashes(trace, length).tolist()):
        if run in formulas:
            own[start : start + length] = False
    return "".join(compress(trace, own.tolist()))


def find_copies(traces: Sequence[str], tracing: Tracing = FINE) -> list[tuple[int, int]]:
    """The pairs of rows in which one text is a copy of the other or of a part of it, earlier row first."""
    from rapidfuzz.fuzz import partial_ratio  # how much of the shorter stands in the longer, in per cent

    if len(traces) < 2:
        return []
    formulas, text_counts, rows = _index_runs(traces, tracing.run_lengths)
    own_words = cache(lambda row: _without_formulas(traces[row], formulas, max(tracing.run_lengths)))
    # Unrelated texts agree in more words where a corpus is formulaic, or the traces are coarse.
    unrelated = np.random.default_rng(0).integers(len(traces), size=(101, 2)).tolist()
    agreements = [partial_ratio(own_words(one)[:300], own_words(other)[:300]) for one, other in unrelated]
    chance = min(np.median(agreements) / 100, tracing.most_chance)

    # A short text can agree by luck, and the more so the more formulaic the corpus is.
    lucky_words = _FEWEST_LUCKY + tracing.luck * chance

    def are_copies(one: str, other: str) -> bool:
        words = max(min(len(one), len(other)), 1)
        needed = chance + (1 - chance) * _SHARE + (lucky_words / words) ** 2
        if needed > 1 and words < _SURE_WORDS:
            return False
        return partial_ratio(one, other, score_cutoff=100 * min(needed, 1)) > 0

    return [pair for pair in _candidates(text_counts, rows, len(traces)) if are_copies(*map(own_words, pair))]
