"""Find the passages that several writers of one input share, such as their task. It reads Latin script."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from nativelang.core.documents import count_words
from nativelang.text.borrowed import pattern
from nativelang.text.word_hashes import MULTIPLIER, placed_word_hashes, slots

_RUN = 6  # words
_FEWEST_WRITERS = 3
_OWN_RUNS = 10  # in a row that no other text has, which tells a writer's own text from a copy
_GAP = 6  # words that may differ within a passage
_MOSTLY = 0.7
_TABLE_BITS = 18
# The fewest words of a passage: a task at the text's start, anything else there, elsewhere, and with "I".
_TASK, _OPENING, _INSIDE, _PERSONAL = 6, 12, 20, 50


def _runs(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """For each word, a hash of the run that it begins and its row. Then the rest of `placed_word_hashes`."""
    # One byte for a character, so that offsets stay. Curly and straight apostrophes then part words alike.
    plain = [text.encode("ascii", "replace").replace(b"'", b" ").decode() for text in texts]
    words, firsts, edges = placed_word_hashes(plain)
    words ^= words >> np.uint64(29)
    runs = words.copy()
    for offset in range(1, _RUN):
        runs[:-offset] *= MULTIPLIER
        runs[:-offset] += words[offset:]
    rows = np.repeat(np.arange(len(texts)), np.diff(firsts))
    is_whole = np.arange(len(runs)) + _RUN <= firsts[1:][rows]
    return runs * is_whole, rows, firsts, edges


def _places(runs: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Where `runs` has one of the sorted `wanted`. A table rules out most, much faster than a search."""
    table = np.zeros(2**_TABLE_BITS, bool)
    table[slots(wanted, _TABLE_BITS)] = True
    likely = np.flatnonzero(table.take(slots(runs, _TABLE_BITS)) & (runs != 0))
    return likely[wanted.take(np.searchsorted(wanted, runs[likely]), mode="clip") == runs[likely]]


def shared_runs(texts: Sequence[str], writers: Sequence[Hashable]) -> np.ndarray:
    """The sorted hashes of the runs of words that enough writers have."""
    numbers = {writer: number for number, writer in enumerate(dict.fromkeys(writers))}
    if len(numbers) < _FEWEST_WRITERS:
        return np.zeros(0, np.uint64)
    runs, rows, firsts, _ = _runs(texts)
    distinct, times = np.unique(runs, return_counts=True)
    places = _places(runs, distinct[times >= _FEWEST_WRITERS])
    # Copies of one essay would leave nothing of each other, so only texts with words of their own count.
    bounds = np.sort(np.concatenate([places, firsts - 1]))
    has_own = np.zeros(len(texts), bool)
    has_own[rows[bounds[1:][np.diff(bounds) > _OWN_RUNS + _RUN]]] = True
    places = places[has_own[rows[places]]]
    by = np.array([*map(numbers.get, writers)], np.uint64)[rows[places]]

    def counts(hashes: np.ndarray, among: np.ndarray) -> np.ndarray:
        """For each place, how many writers have its hash at one of the places `among`."""
        distinct, numbered = np.unique(hashes, return_inverse=True)
        once_each = np.unique((hashes * MULTIPLIER + by)[among], return_index=True)[1]
        return np.bincount(numbered[among][once_each], minlength=len(distinct))[numbered]

    # Writers share stock sentences by chance, but neither three runs in a row nor always as their opening.
    three = np.minimum(places[:, None] + _RUN * np.arange(3), len(runs) - 1)
    is_whole = (rows[three[:, 2]] == rows[places]) & (runs[three[:, 2]] != 0)
    is_long = counts(runs[three] @ (MULTIPLIER ** np.arange(3, dtype=np.uint64)), is_whole) >= _FEWEST_WRITERS
    openings = counts(runs[places], places - firsts[rows[places]] < 2 * _RUN)
    opens = (openings >= _FEWEST_WRITERS) & (openings > _MOSTLY * counts(runs[places], places >= 0))
    return np.union1d(runs[places[is_long & is_whole, None] + np.arange(2 * _RUN + 1)], runs[places[opens]])


def _whole_sentences(text: str, start: int, end: int, is_opening: bool) -> tuple[int, int] | None:
    """A shared stretch without its ragged ends and stock phrases, if enough is left to rule out chance."""
    sentences = [
        one
        for one in pattern("sentence").finditer(text, max(start - 100, 0), end + 100)
        if min(one.end(), end) - max(one.start(), start) >= 0.6 * len(one[0])
    ]
    plain = [one for one in sentences if not pattern("personal").search(one[0])]
    if sum(count_words(one[0]) for one in sentences) - sum(count_words(one[0]) for one in plain) >= _PERSONAL:
        plain = sentences
    if not plain:
        return None
    first, last = plain[0].start(), plain[-1].end()
    least = _INSIDE
    if is_opening and plain[0] is sentences[0]:
        is_task = pattern("asking").search(text, first, last) or not text[last : last + 2].strip()
        least = _TASK if is_task else _OPENING
    lengths = (count_words(one[0]) for one in plain)  # the lines of an address are too short to count
    return (first, last) if sum(length for length in lengths if length > 3) >= least else None


def shared_spans(texts: Sequence[str], shared: np.ndarray) -> Iterator[tuple[int, int, int]]:
    """The row, start and end of each passage that is made of these runs."""
    if not len(shared):
        return
    runs, rows, firsts, edges = _runs(texts)
    places = _places(runs, shared)
    if not len(places):
        return
    breaks = np.flatnonzero((np.diff(places) > _RUN + _GAP) | (np.diff(rows[places]) > 0))
    first, last = places[np.append(0, breaks + 1)], places[np.append(breaks, -1)] + _RUN - 1
    counts = np.diff(breaks, prepend=-1, append=len(places) - 1)
    is_opening = first - firsts[rows[first]] <= _GAP
    offsets = np.cumsum([0, *(len(text) + 1 for text in texts)])[rows[first]] + 1
    found = np.column_stack([rows[first], edges[first, 0] - offsets, edges[last, 1] - offsets, is_opening])
    for row, start, end, opens in found[is_opening | (counts + _RUN > _INSIDE)].tolist():
        if span := _whole_sentences(texts[row], start, end, opens):
            yield row, *span
