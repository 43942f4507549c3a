"""Folders of texts: FOLDER/L1/text.txt, or FOLDER/L1/author/text.txt."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from nativelang.core.display.progress import log
from nativelang.core.errors import InputError
from nativelang.core.limits import MAX_NESTING
from nativelang.core.readers.columns import Row
from nativelang.core.readers.streams import plain_suffix, read_text
from nativelang.core.readers.word import read_docx

TEXT_SUFFIXES = (".txt", ".docx")
_CLUTTER = re.compile(r"\.|~\$|__MACOSX$|thumbs\.db$|desktop\.ini$", re.IGNORECASE)


def _natural(entry: os.DirEntry) -> tuple[list[str], str]:
    """Sorts essay2 before essay10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", entry.name)], entry.name


def walk(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Every file below a folder in a fixed order, without hidden files and Office's lock files."""
    if len(above) > MAX_NESTING:
        raise InputError(f"{folder} is over {MAX_NESTING} folders deep. Give a folder nearer to the texts.")
    if (real := folder.resolve()) in above:  # a link back up the tree
        return
    try:
        entries = sorted(os.scandir(folder), key=_natural)
    except OSError as error:
        raise InputError(f"Cannot list {folder} ({error.strerror}). Check its permissions.") from None
    for entry in entries:
        if not _CLUTTER.match(entry.name):
            if entry.is_dir():
                yield from walk(folder / entry.name, (*above, real))
            elif entry.is_file():
                yield folder / entry.name


def text_row(path: Path, cells: dict[str, str], encoding: str | None = None) -> Row:
    """One file as one row."""
    try:
        text = read_docx(path) if path.suffix.lower() == ".docx" else read_text(path, encoding)
    except InputError as error:
        return Row(cells["file"], cells | {"text": ""}, str(error).removeprefix(f"{path} ").rstrip("."))
    return Row(cells["file"], cells | {"text": text})


def is_text_file(path: Path, folder: Path) -> bool:
    is_readme = path.parent == folder and path.stem.lower() in ("readme", "license", "licence")
    return plain_suffix(path) in TEXT_SUFFIXES and not is_readme


def note_passed_over(folder: Path, others: list[Path], taken: str) -> None:
    if others:
        example = others[0].relative_to(folder)
        log.warning(
            "%s: read %s, and passed over %d file(s), such as %s.", folder, taken, len(others), example
        )


def _text_files(folder: Path) -> list[Path]:
    texts: list[Path] = []
    others: list[Path] = []
    for path in walk(folder):
        (texts if is_text_file(path, folder) else others).append(path.relative_to(folder))
    if not texts:
        remedy = f"Save files such as {others[0]} in one of those forms." if others else "Check the path."
        raise InputError(f"{folder} holds no .txt files, .docx files or tables. {remedy}")
    note_passed_over(folder, [folder / other for other in others], "its .txt and .docx files")
    return texts


def folder_rows(folder: Path, labelled: bool, encoding: str | None) -> Iterator[Row]:
    files = _text_files(folder)
    if labelled and all(len(file.parts) == 1 for file in files):
        raise InputError(f"{folder} has no subfolders. Put each L1's texts in a subfolder with its name.")
    inner = defaultdict(set)
    for file in files:
        if len(file.parts) > 2:
            inner[file.parts[0]].add(file.parts[1])
    # German/essays/1.txt names no writer, but German/anna/1.txt beside German/ben/1.txt does.
    by_author = any(len(names) > 1 for names in inner.values())
    if by_author and labelled:
        log.info("%s: took the folders inside each L1's folder for authors.", folder)
    for file in files:
        name = os.fsencode(file.as_posix()).decode("utf-8", "replace")
        parts = name.split("/")
        cells = {"file": name, "l1": parts[0] if len(parts) > 1 else ""}
        cells["author"] = "/".join(parts[:2]) if by_author and len(parts) > 2 else ""
        yield text_row(folder / file, cells, encoding)
