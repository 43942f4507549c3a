"""TF-IDF features over hashed n-grams. A vocabulary holds 60-bit keys, and never the n-grams' text."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np

from nativelang.core.errors import InputError
from nativelang.stacking.features.compiled import Index, tally
from nativelang.stacking.features.hashing import BLOCK_SHIFT, Block, ngram_keys

Counting = Literal["binary", "log", "raw"]

_CHARACTERS_PER_PART = 300_000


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

    @cached_property
    def index(self) -> Index:
        return Index(self.keys, self.idf, self.block_starts, self.features.blocks, self.features.worth)

    def matrix(self, texts: Iterable[str]) -> Any:
        """A SciPy CSR matrix with one row per text. A row's columns are in no order."""
        from scipy.sparse import csr_matrix

        texts = list(texts)
        parts = np.cumsum([*map(len, texts)]) // _CHARACTERS_PER_PART
        # These grow in place, where joining the parts would take twice the memory.
        values, columns, sizes = bytearray(), bytearray(), [0]
        for start, end in pairwise([*np.unique(parts, return_index=True)[1], len(texts)]):
            part = self.index.matrix(texts[start:end], self.idf)
            values += part.data.tobytes()
            columns += part.indices.astype(np.int32, copy=False).tobytes()
            sizes += np.diff(part.indptr).tolist()
        arrays = np.frombuffer(values, np.float32), np.frombuffer(columns, np.int32), np.cumsum(sizes)
        return csr_matrix(arrays, (len(texts), len(self.keys)))


def fit_vocabulary(
    features: Features, texts: Sequence[str], groups: np.ndarray, min_writers: int, limit: int | None
) -> tuple[Vocabulary, np.ndarray]:
    """The `limit` most widely used n-grams that have `min_writers` writers, and each one's count of writers.

    `groups` holds each text's writer.
    """
    found = tally(texts, groups, features.blocks, min_writers)
    if not found.size:
        raise InputError(
            f"No n-gram is shared by {min_writers} writers, so there is nothing to learn from. "
            "Add texts by more writers, or lower the limit with --set min_writers=1."
        )
    if limit is not None and found.shape[1] > limit:
        found = found[:, np.sort(np.argsort(~found[1], kind="stable")[:limit])]
    keys, writers, uses = found
    idf = (np.log((1 + len(texts)) / (1 + uses)) + 1) ** features.idf_power
    return Vocabulary(features, keys.copy(), idf.astype(np.float32)), writers.astype(np.int32)
