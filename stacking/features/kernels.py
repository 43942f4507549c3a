"""The inner loops of the n-gram methods, which Numba compiles.

Numba takes most of a second to start, so this module is imported only inside the functions that need it.
`tfidf` repeats `hashing.ngram_keys` and `Vocabulary.vector`, and tests hold the two versions equal.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic

from nativelang.stacking.features.hashing import MULTIPLIER, mix

Csr = tuple[np.ndarray, np.ndarray, np.ndarray]  # a sparse matrix's indptr, indices and data
Texts = tuple[np.ndarray, np.ndarray, np.ndarray]  # units, and where each text starts and ends in them
Ngrams = tuple[bool, int, int, int]  # whether they are pairs, and a block's low, high and bits

# An entry of the hash table that `count_writers` fills. It is empty while it has no texts.
NGRAM_COUNTS = np.dtype([("key", "u8"), ("writers", "i4"), ("texts", "i4"), ("last_text", "i4")])

_SLOTS_PER_KEY = 4
# Numba gives a float for the sum of a signed and an unsigned number, so hashes meet only unsigned ones.
_unsigned: Any = np.uint64
_ONE, _HALF = _unsigned(1), _unsigned(32)
_AHEAD = _unsigned(24)  # how many look-ups ahead memory is requested

_helper = njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)
_mix = _helper(mix)


def _kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use. Numba keeps the result beside this file, or else in the user's cache folder."""
    try:
        return njit(function, cache=True, nogil=True, error_model="numpy")
    except RuntimeError:  # it can write in neither place
        return njit(function, nogil=True, error_model="numpy")


@intrinsic
def _prefetch(typing: Any, array: Any, row: Any) -> Any:
    """Ask the processor to load `array[row]`, since these loops would mostly wait for memory."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        parts, number = context.make_array(array)(context, builder, values[0]), ir.IntType(32)
        offset = builder.mul(values[1], builder.extract_value(parts.strides, 0))
        address = builder.gep(builder.bitcast(parts.data, ir.IntType(8).as_pointer()), [offset])
        kind = ir.FunctionType(ir.VoidType(), [address.type, number, number, number])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(function, [address, number(0), number(3), number(1)])

    return types.void(array, types.uint64), emit


@_helper
def _ahead(values: np.ndarray, i: Any) -> Any:
    return values[min(_unsigned(i) + _AHEAD, _unsigned(len(values) - 1))]


@_helper
def _keys(units: np.ndarray, ngrams: Ngrams) -> np.ndarray:
    """The keys of one text's n-grams, without the number of their block."""
    pairs, low, high, bits = ngrams
    keys, rolled, size = np.empty(len(units) * max(high, 0), np.uint64), np.zeros(len(units), np.uint64), 0
    for n in range(1, high + 1):
        last = units[n if pairs else n - 1 :]
        for i in range(len(last)):
            rolled[i] = (units[i] if pairs else rolled[i]) * MULTIPLIER + last[i]
        if n >= low:
            for i in range(len(last)):
                keys[_unsigned(size + i)] = _mix(rolled[i]) >> _unsigned(64 - bits)
            size += len(last)
    return keys[:size]


@_helper
def _first_slots(keys: np.ndarray, slots: int) -> np.ndarray:
    """Where the search for each key begins, in a hash table of this size."""
    first = np.empty(len(keys), np.uint64)
    for i in range(len(keys)):
        first[i] = (((keys[i] * MULTIPLIER) >> _HALF) * _unsigned(slots)) >> _HALF
    return first


@_kernel
def count_writers(texts: Texts, ngrams: Ngrams, numbers: np.ndarray, table: np.ndarray, room: int) -> int:
    """Count each n-gram's writers and texts in a table of NGRAM_COUNTS. Returns the `room` that is left.

    A writer's texts come together. `numbers` holds each text's number, and that of its writer's first text.
    """
    units, starts, ends = texts
    for row in range(len(starts)):
        keys = _keys(units[starts[row] : ends[row]], ngrams)
        text, first_text = numbers[row, 0], numbers[row, 1]
        slots = _first_slots(keys, len(table))
        for i, key in enumerate(keys):
            _prefetch(table, _ahead(slots, i))
            slot = slots[i]
            while (table[slot].key != key) & (table[slot].texts > 0):
                slot = (slot + _ONE) % _unsigned(len(table))
            entry = table[slot]
            is_new = entry.texts == 0
            entry.writers += is_new | (entry.last_text < first_text)
            entry.texts += is_new | (entry.last_text < text)
            entry.key, entry.last_text = key, text
            room -= is_new
            if not room:
                return 0
    return room


