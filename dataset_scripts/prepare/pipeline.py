"""From DATA arguments to split documents. The order of the steps is fixed here."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from datasets import Dataset, concatenate_datasets

from nativelang.core import InputError, log
from nativelang.core.documents import CONTEXT_FIELDS, FIELDS
from nativelang.dataset_scripts.archives import download
from nativelang.dataset_scripts.builder import DocumentBuilder
from nativelang.dataset_scripts.corpora.catalog import CORPORA, find_corpus
from nativelang.dataset_scripts.locations import InMemory, Source, locate, split_parts
from nativelang.dataset_scripts.options import DataOptions
from nativelang.dataset_scripts.prepare import labelling, steps
from nativelang.dataset_scripts.user_data import UserFiles, UserTables, card_parts, hub_tables
from nativelang.readers.records import table_files
from nativelang.splits import protocols
from nativelang.splits.folds import save_split_list
from nativelang.splits.overlap import find_leaks, overlap_with, report_leaks
from nativelang.splits.protocols import SIDES, TEST, TRAIN, VALIDATION, WHOLE
from nativelang.splits.sampling import column_array, column_codes, rows_where
from nativelang.storage.cache import caching_texts
from nativelang.text.cleaning import clean


def _warn_if_published(path: Path) -> None:
    """A plain table is taken for the user's own data."""
    names = [file.name for file in (table_files(path) if path.is_dir() else [path])]
    for corpus in CORPORA.values():
        if corpus.table and any(re.match(corpus.table, name) for name in names):
            remedy = f"If {path} holds {corpus.title}, give it as {corpus.name}:PATH."
            log.warning("%s As a plain table, its terms are not checked.", remedy)


def builder_for(
    source: Source, options: DataOptions, labelled: bool, strict: bool, mixed: bool
) -> DocumentBuilder:
    """`labelled` requires a label column, and `strict` refuses a row that cannot be read.

    In a `mixed` set of sources, each corpus takes the words of --data-config that it knows.
    """
    if isinstance(source, InMemory):
        return UserTables(source, options.columns, labelled, strict)
    place, config = locate(source, options.data_revision), options.data_config
    if corpus := place.corpus:
        named = [*filter(None, (options.prompt_column, options.proficiency_column, *options.domain_column))]
        if named and not (corpus.has_columns or mixed):
            fields = ", ".join(CONTEXT_FIELDS)
            raise InputError(f"{corpus.title} has no column {named[0]!r}. Its fields are {fields}.")
        path = place.path or corpus.folder or download(corpus, options.accept_licence)
        if mixed and config:
            known = [*corpus.layouts, *corpus.variants]
            config = ",".join(word for word in config.lower().split(",") if word.strip() in known)
            log.info("%s: --data-config is %s.", source, config or "not for this corpus")
        return corpus.open(path, config, options.columns)
    if place.path is None:
        assert place.reference is not None
        return UserTables(hub_tables(place.reference, config), options.columns, labelled, strict)
    if place.kind == "card":
        parts = card_parts(place.path, config)
    else:
        _warn_if_published(place.path)
        parts = split_parts(place.path) if place.kind == "parts" else [(None, place.path)]
    return UserFiles(str(place.path), parts, options.columns, labelled, strict)


@dataclass(frozen=True)
class Prepared:
    documents: Dataset  # with the working columns of `steps`
    origin: np.ndarray  # the number of each row's source
    sides: np.ndarray
    options: DataOptions
    is_published: np.ndarray  # whether a row's side is that of a published corpus's own split
    labels_read: Sequence[str]  # before any were removed

    def _select(self, mask: np.ndarray) -> Dataset:
        return self.documents if mask.all() else self.documents.select(np.flatnonzero(mask))

    def without_leaks(self, taken: np.ndarray) -> np.ndarray:
        """The mask without the rows whose text or writer is also in a later split, such as test."""
        last = self.sides[taken & (self.sides != WHOLE)].max(initial=TRAIN)
        later = np.isin(self.sides, (VALIDATION, TEST)) & (self.sides > last)
        if not later.any():
            return taken
        leaking = np.zeros(len(taken), bool)
        for source in np.unique(self.origin[taken]):
            own = self.origin == source
            rows = self._select(taken & own)
            if len(held_out := self._select(later & own)):
                leaking[taken & own] |= find_leaks(rows, held_out, self.is_published[own].all())
            if len(held_out := self._select(later & ~own)):
                leaking[taken & own] |= overlap_with(rows, held_out).rows
        report_leaks(leaking[taken])
        return taken & ~leaking

    def shared_as_published(self) -> np.ndarray:
        """A mask of the rows whose writers a published split has on its training side."""
        authors = column_codes(self.documents, "author")[0]
        return self.is_published & np.isin(authors, authors[self.is_published & (self.sides == TRAIN)])

    def take(self, mask: np.ndarray) -> Dataset:
        """These rows as documents, within the caps."""
        options = self.options
        rows = steps.cap(self._select(mask), options.max_per_author, options.max_per_label, options.data_seed)
        return rows.select_columns([*FIELDS, "others"] if options.columns.others else list(FIELDS))

    def splits(self) -> dict[str, Dataset]:
        """Every split that has rows. Data with no splits is all in "train"."""
        sides = np.where(self.sides == WHOLE, TRAIN, self.sides)
        masks = {name: sides == side for name, side in SIDES.items()}
        return {name: self.take(self.without_leaks(mask)) for name, mask in masks.items() if mask.any()}


