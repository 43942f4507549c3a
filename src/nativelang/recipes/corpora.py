"""The documents of a cell: for each fold or draw, a training side, a test side and perhaps a target."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import chain
from math import inf
from typing import Any

from datasets import Dataset, concatenate_datasets
from pandas import DataFrame

from nativelang.core import InputError, column
from nativelang.core.documents import (
    batches,
    count_words,
    data_digest,
    document_keys,
    map_texts,
    without_labels,
)
from nativelang.dataset_scripts.corpora.catalog import IMITATED, find_corpus
from nativelang.dataset_scripts.load import Purpose, load_documents
from nativelang.dataset_scripts.locations import Source, as_sources, locate
from nativelang.dataset_scripts.options import DataOptions
from nativelang.dataset_scripts.prepare.steps import cut_texts
from nativelang.fitting.extra import Extra, choose_extra
from nativelang.recipes.cells import Cell, CellData, CorpusChoice
from nativelang.splits.authors import author_groups
from nativelang.splits.folds import make_folds, split_fold
from nativelang.splits.overlap import Overlap, overlap_with, without_test_writers
from nativelang.splits.protocols import split_across_corpora
from nativelang.splits.sampling import shuffle_keys
from nativelang.text.own_words import find_passages, without
from nativelang.text.retyping import FORMS

# What a smoke run keeps: L1s, writers of each, and texts of each writer.
_SMOKE_LABELS, _SMOKE_WRITERS, _SMOKE_TEXTS = 3, 6, 2


@dataclass(frozen=True)
class Side:
    """The training, test or target documents of a split."""

    documents: Dataset
    retyped_from: str | None = None  # the digest of the same documents as they were written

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


@dataclass(frozen=True)
class Split:
    """The data of one fold or draw. All the cells that have the same data share it."""

    train: Side
    test: Side
    target: Side | None
    extra: Extra | None

    @cached_property
    def overlap(self) -> Overlap:
        return overlap_with(self.test.documents, self.train.documents)

    @cached_property
    def target_holds_test(self) -> bool:
        """Whether the unlabelled target has test texts, by whatever name the recipe gives them."""
        if self.target is None:
            return False
        sides = self.test.documents, self.target.documents
        return _share_documents(*sides) or bool(overlap_with(*sides).by_text.any())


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
    """Loads and splits the user's corpora. What several cells have in common is done once."""

    def __init__(self, paths: Mapping[str, list[Source]], accept_licence: bool = False, smoke: bool = False):
        self._paths, self._accept_licence, self._smoke = paths, accept_licence, smoke
        # These caches last as long as this object, where a decorator's would outlive the run.
        self.splits, self._sides = cache(self._make_splits), cache(self._make_sides)
        self._extra, self._read = cache(self._make_extra), cache(self._read_corpora)
        self._extras_by_digest: dict[str, Extra] = {}

    def for_training(self, data: CellData) -> tuple[Dataset, Extra | None]:
        """What a model of a cell learns from, where nothing is to be tested."""
        train = self._training(data, "train")
        return train, self._choose_extra(data, train, train)

    def _make_splits(self, data: CellData) -> list[Split]:
        whole = replace(data, target=None, retype=None, train_writers=None, train_words=None)
        sides = self._sides(replace(whole, extra=(), calibrate_on=()))
        extra = self._extra(whole) if data.extra or data.calibrate_on else None
        sides = [(_sample(train, data), _retyped(test, data)) for train, test in sides]
        return [Split(train, test, self._target(data, test), extra) for train, test in sides]

    def _choose_extra(self, data: CellData, train: Dataset, others: Dataset) -> Extra | None:
        extra = [self._shrunk(self._load(source, "extra")) for source in data.extra]
        real = [self._shrunk(self._load(source, "extra"), like=train) for source in data.calibrate_on]
        return choose_extra(extra, real, train, others, data.seed)

    def _make_extra(self, data: CellData) -> Extra | None:
        """One choice serves all the draws, and so does the model that is trained on it."""
        train, _ = self._sides(replace(data, extra=(), calibrate_on=()))[0]
        sides = concatenate_datasets([side for pair in self._split(data) for side in pair])
        # Each document once, since a text that many draws repeat would be taken for a formula.
        sides = sides.select(sorted({key: row for row, key in enumerate(document_keys(sides))}.values()))
        extra = self._choose_extra(data, train.documents, sides)
        return extra and self._extras_by_digest.setdefault(extra.digest, extra)

    def _read_corpora(self, names: tuple[str, ...], options: DataOptions, purpose: Purpose) -> Dataset:
        sources: list[Any] = [source for name in names for source in self._paths[name]]
        return load_documents(sources, options, purpose)

    def _load(self, source: CorpusChoice, purpose: Purpose, draw: int = 0) -> Dataset:
        licence = source.options.accept_licence or self._accept_licence
        options = replace(source.options, protocol_fold=draw, accept_licence=licence)
        return self._read(source.corpora, options, purpose)

    def _training(self, data: CellData, purpose: Purpose, draw: int = 0) -> Dataset:
        return concatenate_datasets([self._load(source, purpose, draw) for source in data.train])

    def _split(self, data: CellData) -> list[tuple[Dataset, Dataset]]:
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

    def _make_sides(self, data: CellData) -> list[tuple[Side, Side]]:
        sides = []
        for train, test in self._split(data):
            if data.matrix_labels:
                _check_labels(data.matrix_labels, training=train, test=test)
            train = self._shrunk(train)
            test = self._shrunk(test, like=train)
            if data.cut_words:
                train, test = cut_texts(train, data.cut_words), cut_texts(test, data.cut_words)
            if len(set(column(train, "label"))) < 2:
                raise InputError("The training side has fewer than two L1s. Check the corpus and its keys.")
            sides.append((Side(train), Side(test)))
        return sides

    def _target(self, data: CellData, test: Side) -> Side | None:
        if isinstance(data.target, CorpusChoice):
            return Side(self._shrunk(self._load(data.target, "target")))
        return Side(without_labels(test.documents)) if data.target else None

    def _shrunk(self, documents: Dataset, like: Dataset | None = None) -> Dataset:
        """In a smoke run, only a few texts by a few writers of the largest L1s, among those of `like`."""
        if not self._smoke:
            return documents
        rows = DataFrame({"label": map(str, column(documents, "label")), "writer": author_groups(documents)})
        if like is not None:
            rows = rows[rows["label"].isin(column(like, "label"))]
        rows = rows[rows["label"].isin(rows.groupby("label").size().nlargest(_SMOKE_LABELS).index)]
        rows = rows[rows.groupby("label")["writer"].rank(method="dense") <= _SMOKE_WRITERS]
        return documents.select(rows.groupby("writer").head(_SMOKE_TEXTS).index)


