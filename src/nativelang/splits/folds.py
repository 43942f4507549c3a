"""Cross-validation folds, and the files that list folds or splits so that runs can share them."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from nativelang.core import Documents, InputError, column, is_main_process, log
from nativelang.core.documents import document_keys
from nativelang.splits.authors import (
    assign_folds,
    author_groups,
    groups_by_label,
    split_authors,
    split_by_mask,
)
from nativelang.splits.overlap import join_writers
from nativelang.storage.files import read_json, write_json

FORMAT_VERSION = 1
FOLDS = "folds.json"


def make_folds(documents: Documents, count: int, seed: int) -> tuple[Documents, np.ndarray]:
    """The documents that can be cross-validated, and the fold of each.

    An L1 with one writer cannot be on both sides of a split, so it is dropped. The count is then
    lowered until every fold can test every L1.
    """
    if not isinstance(count, Integral) or count < 2:
        raise InputError(f"Cross-validation needs at least 2 folds, not {count!r}. Give --folds 2 or more.")
    labels, groups = column(documents, "label"), author_groups(join_writers(documents))
    members = groups_by_label(labels, groups)
    writers = {label: len(members.get(label, ())) for label in sorted(set(labels))}
    dropped = [label for label, number in writers.items() if number < 2]
    if len(writers) - len(dropped) < 2:
        found = ", ".join(f"{label} has {number}" for label, number in list(writers.items())[:20])
        # A writer counts under one L1 only, so a count of 0 means that the authors span several.
        remedy = "Add more texts."
        if not all(writers.values()):
            remedy = "Some authors have several L1s: check --author-column."
        raise InputError(f"Cross-validation needs two L1s with two writers each, but {found}. {remedy}")
    if dropped:
        kept = [row for row, label in enumerate(labels) if writers[label] >= 2]
        names, lost = ", ".join(dropped), len(labels) - len(kept)
        log.warning("Dropped %d text(s) of L1s with fewer than two writers: %s.", lost, names)
        return make_folds(documents.select(kept), count, seed)
    rarest = min(writers, key=writers.__getitem__)
    if writers[rarest] < count:
        log.warning(
            f"Using {writers[rarest]} folds instead of {count}, because {rarest} has only {writers[rarest]} "
            "writers. --min-authors drops rare L1s."
        )
        count = writers[rarest]
    return documents, assign_folds(labels, groups, count, seed)


def split_fold(documents: Documents, folds: np.ndarray, fold: int) -> tuple[Documents, Documents, int]:
    """A fold's training side, its test side, and the count of shared texts dropped from the first."""
    if fold not in folds:
        raise InputError(f"There is no fold {fold}. Choose from {folds.min()} to {folds.max()}.")
    train, test, dropped = split_by_mask(documents, folds == fold)
    if lost := set(column(documents, "label")) - set(column(train, "label")):
        raise InputError(
            f"Fold {fold} leaves no training text for {', '.join(sorted(lost))}, "
            "which has too few writers with texts of their own. Drop it with --labels or --min-authors."
        )
    return train, test, dropped


def folds_digest(ids: Iterable[str], folds: Iterable[int]) -> str:
    """A digest of which document is in which fold, whatever their order."""
    pairs = sorted(zip(ids, map(int, folds), strict=True))
    return hashlib.sha256(json.dumps(pairs).encode()).hexdigest()[:32]


def write_folds(documents: Documents, folds: np.ndarray, path: Path) -> None:
    by_corpus: dict[str, dict[str, int]] = defaultdict(dict)
    for (corpus, id), fold in zip(document_keys(documents), folds.tolist(), strict=True):
        by_corpus[corpus][id] = fold
    write_json(path, {"folds": by_corpus}, FORMAT_VERSION)


def keys_covering(
    documents: Documents, listed: Iterable[tuple[str, str]], path: Path
) -> list[tuple[str, str]]:
    """Each document's corpus and id. Refuses if the file at `path` has `listed` any others."""
    keys = document_keys(documents)
    if missing := set(listed) - set(keys):
        corpus, id = min(missing)
        raise InputError(
            f"{path} lists {len(missing):,} texts that the data lacks, such as {id!r} of {corpus}. "
            "Give the data and options that it was made with."
        )
    return keys


def read_folds(documents: Documents, path: Path) -> tuple[Documents, np.ndarray]:
    """The documents that a folds file lists, and the fold of each."""
    content, listed = read_json(path, FORMAT_VERSION), {}
    with suppress(KeyError, AttributeError, TypeError, ValueError):
        listed = {(corpus, id): int(n) for corpus, ids in content["folds"].items() for id, n in ids.items()}
    if not listed:
        raise InputError(f"{path} is not a folds file. Give the folds.json that cv wrote.")
    keys = keys_covering(documents, listed, path)
    rows = [row for row, key in enumerate(keys) if key in listed]
    if len(rows) < len(keys):
        log.warning("Left out %d document(s) that %s does not list.", len(keys) - len(rows), path)
        documents = documents.select(rows)
    folds = np.array([listed[keys[row]] for row in rows])
    if split := split_authors(column(documents, "author"), folds.tolist()):
        raise InputError(f"{path} puts author {split[0]!r} in several folds. Make the folds again with cv.")
    return documents, folds


def save_split_list(path: Path, splits: Mapping[str, Documents], about: Mapping[str, Any]) -> None:
    """Write each split's ids, by corpus. A file that is there already must list the same."""
    if not is_main_process():
        return
    listed: dict[str, dict[str, list[str]]] = {name: {} for name in splits}
    for name, documents in splits.items():
        for corpus, id in document_keys(documents):
            listed[name].setdefault(corpus, []).append(id)
    if not path.exists():
        write_json(path, {**about, "splits": listed}, FORMAT_VERSION)
        log.info("Saved the split list in %s.", path)
    elif read_json(path, FORMAT_VERSION).get("splits") != listed:
        raise InputError(f"{path} holds another split. Choose a new name for --save-splits, or remove it.")
