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

from nativelang.core.errors import InputError
from nativelang.core.labels import LANGUAGES, normalise_label
from nativelang.core.limits import MAX_NESTING
from nativelang.core.progress import log
from nativelang.readers.columns import Row, Table, rough_word_count
from nativelang.readers.documents import DOCUMENT_SUFFIXES, UNREAD_FORMATS, read_document
from nativelang.readers.streams import File, Stream, open_bytes, plain_suffix

TEXT_SUFFIXES = (".txt", *DOCUMENT_SUFFIXES)
_CLUTTER = re.compile(r"\.|~\$|__MACOSX$|thumbs\.db$|desktop\.ini$", re.IGNORECASE)
_ROOT = re.compile(r"^(?:\.{0,2}[/\\])+")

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
    students = named_students(list(files)).keys() if files else ()
    return set(students) if any(map(is_text_file, students)) else set()


def note_passed_over(source: object, others: list[str], taken: str) -> None:
    if others:
        log.warning(
            "%s: read %s, and passed over %d file(s), such as %s.", source, taken, len(others), others[0]
        )


def _owners(names: list[str], by_student: bool, source: object) -> Iterator[dict[str, str]]:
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
        *folders, _ = name.split("/")
        if name in students:
            author, depth = students[name]
            # German/"Essay - Anna" and French/"Essay - Anna" are two writers.
            folders = folders[:depth] if are_l1s else []
            author = "/".join([*folders[:1], author])
        elif are_authors:
            author = "/".join(folders[:2]) if len(folders) > 1 else ""
        else:
            author = "" if are_l1s else "/".join(folders[:1])
        yield {"file": name, "l1": "".join(folders[:1]) if are_l1s else "", "author": author}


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


def _text_row(file: File, cells: dict[str, str], encoding: str | None) -> Row:
    try:
        if plain_suffix(file) not in (*TEXT_SUFFIXES, *UNREAD_FORMATS):
            raise InputError("is in no format that is read as one text. Save its text as .docx")
        if _CANVAS.match(name := cells["file"].rpartition("/")[2]) and name.endswith("_link.html"):
            raise InputError("is only a link that the student handed in. Download the essay from there")
        return Row(cells["file"], cells | {"text": read_document(file, encoding)})
    except InputError as error:
        return Row(cells["file"], cells | {"text": ""}, str(error).removeprefix(f"{file} ").rstrip("."))


def files_table(
    files: Files, source: object, labelled: bool, by_student: bool, encoding: str | None
) -> Table:
    """A row for each text. With `by_student`, one that cannot be read has a row too, which says why."""
    handed_in = named_students(list(files)) if by_student and files else {}
    unread = UNREAD_FORMATS if by_student else {}
    names = [
        name
        for name in files
        if is_text_file(name) or name in handed_in or plain_suffix(Path(name)) in unread
    ]
    others = sorted(files.keys() - names, key=_natural)
    if not (names or others):
        raise InputError(f"{source} holds no texts or tables. Check the path.")
    if not names:
        what = UNREAD_FORMATS.get(plain_suffix(Path(others[0])), "in another format. Save it as .docx")
        raise InputError(f"{source} holds no texts or tables. {others[0]} is {what}.")
    note_passed_over(source, others, "its texts")
    owners = list(_owners(names, by_student, source))
    if labelled and not any(owner["l1"] for owner in owners):
        raise InputError(
            f"{source} has no subfolders for L1s. Put each L1's texts in a subfolder with its name."
        )
    rows = (_text_row(files[owner["file"]], owner, encoding) for owner in owners)
    return Table(["file", "l1", "author", "text"], _without_notes(rows), of_files=True)


_MOODLE = re.compile(r"(?P<name>.+?)_(?P<id>\d+)_assignsubmission_")  # on a folder or a file
# A student's or a group's name in small letters, and its number. Anonymous grading gives only a code.
_CANVAS = re.compile(
    r"(?:LATE_)?(?P<name>(?P<anonymous>anon_[^\W_]+)|(?!\d+_)[^\sA-Z_.]+)(?(anonymous)|(?:_LATE)?_(?P<id>\d+))"
    r"_(?:\d{3,}_.+|(?:text|link)\.html)$"
)


def _by_pattern(names: Sequence[str], pattern: re.Pattern[str]) -> dict[str, tuple[str, int]]:
    found, ids = {}, defaultdict(set)
    for name in names:
        parts = name.split("/")
        matches = ((at, pattern.match(part)) for at, part in enumerate(parts))
        if pair := next(((at, match) for at, match in matches if match), None):
            at, match = found[name] = pair
            ids[*parts[:at], match["name"]].add(match["id"])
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
        [(title, count)] = Counter(pair[side] for pair in halves.values()).most_common(1)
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