def _check_labels(stated: Sequence[str], **sides: Dataset) -> None:
    """Cells with different L1s are different tasks, and must not stand side by side in a matrix."""
    for side, documents in sides.items():
        found = sorted(set(column(documents, "label")))
        if {*map(str.casefold, found)} != {*map(str.casefold, stated)}:
            raise InputError(
                f"The {side} side has {', '.join(found)}, where the matrix states {', '.join(stated)}. "
                "State only L1s that have two writers or more in every corpus."
            )


def _sample(train: Side, data: CellData) -> Side:
    """Up to the limits of each L1. The seed orders the writers, so a larger sample holds each smaller one."""
    if not (data.train_writers or data.train_words):
        return train
    writers = shuffle_keys(map(str, author_groups(train.documents)), data.seed)
    rows = DataFrame({"label": column(train.documents, "label"), "writer": writers, "words": train.words})
    rows = rows.sort_values("writer", kind="stable")
    rows = rows[rows.groupby("label")["writer"].rank(method="dense") <= (data.train_writers or inf)]
    words_before = rows.groupby("label")["words"].cumsum() - rows["words"]
    return Side(train.documents.select(sorted(rows.index[words_before < (data.train_words or inf)])))


def _retyped(test: Side, data: CellData) -> Side:
    def retype(texts: list[str]) -> list[str]:
        texts = [*map(FORMS[str(data.retype)], texts)]
        return texts if data.train[0].options.keep_all_words else [*map(without, texts, find_passages(texts))]

    return Side(map_texts(test.documents, retype, "Retyping"), test.digest) if data.retype else test


def _share_documents(first: Dataset, second: Dataset) -> bool:
    return not set(document_keys(first)).isdisjoint(document_keys(second))
