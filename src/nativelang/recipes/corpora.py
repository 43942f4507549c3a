"""The documents of a cell: for each fold or draw, a training side, a test side and perhaps a target."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from math import inf
from typing import Any

import numpy as np
from datasets import Dataset, concatenate_datasets

from nativelang.core.documents import (
    batches,
    column,
    count_words,
    data_digest,
    document_keys,
    map_texts,
    without_labels,
)
from nativelang.core.errors import InputError
from nativelang.core.progress import progress_bars
from nativelang.dataset_scripts.corpora.catalog import IMITATED, find_corpus
from nativelang.dataset_scripts.load import Purpose, load_documents
from nativelang.dataset_scripts.locations import Source, as_sources, locate
from nativelang.dataset_scripts.prepare.steps import cut_texts
from nativelang.fitting.extra import Extra, choose_extra
from nativelang.recipes.recipe import Cell
from nativelang.recipes.settings import TEST, CorpusChoice, Data
from nativelang.splits.authors import author_groups
from nativelang.splits.folds import make_folds, split_fold
from nativelang.splits.overlap import Overlap, overlap_with, without_test_writers
from nativelang.splits.protocols import split_across_corpora
from nativelang.splits.sampling import rows_where, shuffle_keys
from nativelang.text.retyping import FORMS


@dataclass(frozen=True)
class Subset:
    documents: Dataset
    retyped_from: str | None = None  # the digest of the same documents as they were written
    _overlaps: dict[str, Overlap] = field(default_factory=dict, repr=False, compare=False)

    @cached_property
    def digest(self) -> str:
        return data_digest(self.documents)

    @cached_property
    def words(self) -> list[int]:
        return [count_words(text) for batch in batches(self.documents) for text in batch]

    def size_per_label(self, unit: str) -> float:
        """The mean count of writers or words."""
        total = sum(self.words) if unit == "words" else len(set(author_groups(self.documents)))
        return total / len(set(column(self.documents, "label")))

    def seen_in(self, other: Subset) -> Overlap:
        """What the other side has of these documents. Many cells ask this of the same two sides."""
        if other.digest not in self._overlaps:
            self._overlaps[other.digest] = overlap_with(self.documents, other.documents)
        return self._overlaps[other.digest]

    def meets(self, other: Subset) -> bool:
        """Whether the two have a document or a text in common."""
        return _share_documents(self.documents, other.documents) or bool(self.seen_in(other).by_text.any())


@dataclass(frozen=True)
class Split:
    train: Subset
    test: Subset
    target: Subset | None
    extra: Extra | None


def _plain_name(name: str) -> str:
    corpus = find_corpus(name)
    return corpus.name if corpus else name


def _named_data(argument: object) -> tuple[str, str]:
    if not isinstance(argument, str):
        raise InputError('The data needs the names that the recipe uses. Give a dict: {"essays": table}.')
    match = re.fullmatch(r"([\w.-]+)([:=])(.*)", argument)
    if not match or (match[2] == ":" and not find_corpus(match[1])):
        raise InputError(f"{argument} does not say which corpus it is. Write corpus:PATH, or NAME=DATA.")
    return match[1], argument if match[2] == ":" else match[3]


def corpus_paths(data: Sequence[str] | Mapping[str, Any], cells: Sequence[Cell]) -> dict[str, list[Source]]:
    """The data of each corpus that the cells name, from a dict, or from `fce:PATH` and `essays=DATA`."""
    given = {}
    listed = data if isinstance(data, list | tuple) else [data]
    for name, value in data.items() if isinstance(data, Mapping) else map(_named_data, listed):
        if _plain_name(name) in given:
            raise InputError(f"Corpus {name} is given twice. Give it once.")
        given[_plain_name(name)] = value
    given.setdefault(IMITATED, f"{IMITATED}:")
    needed = dict.fromkeys(name for cell in cells for source in cell.data.sources for name in source.corpora)
    if missing := [name for name in needed if _plain_name(name) not in given]:
        forms = " ".join(f"{name}:PATH" if find_corpus(name) else f"{name}=DATA" for name in missing)
        hints = "".join(
            f" Get {corpus.title} {corpus.source}." for corpus in map(find_corpus, missing) if corpus
        )
        raise InputError(f"A corpus is missing. Add {forms}, or choose cells with --row and --column.{hints}")
    paths = {name: as_sources(given[_plain_name(name)]) for name in needed}
    for source in chain(*paths.values()):  # a mistyped path shows before a large corpus is read
        if isinstance(source, str) and (path := locate(source).path) and not path.exists():
            raise InputError(f"{path} does not exist. Check the path.")
    return paths


class Corpora:
    """Loads the user's corpora. What several cells have in common is read once."""

    def __init__(
        self,
        paths: Mapping[str, list[Source]],
        accept_licence: bool,
        shrink: Callable[[Dataset], Dataset] | None,
    ):
        self._paths, self._accept_licence, self._shrink = paths, accept_licence, shrink
        self._loaded: dict[tuple[CorpusChoice, Purpose], Dataset] = {}
        self._sides: dict[Data, list[tuple[Subset, Subset]]] = {}
        self._targets: dict[str, Subset] = {}
        self._extras: dict[Data, Extra | None] = {}

    def draws(self, data: Data) -> list[Split]:
        whole = replace(data, target=None, retype=None, train_writers=None, train_words=None)
        plain = replace(whole, extra=(), calibrate_on=())
        if plain not in self._sides:
            self._sides[plain] = [self._finish(data, *pair) for pair in self._split(plain)]
        sides = [(train, _retyped(test, data.retype)) for train, test in self._sides[plain]]
        extra = self._extra(whole, sides[0][0]) if whole != plain else None
        return [Split(_sample(train, data), test, self._target(data, test), extra) for train, test in sides]

    def for_training(self, data: Data) -> tuple[Dataset, Extra | None]:
        """What a model of a cell learns from, where nothing is to be tested."""
        train = self._training(data, "train")
        return train, self._choose_extra(data, train, train)

    def _choose_extra(self, data: Data, train: Dataset, others: Dataset) -> Extra | None:
        extra = [self._load(source, "extra") for source in data.extra]
        real = [self._load(source, "extra") for source in data.calibrate_on]
        if self._shrink:
            extra = [self._shrink(part) for part in extra]
            real = [self._shrink(_of_labels_in(train, part)) for part in real]
        return choose_extra(extra, real, train, others, data.seed)

    def _extra(self, data: Data, train: Subset) -> Extra | None:
        """One choice serves all the draws, and so does the model that is trained on it."""
        if data not in self._extras:
            sides = concatenate_datasets([side for pair in self._split(data) for side in pair])
            # Each document once, since a text that many draws repeat would be taken for a formula.
            sides = sides.select(sorted({key: row for row, key in enumerate(document_keys(sides))}.values()))
            new = self._choose_extra(data, train.documents, sides)
            same = (old for old in self._extras.values() if old and new and old.digest == new.digest)
            self._extras[data] = next(same, new)
        return self._extras[data]

    def _load(self, source: CorpusChoice, purpose: Purpose, draw: int = 0) -> Dataset:
        licence = source.options.accept_licence or self._accept_licence
        options = replace(source.options, protocol_fold=draw, accept_licence=licence)
        key = (replace(source, options=options), purpose)
        if key not in self._loaded:
            paths: list[Any] = [one for name in source.corpora for one in self._paths[name]]
            self._loaded[key] = load_documents(paths, options, purpose)
        return self._loaded[key]

    def _training(self, data: Data, purpose: Purpose, draw: int = 0) -> Dataset:
        return concatenate_datasets([self._load(source, purpose, draw) for source in data.train])

    def _split(self, data: Data) -> list[tuple[Dataset, Dataset]]:
        if data.folds:
            documents, folds = make_folds(self._training(data, "cv"), data.folds, data.seed)
            return [split_fold(documents, folds, fold)[:2] for fold in range(folds.max() + 1)[: data.draws]]
        source = data.test or data.train[0]
        if data.matrix_labels or (data.test and any(part.corpora != source.corpora for part in data.train)):
            train, test = self._training(data, "train"), self._load(source, "evaluate")
            return [split_across_corpora(train, test, data.all_labels or bool(data.matrix_labels))]
        pairs = []
        for draw in range(source.protocol.folds if source.protocol else 1)[: data.draws]:
            train = self._training(data, "train", draw)
            test = self._load(source, "evaluate", draw)
            if _share_documents(train, test):
                raise InputError(
                    f"The same documents of {', '.join(source.corpora)} would train and test. "
                    "Add folds, or a protocol under data."
                )
            if any(part.options.data_config != source.options.data_config for part in data.train):
                train = without_test_writers(train, test)
            pairs.append((train, test))
        return pairs

    def _finish(self, data: Data, train: Dataset, test: Dataset) -> tuple[Subset, Subset]:
        if data.matrix_labels:
            _check_labels(data.matrix_labels, training=train, test=test)
        if self._shrink:
            train = self._shrink(train)
            test = self._shrink(_of_labels_in(train, test))
        if data.cut_words:
            train, test = cut_texts(train, data.cut_words), cut_texts(test, data.cut_words)
        if len(set(column(train, "label"))) < 2:
            raise InputError("The training side has fewer than two L1s. Check the corpus and its options.")
        return Subset(train), Subset(test)

    def _target(self, data: Data, test: Subset) -> Subset | None:
        if data.target is None:
            return None
        if data.target != TEST:
            assert isinstance(data.target, CorpusChoice)
            test = Subset(self._load(data.target, "target"))
            test = Subset(self._shrink(test.documents)) if self._shrink else test
        if test.digest not in self._targets:
            with progress_bars(False):
                self._targets[test.digest] = Subset(without_labels(test.documents))
        return self._targets[test.digest]


