"""The inner loops of `compiled` and `algebra`, which `machine_code` runs.

An array here is a bare pointer, with no length. A kernel may not allocate, since Numba is not
there when it runs. They repeat `hashing` and `Vocabulary.vector`, and tests hold the two versions equal.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, njit, types
from numba.core import cgutils
from numba.extending import intrinsic

from nativelang.stacking.features.compiled import AHEAD, LANES, UNITS, Batch, Fit, Table
from nativelang.stacking.features.hashing import LETTER, MIXER, MULTIPLIER, SPACE

_CHAR, _SHAPE, _PAIR = map(UNITS.index, ("char", "shape", "pair"))
# Numba gives a float for the sum of a signed and an unsigned number, so hashes meet only unsigned ones.
_unsigned: Any = np.uint64
_ZERO, _ONE, _HALF = map(_unsigned, (0, 1, 32))

_kernel = njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)


def _numba_type(kind: Any) -> Any:
    if isinstance(kind, tuple):
        return types.BaseTuple.from_types([*map(_numba_type, kind[1])], kind[0])
    return getattr(types, kind) if isinstance(kind, str) else types.CPointer(from_dtype(kind))


def assembly(name: str, kinds: Any) -> str:
    """LLVM's text for a function of this name, which takes the address of the kernel's arguments.

    As in all of Numba's functions, places for the result and for an exception come first, and it returns a
    status. The wrapper that `cfunc` puts around that would need Numba's library.
    """
    kernel, signature = globals()[name], (types.CPointer(_numba_type(kinds)),)
    function = _kernel(lambda arguments: np.int64(kernel(*arguments[0])))
    function.compile(signature)
    return function.inspect_llvm(signature).replace(function.overloads[signature].fndesc.mangled_name, name)


def _vector_at(builder: Any, pointer: Any, offset: Any, element: Any) -> Any:
    return builder.bitcast(builder.gep(pointer, [offset]), ir.VectorType(element, LANES).as_pointer())


@intrinsic
def _prefetch(typing: Any, array: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address, number = (
            builder.bitcast(builder.gep(values[0], values[1:]), cgutils.voidptr_t),
            ir.IntType(32),
        )
        kind = ir.FunctionType(ir.VoidType(), [address.type, number, number, number])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(function, [address, number(0), number(3), number(1)])

    return types.void(array, types.int64), emit


@intrinsic
def _root(typing: Any, value: Any) -> Any:
    """Numba's square root would call the C library."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.call(builder.module.declare_intrinsic("llvm.sqrt", [ir.DoubleType()]), values)

    return types.float64(types.float64), emit


@intrinsic
def _zeros(typing: Any, like: Any) -> Any:
    """LANES numbers on the stack, from where LLVM moves them into registers."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.VectorType(context.get_data_type(like.dtype), LANES)
        return builder.bitcast(cgutils.alloca_once_value(builder, kind(None)), values[0].type)

    return like(like), emit


@intrinsic
def _add_scaled(typing: Any, target: Any, at: Any, source: Any, start: Any, scale: Any) -> Any:
    """`target[at:][:LANES] += scale * source[start:][:LANES]`. Numba does not vectorise so short a loop."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        wide, narrow = (ir.VectorType(context.get_data_type(one.dtype), LANES) for one in (target, source))
        address = _vector_at(builder, values[0], values[1], wide.element)
        terms = builder.load(_vector_at(builder, values[2], values[3], narrow.element), align=4, typ=narrow)
        first = builder.insert_element(wide(ir.Undefined), values[4], ir.IntType(32)(0))
        factor = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))
        product = builder.fmul(factor, builder.fpext(terms, wide))
        builder.store(builder.fadd(builder.load(address, align=4, typ=wide), product), address, align=4)

    return types.void(target, types.int64, source, types.int64, target.dtype), emit


@_kernel
def _mix(value: Any) -> Any:
    value = (value ^ (value >> _HALF)) * MIXER
    return value ^ (value >> _unsigned(29))


@_kernel
def _lowered(batch: Batch, point: Any) -> Any:
    return batch.lower[point] if point < batch.lowered else point


