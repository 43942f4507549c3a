"""Splits and folds that keep every author on one side."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from nativelang.core import Documents, column, log
from nativelang.core.documents import text_keys
from nativelang.splits.overlap import copies_of_held_out


def number_groups(keys: Iterable[object]) -> np.ndarray:
    """One integer per key, equal for equal keys, counting from 0 in order of appearance."""
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.int64)


def rows_by_group(groups: np.ndarray) -> list[np.ndarray]:
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)


def author_groups(documents: Documents) -> np.ndarray:
    """The unit that a split may not cut, per row: the author, or the text where there is none.

    Drafts of a text are one unit only after `overlap.join_writers`, which a fit does once.
    """
    authors = column(documents, "author")
    if all(authors):
        return number_groups(authors)
    return number_groups(author or key for author, key in zip(authors, text_keys(documents), strict=True))


def groups_by_label(labels: Sequence[str], groups: np.ndarray) -> dict[str, list[int]]:
    """Each label's groups. A group with several labels counts under its most frequent one."""
    best: dict[int, str] = {}
    for (group, label), _ in Counter(zip(groups.tolist(), labels, strict=True)).most_common():
        best.setdefault(group, label)
    members = defaultdict(list)
    for group, label in sorted(best.items()):
        members[label].append(group)
    return dict(sorted(members.items()))


def assign_folds(labels: Sequence[str], groups: np.ndarray, count: int, seed: int) -> np.ndarray:
    """A fold number per row. Groups stay whole, and each label's rows are spread evenly."""
    random = np.random.default_rng(seed)
    sizes = np.bincount(groups)
    fold_of = np.zeros(len(sizes), dtype=np.int64)
    totals = [0] * count
    for members in groups_by_label(labels, groups).values():
        shuffled = random.permutation(members)
        # Prolific writers are placed first, so that the rest can even out the folds. Sizes are
        # compared by their power of two, which leaves the seed room to change the outcome.
        order = shuffled[np.argsort(-np.floor(np.log2(sizes[shuffled])), kind="stable")]
        filled = [0] * count
        for group in order.tolist():
            fold = min(zip(filled, totals, range(count), strict=True))[2]
            fold_of[group] = fold
            filled[fold] += int(sizes[group])
            totals[fold] += int(sizes[group])
    return fold_of[groups]


def split_authors(authors: Iterable[str | None], folds: Iterable[int | None]) -> list[str]:
    """The authors whose rows lie in more than one fold."""
    placed = Counter(author for author, _ in set(zip(authors, folds, strict=True)))
    return sorted(author for author, count in placed.items() if author and count > 1)


def choose_held_out(labels: Sequence[str], groups: np.ndarray, share: float, seed: int) -> np.ndarray:
    """A mask of about `share` of each label's groups: at least one unless `share` is 0, and never all."""
    random = np.random.default_rng(seed)
    chosen: list[int] = []
    for members in groups_by_label(labels, groups).values():
        count = min(max(1 if share > 0 else 0, round(share * len(members))), len(members) - 1)
        chosen.extend(random.permutation(members)[:count].tolist())
    return np.isin(groups, chosen)


def split_by_mask(documents: Documents, held_out: np.ndarray) -> tuple[Documents, Documents, int]:
    """The training side, the held-out side, and the count of its copies that were dropped from the first."""
    copies = copies_of_held_out(documents, held_out)
    if dropped := int(copies.sum()):
        log.info("Dropped %d training text(s) that have a copy on the held-out side.", dropped)
    train, test = (documents.select(np.flatnonzero(side)) for side in (~held_out & ~copies, held_out))
    return train, test, dropped


def hold_out_authors(documents: Documents, share: float, seed: int) -> tuple[Documents, Documents]:
    """Split off about `share` of each L1's authors. The second part is empty if none can be spared."""
    mask = choose_held_out(column(documents, "label"), author_groups(documents), share, seed)
    train, held_out, _ = split_by_mask(documents, mask)
    return train, held_out


def rows_fit_to_hold_out(documents: Documents) -> np.ndarray:
    """The rows that are a fair test once their author alone is left out.

    Their L1 has another writer, and no other writer has the same text.
    """
    labels, keys, groups = column(documents, "label"), text_keys(documents), author_groups(documents).tolist()
    per_label = Counter(label for label, _ in set(zip(labels, groups, strict=True)))
    per_text = Counter(key for key, _ in set(zip(keys, groups, strict=True)))
    fair = [per_label[label] > 1 and per_text[key] == 1 for label, key in zip(labels, keys, strict=True)]
    return np.flatnonzero(fair)
