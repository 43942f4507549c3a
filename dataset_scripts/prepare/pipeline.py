"""From DATA arguments to split documents. The order of the steps is fixed here."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from datasets import Dataset, concatenate_datasets

from nativelang.core.documents import FIELDS
from nativelang.core.errors import InputError
from nativelang.dataset_scripts.corpora.catalog import find_corpus
from nativelang.dataset_scripts.locations import Source
from nativelang.dataset_scripts.options import DataOptions
from nativelang.dataset_scripts.prepare import labelling, sampling, steps
from nativelang.dataset_scripts.prepare.joining import join_texts
from nativelang.dataset_scripts.protocols.named import SIDES, TEST, TRAIN, VALIDATION, WHOLE, find_protocol
from nativelang.dataset_scripts.protocols.splitting import (
    SplitRequest,
    apply_protocol,
    find_leaks,
    own_sides,
    protocol_leak,
    report_leaks,
    save_split_list,
)
from nativelang.dataset_scripts.sources import builder_for
from nativelang.storage.cache import caching_texts
from nativelang.text.cleaning import clean


@dataclass(frozen=True)
class Prepared:
    documents: Dataset  # with the working columns of `steps`
    origin: np.ndarray  # the number of each row's source
    sides: np.ndarray
    options: DataOptions
    is_published: np.ndarray  # whether a row's side is that of a published corpus's own split

    def without_leaks(self, taken: np.ndarray) -> np.ndarray:
        """The mask less its rows that would give away a later split: training gives way to test."""
        last = self.sides[taken & (self.sides != WHOLE)].max(initial=TRAIN)
        later = np.isin(self.sides, (VALIDATION, TEST)) & (self.sides > last)
        if not later.any():
            return taken
        leaking = np.zeros(len(taken), bool)
        for source in np.unique(self.origin[taken]):
            own = self.origin == source
            masks = (taken & own, later & own, later & ~own)
            parts = (self.documents.select(np.flatnonzero(mask)) for mask in masks)
            leaking[taken & own] = find_leaks(*parts, is_published=self.is_published[own].all())
        report_leaks(leaking[taken])
        return taken & ~leaking

    def shared_as_published(self) -> np.ndarray:
        """A mask of the rows whose writers a published split has on its training side."""
        authors = steps.codes(self.documents, "author")[0]
        return self.is_published & np.isin(authors, authors[self.is_published & (self.sides == TRAIN)])

    def take(self, mask: np.ndarray) -> Dataset:
        """These rows as documents, within the caps."""
        rows, options = self.documents, self.options
        rows = rows if mask.all() else rows.select(np.flatnonzero(mask))
        if options.max_per_author:
            rows = sampling.cap_per_author(rows, options.max_per_author, options.data_seed)
        if options.max_per_label:
            rows = sampling.cap_per_label(rows, options.max_per_label, options.data_seed)
        return rows.select_columns(list(FIELDS))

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
    if usual and not chosen and steps.holds(rows, "author", bool).any():
        chosen = [usual]
    return join_texts(rows, *chosen[0], options.num_proc) if chosen else rows


def _prepare_source(
    source: Source, options: DataOptions, labelled: bool, keep_all: bool, mixed: bool
) -> tuple[Dataset, bool]:
    """One source's rows, and whether their ids are known to be unique."""
    rules = labelling.read_rules(options.merge_labels)
    builder = builder_for(source, options, labelled or bool(options.label_column), not keep_all, mixed)
    rows = steps.clean_rows(builder.load(), options.cleaning, options.num_proc)
    if keep_all:
        return rows, True
    if rules:
        rows = labelling.apply_rules(rows, rules)
    if not builder.unique_ids:  # typed by hand, perhaps
        rows = steps.one_spelling(rows)
    if labelled:
        rows = steps.keep(rows, steps.holds(rows, "label", bool), f"with no L1 in {source}", asked=False)
    if options.min_words:
        rows = steps.keep(rows, steps.numbers(rows, "words") > 0, f"that are empty in {source}", asked=False)
    if options.language:
        rows = steps.filter_language(rows, options.language, options.num_proc)
    if options.drop_duplicates:
        rows = steps.keep(rows, steps.first_copies(rows), "that repeat another")
    rows = _join(rows, options, builder.usual_join(options.protocol))
    if options.min_words > 1:
        long_enough = steps.numbers(rows, "words") >= options.min_words
        rows = steps.keep(rows, long_enough, f"of fewer than {options.min_words:,} words")
    if options.first_words:
        rows = steps.first_words(rows, options.first_words, options.num_proc)
    return rows, builder.unique_ids


def about_protocol(options: DataOptions) -> dict[str, Any]:
    """How the data was split, for the files that hold splits or results."""
    about = {"protocol": options.protocol, "fold": options.protocol_fold, "seed": options.data_seed}
    leak = options.protocol and protocol_leak(options.protocol)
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
    protocol = find_protocol(options.protocol) if options.protocol else None
    parts, unique = zip(
        *(_prepare_source(source, options, labelled, keep_all, len(sources) > 1) for source in sources),
        strict=True,
    )
    rows = parts[0] if len(parts) == 1 else concatenate_datasets(list(parts))
    origin = np.repeat(np.arange(len(parts), dtype=np.int16), [len(part) for part in parts])
    if not keep_all:
        if options.drop_duplicates and len(parts) > 1:
            mask = steps.first_copies(rows, -origin if options.protocol == "cross-corpus" else None)
            rows, origin = steps.keep(rows, mask, "that repeat one of another DATA"), origin[mask]
        if len(parts) > 1 and not all(unique):
            rows = steps.one_spelling(rows)
        if len(parts) > 1 or not unique[0]:
            rows = steps.unique_ids(rows)
        rows, origin = labelling.choose_labels(rows, origin, options, labelled)
    if protocol:
        sides = apply_protocol(protocol, SplitRequest(rows, origin, options.protocol_fold, options.data_seed))
    else:
        sides = own_sides(rows, origin)
    is_published = steps.holds(rows, "corpus", lambda name: find_corpus(name) is not None)
    is_published &= protocol is None or protocol.official
    prepared = Prepared(steps.without_files(rows), origin, sides, options, is_published)
    if options.save_splits:
        save_split_list(Path(options.save_splits).expanduser(), prepared.splits(), about_protocol(options))
    return prepared
