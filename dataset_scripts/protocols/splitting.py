"""Putting each row on a side: by the release's own splits, or by a protocol."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from datasets import Dataset

from nativelang.core.documents import document_keys, joined
from nativelang.core.errors import InputError
from nativelang.core.progress import is_main_process, log
from nativelang.dataset_scripts.prepare.sampling import of_shared_labels, ranks, shuffle_keys
from nativelang.dataset_scripts.prepare.steps import codes, holds, numbers, writers
from nativelang.dataset_scripts.protocols.named import (
    SIDES,
    TEST,
    TRAIN,
    UNUSED,
    VALIDATION,
    WHOLE,
    Protocol,
    find_protocol,
)
from nativelang.splits.authors import author_groups
from nativelang.splits.overlap import count_overlap, join_writers, overlap_with
from nativelang.storage.files import read_json, write_json

_FORMAT = 1


def save_split_list(path: Path, splits: Mapping[str, Dataset], about: Mapping[str, Any]) -> None:
    listed: dict[str, dict[str, list[str]]] = {name: {} for name in splits}
    for name, documents in splits.items():
        for corpus, key in document_keys(documents):
            listed[name].setdefault(corpus, []).append(key)
    if not is_main_process():
        return
    if not path.exists():
        write_json(path, {**about, "splits": listed}, _FORMAT)
        log.info("Saved the split list in %s.", path)
    elif read_json(path, _FORMAT).get("splits") != listed:
        raise InputError(f"{path} holds another split. Choose a new name for --save-splits, or remove it.")


def protocol_leak(name: str) -> str | None:
    """What is wrong with a protocol, or with the one that a split list was saved from."""
    protocol = find_protocol(name)
    if path := protocol.settings.get("path"):
        return read_json(Path(path).expanduser(), _FORMAT).get("leak")
    return protocol.leak


def replay(request: SplitRequest, path: str) -> np.ndarray:
    content = read_json(Path(path).expanduser(), _FORMAT)
    try:
        listed = {
            (corpus, key): SIDES[name]
            for name, corpora in content["splits"].items()
            for corpus, keys in corpora.items()
            for key in keys
        }
    except (KeyError, TypeError, AttributeError):
        raise InputError(f"{path} is not a split list. Make one with --save-splits.") from None
    keys = document_keys(request.documents)
    if missing := listed.keys() - set(keys):
        corpus, key = min(missing)
        raise InputError(
            f"{path} lists {len(missing):,} texts that the data lacks, such as {key!r} of {corpus}. "
            "Give the data and options that it was made with."
        )
    if content.get("leak"):
        log.warning("The splits in %s leak: %s.", path, content["leak"])
    return np.array([listed.get(key, UNUSED) for key in keys])


@dataclass(frozen=True)
class SplitRequest:
    """The documents that a protocol is to split, and which of its folds is wanted."""

    documents: Dataset
    origin: np.ndarray  # the number of each row's DATA argument
    fold: int
    seed: int


def own_sides(documents: Dataset, origin: np.ndarray) -> np.ndarray:
    splits, names = codes(documents, "split")
    sides = np.array([SIDES.get(name, UNUSED) for name in names] + [WHOLE], np.int8)[splits]
    for source in np.unique(origin):
        # The Hub calls the only split of a dataset "train", and such a dataset is not split at all.
        # Nor is one whose splits are other things, such as languages.
        own = origin == source
        if len(np.unique(splits[own])) == 1 or (sides[own] == UNUSED).all():
            sides[own] = WHOLE
    if (unused := sides == UNUSED).any():
        others = ", ".join(names[code] for code in np.unique(splits[unused]))
        log.warning(
            f"Left out {unused.sum()} texts of splits that are not train, validation or test: {others}."
        )
    return sides


def official(request: SplitRequest) -> np.ndarray:
    sides = own_sides(request.documents, request.origin)
    if (sides == WHOLE).all():
        raise InputError("This data has no official splits. Leave --protocol out, or give by-author.")
    return sides


def author_shuffle_keys(documents: Dataset, seed: object) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's author, and for each author an L1 (that of their first text) and a shuffle key."""
    authors, names = writers(documents), codes(documents, "author")[1]
    first = np.unique(authors, return_index=True)[1]
    nameless = map(str, numbers(documents, "key")[first[len(names) :]])
    return authors, codes(documents, "label")[0][first], shuffle_keys([*names, *nameless], seed)


def by_author(request: SplitRequest) -> np.ndarray:
    authors, labels, keys = author_shuffle_keys(request.documents, request.seed)
    places, total = ranks(labels, keys), np.bincount(labels + 1)[labels + 1]
    tenth = np.maximum(1, np.round(total / 10))
    # An L1 always keeps an author to train on.
    sides = np.select(
        [places == total - 1, places < tenth, places < 2 * tenth], [TRAIN, TEST, VALIDATION], TRAIN
    )
    groups = author_groups(join_writers(request.documents))
    first_rows = np.unique(groups, return_index=True)[1]
    return sides[authors[first_rows[groups]]]