@_helper
def _column_bits(columns: int) -> Any:
    return _unsigned(np.log2(columns + 1) + 1)


@_kernel
def column_table(keys: np.ndarray, order: np.ndarray) -> np.ndarray:
    """A hash table of a block's keys. A slot holds a key above its column, each plus one, or else 0."""
    table = np.zeros((_SLOTS_PER_KEY + 1) * len(keys) + 1, np.uint64)  # the last part takes any overflow
    slots = _first_slots(keys, _SLOTS_PER_KEY * len(keys))
    for column in order:
        slot = slots[column]
        while table[slot]:
            slot += _ONE
        table[slot] = (keys[column] + _ONE) << _column_bits(len(keys)) | _unsigned(column + 1)
    return table


@_helper
def _known_columns(keys: np.ndarray, table: np.ndarray, columns: int) -> np.ndarray:
    """The columns of those keys that are in a `column_table`."""
    found, size, bits = np.empty(len(keys), np.uint32), _unsigned(0), _column_bits(columns)
    mask = (_ONE << bits) - _ONE
    slots = _first_slots(keys, _SLOTS_PER_KEY * columns)
    for i in range(len(keys)):
        _prefetch(table, _ahead(slots, i))
        slot, wanted = slots[i], (keys[i] + _ONE) << bits
        while min(table[slot], table[slot] ^ wanted) > mask:  # neither empty nor this key's
            slot += _ONE
        column = table[slot] & mask
        found[size] = column - _ONE
        size += _unsigned(column != 0)
    return found[:size]


@_kernel
def tfidf(texts: Texts, ngrams: Ngrams, table: np.ndarray, tf: Any, idf: Any, weight: float) -> Csr:
    """One block's features of the texts, as sparse rows. An n-gram that occurs c times counts as `tf[c]`."""
    units, starts, ends = texts
    most, counts = len(units) * max(ngrams[2], 0), np.zeros(len(idf), np.uint32)
    indptr, columns, values = np.zeros(len(ends) + 1, np.int64), np.empty(most, np.uint32), np.empty(most)
    for text in range(len(ends)):
        keys = _keys(units[starts[text] : ends[text]], ngrams)
        start = end = _unsigned(indptr[text])
        for column in _known_columns(keys, table, len(idf)):
            count = counts[column]
            columns[end], counts[column] = column, count + 1
            end += _unsigned(count == 0)
        squares = 0.0
        for i in range(start, end):
            column = columns[i]
            value = tf[counts[column]] * idf[column]
            values[i], counts[column] = value, 0
            squares += value * value
        scale = np.sqrt(weight / max(squares, 1e-30))
        for i in range(start, end):
            values[i] *= scale
        indptr[text + 1] = end
    return indptr, columns[: indptr[-1]], values[: indptr[-1]]


@_kernel
def add_products(matrix: Csr, weights: np.ndarray, products: np.ndarray) -> None:
    """`products += matrix @ weights`. SciPy would first copy all the weights into float64."""
    indptr, columns, values = matrix
    for row in range(len(products)):
        total = products[row]
        for i in range(_unsigned(indptr[row]), _unsigned(indptr[row + 1])):
            _prefetch(weights, _ahead(columns, i))
            column, value = columns[i], values[i]
            for output in range(weights.shape[1]):
                total[output] += value * weights[column, output]


@_kernel
def descend(matrix: Csr, places: np.ndarray, rows: np.ndarray, problem: tuple, state: tuple) -> None:
    """One step of dual coordinate descent for each training row in `rows`, at `places` in the matrix."""
    indptr, columns, values = matrix
    targets, penalties, rate = problem
    weights, bias, dual = state
    step = np.empty_like(bias)
    for number, row in enumerate(rows):
        start, end = _unsigned(indptr[places[number]]), _unsigned(indptr[places[number] + 1])
        scores, squares = np.zeros_like(bias), 0.0
        for i in range(start, end):
            _prefetch(weights, _ahead(columns, i))
            column, value = _unsigned(columns[i]), values[i]
            squares += value * value
            for label in range(len(bias)):
                scores[label] += value * weights[column, label]
        for label in range(len(bias)):
            error = targets[row, label] - scores[label] - bias[label] - penalties[row] * dual[row, label]
            step[label] = rate * error / (1 + squares + penalties[row])
            dual[row, label] += step[label]
            bias[label] += step[label]
        for i in range(start, end):
            column, value = _unsigned(columns[i]), values[i]
            for label in range(len(bias)):
                weights[column, label] += value * step[label]