def _join(rows: Dataset, options: DataOptions, usual: tuple[str, int] | None) -> Dataset:
    asked = {"word": options.join_words, "sentence": options.chunk_sentences, "author": options.join_authors}
    chosen = [(unit, int(size)) for unit, size in asked.items() if size]
    if len(chosen) > 1:
        raise InputError("Give only one of --join-words, --chunk-sentences and --join-authors.")
    if usual and not chosen and rows_where(rows, "author", bool).any():
        chosen = [usual]
    return steps.join_texts(rows, *chosen[0], options.num_proc) if chosen else rows


def _prepare_source(
    source: Source, options: DataOptions, labelled: bool, keep_all: bool, mixed: bool
) -> Dataset:
    rules = labelling.read_rules(options.merge_labels)
    builder = builder_for(source, options, labelled or bool(options.label_column), not keep_all, mixed)
    rows = builder.load()
    if not options.keep_all_words:
        rows = steps.keep_own_words(rows, options.num_proc)
    rows = steps.run_map(rows, partial(steps.cleaning, preset=options.cleaning), options.num_proc)
    if keep_all:
        return rows
    if rules:
        rows = labelling.apply_rules(rows, rules)
    rows = steps.merge_letter_cases(rows)
    if labelled:
        rows = steps.keep(rows, rows_where(rows, "label", bool), f"with no L1 in {source}", asked=False)
    if options.min_words:
        rows = steps.keep(rows, column_array(rows, "words") > 0, f"that are empty in {source}", asked=False)
    if options.language:
        rows = steps.filter_language(rows, options.language, options.num_proc)
    if options.drop_duplicates:
        rows = steps.keep(rows, steps.first_copies(rows), "that repeat another")
    rows = _join(rows, options, builder.usual_join(options.protocol))
    if options.min_words > 1:
        long_enough = column_array(rows, "words") >= options.min_words
        rows = steps.keep(rows, long_enough, f"of fewer than {options.min_words:,} words")
    if options.first_words:
        rows = steps.first_words(rows, options.first_words, options.num_proc)
    return rows


def about_protocol(options: DataOptions) -> dict[str, Any]:
    """How the data was split, for the files that hold splits or results."""
    about = {"protocol": options.protocol, "fold": options.protocol_fold, "seed": options.data_seed}
    leak = options.protocol and protocols.find_protocol(options.protocol).leak
    return about | ({"leak": leak} if leak else {})


@caching_texts()
def prepare(
    sources: Sequence[Source], options: DataOptions, *, labelled: bool, keep_all: bool = False
) -> Prepared:
    """Read, clean, filter, mix and split. With `labelled` every row has an L1; `keep_all` filters nothing."""
    if not sources:
        raise InputError("No data was given. Give a table, a folder, a Hub dataset id or corpus:PATH.")
    clean("", options.cleaning)  # so that a mistyped name fails before any reading
    if options.protocol_fold and not options.protocol:
        raise InputError("--protocol-fold has no protocol to choose from. Add --protocol.")
    protocol = protocols.find_protocol(options.protocol) if options.protocol else None
    parts = [_prepare_source(source, options, labelled, keep_all, len(sources) > 1) for source in sources]
    rows = parts[0] if len(parts) == 1 else concatenate_datasets(parts)
    origin = np.repeat(np.arange(len(parts), dtype=np.int16), [len(part) for part in parts])
    labels_read: list[str] = []
    if not keep_all:
        if options.drop_duplicates and len(parts) > 1:
            mask = steps.first_copies(rows, -origin if options.protocol == "cross-corpus" else None)
            rows, origin = steps.keep(rows, mask, "that repeat one of another DATA"), origin[mask]
        rows = steps.unique_ids(steps.merge_letter_cases(rows))
        labels_read = [] if options.native else column_codes(rows, "label")[1]
        rows, origin = labelling.choose_labels(rows, origin, options, labelled)
    if protocol:
        request = protocols.SplitRequest(rows, origin, options.protocol_fold, options.data_seed)
        sides = protocols.apply_protocol(protocol, request)
    else:
        sides = protocols.own_sides(rows, origin)
    is_published = rows_where(rows, "corpus", lambda name: find_corpus(name) is not None)
    is_published &= protocol is None or protocol.official
    prepared = Prepared(steps.without_files(rows), origin, sides, options, is_published, labels_read)
    if options.save_splits:
        save_split_list(Path(options.save_splits).expanduser(), prepared.splits(), about_protocol(options))
    return prepared
