"""A linear function of n-gram features: the saved form of every linear method, and its scorer."""

from __future__ import annotations

import json
import warnings
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file

from nativelang.core.documents import count_words
from nativelang.methods.attribution import Attribution, Tokens, view_origins
from nativelang.stacking.features.hashing import BLOCK_SHIFT, Block, ngram_keys, ngram_spans
from nativelang.stacking.features.own import OwnBlocks, OwnVocabulary
from nativelang.stacking.features.vocabulary import Features, Vocabulary, padded

Arrays = dict[str, np.ndarray]
Layer = tuple[np.ndarray, np.ndarray]  # weights [inputs, outputs] and bias

WEIGHTS = "model.safetensors"

# NumPy scores this many characters in the time that Numba takes to start. Each text costs it some more.
_CHARACTERS_BEFORE_NUMBA = 400_000
_CHARACTERS_PER_TEXT = 300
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
    """The arrays of a compact model. Each n-gram has its own scale, as the weights of some are far larger."""
    largest = np.abs(weights).max(axis=1).astype(np.float16)
    levels = weights / np.where(largest > 0, largest, 1)[:, None] * _LEVELS
    return {
        "keys": vocabulary.keys.astype(np.uint32),
        "block_sizes": np.diff(vocabulary.block_starts),
        "idf": vocabulary.idf.astype(np.float16),
        "largest": largest,
        "weights": levels.round().clip(-_LEVELS, _LEVELS).astype(np.int8),
    }


def unpack(features: Features, packed: Arrays) -> tuple[Vocabulary, np.ndarray]:
    blocks = np.repeat(np.arange(len(features.blocks), dtype=np.uint64), packed["block_sizes"])
    keys, idf = blocks << BLOCK_SHIFT | packed["keys"], packed["idf"].astype(np.float32)
    steps = packed["largest"].astype(np.float32) / _LEVELS
    return Vocabulary(short_keys(features), keys, idf), packed["weights"] * steps[:, None]


def fit_layers(estimator: Any, matrix: Any, truth: np.ndarray, **settings: Any) -> list[Layer]:
    """Fit a linear model or an MLP of scikit-learn. Its last layer gets one output per class, even of two."""
    # The warnings say only that the iterations ran out, or that a class is tiny.
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        estimator.fit(matrix, truth, **settings)
    # The MLP swallows Ctrl-C and only warns, which would leave a half-trained model to be saved.
    if any("interrupted by user" in str(warning.message) for warning in caught):
        raise KeyboardInterrupt
    if hasattr(estimator, "coefs_"):
        layers = list(zip(estimator.coefs_, estimator.intercepts_, strict=True))
    else:
        layers = [(estimator.coef_.T, estimator.intercept_)]
    weights, bias = layers[-1]
    if weights.shape[1] == 1:
        layers[-1] = (weights * np.array([-0.5, 0.5], weights.dtype), bias * np.array([-0.5, 0.5]))
    return layers


