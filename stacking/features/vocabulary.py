"""TF-IDF features over hashed n-grams. A vocabulary holds 60-bit keys, and never the n-grams' text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, Literal, NamedTuple

import numpy as np

from nativelang.core.author_splits import rows_by_group
from nativelang.core.errors import InputError
from nativelang.stacking.features.hashing import BLOCK_SHIFT, Block, ngram_keys

Counting = Literal["binary", "log", "raw"]

_KEYS_PER_MERGE = 8_000_000


@dataclass(frozen=True)
class Features:
    """Which n-grams are taken, and how they are weighted."""

    blocks: tuple[Block, ...]
    counting: Counting = "raw"  # what a count of c within a text is worth: 1, 1 + ln c, or c
    idf_power: float = 1.0

    def count(self, text: str) -> Counted:
        keys, counts = np.unique(ngram_keys(text, self.blocks), return_counts=True)
        return Counted(keys, counts.astype(np.int32))

    def worth(self, counts: np.ndarray) -> np.ndarray:
        if self.counting == "log":
            return 1 + np.log(counts)
        return (counts if self.counting == "raw" else counts > 0).astype(np.float64)


class Counted(NamedTuple):
    """A text's distinct keys, sorted, and how often each occurs."""

    keys: np.ndarray
    counts: np.ndarray


@dataclass(frozen=True)
class Vocabulary:
    features: Features
    keys: np.ndarray  # sorted, so each block's keys are together
    idf: np.ndarray

    @cached_property
    def block_starts(self) -> np.ndarray:
        """The first column of each block, and then the count of columns."""
        return np.searchsorted(
            self.keys >> BLOCK_SHIFT, np.arange(len(self.features.blocks) + 1, dtype=np.uint64)
        )

    def columns(self, keys: np.ndarray) -> np.ndarray:
        """Each key's column, or -1."""
        found = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return np.where(self.keys[found] == keys, found, -1)

    def vector(self, counted: Counted) -> tuple[np.ndarray, np.ndarray]:
        """A text's columns, in order, and their values."""
        columns = self.columns(counted.keys)
        known = columns >= 0
        columns = columns[known].astype(np.int32)
        values = self.features.worth(counted.counts[known]) * self.idf[columns]
        parts = np.split(values, np.searchsorted(columns, self.block_starts[1:-1]))
        for part, block in zip(parts, self.features.blocks, strict=True):
            part *= np.sqrt(block.weight / max(part @ part, 1e-30))
        return columns, values

    def matrix(self, texts: Iterable[Counted]) -> Any:
        """A SciPy CSR matrix with one row per text."""
        from scipy.sparse import csr_matrix

        vectors = ((columns, values.astype(np.float32)) for columns, values in map(self.vector, texts))
        columns, values = zip(*vectors, strict=True)
        ends = np.cumsum([0, *map(len, columns)])
        return csr_matrix(
            (np.concatenate(values), np.concatenate(columns), ends), (len(columns), len(self.keys))
        )


class _Tally(NamedTuple):
    keys: np.ndarray
    texts: np.ndarray
    writers: np.ndarray


def _distinct(keys: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    return np.unique(np.concatenate(keys), return_counts=True)


def _tallies(by_writer: Iterable[Sequence[Counted]]) -> Iterator[_Tally]:
    """Counts over a bounded number of writers at a time."""
    per_text: list[np.ndarray] = []
    per_writer: list[np.ndarray] = []
    size = 0

    def tally() -> _Tally:
        keys, texts = _distinct(per_text)
        writers = texts if len(per_text) == len(per_writer) else _distinct(per_writer)[1]
        return _Tally(keys, texts.astype(np.int32), writers.astype(np.int32))

    for written in by_writer:
        if size > _KEYS_PER_MERGE:
            yield tally()
            per_text, per_writer, size = [], [], 0
        keys = [counted.keys for counted in written]
        per_text += keys
        per_writer.append(keys[0] if len(keys) == 1 else _distinct(keys)[0])
        size += sum(map(len, keys))
    yield tally()


def _merge(first: _Tally, second: _Tally) -> _Tally:
    keys, texts, writers = (np.concatenate(pair) for pair in zip(first, second, strict=True))
    order = np.argsort(keys, kind="stable")  # two sorted runs, which a stable sort merges in one pass
    keys = keys[order]
    starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
    sums = (np.add.reduceat(counts[order], starts, dtype=np.int32) for counts in (texts, writers))
    return _Tally(keys[starts], *sums)


def fit_vocabulary(
    features: Features,
    by_writer: Iterable[Sequence[Counted]],
    texts: int,
    min_writers: int,
    limit: int | None,
) -> tuple[Vocabulary, np.ndarray]:
    """The `limit` most widely used n-grams that have `min_writers` writers, and each one's count of writers.

    `by_writer` gives each writer's texts, of which there are `texts` in all.
    """
    tally = reduce(_merge, _tallies(by_writer))
    kept = np.flatnonzero(tally.writers >= min_writers)
    if not len(kept):
        raise InputError(
            f"No n-gram is shared by {min_writers} writers, so there is nothing to learn from. "
            "Add texts by more writers, or lower the limit with --set min_writers=1."
        )
    if limit is not None and len(kept) > limit:
        kept = np.sort(kept[np.argsort(-tally.writers[kept], kind="stable")[:limit]])
    idf = (np.log((1 + texts) / (1 + tally.texts[kept])) + 1) ** features.idf_power
    return Vocabulary(features, tally.keys[kept], idf.astype(np.float32)), tally.writers[kept]


def fit_counted(
    features: Features, counted: Sequence[Counted], groups: np.ndarray, min_writers: int, limit: int | None
) -> tuple[Vocabulary, np.ndarray]:
    """`fit_vocabulary` for texts that are all in memory, with each text's writer in `groups`."""
    by_writer = ([counted[row] for row in rows] for rows in rows_by_group(groups))
    return fit_vocabulary(features, by_writer, len(counted), min_writers, limit)
