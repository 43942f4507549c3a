"""The Reddit-L2 protocols of Steinbakken (2019)."""

import numpy as np

from nativelang.core.errors import InputError
from nativelang.core.progress import log
from nativelang.dataset_scripts.prepare.sampling import ranks, row_shuffle_keys, shuffle_keys
from nativelang.dataset_scripts.prepare.steps import codes, holds, numbers
from nativelang.dataset_scripts.protocols.named import TEST, TRAIN, UNUSED
from nativelang.dataset_scripts.protocols.splitting import SplitRequest, author_shuffle_keys

USERS_PER_LABEL = 104
EUROPEAN_CHUNKS, OTHER_CHUNKS = 3, 17
PIECES_PER_LABEL, PIECE_WORDS = 80_000, 512
FOLDS = 10
# The published experiments have these and English. The corpus has more.
_L1S = """Bulgarian Croatian Czech Dutch Estonian Finnish French German Greek Hungarian Italian Lithuanian
Norwegian Polish Portuguese Romanian Russian Serbian Slovenian Spanish Swedish Turkish"""


class _Sample:
    """The seeded sample of users and chunks that all three protocols start from. Masks are over rows."""

    def __init__(self, request: SplitRequest, english: bool) -> None:
        documents = request.documents
        self.names = codes(documents, "author")[1]
        if not holds(documents, "author", bool).all():
            raise InputError("The Reddit protocols need user names. Give the chunks, CSV or raw release.")
        wanted = holds(documents, "label", {*_L1S.split(), *["English"] * english}.__contains__)
        self.europe = wanted & holds(documents, "domain", "europe".__eq__)
        self.elsewhere = wanted & holds(documents, "domain", "non-europe".__eq__)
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
    start = shuffle_keys(codes(request.documents, "label")[1], request.seed)[sample.labels]
    tested = ((sample.place + start) % FOLDS == request.fold)[sample.authors]
    return np.select([sample.chunks & tested, sample.chunks], [TEST, TRAIN], UNUSED)


def out_of_domain(request: SplitRequest, english: bool) -> np.ndarray:
    sample = _Sample(request, english)
    able = sample.users & sample.has(sample.elsewhere)
    if not able.any():
        raise InputError("out-of-domain needs both halves. Give the folder above non_europe_data.")
    # The same number of test users for every L1.
    sizes = np.bincount(sample.labels[sample.users])
    count = max(1, int(sizes[sizes > 0].min()) // FOLDS)
    keys = shuffle_keys(sample.names, (request.seed, request.fold))
    places = ranks(np.where(able, sample.labels, -1), keys)
    tested = (able & (places < count))[sample.authors]
    test = tested & sample.elsewhere & (sample.turn < OTHER_CHUNKS)
    return np.select([test, sample.chunks & ~tested], [TEST, TRAIN], UNUSED)


def more_data(
    request: SplitRequest, english: bool, same_authors: bool = False, test_all: bool = False
) -> np.ndarray:
    sample = _Sample(request, english)
    test = sample.europe if test_all else sample.chunks
    train = sample.elsewhere & (same_authors | ~sample.has(test)[sample.authors])
    labels = codes(request.documents, "label")[0]
    pieces = np.ceil(numbers(request.documents, "words") / PIECE_WORDS)
    for label in np.unique(labels[train]):
        rows = np.flatnonzero(train & (labels == label))
        rows = rows[np.lexsort((sample.shuffle_keys[rows], sample.turn[rows]))]
        train[rows[np.cumsum(pieces[rows]) > PIECES_PER_LABEL]] = False
    return np.select([test, train], [TEST, TRAIN], UNUSED)