@dataclass
class LinearModel:
    vocabulary: Vocabulary
    weights: np.ndarray  # [features, outputs], float32
    bias: np.ndarray
    # Of a compact model: what is saved, from which the vocabulary and the weights were made.
    packed: Arrays | None = field(default=None, repr=False)
    _characters_scored: int = field(default=0, init=False, repr=False)

    def __post_init__(self) -> None:
        size = len(self.vocabulary.keys)
        if self.weights.shape != (size, len(self.bias)) or self.vocabulary.idf.shape != (size,):
            raise ValueError("its arrays differ in size")

    def scores(self, texts: Sequence[str]) -> np.ndarray:
        """One row per text. NumPy computes them until enough text has come to pay for starting Numba."""
        self._characters_scored += sum(map(len, texts)) + _CHARACTERS_PER_TEXT * len(texts)
        if self._characters_scored > _CHARACTERS_BEFORE_NUMBA or isinstance(self.vocabulary, OwnVocabulary):
            products = self.numba_products(texts)
        else:
            products = self.numpy_products(texts)
        # Both add in float64, in different orders. Rounding makes their results the same.
        return (products + self.bias).astype(np.float32).astype(np.float64)

    def numpy_products(self, texts: Sequence[str]) -> np.ndarray:
        products = np.empty((len(texts), len(self.bias)))
        for row, text in enumerate(texts):
            columns, values = self.vocabulary.vector(ngram_keys(text, self.vocabulary.features.blocks))
            products[row] = values @ self.weights[columns]
        return products

    def numba_products(self, texts: Sequence[str]) -> np.ndarray:
        return self.vocabulary.products(texts, self._padded_weights)[:, : len(self.bias)]

    @cached_property
    def _padded_weights(self) -> np.ndarray:
        return padded(self.weights)

    def contributions(
        self, tokens: Tokens, pieces: Sequence[str], view: Callable[[str], str] = str
    ) -> Attribution | None:
        """Each token's exact part in the mean score of the text's `pieces`, less the bias.

        None if the pieces or their view cannot be traced back to the text.
        """
        lengths = np.maximum([count_words(piece) for piece in pieces], 1)
        spans, values, start = [np.zeros((0, 2), dtype=np.int64)], [np.zeros((0, len(self.bias)))], 0
        for piece, share in zip(pieces, lengths / lengths.sum(), strict=True):
            start, viewed = tokens.text.find(piece, start), Tokens(view(piece))
            if len(viewed):
                origins = viewed.spans if viewed.text == piece else view_origins(piece, view)
                if start < 0 or len(origins) != len(viewed):
                    return None
                spans.append(origins + start)
                values.append(share * self._by_token(viewed))
            start += len(piece)
        return Attribution(tokens.spread(np.concatenate(spans), np.concatenate(values)), "linear")

    def _by_token(self, tokens: Tokens) -> np.ndarray:
        """Each n-gram's value times its weights, shared equally among its occurrences and their tokens."""
        blocks = self.vocabulary.features.blocks
        keys = ngram_keys(tokens.text, blocks)
        columns, values = self.vocabulary.vector(keys)
        known = np.isin(keys, self.vocabulary.keys[columns])
        keys, spans = keys[known], ngram_spans(tokens.text, blocks)[known]
        _, which, counts = np.unique(keys, return_inverse=True, return_counts=True)
        shares = ((values / counts)[:, None] * self.weights[columns])[which]
        # The words between the two of a pair are no part of it.
        pair = np.array([block.unit == "pair" for block in blocks])[keys >> BLOCK_SHIFT]
        halves = tokens.spread(spans[pair].reshape(-1, 2), np.repeat(shares[pair] / 2, 2, axis=0))
        return halves + tokens.spread(spans[~pair][:, [0, 3]], shares[~pair])

    def compacted(self) -> LinearModel:
        """The model as it will be once saved compactly and loaded. Its keys must be short already."""
        packed = pack(self.vocabulary, self.weights)
        return LinearModel(*unpack(self.vocabulary.features, packed), self.bias, packed)

    def save(self, folder: Path) -> None:
        features, parts = self.vocabulary.features, vars(self.vocabulary) | {"weights": self.weights}
        arrays = self.packed or {
            key: parts[key] for key in ("keys", "idf", "centres", "weights") if key in parts
        }
        arrays = {name: np.ascontiguousarray(array) for name, array in {**arrays, "bias": self.bias}.items()}
        # The arrays themselves show how many bits a key has.
        described = json.dumps(asdict(features) | {"blocks": [block[:-1] for block in features.blocks]})
        save_file(arrays, folder / WEIGHTS, {"features": described})

    @classmethod
    def load(cls, folder: Path, own: OwnBlocks = ()) -> LinearModel:
        with safe_open(folder / WEIGHTS, "numpy") as stored:
            described = json.loads(stored.metadata()["features"])
            arrays = stored.get_tensors()
        features = Features(**described | {"blocks": tuple(Block(*block) for block in described["blocks"])})
        bias = arrays.pop("bias")
        if "block_sizes" in arrays:
            return cls(*unpack(features, arrays), bias, arrays)
        parts = features, arrays["keys"], arrays["idf"]
        vocabulary = OwnVocabulary(*parts, own, arrays["centres"]) if own else Vocabulary(*parts)
        return cls(vocabulary, arrays["weights"], bias)
