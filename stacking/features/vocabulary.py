"""TF-IDF features over hashed n-grams. A vocabulary holds 60-bit keys, and never the n-grams' text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from nativelang.core import InputError
from nativelang.stacking.features.hashing import BLOCK_SHIFT, Block, code_points, text_units

Counting = Literal["binary", "log", "raw"]

_CHARACTERS_PER_BATCH = 250_000
_ROWS_PER_PRODUCT = 64
_CACHE_LINE = 16  # numbers of float32


@dataclass(frozen=True)
class Features:
    """Which n-grams are taken, and how they are weighted."""

    blocks: tuple[Block, ...]
    counting: Counting = "raw"
    idf_power: float = 1.0

    def term_frequency(self, counts: np.ndarray) -> np.ndarray:
        """What an n-gram that occurs c times in a text counts as: 1, 1 + ln c, or c."""
        if self.counting == "log":
            return 1 + np.log(np.maximum(counts, 1))
        return (counts if self.counting == "raw" else counts > 0).astype(np.float64)


def _kernel_inputs(texts: Sequence[str], blocks: Sequence[Block]) -> Iterator[tuple[tuple, tuple]]:
    """Each block's `Texts` and `Ngrams` for the compiled loops. All the texts are tokenised in one go."""
    units_of = cache(partial(text_units, code_points(" ".join(texts))))
    bounds = np.cumsum([0, *(len(text) + 1 for text in texts)])
    for block in blocks:
        units = units_of("word" if block.unit == "pair" else block.unit, block.cased)
        starts, ends = np.searchsorted(units.starts, [bounds[:-1], bounds[1:] - 1])
        yield (units.values, starts, ends), (block.unit == "pair", block.low, block.high, block.bits)


def _batches(texts: Sequence[str]) -> list[slice]:
    numbers = np.cumsum([len(text) for text in texts]) // _CHARACTERS_PER_BATCH
    _, starts = np.unique(numbers, return_index=True)
    return [slice(start, end) for start, end in pairwise([*starts, len(texts)])]


