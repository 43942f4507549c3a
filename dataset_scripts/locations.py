"""What a DATA argument points at. This module is light: prediction asks it before importing `datasets`."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from nativelang.core import InputError, log, suggest
from nativelang.dataset_scripts.corpora.catalog import CORPORA, Corpus, find_corpus
from nativelang.readers.folders import TEXT_SUFFIXES
from nativelang.readers.memory import is_splits, is_table, table_name
from nativelang.readers.records import TABLE_SUFFIXES, table_files
from nativelang.readers.streams import plain_suffix
from nativelang.storage.hub import Reference, hub_reference

EXPORT_MANIFEST = "export.json"
EXPORT_FORMAT = 1

Parts = list[tuple[str | None, Path]]  # each table or folder, with its split

_SPLITS = {
    "train": "train", "training": "train",
    "validation": "validation", "valid": "validation", "val": "validation",
    "dev": "validation", "development": "validation",
    "test": "test",
}  # fmt: skip


def split_name(name: str) -> str | None:
    """Our name for a split, or None if `name` is none."""
    return _SPLITS.get(name.strip().lower())


@dataclass(frozen=True)
class Location:
    # "plain" is a table, or a folder of texts or tables. "parts" is a folder of those, named for splits.
    kind: Literal["plain", "parts", "card", "corpus", "hub"]
    path: Path | None = None  # None for a Hub dataset, or a corpus to download
    corpus: Corpus | None = None
    reference: Reference | None = None


@dataclass(frozen=True, eq=False)
class InMemory:
    """Tables in memory, by split. `str` gives their name, so that no message shows their content."""

    name: str
    parts: Mapping[str | None, Any] = field(repr=False)
    corpus: str | None = None
    digest: str | None = None  # of their content, where it is known without reading them

    def __str__(self) -> str:
        return self.name


Source = str | InMemory


def _is_prose(source: str) -> bool:
    """Whether a string that should be a path looks like an essay instead."""
    words = source.split()
    if len(words) < 2 or re.match(r"\S*([/\\]|:\S)", words[0]) or re.search(r"\w\.\w+$", source):
        return False
    is_sentence = len(words) > 3 or source.endswith((".", "!", "?"))
    return len(os.fsencode(source)) > 255 or (is_sentence and not Path(source).exists())


def _source(item: Any, position: str) -> Source:
    if isinstance(item, InMemory):
        return item
    if is_splits(item):
        return InMemory(table_name(item) + position, {str(split): part for split, part in item.items()})
    if is_table(item):
        return InMemory(table_name(item) + position, {None: item})
    if isinstance(item, os.PathLike) or (isinstance(item, str) and not _is_prose(item)):
        return os.fspath(item)
    kind = "a text, not a path" if isinstance(item, str) else f"of type {type(item).__name__}"
    if isinstance(item, Mapping):
        kind = "a dict whose values are not all columns"
    raise InputError(
        f"The data{position} is {kind}. Give a path that exists, a DataFrame, a Dataset, "
        'or columns such as {"text": texts, "label": labels}.'
    )


def as_sources(data: object) -> list[Source]:
    """Each DATA string or table of what a caller gave."""
    items = data if isinstance(data, list | tuple) and not is_table(data) else [data]
    return [_source(item, f" (item {n})" if len(items) > 1 else "") for n, item in enumerate(items, 1)]


def folder_parts(folder: Path) -> list[Path]:
    """A folder's subfolders if they are named for splits, or else its tables."""
    folders = [path for path in sorted(folder.iterdir()) if path.is_dir() and path.name[0] not in "._"]
    return folders if folders and all(split_name(path.name) for path in folders) else table_files(folder)


def split_in(name: object) -> str | None:
    """The one split that a file's or folder's name mentions, as essays-train.csv does."""
    named = set(filter(None, map(split_name, re.split(r"[\W_]+", str(name)))))
    return named.pop() if len(named) == 1 else None


def _has_splits(folder: Path) -> bool:
    parts = folder_parts(folder)
    return any(map(Path.is_dir, parts)) or len({split_in(part.relative_to(folder)) for part in parts}) > 1


def split_parts(folder: Path) -> Parts:
    """Each part with the split that its name mentions. Beside a training part, "eval" is validation."""
    splits = {path: split_in(path.relative_to(folder)) for path in folder_parts(folder)}
    if None in splits.values() and "train" not in splits.values():
        named = next(path.name for path in splits if splits[path])
        log.warning("%s has no training table, so %s is not held out. All are read as one.", folder, named)
        return [(None, path) for path in splits]
    for path, split in splits.items():
        if split is None and "eval" not in re.split(r"[\W_]+", path.name.lower()):
            cause = f"{folder} holds tables named for splits, and also {path.name}."
            raise InputError(f"{cause} Name the files that you mean.")
    return [(split or "validation", path) for path, split in splits.items()]


def _has_card(folder: Path) -> bool:
    card = folder / "README.md"
    return card.is_file() and bool(re.match(rb"---\r?\n(.*\n)*?configs:", card.read_bytes()))


def locate(source: str, revision: str | None = None) -> Location:
    if not source.strip():
        raise InputError("DATA is empty. Give a table, a folder, a Hub dataset id or corpus:PATH.")
    path = Path(source).expanduser()
    if path.is_dir():
        return Location("card" if _has_card(path) else "parts" if _has_splits(path) else "plain", path)
    if path.exists():
        return Location("plain", path)
    name, colon, rest = source.partition(":")
    if re.fullmatch(r"[\w.-]+", name) and (corpus := find_corpus(name)):
        return Location("corpus", Path(rest).expanduser() if rest else None, corpus)
    if colon and name.lower() in ("http", "https"):
        raise InputError(f"{source} is an address. Download the file first, or give a Hub dataset's id.")
    if colon and re.fullmatch(r"[\w.-]{2,}", name):
        raise InputError(f"There is no corpus {name!r}. {suggest(name.lower(), CORPORA)}")
    is_file_name = plain_suffix(path) in (*TABLE_SUFFIXES, *TEXT_SUFFIXES)
    if not is_file_name and (reference := hub_reference(source, revision)):
        return Location("hub", reference=reference)
    raise InputError(f"{source} does not exist. Check the path.")