@_kernel
def _tokens(batch: Batch, start: int, end: int) -> int:
    # Word ends cannot be predicted, so this is written to compile without branches.
    count, total, power, in_word = 0, _ZERO, _ONE, False
    for i in range(start, end):
        point = _lowered(batch, batch.points[i])
        kind = batch.classes[point]
        goes_on = _ZERO - _unsigned(in_word & (kind == LETTER))  # all ones or all zeros
        count += in_word & (kind != LETTER)
        power = ((power & goes_on) | (_ONE & ~goes_on)) * MULTIPLIER
        total = (total & goes_on) + (_unsigned(point) + _ONE) * power
        batch.units[count] = total
        in_word = kind == LETTER
        count += (kind != SPACE) & (kind != LETTER)
    for i in range(count + in_word):
        batch.units[i] = _mix(batch.units[i])
    return count + in_word


@_kernel
def _shapes(batch: Batch, start: int, end: int) -> int:
    count, previous = 0, -1
    for i in range(start, end):
        point = batch.points[i]
        digit = (point >= 48) & (point <= 57)
        letter = (batch.classes[point] == LETTER) & (not digit)
        shape = letter * (97 - 32 * (_lowered(batch, point) != point)) + digit * 48
        shape += (not (letter | digit)) * point
        batch.units[count] = shape + 1
        count += not (letter & (shape == previous))
        previous = shape
    return count


@_kernel
def _keys(batch: Batch, text: int) -> int:
    """Write the hashes of a text's n-grams into `batch.keys`, and return how many there are."""
    units, rolled, start, end = batch.units, batch.rolled, batch.ends[text], batch.ends[text + 1]
    if batch.unit == _CHAR:
        length = end - start
        for i in range(length):
            units[i] = _lowered(batch, batch.points[start + i]) + 1
    else:
        length = _shapes(batch, start, end) if batch.unit == _SHAPE else _tokens(batch, start, end)
    size = 0
    for n in range(1, batch.high + 1):
        gap = n if batch.unit == _PAIR else n - 1
        carry = MULTIPLIER if gap else _ZERO
        for i in range(length - gap):
            earlier = units[i] if batch.unit == _PAIR else rolled[i]
            rolled[i] = earlier * carry + units[i + gap]
        if n >= batch.low and length > gap:
            for i in range(length - gap):
                batch.keys[size + i] = _mix(rolled[i]) >> _unsigned(64 - batch.bits)
            size += length - gap
    return size


@_kernel
def _place(key: Any, places: int) -> Any:
    return np.int64((((key * MULTIPLIER) >> _HALF) * _unsigned(np.uint32(places))) >> _HALF)


@_kernel
def tally(batch: Batch, firsts: Any, entries: Any, places: int) -> int:
    """Fill a hash table whose entries are a key, its last text, and its writers above its texts.

    A writer's texts are together, and begin at `firsts[text]`. Returns 0 if the table is too small.
    """
    room = places * 3 // 4
    for text in range(batch.texts):
        for i in range(_keys(batch, text)):
            _prefetch(entries, 3 * _place(batch.keys[i + AHEAD], places))
            key = batch.keys[i]
            at = 3 * _place(key, places)
            while (entries[at] != key) & (entries[at + 2] != 0):
                at = at + 3 if at + 3 < 3 * places else 0
            after = np.int64(entries[at + 1])  # the number of the text after its last, or 0
            entries[at], entries[at + 1] = key, text + 1
            entries[at + 2] += _unsigned(((after <= firsts[text]) << 32) + (after <= text))
            room -= after == 0
            if not room:
                return 0
    return 1


@_kernel
def fill(table: Table, keys: Any, idf: Any, count: int, common: float) -> int:
    """Keys whose idf is below `common` go in first, so that most look-ups end in their first slot."""
    for rare in range(2):
        for column in range(count):
            if (idf[column] >= common) == rare:
                place = _place(keys[column], table.places)
                while table.slots[place]:
                    place += 1
                table.slots[place] = (keys[column] + _ONE) << _unsigned(table.bits) | _unsigned(column + 1)
    return count


