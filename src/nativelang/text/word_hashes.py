"""A quick number for each word of many texts at once. Saved models depend on these numbers."""

from collections.abc import Sequence

import numpy as np

MASK = "X"  # the word that masking puts in the place of a name
MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_LOWER = np.uint64(0x2020202020202020)  # the bit that makes an ASCII letter small, in each of eight bytes
_FIRST_BYTES = np.array([2 ** (8 * count) - 1 for count in range(9)], dtype=np.uint64)


def middles(texts: Sequence[str], size: int) -> list[str]:
    """The middle `size` characters of each, since a letter begins and ends with names and addresses."""
    return [
        text if len(text) <= size else text[(start := (len(text) - size) // 2) : start + size]
        for text in texts
    ]


def word_hashes(samples: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """A hash of every word's first eight bytes, and where each sample's words begin and the last end."""
    return placed_word_hashes(samples)[:2]


def placed_word_hashes(samples: Sequence[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The same, and the start and end of every word in bytes, with one byte before each sample."""
    joined = "\0".join(samples)
    if joined.count("\0") >= len(samples):  # a sample holds the separator itself
        joined = "\0".join(sample.replace("\0", " ") for sample in samples)
    raw = f"\0{joined}\0        ".encode("utf-8", "replace")
    codes = np.frombuffer(raw, np.uint8)
    inside = (codes >= ord("A")) | (codes == ord("'"))
    edges = np.flatnonzero(inside[1:] != inside[:-1]) + 1
    starts, ends = edges[::2], edges[1::2]
    eight_bytes = np.ndarray(len(raw) - 7, "<u8", raw, strides=(1,))
    words = (eight_bytes[starts] | _LOWER) & _FIRST_BYTES.take(ends - starts, mode="clip")
    return words * MULTIPLIER, np.searchsorted(starts, np.flatnonzero(codes == 0)), edges.reshape(-1, 2)


def slots(hashes: np.ndarray, bits: int) -> np.ndarray:
    """Each hash's place in a table of 2 ** bits."""
    return (hashes >> np.uint64(64 - bits)).view(np.int64)
