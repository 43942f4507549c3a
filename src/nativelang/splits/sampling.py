"""Columns as arrays of integers, and seeded draws of rows.

A draw ranks rows by a seeded hash, so it does not depend on their order or on numpy's version.
"""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable
from functools import reduce

import numpy as np

from nativelang.core import Documents, column
from nativelang.core.display import printable
from nativelang.core.documents import batches
from nativelang.splits.authors import author_groups


def column_array(documents: Documents, name: str) -> np.ndarray:
    tables = documents.select_columns([name]).with_format("arrow").iter(20_000)
    return np.concatenate([table[name].to_numpy() for table in tables] or [np.zeros(0, np.int64)])


def column_codes(documents: Documents, name: str) -> tuple[np.ndarray, list[str]]:
    """A column as positions in the list of its values, with -1 for an empty cell."""
    seen: dict[str | None, int] = {None: -1}
    cells = (cell for batch in batches(documents, name, 20_000) for cell in batch)
    coded = np.fromiter((seen.setdefault(cell, len(seen) - 1) for cell in cells), np.int32, len(documents))
    return coded, [value for value in seen if value is not None]


def rows_where(documents: Documents, name: str, wanted: Callable[[str], bool]) -> np.ndarray:
    """A mask of the rows whose cell is filled and `wanted`."""
    coded, values = column_codes(documents, name)
    return np.array([*map(wanted, values), False], bool)[coded]


def shuffle_keys(names: Iterable[str], seed: object) -> np.ndarray:
    """A random number for each name, the same for the same name and seed."""
    digests = (hashlib.blake2b(f"{seed}\0{name}".encode(), digest_size=7).digest() for name in names)
    return np.fromiter(map(int.from_bytes, digests), np.int64)


def row_shuffle_keys(documents: Documents, seed: object) -> np.ndarray:
    return shuffle_keys((name for batch in batches(documents, "id", 20_000) for name in batch), seed)


def author_shuffle_keys(documents: Documents, seed: object) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's author, and for each author an L1 (that of their first text) and a shuffle key."""
    authors = author_groups(documents)
    rows = np.unique(authors, return_index=True)[1]
    first = documents.select(rows)
    names = [
        name or str(key) for name, key in zip(column(first, "author"), column(first, "key"), strict=True)
    ]
    return authors, column_codes(documents, "label")[0][rows], shuffle_keys(names, seed)


def ranks(groups: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Each row's place in its group, from 0, in the order of its key."""
    order = np.lexsort((keys, groups))
    places = np.empty(len(groups), np.int64)
    places[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return places


def of_shared_labels(documents: Documents, origin: np.ndarray) -> tuple[np.ndarray, str]:
    """A mask of the rows whose L1 every source has, and the other L1s in words."""
    labels, names = column_codes(documents, "label")
    shared = reduce(np.intersect1d, (labels[origin == source] for source in np.unique(origin)))
    mask = np.isin(labels, shared) & (labels >= 0)
    others = Counter(names[label] for label in labels[~mask & (labels >= 0)]).most_common()
    return mask, ", ".join(printable(f"{name[:60]} {count:,}") for name, count in others[:30]) or "none"