def _of_labels_in(train: Dataset, documents: Dataset) -> Dataset:
    known = rows_where(documents, "label", set(column(train, "label")).__contains__)
    return documents.select(known.nonzero()[0])


def _check_labels(stated: Sequence[str], **sides: Dataset) -> None:
    """Cells with different L1s are different tasks, and must not stand side by side in a matrix."""
    for side, documents in sides.items():
        found = sorted(set(column(documents, "label")))
        if {*map(str.casefold, found)} != {*map(str.casefold, stated)}:
            raise InputError(
                f"The {side} side has {', '.join(found)}, where the matrix states {', '.join(stated)}. "
                "State only L1s that have two writers or more in every corpus."
            )


def _sample(train: Subset, data: Data) -> Subset:
    """Each L1's writers in an order that the seed fixes, up to the limits. So samples are nested."""
    if not (data.train_writers or data.train_words):
        return train
    labels, authors = column(train.documents, "label"), author_groups(train.documents).tolist()
    rows, writers, words = [], defaultdict[str, set[int]](set), Counter[str]()
    for row in np.argsort(shuffle_keys(map(str, authors), data.seed), kind="stable").tolist():
        label, author = labels[row], authors[row]
        has_room = author in writers[label] or len(writers[label]) < (data.train_writers or inf)
        if has_room and words[label] < (data.train_words or inf):
            rows.append(row)
            writers[label].add(author)
            words[label] += train.words[row]
    return Subset(train.documents.select(sorted(rows)))


def _retyped(test: Subset, form: str | None) -> Subset:
    if form is None:
        return test
    return Subset(map_texts(test.documents, lambda texts: map(FORMS[form], texts), "Retyping"), test.digest)


def _share_documents(first: Dataset, second: Dataset) -> bool:
    return not set(document_keys(first)).isdisjoint(document_keys(second))
