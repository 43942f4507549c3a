"""The tokeniser and hash behind every n-gram model.

Both are part of the saved format: a change here changes what stored keys mean. Character classes are
fixed tables, so a model reads text the same way under every Python.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np

Unit = Literal["char", "word", "shape", "pair"]

SPACE, LETTER, SYMBOL = 0, 1, 2
BLOCK_SHIFT = np.uint64(60)  # the top four bits of a key are the number of its block
MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_INVERSE = np.uint64(pow(int(MULTIPLIER), -1, 2**64))
_MIXER = np.uint64(0xD6E8FEB86659FD93)

_CODE_POINTS = 0x110000
_SPACES = [(0x00, 0x09), (0x0B, 0x20), (0x7F, 0xA0), (0x2000, 0x200B), (0x2028, 0x202F), (0x3000, 0x3000)]
# Each of these is a token by itself: line breaks, punctuation, signs, emoji, and unspaced scripts.
_SYMBOLS = [
    *[(0x0A, 0x0A), (0x21, 0x2F), (0x3A, 0x40), (0x5B, 0x5E), (0x60, 0x60), (0x7B, 0x7E)],
    *[(0xA1, 0xBF), (0xD7, 0xD7), (0xF7, 0xF7), (0x60C, 0x60C), (0x61B, 0x61F), (0x964, 0x965)],
    *[(0x2010, 0x2BFF), (0x3001, 0x30FF), (0x3400, 0x9FFF), (0xFE10, 0xFE6F), (0xFF01, 0xFF0F)],
    *[(0xFF1A, 0xFF20), (0x1F000, 0x1FAFF), (0x20000, 0x3FFFF)],
]
# Latin, Greek and Cyrillic. Unicode never changes a case pair, and these ranges have no gaps to fill.
_CASED = [(0x41, 0x5A), (0xC0, 0x24F), (0x386, 0x3AB), (0x400, 0x52F), (0x1E00, 0x1EFF)]


class Block(NamedTuple):
    """One kind of n-gram. Each block of a text is scaled to the squared length `weight`.

    - "char" and "word": runs of `low` to `high` characters or tokens.
    - "shape": runs of characters, once capitals are "A", other letters "a" (both without repeats),
      and digits "0". They show punctuation, spacing and capitalisation without the words.
    - "pair": two tokens that stand `low` to `high` places apart.
    """

    unit: Unit
    low: int
    high: int
    cased: bool = False
    weight: float = 1.0
    bits: int = 60  # of the hash that a key keeps


@cache
def character_classes() -> np.ndarray:
    """SPACE, LETTER or SYMBOL for every code point."""
    classes = np.full(_CODE_POINTS, LETTER, dtype=np.uint8)
    for kind, ranges in ((SYMBOL, _SYMBOLS), (SPACE, _SPACES)):
        for first, last in ranges:
            classes[first : last + 1] = kind
    return classes


@cache
def lower_case() -> np.ndarray:
    """The small letter of every code point."""
    table = np.arange(_CODE_POINTS, dtype=np.uint32)
    for first, last in _CASED:
        table[first : last + 1] = [ord(chr(point).lower()[0]) for point in range(first, last + 1)]
    return table


@cache
def _shape_table() -> np.ndarray:
    """The shape of every code point: "A", "a", "0", or else itself."""
    points = np.arange(_CODE_POINTS, dtype=np.uint32)
    table = np.where(character_classes() == LETTER, ord("a"), points)
    table[lower_case() != points] = ord("A")
    table[ord("0") : ord("9") + 1] = ord("0")
    return table


def code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), dtype=np.uint32)


def token_spans(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each token starts and ends. A token is a run of letters and digits, or one symbol."""
    classes = character_classes().take(points)
    letter = classes == LETTER
    joined = np.zeros(len(points) + 1, dtype=bool)  # joined[i]: no boundary between i - 1 and i
    joined[1:-1] = letter[1:] & letter[:-1]
    inside = classes != SPACE
    return np.flatnonzero(inside & ~joined[:-1]), np.flatnonzero(inside & ~joined[1:]) + 1


def mix(values: Any) -> Any:
    """Spread every bit of a 64-bit value over the whole."""
    values = (values ^ (values >> np.uint64(32))) * _MIXER
    return values ^ (values >> np.uint64(29))


class Units(NamedTuple):
    """What a block's n-grams are made of: a number for each unit, and its place in the text."""

    values: np.ndarray
    starts: np.ndarray
    ends: np.ndarray


@lru_cache(2)
def _powers(bits: int) -> tuple[np.ndarray, np.ndarray]:
    """The first `2**bits` powers of the multiplier from the first, and of its inverse from the zeroth."""
    return np.cumprod(np.full(2**bits, MULTIPLIER)), np.cumprod(np.full(2**bits, _INVERSE)) * MULTIPLIER


def _tokens(points: np.ndarray) -> Units:
    """A token's number is the sum of its code points, each plus one, times rising powers of the multiplier.

    One running sum serves the whole text. Each token's part is then divided by the power before its start.
    """
    starts, ends = token_spans(points)
    sums = np.zeros(len(points) + 1, np.uint64)
    powers, inverse_powers = _powers(len(points).bit_length())
    np.cumsum((points + 1) * powers[: len(points)], out=sums[1:])
    return Units(mix((sums[ends] - sums[starts]) * inverse_powers[starts]), starts, ends)


def _shapes(points: np.ndarray) -> Units:
    shapes = _shape_table().take(points)
    letter = (shapes == ord("a")) | (shapes == ord("A"))
    repeat = np.zeros(len(points), dtype=bool)
    repeat[1:] = letter[1:] & (shapes[1:] == shapes[:-1])
    starts = np.flatnonzero(~repeat)
    return Units(shapes.take(starts) + np.uint64(1), starts, np.append(starts, len(points))[1:])


def text_units(points: np.ndarray, unit: Unit, cased: bool) -> Units:
    """The characters, shapes or tokens that a block's n-grams are made of."""
    if unit == "shape":
        return _shapes(points)
    points = points if cased else lower_case().take(points)
    if unit == "char":
        places = np.arange(len(points) + 1)
        return Units(points + np.uint64(1), places[:-1], places[1:])
    return _tokens(points)


def ngram_keys(text: str, blocks: Sequence[Block]) -> np.ndarray:
    """The key of every n-gram of the text, repeats included: by block, then by n, then by position."""
    points = code_points(text)
    keys = []
    for number, block in enumerate(blocks):
        rolled = units = text_units(points, block.unit, block.cased).values
        found = []
        for n in range(1, block.high + 1):
            if block.unit == "pair":
                rolled = units[:-n] * MULTIPLIER + units[n:]
            elif n > 1:
                rolled = rolled[:-1] * MULTIPLIER + units[n - 1 :]
            if n >= block.low:
                found.append(rolled)
        hashes = mix(np.concatenate(found)) >> np.uint64(64 - block.bits)
        keys.append(hashes | (np.uint64(number) << BLOCK_SHIFT))
    return np.concatenate(keys)


def ngram_spans(text: str, blocks: Sequence[Block]) -> np.ndarray:
    """For each key of `ngram_keys`: the start and end of its first unit, then those of its last."""
    points = code_points(text)
    spans = []
    for block in blocks:
        _, starts, ends = text_units(points, block.unit, block.cased)
        for n in range(block.low, block.high + 1):
            gap = n if block.unit == "pair" else n - 1
            count = len(starts[gap:])
            spans.append(np.stack([starts[:count], ends[:count], starts[gap:], ends[gap:]], axis=1))
    return np.concatenate(spans)
