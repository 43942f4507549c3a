"""What a DATA argument points at. This module is light: prediction asks it before importing `datasets`."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from nativelang.core.errors import InputError, suggest
from nativelang.core.readers.folders import TEXT_SUFFIXES
from nativelang.core.readers.records import TABLE_SUFFIXES
from nativelang.core.readers.streams import plain_suffix
from nativelang.dataset_scripts.catalog import CORPORA, Corpus, find_corpus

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
    kind: Literal["plain", "splits", "card", "corpus", "hub"]
    path: Path | None = None  # None for a Hub dataset, or a corpus to download
    corpus: Corpus | None = None


def split_parts(folder: Path) -> list[tuple[str | None, Path]]:
    """The parts of a folder laid out as train.csv and test.csv, or train/ and test/."""
    parts = [
        (split_name(entry.name.split(".")[0]), entry)
        for entry in sorted(folder.iterdir())
        if (entry.is_dir() and not entry.name.startswith(".")) or plain_suffix(entry) in TABLE_SUFFIXES
    ]
    if any(split is None and entry.is_dir() for split, entry in parts):
        return []
    return [(split, entry) for split, entry in parts if split]


def _has_card(folder: Path) -> bool:
    card = folder / "README.md"
    return card.is_file() and bool(re.match(rb"---\r?\n(.*\n)*?configs:", card.read_bytes()))


def locate(source: str) -> Location:
    if not source.strip():
        raise InputError("DATA is empty. Give a table, a folder, a Hub dataset id or corpus:PATH.")
    path = Path(source).expanduser()
    if path.is_dir():
        return Location("card" if _has_card(path) else "splits" if split_parts(path) else "plain", path)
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
    if (
        re.fullmatch(r"\w[\w.-]*/[\w.-]+(@[\w./-]+)?", source)
        and not is_file_name
        and not path.parent.exists()
    ):
        return Location("hub")
    raise InputError(f"{source} does not exist. Check the path.")
