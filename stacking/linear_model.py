"""A linear function of n-gram features: the saved form of every linear method, and its scorer."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file

from nativelang.stacking.hashing import Block
from nativelang.stacking.vocabulary import Features, Vocabulary

WEIGHTS = "model.safetensors"


@dataclass(frozen=True)
class LinearModel:
    vocabulary: Vocabulary
    weights: np.ndarray  # [features, outputs], float32
    bias: np.ndarray

    def __post_init__(self) -> None:
        size = len(self.vocabulary.keys)
        if self.weights.shape != (size, len(self.bias)) or self.vocabulary.idf.shape != (size,):
            raise ValueError("its arrays differ in size")

    def scores(self, texts: Sequence[str]) -> np.ndarray:
        scores = np.empty((len(texts), len(self.bias)))
        for row, text in enumerate(texts):
            columns, values = self.vocabulary.vector(self.vocabulary.features.count(text))
            scores[row] = values @ self.weights[columns]
        return scores + self.bias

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
