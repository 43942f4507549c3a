"""Protocols: the named ways to split data into training, validation and test sides."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from nativelang.core import Documents, InputError, log, suggest
from nativelang.core.documents import joined
from nativelang.splits.authors import author_groups
from nativelang.splits.folds import FORMAT_VERSION, keys_covering
from nativelang.splits.overlap import join_writers, without_test_writers
from nativelang.splits.sampling import (
    author_shuffle_keys,
    column_array,
    column_codes,
    of_shared_labels,
    ranks,
    row_shuffle_keys,
    rows_where,
    shuffle_keys,
)
from nativelang.storage.files import read_json

# The side that a row is on. WHOLE marks the rows of a source that has no splits.
UNUSED, TRAIN, VALIDATION, TEST, WHOLE = -1, 0, 1, 2, 3
SIDES = {"train": TRAIN, "validation": VALIDATION, "test": TEST}


@dataclass(frozen=True)
class SplitRequest:
    """The documents that a protocol is to split, and which of its folds is wanted."""

    documents: Documents
    origin: np.ndarray  # the number of each row's DATA argument
    fold: int
    seed: int


@dataclass(frozen=True)
class Protocol:
    name: str
    summary: str
    split: Callable[[SplitRequest], np.ndarray]  # gives a side per row
    corpus: str | None = None  # the one corpus that it is for
    folds: int = 1  # the folds or draws that make up one result
    leak: str | None = None  # what is wrong with it; results must be marked with this
    official: bool = False  # whether it stays as it is, even with a text on both sides


def own_sides(documents: Documents, origin: np.ndarray) -> np.ndarray:
    """Each row's side by the data's own splits."""
    splits, names = column_codes(documents, "split")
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
    prompts = sorted(column_codes(request.documents, "prompt")[1])
    if len(prompts) < max(2, request.fold + 1):
        raise InputError(
            f"The data has {len(prompts)} prompt(s), too few for fold {request.fold} of cross-prompt. "
            "Pass --prompt-column, or choose an earlier fold."
        )
    held_out = set(prompts[request.fold :: 8])
    return np.where(rows_where(request.documents, "prompt", lambda prompt: prompt in held_out), TEST, TRAIN)


def _comparable_rows(documents: Documents, test: np.ndarray, all_labels: bool = False) -> np.ndarray:
    """A mask of the rows whose L1 both sides have, and with `all_labels` of all the training rows."""
    mask, others = of_shared_labels(documents, test)
    shared = sorted(column_codes(documents.select(np.flatnonzero(mask)), "label")[1])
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
    shared = _comparable_rows(request.documents, test)
    return np.where(shared, np.where(test, TEST, TRAIN), UNUSED)


def split_across_corpora(
    train: Documents, test: Documents, all_labels: bool = False
) -> tuple[Documents, Documents]:
    """cross-corpus for two sides that were loaded apart, each with options of its own.

    With `all_labels`, training keeps the L1s that the test side lacks.
    """
    both, is_test = joined(train, test), np.arange(len(train) + len(test)) >= len(train)
    kept = _comparable_rows(both, is_test, all_labels)
    train, test = (both.select(np.flatnonzero(kept & side)) for side in (~is_test, is_test))
    return without_test_writers(train, test), test


def fce_paper(request: SplitRequest) -> np.ndarray:
    exam = re.compile(r"0100_2001_6\b|0100\*2001\*01\b")
    is_tested = rows_where(request.documents, "prompt", lambda prompt: bool(exam.match(prompt)))
    return np.where(is_tested, TEST, TRAIN)


# The Reddit-L2 protocols, after Steinbakken (2019).
USERS_PER_LABEL = 104
EUROPEAN_CHUNKS, OTHER_CHUNKS = 3, 17
PIECES_PER_LABEL, PIECE_WORDS = 80_000, 512
REDDIT_FOLDS = 10
# The published experiments have these and English. The corpus has more.
_L1S = """Bulgarian Croatian Czech Dutch Estonian Finnish French German Greek Hungarian Italian Lithuanian
Norwegian Polish Portuguese Romanian Russian Serbian Slovenian Spanish Swedish Turkish"""


class _Sample:
    """The seeded sample of users and chunks that all three protocols start from. Masks are over rows."""

    def __init__(self, request: SplitRequest, english: bool) -> None:
        documents = request.documents
        self.names = column_codes(documents, "author")[1]
        if not rows_where(documents, "author", bool).all():
            raise InputError("The Reddit protocols need user names. Give the chunks, CSV or raw release.")
        l1s = [*_L1S.split(), "English"] if english else _L1S.split()
        wanted = rows_where(documents, "label", lambda label: label in l1s)
        self.europe = wanted & rows_where(documents, "domain", lambda half: half == "europe")
        self.elsewhere = wanted & rows_where(documents, "domain", lambda half: half == "non-europe")
        self.authors, self.labels, keys = author_shuffle_keys(documents, request.seed)
        groups = np.where(self.has(self.europe), self.labels, -1)
        self.place = ranks(groups, keys)  # of each author among their L1's
        self.users = (groups >= 0) & (self.place < USERS_PER_LABEL)
        if not self.users.any():
            raise InputError(
                "The Reddit protocols need the European half. Give the folder above europe_data."
            )
        fewest = min(count for count in np.bincount(self.labels[self.users]) if count)
        if fewest < USERS_PER_LABEL:
            log.warning(f"The protocol takes {USERS_PER_LABEL} users per L1, but one L1 has only {fewest}.")
        self.shuffle_keys = row_shuffle_keys(documents, request.seed)
        self.turn = ranks(self.authors * 2 + self.europe, self.shuffle_keys)  # of each chunk among its user's
        self.chunks = self.europe & self.users[self.authors] & (self.turn < EUROPEAN_CHUNKS)

    def has(self, rows: np.ndarray) -> np.ndarray:
        """A mask over authors: those with one of these rows."""
        return np.bincount(self.authors[rows], minlength=len(self.labels)) > 0


def in_domain(request: SplitRequest, english: bool) -> np.ndarray:
    sample = _Sample(request, english)
    # 104 users do not divide by ten. Each L1 starts at another fold, so that no fold gets all the extras.
    start = shuffle_keys(column_codes(request.documents, "label")[1], request.seed)[sample.labels]
    tested = ((sample.place + start) % REDDIT_FOLDS == request.fold)[sample.authors]
    return np.select([sample.chunks & tested, sample.chunks], [TEST, TRAIN], UNUSED)


def out_of_domain(request: SplitRequest, english: bool) -> np.ndarray:
    sample = _Sample(request, english)
    testable = sample.users & sample.has(sample.elsewhere)
    if not testable.any():
        raise InputError("out-of-domain needs both halves. Give the folder above non_europe_data.")
    # The same number of test users for every L1.
    sizes = np.bincount(sample.labels[sample.users])
    count = max(1, int(sizes[sizes > 0].min()) // REDDIT_FOLDS)
    keys = shuffle_keys(sample.names, (request.seed, request.fold))
    places = ranks(np.where(testable, sample.labels, -1), keys)
    tested = (testable & (places < count))[sample.authors]
    test = tested & sample.elsewhere & (sample.turn < OTHER_CHUNKS)
    return np.select([test, sample.chunks & ~tested], [TEST, TRAIN], UNUSED)


def more_data(
    request: SplitRequest, english: bool, same_authors: bool = False, test_all: bool = False
) -> np.ndarray:
    sample = _Sample(request, english)
    test = sample.europe if test_all else sample.chunks
    train = sample.elsewhere & (same_authors | ~sample.has(test)[sample.authors])
    labels = column_codes(request.documents, "label")[0]
    pieces = np.ceil(column_array(request.documents, "words") / PIECE_WORDS)
    for label in np.unique(labels[train]):
        rows = np.flatnonzero(train & (labels == label))
        rows = rows[np.lexsort((sample.shuffle_keys[rows], sample.turn[rows]))]
        train[rows[np.cumsum(pieces[rows]) > PIECES_PER_LABEL]] = False
    return np.select([test, train], [TEST, TRAIN], UNUSED)


def _reddit(
    name: str, summary: str, split: Callable[..., np.ndarray], folds: int = 1, leak: str | None = None
) -> list[Protocol]:
    """A Reddit-L2 protocol, with and without native speakers."""
    protocol = Protocol(name, summary, partial(split, english=True), "reddit-l2", folds, leak, bool(leak))
    name, summary = f"{name}-no-english", f"{summary}, without native speakers"
    return [protocol, replace(protocol, name=name, summary=summary, split=partial(split, english=False))]


_SAME_AUTHORS = "the test authors' other posts are in the training set"
_PROTOCOLS = (
    Protocol("official", "the release's own splits", official, official=True),
    Protocol("by-author", "80%, 10% and 10% of each L1's authors", by_author),
    Protocol("cross-prompt", "test on prompts that training lacks", cross_prompt, folds=8),
    Protocol("cross-corpus", "test on the last DATA, on the shared L1s", cross_corpus),
    Protocol("paper", "test on the exam of June 2001", fce_paper, "fce", official=True),
    *_reddit("in-domain", "European forums, on other users", in_domain, REDDIT_FOLDS),
    *_reddit("out-of-domain", "from the European forums to other users elsewhere", out_of_domain, folds=10),
    *_reddit("more-data", "from all other users elsewhere to the in-domain sample", more_data),
    *_reddit(
        "more-data-published", "from everyone elsewhere to the in-domain sample",
        partial(more_data, same_authors=True), leak=_SAME_AUTHORS,
    ),
    *_reddit(
        "more-data-all-published", "from everyone elsewhere to every European chunk",
        partial(more_data, same_authors=True, test_all=True), leak=_SAME_AUTHORS,
    ),
)  # fmt: skip
PROTOCOLS = {protocol.name: protocol for protocol in _PROTOCOLS}


def _saved_protocol(name: str) -> Protocol:
    """The protocol that repeats the splits in a file from --save-splits."""
    path = Path(name).expanduser()
    content = read_json(path, FORMAT_VERSION)
    listed: dict[tuple[str, str], int] = {}
    try:
        for split, corpora in content["splits"].items():
            listed |= {(corpus, id): SIDES[split] for corpus, ids in corpora.items() for id in ids}
    except (KeyError, TypeError, AttributeError):
        raise InputError(f"{path} is not a split list. Make one with --save-splits.") from None

    def replay(request: SplitRequest) -> np.ndarray:
        return np.array([listed.get(key, UNUSED) for key in keys_covering(request.documents, listed, path)])

    return Protocol(name, "a saved split list", replay, leak=content.get("leak"), official=True)


def find_protocol(name: str) -> Protocol:
    """The protocol with this name, or the one that repeats the split list at this path."""
    if name.endswith(".json"):
        return _saved_protocol(name)
    if name not in PROTOCOLS:
        raise InputError(f"There is no protocol {name!r}. {suggest(name, PROTOCOLS)}")
    return PROTOCOLS[name]


def apply_protocol(protocol: Protocol, request: SplitRequest) -> np.ndarray:
    """A side per row. In a mix, the rows of corpora that the protocol is not for keep their own sides."""
    if request.fold >= protocol.folds:
        raise InputError(f"{protocol.name} has no fold {request.fold}. Give 0 to {protocol.folds - 1}.")
    if protocol.corpus is None:
        sides = protocol.split(request).astype(np.int8)
    else:
        rows = np.flatnonzero(rows_where(request.documents, "corpus", lambda name: name == protocol.corpus))
        if not len(rows):
            raise InputError(
                f"Protocol {protocol.name} is for {protocol.corpus}. For other data, try by-author."
            )
        sides = own_sides(request.documents, request.origin)
        part = SplitRequest(request.documents.select(rows), request.origin[rows], request.fold, request.seed)
        sides[rows] = protocol.split(part)
    if not ((sides == TRAIN).any() and (sides == TEST).any()) and protocol.name != "official":
        raise InputError(
            f"Protocol {protocol.name} leaves one side empty. It needs more authors, or other data."
        )
    if protocol.leak:
        log.warning("Protocol %s leaks: %s. Use it only to reproduce a table.", protocol.name, protocol.leak)
    return sides
