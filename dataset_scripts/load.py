"""Loading data for a purpose. `datasets` is imported only once something is loaded."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, Union

import numpy as np

from nativelang.core import InputError, log, suggest
from nativelang.core.documents import without_labels
from nativelang.core.extras import naming_extras
from nativelang.core.options import build_options
from nativelang.dataset_scripts.locations import Source, as_sources, locate, split_name
from nativelang.dataset_scripts.options import DataOptions
from nativelang.readers import Columns
from nativelang.splits.protocols import SIDES, UNUSED, WHOLE

if TYPE_CHECKING:
    from datasets import Dataset, DatasetDict
    from pandas import DataFrame

    from nativelang.dataset_scripts.prepare.pipeline import Prepared

__all__ = ["Data", "DataOptions", "is_user_file", "load_corpus", "load_documents"]

# A mapping is a dict of columns, a DatasetDict or, in a list of them, one row.
_OneData: TypeAlias = Union[str, os.PathLike, "DataFrame", "Dataset", Mapping[str, Any]]
Data: TypeAlias = _OneData | Sequence[_OneData]
Purpose = Literal["train", "evaluate", "cv", "target", "extra", "predict"]

# The splits that each purpose takes, in order of preference.
_HELD_OUT = (["test"], ["validation"])
_USUAL: dict[str, tuple[list[str], ...]] = {
    "train": (["train"],),
    "cv": (["train", "validation"],),
    "extra": (["train"],),
    "evaluate": _HELD_OUT,
    "target": _HELD_OUT,
    "predict": (list(SIDES),),
}


def is_user_file(source: str) -> bool:
    """Whether `read_records` can read this DATA as it is."""
    return locate(source).kind == "plain"


@naming_extras()
def load_corpus(data: Data, **options: Any) -> DatasetDict:
    """Read, clean and split data, as in `load_corpus("essays.csv", min_authors=5)["train"]`.

    Args:
        data: A table's or folder's path, a Hub dataset's id, `corpus:PATH`, a DataFrame, a Dataset, a
            DatasetDict, a dict of columns or a list of dicts. A list of paths and tables mixes them.
        **options: The data flags of the command line, with underscores.

    Returns:
        The documents of each split. Data that has no splits is all in "train".
    """
    from datasets import DatasetDict

    from nativelang.dataset_scripts.prepare.pipeline import prepare

    checked = build_options(DataOptions, options, "load_corpus")
    splits = prepare(as_sources(data), checked, labelled=False).splits()
    return DatasetDict(select_splits(splits, checked))


def select_splits(splits: dict[str, Dataset], options: DataOptions) -> dict[str, Dataset]:
    asked = asked_splits(options)
    if asked and not set(asked) & set(splits):
        raise InputError(f"The data has no split {options.split!r}. Choose from: {', '.join(splits)}.")
    return {name: part for name, part in splits.items() if not asked or name in asked}


def load_documents(data: Data, options: DataOptions, purpose: Purpose) -> Dataset:
    """The cleaned documents that suit the purpose, of all the sources together.

    For "predict" no row is filtered out. For "target" the labels are blank, and the options that
    filter by label do not apply. For "extra" a row needs no label.
    """
    return load_with_rest(data, options, purpose)[0]


@dataclass(frozen=True)
class _Alongside(DataOptions):
    writers: tuple[str, ...] = ()

    @property
    def columns(self) -> Columns:
        return replace(super().columns, writers=self.writers)


def load_alongside(
    data: Any, reading: DataOptions, purpose: Purpose, writers: Iterable[str | None] = ()
) -> Dataset:
    """Load a target or extra data, with as many of the training data's column options as fit it.

    A column that holds some of the training data's `writers` is that of the authors, whatever its header.
    """
    known = tuple(sorted({name.casefold() for name in writers if name}))
    plain = _Alongside(cleaning=reading.cleaning, accept_licence=reading.accept_licence, writers=known)
    plain = replace(plain, keep_all_words=reading.keep_all_words)
    if purpose == "extra":
        plain = replace(plain, merge_labels=reading.merge_labels, native=reading.native)
    parts = (replace(plain, sheet=reading.sheet, data_config=reading.data_config), plain)
    labels = (reading.label_column if purpose == "extra" else None, None)
    choices = product((reading.text_column, ()), parts, labels, (reading.author_column, None))
    attempts = (
        replace(part, text_column=text, label_column=label, author_column=author)
        for text, part, label, author in choices
    )
    for options in dict.fromkeys(attempts):
        if options != plain:
            with suppress(InputError):
                return load_documents(data, options, purpose)
    return load_documents(data, plain, purpose)


def load_with_rest(data: Data, options: DataOptions, purpose: Purpose) -> tuple[Dataset, Prepared]:
    """The documents of `load_documents`, and all the prepared rows that they were taken from."""
    from nativelang.dataset_scripts.prepare.pipeline import prepare

    sources, asked = as_sources(data), asked_splits(options)
    if purpose in ("target", "predict"):
        options = replace(
            options, labels=(), shared_labels=False, min_authors=0, max_per_label=None, label_column=None
        )
    if purpose == "predict":
        options = replace(options, max_per_author=None)
    labelled = purpose in ("train", "evaluate", "cv")
    prepared = prepare(sources, options, labelled=labelled, keep_all=purpose == "predict")
    usual = _HELD_OUT if purpose == "predict" and options.protocol else _USUAL[purpose]
    if purpose == "extra" and not {WHOLE, SIDES["train"]} & set(prepared.sides.tolist()):
        raise InputError(f"{sources[0]} has no train split, so it cannot be extra data. Give one that has.")
    taken = _choose(prepared, sources, asked, usual)
    documents = prepared.take(prepared.without_leaks(taken) if purpose in ("train", "evaluate") else taken)
    return without_labels(documents) if purpose == "target" else documents, prepared


def asked_splits(options: DataOptions) -> list[str]:
    if options.split is None:
        return []
    if options.split.lower() == "all":
        return list(SIDES)
    names = []
    for word in re.split(r"[+,]", options.split):
        if (name := split_name(word)) is None:
            raise InputError(f"There is no split {word!r}. {suggest(word, [*SIDES, 'all'])}")
        names.append(name)
    return names


def _choose(
    prepared: Prepared, sources: Sequence[Source], asked: list[str], usual: Sequence[list[str]]
) -> np.ndarray:
    """A mask of the rows to use. Logs what is taken from each source."""
    sides, options = prepared.sides, prepared.options
    named = ", ".join(map(str, sources))
    present = [name for name, side in SIDES.items() if (sides == side).any()]
    missing = [name for name in asked if name not in (present or ["train"])]
    if missing and len(asked) < len(SIDES):
        remedy = f"Choose from: {', '.join(present)}." if present else "Leave --split out, or add --protocol."
        raise InputError(f"{named} has no {missing[0]} split. {remedy}")
    mask = np.zeros(len(sides), bool)
    for number, source in enumerate(sources):
        own = prepared.origin == number
        # A protocol may put a whole source on one side, and then its other sides are rightly empty.
        offered = [name for name in present if options.protocol or (sides[own] == SIDES[name]).any()]
        choices = ([name for name in choice if name in offered] for choice in ([asked] if asked else usual))
        names = next(filter(None, choices), [])
        taken = own & (sides != UNUSED) & np.isin(sides, [WHOLE, *(SIDES[name] for name in names)])
        if (sides[own] == WHOLE).any():
            log.info("%s has no splits: took all %s texts.", source, f"{taken.sum():,}")
        else:
            protocol = f" of protocol {options.protocol}" if options.protocol else ""
            part = " and ".join(names) or "no"
            log.info("%s: took the %s split%s, %s texts.", source, part, protocol, f"{taken.sum():,}")
        mask |= taken
    if not mask.any():
        raise InputError(f"{named} has no split for this command. Pass --split all.")
    return mask
