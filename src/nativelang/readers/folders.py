"""Folders and zips of texts: L1/text.txt, L1/author/text.txt, or a class's submissions."""

import hashlib
import os
import re
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path, PurePosixPath

from nativelang.core import InputError, log
from nativelang.core.labels import LANGUAGES, normalise_label
from nativelang.core.limits import MAX_NESTING
from nativelang.readers.columns import Row, Table, rough_word_count
from nativelang.readers.documents import DOCUMENT_SUFFIXES, UNREAD_FORMATS, read_document
from nativelang.readers.streams import File, Stream, open_bytes, plain_suffix

TEXT_SUFFIXES = (".txt", *DOCUMENT_SUFFIXES)
_CLUTTER = re.compile(r"\.|~\$|__MACOSX$|thumbs\.db$|desktop\.ini$", re.IGNORECASE)
_ROOT = re.compile(r"^(?:\.{0,2}[/\\])+")
_MOODLE = re.compile(r"(?P<name>.+?)_(?P<id>\d+)_assignsubmission_")  # on a folder or a file
# A student's or a group's name in small letters, and its number. Anonymous grading gives only a code.
_CANVAS = re.compile(
    r"(?:LATE_)?(?P<name>(?P<anonymous>anon_[^\W_]+)|(?!\d+_)[^\sA-Z_.]+)(?(anonymous)|(?:_LATE)?_(?P<id>\d+))"
    r"_(?:\d{3,}_.+|(?:text|link)\.html)$"
)
_COPY_MARK = re.compile(r"(?i)(?: ?\(\d+\)| (?:- )?copy)(?=\.\w+$)")
_SHORTEST_ESSAY, _LONGEST_NOTE = 30, 100  # words

Files = Mapping[str, File]  # by their path inside the folder or zip


def _natural(name: str) -> tuple[list[str], str]:
    """Sorts essay2 before essay10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)], name


def walk(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Every file below a folder in a fixed order, without hidden files and Office's lock files."""
    if len(above) > MAX_NESTING:
        raise InputError(f"{folder} is over {MAX_NESTING} folders deep. Give a folder nearer to the texts.")
    if (real := folder.resolve()) in above:  # a link back up the tree
        return
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: _natural(entry.name))
    except OSError as error:
        raise InputError(f"Cannot list {folder} ({error.strerror}). Check its permissions.") from None
    for entry in entries:
        if not _CLUTTER.match(entry.name):
            if entry.is_dir():
                yield from walk(folder / entry.name, (*above, real))
            elif entry.is_file():
                yield folder / entry.name


def folder_files(folder: Path) -> dict[str, Path]:
    names = ((os.fsencode(path.relative_to(folder).as_posix()), path) for path in walk(folder))
    return {name.decode("utf-8", "replace"): path for name, path in names}


def zip_members(archive: zipfile.ZipFile) -> list[tuple[list[str], zipfile.ZipInfo]]:
    """The parts of each file's path, and its entry. As in `walk`, hidden files are left out."""
    # Some programs begin every path with "./", which is no hidden folder.
    members = [(re.split(r"[/\\]", _ROOT.sub("", one.filename)), one) for one in archive.infolist()]
    return [(parts, one) for parts, one in members if parts[-1] and not any(map(_CLUTTER.match, parts))]


def zip_files(archive: zipfile.ZipFile, path: File) -> Files:
    """What `folder_files` would give if the zip were unpacked. Nothing is written to disk."""
    members = zip_members(archive)
    # A folder that is zipped whole is no L1 and no student.
    tops = {parts[0] if len(parts) > 1 else "" for parts, _ in members}
    wrapped = len(tops) == 1 and all(tops) and not (named_students([*tops]) or _is_language(*tops))
    files = {}
    for parts, member in sorted(members, key=lambda pair: [*map(_natural, pair[0])]):
        if (name := "/".join(parts[1:] if wrapped else parts)) in files:
            raise InputError(f"{path} holds {name} twice. Unpack it, and keep both under different names.")
        files[name] = Stream(f"{path}/{member.filename}", partial(archive.open, member))
    return files


def _is_language(name: str) -> bool:
    """Whether a folder is named for an L1. "Ben" and "Dan" are taken for students, and not for codes."""
    return normalise_label(name) in LANGUAGES and (len(name) > 3 or not name.istitle())


def is_text_file(name: str) -> bool:
    is_readme = "/" not in name and Path(name).stem.lower() in ("readme", "license", "licence")
    return plain_suffix(Path(name)) in TEXT_SUFFIXES and not is_readme


def students_files(files: Files) -> set[str]:
    """The files that students handed in, such as a workbook of their own, going by the documents' names."""
    students = set(named_students(list(files)))
    return students if any(map(is_text_file, students)) else set()


def note_passed_over(source: object, others: list[str], taken: str) -> None:
    if others:
        log.warning(f"{source}: read {taken}, and passed over {len(others)} file(s), such as {others[0]}.")


def _owners(names: list[str], by_student: bool, source: str) -> Iterator[tuple[str, str]]:
    """Each file's L1 and author."""
    inner = defaultdict(set)
    for parts in (name.split("/") for name in names):
        inner[parts[0] if len(parts) > 1 else ""].update(parts[1:-1][:1])
    # German/essays/1.txt names no writer, but German/anna/1.txt beside German/ben/1.txt does.
    are_authors = any(len(folders) > 1 for folders in inner.values())
    are_l1s = not by_student or sum(map(_is_language, inner)) > len(inner.keys() - {""}) / 2
    if students := named_students(names, in_own_folders=are_authors and are_l1s):
        log.info("%s: took each student from the name of their file or folder.", source)
    elif are_authors or (any(inner) and not are_l1s):
        log.info("%s: took the %s for authors.", source, "inner folders" if are_authors else "folders")
    for name in names:
        student, depth = students.get(name, (None, -1))
        folders = name.split("/")[:depth]
        l1 = folders[:1] if are_l1s else []
        if student is not None:  # German/"Essay - Anna" and French/"Essay - Anna" are two writers
            author = [*l1, student]
        elif are_authors:
            author = folders[:2] if len(folders) > 1 else []
        else:
            author = [] if are_l1s else folders[:1]
        yield "".join(l1), "/".join(author)


