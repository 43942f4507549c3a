"""Count and look up the n-grams of many texts at once, with the arrays laid out for `kernels`.

Each block is a pass of its own over the texts, so that its table can stay in the processor's cache.
The kernels check no bounds. Every array that they get is made here, with the room that they need.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from nativelang.stacking.features.hashing import (
    BLOCK_SHIFT,
    Block,
    character_classes,
    code_points,
    lower_case,
)
from nativelang.stacking.features.machine_code import run

LANES = 16  # float32 weights in a cache line
AHEAD = 24  # how many look-ups ahead memory is requested
UNITS = ("char", "word", "shape", "pair")

_PLACES_PER_KEY = 4

Worth = Callable[[np.ndarray], np.ndarray]


class Batch(NamedTuple):
    """Some texts, a block, and room for the n-grams of any one text."""

    points: np.ndarray
    ends: np.ndarray
    texts: int
    unit: int
    low: int
    high: int
    weight: float
    bits: int
    classes: np.ndarray
    lower: np.ndarray
    lowered: int  # code points below this are made small
    units: np.ndarray
    rolled: np.ndarray
    keys: np.ndarray
    found: np.ndarray
    counts: np.ndarray  # of each column within the current text
    worth: np.ndarray  # of each count


class Table(NamedTuple):
    """A block's keys as a hash table. A slot holds a key above its column, each plus one, or else 0."""

    slots: np.ndarray  # the places, and then room for all the keys to spill over
    places: int
    bits: int  # of the column


def _batches(texts: Sequence[str], blocks: Sequence[Block], worth: Worth, columns: int) -> Iterator[Batch]:
    lengths = [*map(len, texts)]
    most = max(lengths, default=0) * max(1, *(block.high for block in blocks)) + AHEAD + 1
    given = code_points("".join(texts)), np.cumsum([0, *lengths]), len(texts)
    units, rolled, keys = np.zeros((3, most), np.uint64)
    room = units, rolled, keys, np.zeros(most, np.int64), np.zeros(columns, np.uint32)
    worths = worth(np.arange(most).clip(min=1))
    for unit, low, high, cased, weight, bits in blocks:
        lowered = 0 if cased and unit != "shape" else len(lower_case())
        tables = character_classes(), lower_case(), lowered
        yield Batch(*given, UNITS.index(unit), low, high, float(weight), bits, *tables, *room, worths)


def padded(rows: int, width: int) -> np.ndarray:
    """Zeros of float32, in rows of whole cache lines that have room for `width` numbers."""
    width += -width % LANES
    memory = np.zeros(rows * width + LANES, dtype=np.float32)
    skipped = -(memory.ctypes.data // memory.itemsize) % LANES
    return memory[skipped : skipped + rows * width].reshape(rows, width)


def tally(texts: Sequence[str], writers: np.ndarray, blocks: Sequence[Block], fewest: int) -> np.ndarray:
    """The sorted keys that have `fewest` writers, their counts of writers, and their counts of texts."""
    order = np.argsort(writers, kind="stable")
    firsts, found = np.searchsorted(writers[order], writers[order]), []
    for number, batch in enumerate(_batches([texts[row] for row in order], blocks, np.ones_like, 0)):
        entries = np.zeros((len(batch.points) // 3 + 10_000, 3), np.uint64)
        while not run("tally", batch, firsts, entries, len(entries)):
            entries = np.zeros((3 * len(entries), 3), np.uint64)
        entries = entries[entries[:, 2] >> 32 >= fewest]
        keys, _, counts = entries[np.argsort(entries[:, 0])].T
        found.append([keys | np.uint64(number) << BLOCK_SHIFT, counts >> 32, counts & 0xFFFFFFFF])
    return np.hstack(found)


class Index:
    """Finds the columns of a vocabulary's keys."""

    def __init__(
        self, keys: np.ndarray, idf: np.ndarray, starts: np.ndarray, blocks: Sequence[Block], worth: Worth
    ) -> None:
        self._starts, self._blocks, self._worth, self._tables = starts, blocks, worth, []
        keys = keys & ((np.uint64(1) << BLOCK_SHIFT) - 1)
        for start, end in pairwise(starts.tolist()):
            count = len(own := keys[start:end])
            places = _PLACES_PER_KEY * count + 1
            self._tables.append(Table(np.zeros(places + count, np.uint64), places, count.bit_length()))
            run("fill", self._tables[-1], own, idf[start:end], count, 0.8 * float(idf.max(initial=0)))

    def _passes(self, texts: Sequence[str]) -> Iterator[tuple[Batch, Table, int, int]]:
        batches = _batches(texts, self._blocks, self._worth, np.diff(self._starts).max())
        return zip(batches, self._tables, self._starts[:-1], self._starts[1:], strict=True)

    def products(self, texts: Sequence[str], rows: np.ndarray) -> np.ndarray:
        """Each text's features times the weights. `rows` are `padded`, with the idf in their last place."""
        products = np.zeros((len(texts), rows.shape[1]))
        for batch, table, start, end in self._passes(texts):
            run("score", batch, table, rows[start:end], rows.shape[1], products)
        return products

    def matrix(self, texts: Sequence[str], idf: np.ndarray) -> Any:
        from scipy.sparse import csr_matrix, hstack

        parts = []
        for batch, table, start, end in self._passes(texts):
            most = len(batch.points) * batch.high
            ends, columns, values = np.zeros(len(texts) + 1, int), np.empty(most, "i4"), np.empty(most, "f4")
            size = run("vectors", batch, table, idf[start:end], ends, columns, values)
            parts.append(csr_matrix((values[:size], columns[:size], ends), (len(texts), end - start)))
        return hstack(parts, "csr")


def _arrays(matrix: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return matrix.indptr, matrix.indices, matrix.data


def sparse_kernel(left: Any, right: Any) -> np.ndarray:
    """`left @ right.T` for sparse rows, as a dense array. SciPy would build it as a sparse one first."""
    if left.shape[1] != right.shape[1]:
        raise ValueError("The matrices have different columns.")
    (ends, *entries), others, features = _arrays(left.tocsr()), _arrays(right.tocsc()), left.shape[1]
    room = padded(features, LANES), np.zeros(features, np.uint8)
    product = np.empty((left.shape[0], right.shape[0]))
    for first in range(0, len(product), LANES):
        count, part = min(LANES, len(product) - first), padded(right.shape[0], LANES)
        run("multiply", (ends[first:], *entries), count, others, features, *room, part)
        product[first : first + count] = part.T[:count]
    return product


class Fit(NamedTuple):
    """Ridge regression under way, by dual coordinate descent. All but the penalties are `padded`."""

    weights: np.ndarray
    bias: np.ndarray
    dual: np.ndarray
    targets: np.ndarray
    penalties: np.ndarray  # of each row
    width: int
    classes: int

    @classmethod
    def start(cls, columns: int, targets: np.ndarray, penalties: np.ndarray) -> "Fit":
        rows, classes = targets.shape
        weights, bias, dual, wanted = (padded(size, classes) for size in (columns, 1, rows, rows))
        wanted[:, :classes] = targets
        return cls(weights, bias, dual, wanted, penalties, weights.shape[1], classes)

    def learn(self, matrix: Any, places: np.ndarray, rows: np.ndarray, rate: float) -> None:
        """Take a step for each of `rows`, whose features are at `places` in the matrix."""
        run("descend", _arrays(matrix), places, rows, len(rows), self, rate)

    def solution(self) -> tuple[np.ndarray, np.ndarray]:
        """A view of the weights as they stand, and the bias."""
        return self.weights[:, : self.classes], self.bias[0, : self.classes].astype(np.float64)
