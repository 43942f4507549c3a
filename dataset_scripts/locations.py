"""What a DATA argument points at. This module is light: prediction asks it before importing `datasets`."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from nativelang.core.errors import InputError, suggest
from nativelang.core.hub import Reference, hub_reference
from nativelang.core.readers.folders import TEXT_SUFFIXES, is_text_file, walk
from nativelang.core.readers.records import TABLE_SUFFIXES
from nativelang.core.readers.streams import plain_suffix
from nativelang.dataset_scripts.catalog import CORPORA, Corpus, find_corpus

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
    # "plain" is a table or a folder of texts, and "parts" a folder of several of those.
    kind: Literal["plain", "parts", "card", "corpus", "hub"]
    path: Path | None = None  # None for a Hub dataset, or a corpus to download
    corpus: Corpus | None = None
    reference: Reference | None = None


def folder_parts(folder: Path) -> list[Path]:
    """The tables of a folder that holds no texts, or its subfolders if they are named for splits."""
    entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith((".", "~$", "__")))
    folders = [entry for entry in entries if entry.is_dir()]
    if folders and all(split_name(entry.name) for entry in folders):
        return folders
    tables = [entry for entry in entries if entry.is_file() and plain_suffix(entry) in TABLE_SUFFIXES]
    return tables if tables and not any(is_text_file(file, folder) for file in walk(folder)) else []


def split_parts(folder: Path) -> list[tuple[str | None, Path]]:
    """Each part with the split that its name mentions, as essays-train.csv does."""
    parts = []
    for path in folder_parts(folder):
        named = set(filter(None, map(split_name, re.split(r"[\W_]+", path.name))))
        parts.append((named.pop() if len(named) == 1 else None, path))
    unnamed = [path.name for split, path in parts if split is None]
    if 0 < len(unnamed) < len(parts):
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
        return Location("card" if _has_card(path) else "parts" if folder_parts(path) else "plain", path)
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