@dataclass(frozen=True)
class Vocabulary:
    """The n-grams that a model knows. Each is a column, and each block's columns are together."""

    features: Features
    keys: np.ndarray  # sorted
    idf: np.ndarray

    @cached_property
    def block_starts(self) -> np.ndarray:
        """The first column of each block, and then the count of columns."""
        numbers = np.arange(len(self.features.blocks) + 1, dtype=np.uint64)
        return np.searchsorted(self.keys >> BLOCK_SHIFT, numbers)

    def vector(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The columns of one text's `ngram_keys`, in order, and their values. It needs no Numba."""
        keys, counts = np.unique(keys, return_counts=True)
        columns = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        known = self.keys[columns] == keys
        columns = columns[known]
        values = self.features.term_frequency(counts[known]) * self.idf[columns]
        parts = np.split(values, np.searchsorted(columns, self.block_starts[1:-1]))
        for part, block in zip(parts, self.features.blocks, strict=True):
            part *= np.sqrt(block.weight / max(part @ part, 1e-30))
        return columns, values

    @cached_property
    def _tables(self) -> list[tuple[slice, np.ndarray]]:
        """Each block's columns, and the hash table of its keys."""
        from nativelang.stacking.features.kernels import column_table

        tables = []
        for start, end in pairwise(self.block_starts.tolist()):
            # Common n-grams go in first, so that most look-ups end in their first slot.
            order = np.argsort(self.idf[start:end].astype(np.uint8), kind="stable")
            tables.append((slice(start, end), column_table(self.keys[start:end] % (1 << BLOCK_SHIFT), order)))
        return tables

    def _by_block(self, texts: Sequence[str]) -> Iterator[tuple[slice, Any]]:
        """Each block's columns, and its sparse rows. One block's table can stay in the processor's cache."""
        from nativelang.stacking.features.kernels import tfidf

        blocks = self.features.blocks
        most = max(map(len, texts)) * max(0, *(block.high for block in blocks))
        tf = self.features.term_frequency(np.arange(most + 1))
        inputs = _kernel_inputs(texts, blocks)
        for block, given, (columns, table) in zip(blocks, inputs, self._tables, strict=True):
            yield columns, tfidf(*given, table, tf, self.idf[columns], block.weight)

    def products(self, texts: Sequence[str], weights: np.ndarray) -> np.ndarray:
        """`matrix(texts) @ weights` in float64, without the memory that the matrix would take."""
        from nativelang.stacking.features.kernels import add_products

        products = np.zeros((len(texts), weights.shape[1]))
        for batch in _batches(texts):
            for columns, rows in self._by_block(texts[batch]):
                add_products(rows, weights[columns], products[batch])
        return products

    def matrix(self, texts: Iterable[str]) -> Any:
        """A SciPy CSR matrix with one row per text. A row's columns are in no order."""
        from scipy.sparse import csr_matrix, hstack

        texts = list(texts)
        # These grow in place, where joining the batches would take twice the memory.
        data, indices, sizes = bytearray(), bytearray(), [0]
        for batch in _batches(texts):
            blocks = [
                csr_matrix((values, columns, indptr), (len(indptr) - 1, own.stop - own.start), np.float32)
                for own, (indptr, columns, values) in self._by_block(texts[batch])
            ]
            rows = hstack(blocks, "csr")
            data += rows.data.tobytes()
            indices += rows.indices.astype(np.int32, copy=False).tobytes()
            sizes += np.diff(rows.indptr).tolist()
        arrays = np.frombuffer(data, np.float32), np.frombuffer(indices, np.int32), np.cumsum(sizes)
        return csr_matrix(arrays, (len(texts), len(self.keys)))


def _count_writers(texts: Sequence[str], groups: np.ndarray, block: Block, size: int) -> np.ndarray:
    """A hash table of each n-gram's `key`, `writers` and `texts`. The `groups` must be sorted."""
    from nativelang.stacking.features.kernels import NGRAM_COUNTS, count_writers

    numbers = np.column_stack([np.arange(len(texts)), np.searchsorted(groups, groups)])
    table, room = np.zeros(size, NGRAM_COUNTS), size * 3 // 4
    for batch in _batches(texts):
        room = count_writers(*next(_kernel_inputs(texts[batch], [block])), numbers[batch], table, room)
        if not room:
            del table
            return _count_writers(texts, groups, block, 3 * size)
    return table


def fit_vocabulary(
    features: Features, texts: Sequence[str], groups: np.ndarray, min_writers: int, limit: int | None
) -> tuple[Vocabulary, np.ndarray]:
    """The `limit` most widely used n-grams that have `min_writers` writers, and each one's count of writers.

    `groups` holds each text's writer.
    """
    order, parts = np.argsort(groups, kind="stable"), []
    texts = [texts[row] for row in order]
    for number, block in enumerate(features.blocks):
        counted = _count_writers(texts, groups[order], block, sum(map(len, texts)) // 3 + 10_000)
        counted = counted[counted["writers"] >= min_writers]
        counted["key"] |= np.uint64(number) << BLOCK_SHIFT
        parts.append(counted[np.argsort(counted["key"])])
    found = np.concatenate(parts)
    if not len(found):
        raise InputError(
            f"No n-gram is shared by {min_writers} writers, so there is nothing to learn from. "
            "Add texts by more writers, or lower the limit with --set min_writers=1."
        )
    if limit is not None and len(found) > limit:
        found = found[np.sort(np.argsort(-found["writers"], kind="stable")[:limit])]
    idf = (np.log((1 + len(texts)) / (1 + found["texts"])) + 1) ** features.idf_power
    return Vocabulary(features, found["key"].copy(), idf.astype(np.float32)), found["writers"].copy()


def sparse_kernel(left: Any, right: Any) -> np.ndarray:
    """`left @ right.T` for sparse rows, as a dense array. SciPy would build it as a sparse one first."""
    right, kernel = right.tocsc(), np.empty((left.shape[0], right.shape[0]))
    for first in range(0, len(kernel), _ROWS_PER_PRODUCT):
        rows = slice(first, first + _ROWS_PER_PRODUCT)
        kernel[rows] = (right @ left[rows].T.toarray(order="C")).T
    return kernel


def padded(values: np.ndarray) -> np.ndarray:
    """A float32 copy whose rows fill whole cache lines. The compiled loops run twice as fast on those."""
    rows, width = values.shape
    line_width = width + -width % _CACHE_LINE
    memory = np.zeros(rows * line_width + _CACHE_LINE, np.float32)
    start = -(memory.ctypes.data // memory.itemsize) % _CACHE_LINE
    copy = memory[start : start + rows * line_width].reshape(rows, line_width)
    copy[:, :width] = values
    return copy
