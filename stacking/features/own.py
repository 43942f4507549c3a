"""Feature blocks of the user's own: each is a function from a text to named numbers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from nativelang.core import InputError, first_line
from nativelang.stacking.features.hashing import BLOCK_SHIFT
from nativelang.stacking.features.vocabulary import Vocabulary

_HASHES = 2**20  # part of the saved format, since a feature's key is the hash of its name


class OwnBlock(NamedTuple):
    reference: str
    function: Callable[[str], Mapping[str, float]]
    weight: float

    def values(self, texts: Sequence[str]) -> Any:
        """A sparse row for each text, with a column for each hash."""
        from sklearn.feature_extraction import FeatureHasher
        from sklearn.utils import check_array

        try:
            rows = ({str(name): float(value) for name, value in self.function(t).items()} for t in texts)
            return check_array(FeatureHasher(_HASHES, alternate_sign=False).transform(rows), "csr")
        except Exception as error:  # the function is someone else's, and may fail in any way
            raise InputError(
                f"{self.reference} failed ({type(error).__name__}: {first_line(error)[:100]}). It must take "
                'any one text, however short, and return a dict of finite numbers, as {"commas": 0.02}.'
            ) from error


OwnBlocks = tuple[OwnBlock, ...]


@dataclass(frozen=True)
class OwnVocabulary(Vocabulary):
    """The blocks of n-grams, and then the user's. Their values are centred, and `idf` scales them."""

    own: OwnBlocks
    centres: np.ndarray

    def _by_block(self, texts: Sequence[str]) -> Iterator[tuple[slice, Any]]:
        from scipy.sparse import csr_matrix

        if self.features.blocks:
            yield from super()._by_block(texts)
        for number, block in enumerate(self.own, len(self.features.blocks)):
            columns = slice(*np.searchsorted(self.keys >> BLOCK_SHIFT, [number, number + 1]).tolist())
            centres = csr_matrix(self.centres[columns])[np.zeros(len(texts), int)]
            rows = block.values(texts)[:, self.keys[columns] % _HASHES] - centres
            rows = csr_matrix(rows.multiply(self.idf[columns]), dtype=np.float32)
            yield columns, (rows.indptr, rows.indices, rows.data)


def add_own(
    ngrams: Vocabulary, writers: np.ndarray, own: OwnBlocks, texts: Sequence[str], groups: Any, least: int
) -> tuple[OwnVocabulary, np.ndarray]:
    """The vocabulary with the blocks' features that have `least` writers, and each column's count of them.

    A block's features are standardised, and share a total variance of its weight.
    """
    from scipy.sparse import csr_matrix
    from sklearn.preprocessing import StandardScaler

    by_writer = csr_matrix((np.ones(len(texts)), (groups, np.arange(len(texts)))))
    parts = [(ngrams.keys, ngrams.idf, np.zeros(len(ngrams.keys)), writers)]
    for number, block in enumerate(own, len(ngrams.features.blocks)):
        values = block.values(texts)
        users = (by_writer @ abs(values)).getnnz(axis=0)
        if not len(kept := np.flatnonzero(users >= least)):
            raise InputError(f"No feature of {block.reference} is found in {least} writers. Check it.")
        scaler = StandardScaler(with_mean=False).fit(values := values[:, kept])
        scales = np.sqrt(block.weight / len(kept)) / scaler.scale_
        centres = scaler.mean_ * (values.getnnz(axis=0) > len(texts) / 2)  # rare features stay sparse
        keys = kept.astype(np.uint64) | np.uint64(number) << BLOCK_SHIFT
        parts.append((keys, scales.astype(np.float32), centres, users[kept]))
    keys, idf, centres, writers = map(np.concatenate, zip(*parts, strict=True))
    return OwnVocabulary(ngrams.features, keys, idf, own, centres), writers
