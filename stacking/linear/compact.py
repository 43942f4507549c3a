"""The compact form of a linear model: 32-bit keys, 16-bit idf and 8-bit weights."""

from dataclasses import replace

import numpy as np

from nativelang.stacking.features.hashing import BLOCK_SHIFT
from nativelang.stacking.features.vocabulary import Features, Vocabulary

Arrays = dict[str, np.ndarray]

_KEY_BITS, _LEVELS = 32, 127
_BYTES_BESIDE_WEIGHTS = 8  # an n-gram's key, its idf and its largest weight
_HEADER_BYTES = 2000


def short_keys(features: Features) -> Features:
    """Keys are cut before training, so the few n-grams that then share one are learnt as one."""
    return replace(features, blocks=tuple(block._replace(bits=_KEY_BITS) for block in features.blocks))


def features_within(megabytes: float, outputs: int) -> int:
    """How many n-grams a file of this size holds, beside its header and the bias."""
    return int(megabytes * 1e6 - _HEADER_BYTES - 8 * outputs) // (_BYTES_BESIDE_WEIGHTS + outputs)


def pack(vocabulary: Vocabulary, weights: np.ndarray) -> Arrays:
    """Each n-gram has its own scale, because the weights of common and rare ones differ widely."""
    largest = np.abs(weights).max(axis=1).astype(np.float16)
    levels = weights / np.where(largest > 0, largest, 1)[:, None] * _LEVELS
    return {
        "keys": vocabulary.keys.astype(np.uint32),
        "block_sizes": np.diff(vocabulary.block_starts),
        "idf": vocabulary.idf.astype(np.float16),
        "largest": largest,
        "weights": np.ascontiguousarray(levels.round().clip(-_LEVELS, _LEVELS), dtype=np.int8),
    }


def unpack(features: Features, packed: Arrays) -> tuple[Vocabulary, np.ndarray]:
    blocks = np.repeat(np.arange(len(features.blocks), dtype=np.uint64), packed["block_sizes"])
    keys, idf = blocks << BLOCK_SHIFT | packed["keys"], packed["idf"].astype(np.float32)
    steps = packed["largest"].astype(np.float32) / _LEVELS
    return Vocabulary(short_keys(features), keys, idf), packed["weights"] * steps[:, None]