@_kernel
def _count(batch: Batch, text: int, table: Table) -> int:
    """Write a text's distinct columns into `batch.found` and count them. Returns how many there are."""
    keys, found, slots, counts = batch.keys, batch.found, table.slots, batch.counts
    size, bits = _keys(batch, text), _unsigned(table.bits)
    mask, known, distinct = (_ONE << bits) - _ONE, 0, 0
    for i in range(size):
        found[i] = _place(keys[i], table.places)
    for i in range(size):
        _prefetch(slots, found[i + AHEAD])
        place, mark = found[i], (keys[i] + _ONE) << bits
        while min(slots[place], slots[place] ^ mark) > mask:  # neither empty nor this key's
            place += 1
        found[known] = np.int64(slots[place] & mask) - 1
        known += found[known] >= 0
    for i in range(known):
        found[distinct] = column = found[i]
        count = counts[column]
        counts[column] = count + 1
        distinct += count == 0
    return distinct


@_kernel
def vectors(batch: Batch, table: Table, idf: Any, ends: Any, columns: Any, values: Any) -> int:
    """Write the texts' features as the three arrays of a CSR matrix."""
    for text in range(batch.texts):
        start, size, squares = ends[text], _count(batch, text, table), 0.0
        for i in range(size):
            columns[start + i] = column = batch.found[i]
            values[start + i] = value = batch.worth[batch.counts[column]] * idf[column]
            batch.counts[column] = 0
            squares += value * value
        ends[text + 1], scale = start + size, _root(batch.weight / max(squares, 1e-30))
        for i in range(start, start + size):
            values[i] *= scale
    return ends[batch.texts]


@_kernel
def score(batch: Batch, table: Table, rows: Any, width: int, scores: Any) -> int:
    """Add the texts' features times the weights. A row holds an n-gram's weights, and its idf comes last."""
    found = batch.found
    for text in range(batch.texts):
        size = _count(batch, text, table)
        for lane in range(0, width, LANES):
            total, squares = _zeros(scores), 0.0
            for i in range(size):
                _prefetch(rows, found[i + AHEAD] * width + lane)
                value = batch.worth[batch.counts[found[i]]] * rows[(found[i] + 1) * width - 1]
                squares += value * value
                _add_scaled(total, 0, rows, found[i] * width + lane, value)
            _add_scaled(scores, text * width + lane, total, 0, _root(batch.weight / max(squares, 1e-30)))
        for i in range(size):
            batch.counts[found[i]] = 0
    return batch.texts


@_kernel
def multiply(left: Any, count: int, right: Any, features: int, table: Any, used: Any, product: Any) -> int:
    """Up to LANES rows of a CSR matrix times the rows of a CSC matrix, each of which has a row of `product`.

    `table` and `used` are room for the left rows in dense form, and are zero before and after.
    """
    (ends, columns, values), (right_ends, rows, right_values) = left, right
    for row in range(count):
        for i in range(ends[row], ends[row + 1]):
            table[columns[i] * LANES + row], used[columns[i]] = values[i], 1
    for column in range(features):
        if used[column]:
            own = _zeros(product)
            _add_scaled(own, 0, table, column * LANES, 1.0)
            _add_scaled(table, column * LANES, table, column * LANES, -1.0)
            used[column] = 0
            for j in range(right_ends[column], right_ends[column + 1]):
                _add_scaled(product, rows[j] * LANES, own, 0, right_values[j])
    return count


@_kernel
def descend(matrix: Any, places: Any, rows: Any, count: int, fit: Fit, rate: float) -> int:
    """A step of dual coordinate descent for each of `rows`, which are at `places` in the CSR matrix."""
    (ends, columns, values), (weights, bias, dual, targets, penalties, width, _) = matrix, fit
    for number in range(count):
        row, start, end = rows[number], ends[places[number]], ends[places[number] + 1]
        for lane in range(0, width, LANES):
            total, step, squares = _zeros(weights), _zeros(weights), np.float32(0)
            for i in range(start, end):
                _prefetch(weights, columns[min(i + AHEAD, end - 1)] * width + lane)
                _add_scaled(total, 0, weights, columns[i] * width + lane, values[i])
                squares += values[i] * values[i]
            at, size = row * width + lane, rate / (1 + squares + penalties[row])
            _add_scaled(step, 0, targets, at, size)
            _add_scaled(step, 0, total, 0, -size)
            _add_scaled(step, 0, bias, lane, -size)
            _add_scaled(step, 0, dual, at, -size * penalties[row])
            _add_scaled(dual, at, step, 0, 1.0)
            _add_scaled(bias, lane, step, 0, 1.0)
            for i in range(start, end):
                _add_scaled(weights, columns[i] * width + lane, step, 0, values[i])
    return count
