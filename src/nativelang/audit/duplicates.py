"""Near duplicates by MinHash over runs of three words, in time linear in the amount of text."""

import re
import zlib
from collections.abc import Iterable

import numpy as np

SIMILARITY = 0.6  # the share of three-word runs in common; changing one word in twenty leaves about .75
_MIN_WORDS = 12  # shorter texts are alike by chance
_HASHES, _BAND = 96, 4
_WORD = re.compile(r"\w+")
_MULTIPLIERS = np.random.default_rng(0).integers(1, 2**63, (_HASHES + 3, 1), np.uint64) | np.uint64(1)


def _signature(text: str) -> np.ndarray | None:
    words = _WORD.findall(text.casefold())
    if len(words) < _MIN_WORDS:
        return None
    coded = np.fromiter(map(zlib.crc32, map(str.encode, words)), np.uint64, len(words))
    runs = coded[:-2] * _MULTIPLIERS[0] + coded[1:-1] * _MULTIPLIERS[1] + coded[2:] * _MULTIPLIERS[2]
    runs ^= runs >> np.uint64(29)
    return ((_MULTIPLIERS[3:] * runs).min(axis=1) >> np.uint64(20)).astype(np.uint32)


def near_pairs(texts: Iterable[tuple[int, str]]) -> list[tuple[int, int]]:
    """Pairs of the given numbers whose texts are nearly the same. Each pair's later number comes once."""
    signed = {number: found for number, text in texts if (found := _signature(text)) is not None}
    if not signed:
        return []
    numbers, signatures = np.array(list(signed)), np.stack(list(signed.values()))
    earlier: dict[int, int] = {}
    for start in range(0, _HASHES, _BAND):
        band = (signatures[:, start : start + _BAND] * _MULTIPLIERS[:_BAND, 0]).sum(axis=1)
        # Each text is compared only with the first of its bucket, so a huge bucket costs no more.
        _, firsts, bucket = np.unique(band, return_index=True, return_inverse=True)
        rows = np.flatnonzero(firsts[bucket] != np.arange(len(band)))
        others = firsts[bucket[rows]]
        alike = (signatures[rows] == signatures[others]).mean(axis=1) >= SIMILARITY
        earlier = (
            dict(zip(numbers[rows[alike]].tolist(), numbers[others[alike]].tolist(), strict=True)) | earlier
        )
    return [(first, later) for later, first in sorted(earlier.items())]
