"""Choosing L1s and rows. Draws rank rows by a seeded hash, so they do not depend on order or on numpy."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np
from datasets import Dataset

from nativelang.core.documents import batches
from nativelang.core.errors import InputError, suggest
from nativelang.core.labels import LANGUAGES, normalise_label
from nativelang.dataset_scripts.prepare.steps import codes, holds, keep, listed, positions_in_runs, writers


def shuffle_keys(names: Iterable[str], seed: object) -> np.ndarray:
    """A random number for each name, the same for the same name and seed."""
    digests = (hashlib.blake2b(f"{seed}\0{name}".encode(), digest_size=7).digest() for name in names)
    return np.fromiter(map(int.from_bytes, digests), np.int64)


def row_shuffle_keys(documents: Dataset, seed: object) -> np.ndarray:
    return shuffle_keys((name for batch in batches(documents, "id", 20_000) for name in batch), seed)


def ranks(groups: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Each row's place in its group, in the order of its key."""
    order = np.lexsort((keys, groups))
    places = np.empty(len(groups), np.int64)
    places[order] = positions_in_runs(groups[order])
    return places


def cap_per_author(documents: Dataset, most: int, seed: int) -> Dataset:
    mask = ranks(writers(documents), row_shuffle_keys(documents, seed)) < most
    return keep(documents, mask, f"beyond {most:,} per author")


def cap_per_label(documents: Dataset, most: int, seed: int) -> Dataset:
    """Takes every author's first text before anyone's second, so that the cap costs few authors."""
    keys = row_shuffle_keys(documents, seed)
    turn = ranks(np.zeros(len(keys)), keys) + len(keys) * ranks(writers(documents), keys)
    return keep(documents, ranks(codes(documents, "label")[0], turn) < most, f"beyond {most:,} per L1")


def labels_mask(documents: Dataset, wanted: Sequence[str]) -> np.ndarray:
    present = {label.casefold(): label for label in codes(documents, "label")[1]}
    keys = {normalise_label(label).casefold(): label for label in wanted}
    for key, label in keys.items():
        # A list of L1s may serve several corpora, so only a name that is no language is a mistake.
        if key not in present and normalise_label(label) not in LANGUAGES:
            raise InputError(f"The data has no L1 {label!r}. {suggest(label, sorted(present.values()))}")
    return holds(documents, "label", lambda label: label.casefold() in keys)


def of_shared_labels(documents: Dataset, origin: np.ndarray) -> tuple[np.ndarray, str]:
    """A mask of the rows whose L1 every source has, and the other L1s in words."""
    labels, names = codes(documents, "label")
    shared = reduce(np.intersect1d, (labels[origin == source] for source in np.unique(origin)))
    mask = np.isin(labels, shared) & (labels >= 0)
    others = Counter(names[label] for label in labels[~mask & (labels >= 0)]).most_common()
    return mask, listed((f"{name} {count:,}" for name, count in others), 30) or "none"


def author_counts(documents: Dataset) -> dict[str, int]:
    """The number of writers of each L1."""
    labels, names = codes(documents, "label")
    pairs = np.unique(writers(documents).astype(np.int64) * (len(names) + 1) + labels + 1)
    counts = np.bincount(pairs % (len(names) + 1), minlength=len(names) + 1)[1:]
    return dict(zip(names, counts.tolist(), strict=True))
