"""What a DATA argument points at. This module is light: prediction asks it before importing `datasets`."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from nativelang.core.errors import InputError, suggest
from nativelang.core.readers.folders import TEXT_SUFFIXES
from nativelang.core.readers.records import TABLE_SUFFIXES, table_files
from nativelang.core.readers.streams import plain_suffix
from nativelang.core.storage.hub import Reference, hub_reference
from nativelang.dataset_scripts.corpora.catalog import CORPORA, Corpus, find_corpus

EXPORT_MANIFEST = "export.json"
EXPORT_FORMAT = 1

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


def folder_parts(folder: Path) -> list[Path]:
    """A folder's subfolders if they are named for splits, or else its tables."""
    folders = [
        path for path in sorted(folder.iterdir()) if path.is_dir() and not path.name.startswith((".", "_"))
    ]
    return folders if folders and all(split_name(path.name) for path in folders) else table_files(folder)


def _split_of(part: Path, folder: Path) -> str | None:
    named = set(filter(None, map(split_name, re.split(r"[\W_]+", str(part.relative_to(folder))))))
    return named.pop() if len(named) == 1 else None


def _has_splits(folder: Path) -> bool:
    parts = folder_parts(folder)
    return any(map(Path.is_dir, parts)) or len({_split_of(part, folder) for part in parts}) > 1


def split_parts(folder: Path) -> list[tuple[str | None, Path]]:
    """Each part with the split that its name mentions, as essays-train.csv does."""
    parts = [(_split_of(path, folder), path) for path in folder_parts(folder)]
    if unnamed := [path.name for split, path in parts if split is None]:
        raise InputError(
            f"{folder} holds tables named for splits, and also {unnamed[0]}. Name the files that you mean."
        )
    return parts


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
