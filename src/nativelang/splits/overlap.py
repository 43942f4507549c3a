"""Overlap between training and test data: which writers and texts a model has seen.

Splits, extra data, teachers, checkpoints, recipes and `evaluate` all check it here. A text was seen if
it, a draft of it or a part of it was. A writer was seen if their name or any of their texts was."""

import hashlib
import re
import secrets
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal
from weakref import WeakKeyDictionary

import numpy as np

from nativelang.core import Documents, InputError, column, log
from nativelang.core.documents import text_keys, with_column
from nativelang.splits.copies import COARSE, FEWEST_WORDS, FINE, find_copies

Naming = Literal["names", "pseudonyms"]

_PSEUDONYM = re.compile(r"a[0-9a-f]{20}")  # as `export` makes them
# Writers who copy from each other would otherwise be chained into one group, which no split could cut.
_MOST_JOINED = 12
_found_copies: WeakKeyDictionary[Documents, list[tuple[int, int]]] = WeakKeyDictionary()


def _plain_names(documents: Documents) -> list[str | None]:
    """The authors, spelt the same whether a corpus was given by its name or as a plain table."""

    def plain(author: str, corpus: str | None) -> str:
        prefix, colon, name = author.partition(":")
        # A bare number keeps its prefix, since every corpus has a writer 17.
        is_prefixed = colon and (corpus or "").startswith(prefix) and not name.isdigit()
        return (name if is_prefixed else author).casefold()

    rows = zip(column(documents, "author"), column(documents, "corpus"), strict=True)
    return [author and plain(author, corpus) for author, corpus in rows]


def _naming(documents: Documents) -> Naming | None:
    """How the documents name their writers, or None if some do not."""
    authors = set(column(documents, "author"))
    if not all(authors):
        return None
    return "pseudonyms" if any(map(_PSEUDONYM.fullmatch, authors)) else "names"


def _hashed(value: bytes, salt: str) -> str:
    return hashlib.blake2b(value, key=bytes.fromhex(salt), digest_size=8).hexdigest()


@dataclass(frozen=True)
class TrainingRecord:
    """Hashes of some documents' authors and texts. An empty record stands for unknown training data."""

    salt: str = ""
    authors: list[str] = field(default_factory=list)  # hashes
    texts: list[str] = field(default_factory=list)  # hashes of whole texts
    traces: list[str] = field(default_factory=list)
    is_coarse: bool = False
    naming: Naming | None = None


def private_record(documents: Documents) -> TrainingRecord:
    """The full record. Names and phrases can be guessed from it, so it is never published."""
    salt = secrets.token_hex(16)
    authors = {_hashed(name.encode(), salt) for name in set(_plain_names(documents)) if name}
    texts = {_hashed(key, salt) for key in text_keys(documents)}
    return TrainingRecord(
        salt, sorted(authors), sorted(texts), FINE.traces(documents), naming=_naming(documents)
    )


