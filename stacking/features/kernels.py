"""The inner loops of `compiled`, which Numba turns into machine code on first use.

They repeat `hashing` and `Vocabulary.vector`, and tests hold the two versions equal. They
keep the interpreter's lock, which makes the counts that they write into the table safe from threads.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic

from nativelang.stacking.features.hashing import BLOCK_SHIFT, LETTER, MIXER, MULTIPLIER, SPACE

# Numba's own `int` leaves an unsigned number unsigned, and mixing the two kinds gives floats.
_signed: Any = np.int64

LANES = 16  # float32 weights in a cache line
UNITS = ("char", "word", "shape", "pair")
_CHAR, _SHAPE, _PAIR = 0, 2, 3
_AHEAD = 24  # how many look-ups ahead memory is requested

_ONE, _HALF = np.uint64(1), np.uint64(32)
_COUNT_BITS, _COUNT_MASK = np.uint64(24), np.uint64(2**24 - 1)


class Table(NamedTuple):
    """A vocabulary as a perfect hash table: a look-up reads one slot, and never branches."""

    blocks: np.ndarray  # [blocks, 5]: the unit's place in UNITS, low, high, cased, bits
    block_weights: np.ndarray
    classes: np.ndarray
    lower: np.ndarray
    pilots: np.ndarray  # per bucket of keys, the number that sends them all to free slots
    slots: np.ndarray  # a key's low 40 bits, above its count in the current text
    rows: np.ndarray  # [slots, a multiple of LANES]: the weights, and the idf in the last place
    worth: np.ndarray  # what each small count within a text is worth
    raw: bool  # whether a count is worth itself
    log: bool


def _compiled(function: Callable[..., Any]) -> Any:
    try:
        return njit(function, cache=True, error_model="numpy")
    except RuntimeError:  # no folder for the cache is writable
        return njit(function, error_model="numpy")


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any, element: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), element.as_pointer())


@intrinsic
def _prefetch(typing: Any, array: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address, number = (
            _address(context, builder, array, values[0], values[1], ir.IntType(8)),
            ir.IntType(32),
        )
        kind = ir.FunctionType(ir.VoidType(), [address.type, number, number, number])
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind),
            [address, number(0), number(3), number(1)],
        )
        return context.get_dummy_value()

    return types.void(array, types.uint64), emit


@intrinsic
def _add_scaled(typing: Any, target: Any, at: Any, source: Any, start: Any, scale: Any) -> Any:
    """`target[at:][:LANES] += scale * source[start:][:LANES]`, in float64.

    Numba does not vectorise so short a loop.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        wide = ir.VectorType(ir.DoubleType(), LANES)

        def load(kind: Any, array: Any, offset: Any) -> tuple[Any, Any]:
            stored = ir.VectorType(context.get_data_type(kind.dtype), LANES)
            address = _address(context, builder, kind, array, offset, stored)
            return address, builder.fpext(builder.load(address, align=4, typ=stored), wide)

        address, total = load(target, *values[:2])
        first = builder.insert_element(wide(ir.Undefined), values[4], ir.IntType(32)(0))
        factor = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))
        total = builder.fadd(total, builder.fmul(factor, load(source, *values[2:4])[1]))
        narrow = ir.VectorType(context.get_data_type(target.dtype), LANES)
        builder.store(builder.fptrunc(total, narrow), address, align=4)
        return context.get_dummy_value()

    return types.void(target, types.uint64, source, types.uint64, types.float64), emit


@_compiled
def _mix(value: Any) -> Any:
    value = (value ^ (value >> _HALF)) * MIXER
    return value ^ (value >> np.uint64(29))


@_compiled
def _bucket(key: Any, buckets: int) -> Any:
    return (((key * MULTIPLIER) >> _HALF) * np.uint64(buckets)) >> _HALF


@_compiled
def _slot(key: Any, pilot: Any, slots: int) -> Any:
    return ((((key ^ (np.uint64(pilot) * MULTIPLIER)) * MIXER) >> _HALF) * np.uint64(slots)) >> _HALF