def without_copies(files: Sequence[tuple[str, File]]) -> dict[str, File]:
    """Each file once: a copy has the same bytes and name, but for "(1)". Other namesakes are numbered."""
    counts = Counter(_COPY_MARK.sub("", name) for name, _ in files)
    kept: dict[str, File] = {}
    seen = set()
    for number, (name, file) in enumerate(files, 1):
        if counts[original := _COPY_MARK.sub("", name)] > 1:
            with open_bytes(file) as stream:
                key = original, hashlib.file_digest(stream, "sha256").digest()
            if key in seen:
                log.warning("%s was added twice, and is read once.", name)
                continue
            seen.add(key)
        kept[f"{number} {name}" if name in kept else name] = file
    return kept


def _without_notes(rows: Iterator[Row]) -> Iterator[Row]:
    """Beside a file, what a student types into Moodle's box is most often a note to the teacher."""
    for _, group in groupby(rows, lambda row: row.place.partition("_assignsubmission_")[0]):
        own = [(row, rough_word_count(row.cells["text"])) for row in group]
        in_files = [words for row, words in own if "_assignsubmission_file" in row.place]
        least = min(max(_SHORTEST_ESSAY, max(in_files) / 2), _LONGEST_NOTE) if in_files else 0
        for row, words in own:
            if "_assignsubmission_onlinetext" in row.place and words < least:
                log.info("Left out %s, a note of %d words that came with a file.", row.place, words)
            else:
                yield row


def _text_row(name: str, file: File, l1: str, author: str, encoding: str | None) -> Row:
    cells = {"file": name, "l1": l1, "author": author, "text": ""}
    if plain_suffix(file) not in (*TEXT_SUFFIXES, *UNREAD_FORMATS):
        return Row(name, cells, "is in no format that is read as one text. Save its text as .docx")
    if name.endswith("_link.html") and _CANVAS.match(name.rpartition("/")[2]):
        return Row(name, cells, "is only a link that the student handed in. Download the essay from there")
    try:
        return Row(name, cells | {"text": read_document(file, encoding)})
    except InputError as error:
        return Row(name, cells, str(error).removeprefix(f"{file} ").rstrip("."))


def files_table(files: Files, source: str, by_student: bool, encoding: str | None) -> Table:
    """A row for each text. With `by_student`, one that cannot be read has a row too, which says why."""
    handed_in = {*named_students(list(files)), *(n for n in files if plain_suffix(Path(n)) in UNREAD_FORMATS)}
    names = [name for name in files if is_text_file(name) or (by_student and name in handed_in)]
    others = sorted(files.keys() - names, key=_natural)
    if not files:
        raise InputError(f"{source} holds no texts or tables. Check the path.")
    if not names:
        what = UNREAD_FORMATS.get(plain_suffix(Path(others[0])), "in another format. Save it as .docx")
        raise InputError(f"{source} holds no texts or tables. {others[0]} is {what}.")
    note_passed_over(source, others, "its texts")
    owners = dict(zip(names, _owners(names, by_student, source), strict=True))
    rows = (_text_row(name, files[name], l1, author, encoding) for name, (l1, author) in owners.items())
    has_l1s = by_student or any(l1 for l1, _ in owners.values())  # a class list may give them later
    header = ["file", "l1", "author", "text"] if has_l1s else ["file", "author", "text"]
    return Table(header, _without_notes(rows), source, of_files=True)


def _by_pattern(names: Sequence[str], pattern: re.Pattern[str]) -> dict[str, tuple[str, int]]:
    found, ids = {}, defaultdict(set)
    for name in names:
        for at, part in enumerate(parts := name.split("/")):
            if match := pattern.match(part):
                found[name] = at, match
                ids[*parts[:at], match["name"]].add(match["id"])
                break
    # Moodle's number changes with the assignment, so it only tells namesakes apart.
    shared = {key[-1] for key, numbers in ids.items() if len(numbers) > 1}
    return {
        name: (f"{match['name']} ({match['id']})" if match["name"] in shared else match["name"], at)
        for name, (at, match) in found.items()
    }


def _by_title(names: Sequence[str]) -> dict[str, tuple[str, int]]:
    """Classroom calls each copy "Student - Title", and an upload "Title - Student". Most share the title."""
    halves = {name: PurePosixPath(name).stem.partition(" - ")[::2] for name in names}
    for side in (1, 0):
        [(title, count)] = Counter(pair[side] for pair in halves.values()).most_common(1) or [("", 0)]
        found = {name: pair[1 - side] for name, pair in halves.items() if pair[side] == title}
        # "Essay - draft" and "Essay - 2" name nobody.
        students = {one for one in found.values() if re.search(r"[^\W\d]", one)}
        if title and count > max(1, len(names) / 2) and len(students) > 0.75 * count:
            return {name: (student, name.count("/")) for name, student in found.items()}
    return {}


def named_students(names: Sequence[str], in_own_folders: bool = False) -> dict[str, tuple[str, int]]:
    """For each path that names a student: the student, and the number of folders above that name.

    Where each writer has a folder, only Moodle's names are sure enough to count for more.
    """
    by_moodle = _by_pattern(names, _MOODLE)
    return by_moodle if by_moodle or in_own_folders else _by_pattern(names, _CANVAS) or _by_title(names)