def public_record(documents: Documents, salt: str) -> TrainingRecord:
    """A record that is safe to publish: coarse traces alone, of a sample if the corpus is large."""
    count = min(len(documents), COARSE.most_words // FEWEST_WORDS)
    sample = documents.select(np.linspace(0, len(documents) - 1, count).astype(int))
    # Sorted, so that a trace's place says nothing of its writer or L1.
    return TrainingRecord(
        salt, traces=sorted(COARSE.traces(sample, zlib.crc32(salt.encode()))), is_coarse=True
    )


@dataclass(frozen=True)
class Overlap:
    """Which of some documents were seen, as masks over their rows."""

    by_text: np.ndarray
    by_name: np.ndarray
    by_writer: np.ndarray  # by name, or through a copy of any of the writer's texts
    is_checked: bool  # if not, the other rows' writers may have been seen too

    @property
    def rows(self) -> np.ndarray:
        return self.by_text | self.by_writer


def find_seen(documents: Documents, records: Iterable[TrainingRecord]) -> Overlap:
    """The overlap of the documents with all that the records remember."""
    authors, names, keys = column(documents, "author"), _plain_names(documents), text_keys(documents)
    same, copied, by_name = np.zeros((3, len(documents)), bool)
    namings = {_naming(documents)}
    for record in records:
        namings.add(record.naming)
        known_authors, known_texts, salt = set(record.authors), set(record.texts), record.salt
        known = {
            name for name in {*authors, *names} if name and _hashed(name.encode(), salt) in known_authors
        }
        by_name |= np.array([not known.isdisjoint(pair) for pair in zip(authors, names, strict=True)], bool)
        same |= np.array([_hashed(key, salt) in known_texts for key in keys], bool)
        if count := len(record.traces):
            tracing, word_salt = (COARSE, zlib.crc32(salt.encode())) if record.is_coarse else (FINE, 0)
            traces = tracing.traces(documents, word_salt, FINE.most_words)
            pairs = find_copies([*record.traces, *traces], tracing)
            copied[[later - count for earlier, later in pairs if earlier < count <= later]] = True
    # Only a copy shows who wrote a text. Anyone may write the same "Thank you".
    recognised = {names[row] for row in np.flatnonzero(copied)} - {None}
    by_writer = by_name | np.array([name in recognised for name in names], bool)
    return Overlap(same | copied, by_name, by_writer, len(namings) == 1 and None not in namings)


def overlap_with(documents: Documents, others: Documents) -> Overlap:
    """What a model that was trained on `others` would have seen of the documents."""
    return find_seen(documents, [private_record(others)])


def count_overlap(documents: Documents, texts: np.ndarray, writers: np.ndarray) -> dict[str, int]:
    """How many authors and texts two masks of an `Overlap` stand for."""
    authors = column(documents, "author")
    return {"authors": len({authors[row] for row in np.flatnonzero(writers)}), "texts": int(texts.sum())}


def _copies_within(documents: Documents) -> list[tuple[int, int]]:
    """The pairs of rows that are copies. Cached while the documents exist, since each fold needs them."""
    if documents not in _found_copies:
        _found_copies[documents] = find_copies(FINE.traces(documents))
    return _found_copies[documents]


def copies_of_held_out(documents: Documents, held_out: np.ndarray) -> np.ndarray:
    """A mask of the other rows whose text is on the held-out side too, or has a copy there."""
    keys = text_keys(documents)
    taken = {keys[row] for row in np.flatnonzero(held_out)}
    copied = np.array([key in taken for key in keys], bool)
    copied[[row for pair in _copies_within(documents) if held_out[[*pair]].any() for row in pair]] = True
    return copied & ~held_out


def join_writers(documents: Documents) -> Documents:
    """The documents with one `author` for each person, so that a split by author keeps copies together."""
    authors, labels, ids = (column(documents, name) for name in ("author", "label", "id"))
    # A writer goes by their first row, and a group by the first row of all its writers.
    first_rows: dict[str | bytes, int] = {}
    named = enumerate(zip(_plain_names(documents), text_keys(documents), strict=True))
    writers = [first_rows.setdefault(name or key, row) for row, (name, key) in named]
    groups: dict[int, set[int]] = {}
    for one, other in _copies_within(documents):
        if authors[one] and authors[other] and labels[one] != labels[other]:
            continue  # two people, of whom one copied: a split drops that text from its training side
        both = set().union(*(groups.get(writers[row], {writers[row]}) for row in (one, other)))
        if len(both) <= _MOST_JOINED:
            groups |= dict.fromkeys(both, both)
    names = {
        writer: authors[min(rows)] or f"the writer of {ids[min(rows)]}" for writer, rows in groups.items()
    }
    joined = [names.get(writer, authors[writer]) for writer in writers]
    return documents if joined == authors else with_column(documents, "author", joined)


def without_test_writers(train: Documents, test: Documents) -> Documents:
    """`train` without the rows whose writer or text is also in `test`."""
    leaking = overlap_with(train, test).rows
    report_leaks(leaking)
    return train.select(np.flatnonzero(~leaking))


def find_leaks(rows: Documents, held_out: Documents, is_published: bool) -> np.ndarray:
    """A mask of the rows that would give away held-out rows of the same source."""
    overlap = overlap_with(rows, held_out)
    if not is_published:
        # Within a source two names are two people, even if one has copied a text of the other's.
        return overlap.by_text | overlap.by_name
    if any((counts := count_overlap(rows, overlap.by_text, overlap.by_name)).values()):
        log.warning(
            f"The published splits share {counts['authors']:,} author(s) and {counts['texts']:,} text(s), "
            "which flatters results. They stay as they are."
        )
    return np.zeros(len(rows), bool)


def report_leaks(leaking: np.ndarray) -> None:
    """Count the training rows that have to go, and refuse if that is all of them."""
    if leaking.all():
        raise InputError(
            "Every training text, or its writer, is on the held-out side too. "
            "Split the data by writer with --protocol by-author, or give other test data."
        )
    if leaking.any():
        log.warning(
            f"Left out {leaking.sum():,} of {len(leaking):,} training texts, "
            "as they or their writers are on the held-out side too."
        )