@_compiled
def place_keys(keys: np.ndarray, pilots: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """Fill the pilots and slots, crowded buckets first. Returns each key's slot, or none on failure."""
    buckets = np.empty(len(keys), np.int64)
    for i in range(len(keys)):
        buckets[i] = _bucket(keys[i], len(pilots))
    sizes = np.zeros(len(pilots), np.int64)
    for bucket in buckets:
        sizes[bucket] += 1
    starts = np.cumsum(sizes)
    members = np.empty(len(keys), np.int64)
    for i in range(len(keys)):
        starts[buckets[i]] -= 1
        members[starts[buckets[i]]] = i
    places, taken = np.empty(len(keys), np.int64), np.zeros(len(slots), np.bool_)
    for size in range(sizes.max(), 0, -1):
        for bucket in np.flatnonzero(sizes == size):
            own, placed = members[starts[bucket] : starts[bucket] + size], 0
            while placed < size:
                place = _slot(keys[own[placed]], pilots[bucket], len(slots))
                if not taken[place]:
                    taken[place], places[own[placed]] = True, place
                    placed += 1
                    continue
                if pilots[bucket] == 65535:
                    return places[:0]
                for earlier in own[:placed]:
                    taken[places[earlier]] = False
                pilots[bucket] += 1
                placed = 0
    for i in range(len(keys)):
        slots[places[i]] = keys[i] << _COUNT_BITS
    return places


@_compiled
def _characters(points: np.ndarray, lower: np.ndarray, cased: bool, units: np.ndarray) -> int:
    for i in range(len(points)):
        point = points[i]
        units[i] = np.uint64(point if cased or point >= len(lower) else lower[point]) + _ONE
    return len(points)


@_compiled
def _tokens(
    points: np.ndarray, classes: np.ndarray, lower: np.ndarray, cased: bool, units: np.ndarray
) -> int:
    # Word ends cannot be predicted, so this is written to compile without branches.
    count, total, power, in_word = np.uint64(0), np.uint64(0), _ONE, False
    for point in points:
        point = point if cased or point >= len(lower) else lower[point]
        kind = classes[point]
        goes_on = in_word & (kind == LETTER)
        count += np.uint64(in_word & (not goes_on))
        power = power * MULTIPLIER if goes_on else MULTIPLIER
        total = (total if goes_on else np.uint64(0)) + (np.uint64(point) + _ONE) * power
        units[count] = total
        in_word = kind == LETTER
        count += np.uint64((kind != SPACE) & (not in_word))
    length = _signed(count) + in_word
    for i in range(length):
        units[i] = _mix(units[i])
    return length


@_compiled
def _shapes(points: np.ndarray, classes: np.ndarray, lower: np.ndarray, units: np.ndarray) -> int:
    count, previous = np.uint64(0), -1
    for point in points:
        digit = (point >= 48) & (point <= 57)
        letter = (classes[point] == LETTER) & (not digit)
        capital = point < len(lower) and lower[point] != point
        shape = (65 if capital else 97) if letter else (48 if digit else _signed(point))
        units[count] = np.uint64(shape) + _ONE
        count += np.uint64(not (letter & (shape == previous)))
        previous = shape
    return _signed(count)


@_compiled
def _count(
    rolled: np.ndarray, block: int, table: Table, work: np.ndarray, found: np.ndarray, size: int
) -> int:
    """Count these n-grams in their slots, and add the slots that are new in this text to `found`."""
    pilots, slots, keys, places = table.pilots, table.slots, work[2], work[3]
    dropped = np.uint64(64 - table.blocks[block, 4])
    for i in range(len(rolled)):
        keys[i] = (_mix(rolled[i]) >> dropped) | (np.uint64(block) << BLOCK_SHIFT)
        places[i] = _bucket(keys[i], len(pilots))
    for i in range(len(rolled)):
        places[i] = pilots[places[i]]
    for i in range(len(rolled)):
        places[i] = _slot(keys[i], places[i], len(slots))
    for i in range(min(_AHEAD, len(rolled))):
        _prefetch(slots, places[i])
    end = np.uint64(size)
    for i in range(len(rolled)):
        _prefetch(slots, places[i + _AHEAD])
        place = places[i]
        entry = slots[place]
        difference = entry ^ (keys[i] << _COUNT_BITS)
        found[end] = place
        end += np.uint64(difference == 0)
        slots[place] = entry + np.uint64(difference <= _COUNT_MASK)
    return _signed(end)


@_compiled
def _weigh(table: Table, found: np.ndarray, values: np.ndarray, weight: float) -> None:
    """Turn one block's counts into values of the block's length, and clear the counts."""
    slots, rows, worth = table.slots, table.rows, table.worth
    width, squares = np.uint64(rows.shape[1]), 0.0
    for i in range(min(_AHEAD, len(found))):
        _prefetch(rows, found[i] * width)
    for i in range(len(found)):
        _prefetch(rows, found[min(i + _AHEAD, len(found) - 1)] * width)
        place = found[i]
        count = slots[place] & _COUNT_MASK
        slots[place] -= count
        if count < len(worth):
            value = worth[count]
        else:
            value = np.float64(count) if table.raw else 1.0 + table.log * np.log(np.float64(count))
        values[i] = value * rows[place, width - _ONE]
        squares += values[i] * values[i]
    values *= np.sqrt(weight / max(squares, 1e-30))


@_compiled
def _vector(points: np.ndarray, table: Table, work: np.ndarray, found: np.ndarray, values: np.ndarray) -> int:
    """Write a text's slots and values, and return how many there are."""
    units, rolled, size = work[0], work[1], 0
    for block in range(len(table.blocks)):
        unit, low, high, cased, _ = table.blocks[block]
        if unit == _CHAR:
            length = _characters(points, table.lower, cased == 1, units)
        elif unit == _SHAPE:
            length = _shapes(points, table.classes, table.lower, units)
        else:
            length = _tokens(points, table.classes, table.lower, cased == 1, units)
        start = size
        for n in range(1, high + 1):
            last = units[n if unit == _PAIR else n - 1 : length]
            if unit == _PAIR:
                for i in range(len(last)):
                    rolled[i] = units[i] * MULTIPLIER + last[i]
            else:
                carry = MULTIPLIER if n > 1 else np.uint64(0)
                for i in range(len(last)):
                    rolled[i] = rolled[i] * carry + last[i]
            if n >= low:
                size = _count(rolled[: len(last)], block, table, work, found, size)
        _weigh(table, found[start:size], values[start:size], table.block_weights[block])
    return size


@_compiled
def _buffers(ends: np.ndarray, table: Table) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    longest = np.max(ends[1:] - ends[:-1])
    most = min(longest * table.blocks[:, 2].sum(), len(table.slots)) + 1
    return np.zeros((4, longest + _AHEAD + 1), np.uint64), np.empty(most, np.uint64), np.empty(most)


@_compiled
def _add_rows(total: np.ndarray, rows: np.ndarray, found: np.ndarray, values: np.ndarray) -> None:
    width = np.uint64(rows.shape[1])
    for lane in range(0, rows.shape[1], LANES):
        for i in range(len(found)):
            _add_scaled(total, np.uint64(lane), rows, found[i] * width + np.uint64(lane), values[i])


@_compiled
def score_texts(points: np.ndarray, ends: np.ndarray, table: Table) -> np.ndarray:
    """The features times the weights, for the texts that lie between consecutive `ends`."""
    work, found, values = _buffers(ends, table)
    scores = np.zeros((len(ends) - 1, table.rows.shape[1]))
    for text in range(len(scores)):
        size = _vector(points[ends[text] : ends[text + 1]], table, work, found, values)
        _add_rows(scores[text], table.rows, found[:size], values)
    return scores


@_compiled
def descend(
    points: np.ndarray,
    ends: np.ndarray,
    table: Table,
    targets: np.ndarray,
    dual: np.ndarray,
    bias: np.ndarray,
    penalties: np.ndarray,
    rate: float,
) -> None:
    """One step of dual coordinate descent per text, on the ridge objective. Updates in place."""
    work, found, values = _buffers(ends, table)
    rows, width = table.rows, np.uint64(table.rows.shape[1])
    for text in range(len(targets)):
        size = _vector(points[ends[text] : ends[text + 1]], table, work, found, values)
        scores, step = np.zeros(rows.shape[1]), np.zeros(rows.shape[1])
        _add_rows(scores, rows, found[:size], values)
        penalty = penalties[text]
        curvature = 1.0 + penalty
        for i in range(size):
            curvature += values[i] * values[i]
        for label in range(len(bias)):
            residual = targets[text, label] - scores[label] - bias[label] - penalty * dual[text, label]
            step[label] = rate * residual / curvature
            dual[text, label] += step[label]
            bias[label] += step[label]
        for lane in range(0, rows.shape[1], LANES):
            for i in range(size):
                _add_scaled(rows, found[i] * width + np.uint64(lane), step, np.uint64(lane), values[i])
