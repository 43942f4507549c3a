"""How unlike the training data a text is: by how few of its pairs of words the training writers used.

The share of known pairs does not depend on a text's length. Only its spread does.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from nativelang.core import Documents, column
from nativelang.splits.authors import author_groups
from nativelang.text.word_hashes import MASK, MULTIPLIER, middles, slots, word_hashes

FILE = "familiarity.safetensors"

_CHARACTERS = 2000  # that are learnt from each training text
_BITS = 22
_MOST_TEXTS, _MOST_PAIRS = 10_000, 50_000
_FEWEST_WRITERS = 3  # so that the table gives away no one's own wording
_WINDOWS = (16, 32, 64, 128)  # pairs
_FLAGGED = 0.03  # of the training texts, each judged without its own writer
# A long text is judged in parts of at least this many pairs, which is about what training judged. They
# are few, since one of many parts would be strange by chance.
_PART, _MOST_PARTS = 300, 4
_MASK_HASH = word_hashes([MASK])[0]


def _pairs(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each word and the next: their slot, and whether one is a mask. Then each text's first word.

    The pair at a text's last word reaches into the next text, and is not to be counted.
    """
    hashes, firsts = word_hashes(texts)
    mixed = (hashes[:-1] ^ (hashes[:-1] >> np.uint64(29))) * MULTIPLIER + hashes[1:]
    is_mask = hashes == _MASK_HASH
    return slots((mixed ^ (mixed >> np.uint64(32))) * MULTIPLIER, _BITS), is_mask[:-1] | is_mask[1:], firsts


def _count(flags: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """How many flags are set in each stretch."""
    places = np.flatnonzero(flags)
    return np.searchsorted(places, ends) - np.searchsorted(places, starts)


@dataclass(frozen=True)
class Familiarity:
    known: np.ndarray  # the slots of the pairs that several training writers used
    mean: float  # the share of known pairs in a text by a new writer of the training corpus
    # That share's variance in a text of n pairs is between + within / n.
    between: float
    within: float
    limit: float  # a text whose strangeness is above this is flagged
    # Past this share of a text's pairs, those with a mask are not known. Or names would make a text familiar.
    usual_masks: float = 1.0

    @cached_property
    def _table(self) -> np.ndarray:
        table = np.zeros(2**_BITS, dtype=bool)
        table[self.known] = True
        return table

    def deviations(self, known: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """How far below the usual share these counts of known pairs lie. A text with no pair has 0."""
        return (self.mean * counts - known) / np.sqrt(self.between * counts**2 + self.within * counts + 1e-9)

    def strangeness(self, texts: Sequence[str]) -> np.ndarray:
        """Of texts as the method sees them, in standard deviations.

        A text is as strange as its strangest part, so a familiar quotation cannot vouch for the rest.
        """
        if not texts:
            return np.zeros(0)
        pairs, masked, firsts = _pairs(texts)
        first, counts = firsts[:-1, None], np.maximum(np.diff(firsts) - 1, 0)[:, None]
        parts = np.clip(counts // _PART, 1, _MOST_PARTS)
        # A row per text and a column per part. A text with fewer parts repeats its last.
        part = np.minimum(np.arange(_MOST_PARTS), parts - 1)
        starts, ends = first + counts * part // parts, first + counts * (part + 1) // parts
        surplus = np.maximum(_count(masked, starts, ends) - self.usual_masks * (ends - starts), 0)
        return self.deviations(_count(self._table[pairs], starts, ends) - surplus, ends - starts).max(axis=1)

    def expecting(self, texts: Sequence[str]) -> Familiarity:
        """For a model that is adapted to these texts: as few of them are flagged as of the training texts."""
        return replace(self, limit=max(self.limit, float(np.quantile(self.strangeness(texts), 1 - _FLAGGED))))

    def halved(self) -> Familiarity:
        """With every strangeness halved, for a model whose calibration allows for a change of genre."""
        return replace(self, between=4 * self.between, within=4 * self.within)

    def save(self, folder: Path) -> None:
        figures = np.array([self.mean, self.between, self.within, self.limit, self.usual_masks])
        save_file({"known": self.known.astype(np.int32), "figures": figures}, folder / FILE)

    @classmethod
    def load(cls, folder: Path) -> Familiarity:
        stored = load_file(folder / FILE)
        return cls(stored["known"], *stored["figures"].tolist())


def strangeness_of(familiarity: Familiarity | None, texts: Sequence[str]) -> np.ndarray:
    """The strangeness of each text, or zeros for a model that has no table of word pairs."""
    return np.zeros(len(texts)) if familiarity is None else familiarity.strangeness(texts)


def fit_familiarity(documents: Documents, seed: int) -> Familiarity | None:
    """None if the writers have too few pairs in common to judge by."""
    random = np.random.default_rng(seed)
    sample = documents.select(np.sort(random.permutation(len(documents))[:_MOST_TEXTS]))
    pairs, masked, firsts = _pairs(middles(column(sample, "text"), _CHARACTERS))
    text = np.repeat(np.arange(len(sample)), np.diff(firsts))
    inside = text[:-1] == text[1:]
    pairs, masked, text = pairs[inside], masked[inside], text[1:][inside]
    # With counts asked for, NumPy sorts, which is many times quicker than its hashing.
    uses, _ = np.unique(pairs * _MOST_TEXTS + author_groups(sample)[text], return_counts=True)
    writers = np.bincount(uses // _MOST_TEXTS, minlength=2**_BITS)
    ranked = np.sort(writers[writers >= _FEWEST_WRITERS])
    fewest = ranked[-_MOST_PAIRS - 1] + 1 if len(ranked) > _MOST_PAIRS else _FEWEST_WRITERS
    # Without its own writer, a pair is still known only if it has one writer more than it needs.
    if not (is_known := writers[pairs] > fewest).any():
        return None
    whole = np.split(is_known, np.flatnonzero(np.diff(text)) + 1)
    # Windows start anywhere, since openings are more alike than what follows them.
    windows = [
        one[random.integers(len(one) - size) :][:size]
        for size in _WINDOWS
        for one in whole
        if len(one) > size
    ]
    known, counts = np.array([(part.sum(), len(part)) for part in (*whole, *windows)], float).T
    mean = float(np.mean(known[: len(whole)] / counts[: len(whole)]))
    design = np.column_stack([1 / counts, np.ones(len(counts))])
    within, between = np.linalg.lstsq(design, (known / counts - mean) ** 2)[0]
    # Texts of about one length cannot tell the two parts apart, and either may come out below 0.
    fitted = Familiarity(np.flatnonzero(writers >= fewest), mean, max(between, 1e-4), max(within, 0.0), 0.0)
    limit = np.quantile(fitted.deviations(known, counts)[: len(whole)], 1 - _FLAGGED)
    masks = np.quantile(np.bincount(text, masked) / np.maximum(np.bincount(text), 1), 0.75)
    return replace(fitted, limit=max(float(limit), 2.0), usual_masks=float(masks))
