"""A linear function of n-gram features: the saved form of every linear method, and its scorer."""

from __future__ import annotations

import json
import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file

from nativelang.stacking.features.compiled import padded
from nativelang.stacking.features.hashing import BLOCK_SHIFT, Block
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


Layer = tuple[np.ndarray, np.ndarray]  # weights [inputs, outputs] and bias


def fit_quietly(estimator: Any, matrix: Any, truth: np.ndarray, **settings: Any) -> Any:
    """Fit, without the warnings that say only that the iterations ran out or that a class is tiny."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        estimator.fit(matrix, truth, **settings)
    # The MLP swallows Ctrl-C and only warns, which would leave a half-trained model to be saved.
    if any("interrupted by user" in str(warning.message) for warning in caught):
        raise KeyboardInterrupt
    return estimator


def layers_of(estimator: Any) -> list[Layer]:
    """A linear model's or an MLP's layers. The last has one output per class, even for two classes."""
    if hasattr(estimator, "coefs_"):
        layers = list(zip(estimator.coefs_, estimator.intercepts_, strict=True))
    else:
        layers = [(estimator.coef_.T, estimator.intercept_)]
    weights, bias = layers[-1]
    if weights.shape[1] == 1:
        layers[-1] = (weights * np.array([-0.5, 0.5], weights.dtype), bias * np.array([-0.5, 0.5]))
    return layers


WEIGHTS = "model.safetensors"

# In characters: the plain path scores this much in the time that the compiled one takes to start.
_WORTH_COMPILING = 100_000
_OVERHEAD_PER_TEXT = 300


@dataclass
class LinearModel:
    vocabulary: Vocabulary
    weights: np.ndarray  # [features, outputs], float32
    bias: np.ndarray
    # Of a compact model: what is saved, from which the vocabulary and the weights were made.
    packed: Arrays | None = field(default=None, repr=False)
    _work: int = field(default=0, init=False, repr=False)

    def __post_init__(self) -> None:
        size = len(self.vocabulary.keys)
        if self.weights.shape != (size, len(self.bias)) or self.vocabulary.idf.shape != (size,):
            raise ValueError("its arrays differ in size")

    def scores(self, texts: Sequence[str]) -> np.ndarray:
        """One row per text, by the plain path until enough text has come to pay for the compiled one."""
        self._work += sum(map(len, texts)) + _OVERHEAD_PER_TEXT * len(texts)
        products = (self.compiled_products if self._work > _WORTH_COMPILING else self.plain_products)(texts)
        # Both paths add in float64, in different orders. Rounding makes their results the same.
        return (products + self.bias).astype(np.float32).astype(np.float64)

    def plain_products(self, texts: Sequence[str]) -> np.ndarray:
        products = np.empty((len(texts), len(self.bias)))
        for row, text in enumerate(texts):
            columns, values = self.vocabulary.vector(self.vocabulary.features.count(text))
            products[row] = values @ self.weights[columns]
        return products

    def compiled_products(self, texts: Sequence[str]) -> np.ndarray:
        return self.vocabulary.index.products(texts, self._rows)[:, : len(self.bias)]

    @cached_property
    def _rows(self) -> np.ndarray:
        rows = padded(len(self.weights), len(self.bias) + 1)
        rows[:, : len(self.bias)], rows[:, -1] = self.weights, self.vocabulary.idf
        return rows

    def compacted(self) -> LinearModel:
        """The model as it will be once saved compactly and loaded. Its keys must be short already."""
        packed = pack(self.vocabulary, self.weights)
        return LinearModel(*unpack(self.vocabulary.features, packed), self.bias, packed)

    def save(self, folder: Path) -> None:
        arrays = self.packed or {
            "keys": self.vocabulary.keys,
            "idf": self.vocabulary.idf,
            "weights": np.ascontiguousarray(self.weights, dtype=np.float32),
        }
        features = self.vocabulary.features
        # The arrays themselves show how many bits a key has.
        described = json.dumps(asdict(features) | {"blocks": [block[:-1] for block in features.blocks]})
        save_file(
            arrays | {"bias": np.ascontiguousarray(self.bias)}, folder / WEIGHTS, {"features": described}
        )

    @classmethod
    def load(cls, folder: Path) -> LinearModel:
        with safe_open(folder / WEIGHTS, "numpy") as stored:
            described = json.loads(stored.metadata()["features"])
            arrays = stored.get_tensors()
        features = Features(**described | {"blocks": tuple(Block(*block) for block in described["blocks"])})
        bias = arrays.pop("bias")
        if "block_sizes" in arrays:
            return cls(*unpack(features, arrays), bias, arrays)
        return cls(Vocabulary(features, arrays["keys"], arrays["idf"]), arrays["weights"], bias)