def cross_prompt(request: SplitRequest) -> np.ndarray:
    prompts = sorted(codes(request.documents, "prompt")[1])
    if len(prompts) < max(2, request.fold + 1):
        raise InputError(
            f"The data has {len(prompts)} prompt(s), too few for fold {request.fold} of cross-prompt. "
            "Pass --prompt-column, or choose an earlier fold."
        )
    held_out = set(prompts[request.fold :: 8])
    return np.where(holds(request.documents, "prompt", held_out.__contains__), TEST, TRAIN)


def _of_shared_labels(documents: Dataset, test: np.ndarray, all_labels: bool = False) -> np.ndarray:
    mask, others = of_shared_labels(documents, test)
    shared = sorted(codes(documents.select(np.flatnonzero(mask)), "label")[1])
    if all_labels and shared:  # the model has other L1s to choose among, so one will do
        log.info("Testing on the texts of %s, and training on every L1.", ", ".join(shared))
        return mask | ~test
    if len(shared) < 2:
        raise InputError(
            f"The training and test corpora share fewer than two L1s, and not {others}. Try --merge-labels."
        )
    log.info("The corpora share %s. Left out the texts of other L1s (%s).", ", ".join(shared), others)
    return mask


def cross_corpus(request: SplitRequest) -> np.ndarray:
    test = request.origin == request.origin.max()
    if test.all():
        raise InputError("cross-corpus needs several DATA. Give the training corpora, then the test corpus.")
    shared = _of_shared_labels(request.documents, test)
    return np.where(shared, np.where(test, TEST, TRAIN), UNUSED)


def split_across_corpora(train: Dataset, test: Dataset, all_labels: bool = False) -> tuple[Dataset, Dataset]:
    """cross-corpus for two sides that were loaded apart, each with options of its own.

    With `all_labels`, training keeps the L1s that the test side lacks.
    """
    both, is_test = joined(train, test), np.arange(len(train) + len(test)) >= len(train)
    kept = _of_shared_labels(both, is_test, all_labels)
    train, test = (both.select(np.flatnonzero(kept & side)) for side in (~is_test, is_test))
    return without_test_writers(train, test), test


def without_test_writers(train: Dataset, test: Dataset) -> Dataset:
    """The training side, for two sides that were loaded apart."""
    leaking = overlap_with(train, test).rows
    report_leaks(leaking)
    return train.select(np.flatnonzero(~leaking))


def fce_paper(request: SplitRequest) -> np.ndarray:
    exam = re.compile(r"0100_2001_6\b|0100\*2001\*01\b")
    return np.where(holds(request.documents, "prompt", lambda prompt: bool(exam.match(prompt))), TEST, TRAIN)


def apply_protocol(protocol: Protocol, request: SplitRequest) -> np.ndarray:
    """A side per row. In a mix, the rows of corpora that the protocol is not for keep their own sides."""
    if request.fold >= protocol.folds:
        raise InputError(f"{protocol.name} has no fold {request.fold}. Give 0 to {protocol.folds - 1}.")
    module, _, name = protocol.function.partition(":")
    function = getattr(import_module(f"nativelang.dataset_scripts.protocols.{module}"), name)
    if protocol.corpus is None:
        sides = function(request, **protocol.settings).astype(np.int8)
    else:
        rows = np.flatnonzero(holds(request.documents, "corpus", protocol.corpus.__eq__))
        if not len(rows):
            raise InputError(
                f"Protocol {protocol.name} is for {protocol.corpus}. For other data, try by-author."
            )
        sides = own_sides(request.documents, request.origin)
        part = SplitRequest(request.documents.select(rows), request.origin[rows], request.fold, request.seed)
        sides[rows] = function(part, **protocol.settings)
    if not ((sides == TRAIN).any() and (sides == TEST).any()) and protocol.name != "official":
        raise InputError(
            f"Protocol {protocol.name} leaves one side empty. It needs more authors, or other data."
        )
    if protocol.leak:
        log.warning("Protocol %s leaks: %s. Use it only to reproduce a table.", protocol.name, protocol.leak)
    return sides


def find_leaks(
    rows: Dataset, held_out: Dataset, from_elsewhere: Dataset, *, is_published: bool
) -> np.ndarray:
    """A mask of one source's rows that would give away its own held-out rows, or those of other sources."""
    leaking = np.zeros(len(rows), bool)
    if len(from_elsewhere):
        leaking |= overlap_with(rows, from_elsewhere).rows
    if len(held_out):
        # Within a source two names are two people, even if one has copied a text of the other's.
        own = overlap_with(rows, held_out)
        if not is_published:
            leaking |= own.by_text | own.by_name
        elif any((counts := count_overlap(rows, own.by_text, own.by_name)).values()):
            log.warning(
                "The published splits share {authors:,} author(s) and {texts:,} text(s), which flatters "
                "results. They stay as they are.".format(**counts)
            )
    return leaking


def report_leaks(leaking: np.ndarray) -> None:
    """Count the training rows that have to go, and refuse if that is all of them."""
    if leaking.all():
        raise InputError(
            "Every training text, or its writer, is on the held-out side too. "
            "Split the data by writer with --protocol by-author, or give other test data."
        )
    if leaking.any():
        log.warning(
            "Left out %s of %s training texts, as they or their writers are on the held-out side too.",
            f"{leaking.sum():,}",
            f"{len(leaking):,}",
        )
