"""The fast path of the linear models: hash, look up and add, with no matrix in between.

Numba takes about half a second to start, so only large inputs come here.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from nativelang.stacking.features import kernels
from nativelang.stacking.features.hashing import character_classes, code_points, lower_case
from nativelang.stacking.features.vocabulary import Vocabulary

_KEYS_PER_BUCKET = 3
_SMALL_COUNTS = 256
_CHARACTERS_PER_CALL = 200_000  # their code points then stay in the processor's cache


def _aligned_zeros(rows: int, width: int) -> np.ndarray:
    """Rows of float32 that start on cache lines."""
    memory = np.zeros(rows * width + kernels.LANES, dtype=np.float32)
    skipped = -(memory.ctypes.data // memory.itemsize) % kernels.LANES
    return memory[skipped : skipped + rows * width].reshape(rows, width)


def _joined(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    return code_points("".join(texts)), np.cumsum([0, *map(len, texts)])


class CompiledModel:
    """A vocabulary and its weights, laid out for `kernels`. No text may exceed `hashing.LONGEST_TEXT`."""

    def __init__(self, vocabulary: Vocabulary, weights: np.ndarray) -> None:
        features, size = vocabulary.features, len(vocabulary.keys)
        for spare in (size // 10 + 16, size + 16):
            pilots = np.zeros(size // _KEYS_PER_BUCKET + 1, dtype=np.uint16)
            # An empty slot matches a key as rarely as a full one does, and has an idf of zero.
            slots = np.zeros(size + spare, dtype=np.uint64)
            self._places = kernels.place_keys(vocabulary.keys, pilots, slots)
            if len(self._places):
                break
        self._outputs = weights.shape[1]
        rows = _aligned_zeros(len(slots), (self._outputs // kernels.LANES + 1) * kernels.LANES)
        rows[self._places, : self._outputs] = weights
        rows[self._places, -1] = vocabulary.idf
        self._table = kernels.Table(
            blocks=np.array(
                [(kernels.UNITS.index(b.unit), b.low, b.high, b.cased, b.bits) for b in features.blocks]
            ),
            block_weights=np.array([float(block.weight) for block in features.blocks]),
            classes=character_classes(),
            lower=lower_case(),
            pilots=pilots,
            slots=slots,
            rows=rows,
            worth=features.worth(np.arange(_SMALL_COUNTS).clip(min=1)),
            raw=features.counting == "raw",
            log=features.counting == "log",
        )

    def weights(self) -> np.ndarray:
        """In the vocabulary's order."""
        return self._table.rows[self._places, : self._outputs]

    def products(self, texts: Sequence[str]) -> np.ndarray:
        """Each text's features times the weights."""
        calls = np.cumsum([0, *map(len, texts)])[:-1] // _CHARACTERS_PER_CALL
        edges = [*np.flatnonzero(np.diff(calls, prepend=-1)).tolist(), len(texts)]
        parts = [kernels.score_texts(*_joined(texts[a:b]), self._table) for a, b in pairwise(edges)]
        return np.concatenate(parts)[:, : self._outputs]

    def descend(
        self,
        texts: Sequence[str],
        targets: np.ndarray,
        dual: np.ndarray,
        bias: np.ndarray,
        penalties: np.ndarray,
        rate: float,
    ) -> None:
        """Learn from these texts. The weights, their `dual` variables and the `bias` change in place."""
        kernels.descend(*_joined(texts), self._table, targets, dual, bias, penalties, rate)
