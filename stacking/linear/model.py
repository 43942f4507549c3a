"""A linear function of n-gram features: the saved form of every linear method, and its scorer."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file

from nativelang.stacking.features.hashing import LONGEST_TEXT, Block
from nativelang.stacking.features.vocabulary import Features, Vocabulary

if TYPE_CHECKING:
    from nativelang.stacking.features.compiled import CompiledModel

WEIGHTS = "model.safetensors"

# In characters: the plain path scores this much in the time that the compiled one takes to start.
_WORTH_COMPILING = 1_000_000
_OVERHEAD_PER_TEXT = 300


@dataclass
class LinearModel:
    vocabulary: Vocabulary
    weights: np.ndarray  # [features, outputs], float32
    bias: np.ndarray
    _work: int = field(default=0, init=False, repr=False)

    def __post_init__(self) -> None:
        size = len(self.vocabulary.keys)
        if self.weights.shape != (size, len(self.bias)) or self.vocabulary.idf.shape != (size,):
            raise ValueError("its arrays differ in size")

    def scores(self, texts: Sequence[str]) -> np.ndarray:
        """One row per text, by the plain path until enough text has come to pay for the compiled one."""
        lengths = [*map(len, texts)]
        self._work += sum(lengths) + _OVERHEAD_PER_TEXT * len(texts)
        if self._work > _WORTH_COMPILING and texts and max(lengths) <= LONGEST_TEXT:
            products = self._compiled.products(texts)
        else:
            products = self.plain_products(texts)
        # Both paths add in float64, in different orders. Rounding makes their results the same.
        return (products + self.bias).astype(np.float32).astype(np.float64)

    def plain_products(self, texts: Sequence[str]) -> np.ndarray:
        products = np.empty((len(texts), len(self.bias)))
        for row, text in enumerate(texts):
            columns, values = self.vocabulary.vector(self.vocabulary.features.count(text))
            products[row] = values @ self.weights[columns]
        return products

    @cached_property
    def _compiled(self) -> CompiledModel:
        from nativelang.stacking.features.compiled import CompiledModel

        return CompiledModel(self.vocabulary, self.weights)

    def save(self, folder: Path) -> None:
        arrays = {
            "keys": self.vocabulary.keys,
            "idf": self.vocabulary.idf,
            "weights": np.ascontiguousarray(self.weights, dtype=np.float32),
            "bias": np.ascontiguousarray(self.bias),
        }
        save_file(arrays, folder / WEIGHTS, {"features": json.dumps(asdict(self.vocabulary.features))})

    @classmethod
    def load(cls, folder: Path) -> LinearModel:
        with safe_open(folder / WEIGHTS, "numpy") as stored:
            described = json.loads(stored.metadata()["features"])
            keys, idf, weights, bias = map(stored.get_tensor, ("keys", "idf", "weights", "bias"))
        features = Features(**described | {"blocks": tuple(Block(*block) for block in described["blocks"])})
        return cls(Vocabulary(features, keys, idf), weights, bias)
