"""Which rows are one student's, for every command and for the page."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from nativelang.core.errors import InputError
from nativelang.core.labels import languages_in, normalise_label, tidy
from nativelang.core.progress import log
from nativelang.readers.columns import Record, Table, header_key

_SUMMARY = re.compile(r"(?i)(?:(?:class|grand|overall) )?(?:average|avg|mean|median|total|sum|max|min)s?\W*")
# Headers of the columns that tell namesakes apart.
_IDENTITY = re.compile(r"email(?:address)?|(?:student|pupil|learner)(?:id|number|no)|idnumber|class|surname")
_LONGEST_NAME = 5  # words
_SHOWN = 5  # names, in a note


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:_SHOWN]) + (f" and {len(names) - _SHOWN} more" if len(names) > _SHOWN else "")


def is_summary(record: Record) -> bool:
    """Whether a sheet's row holds the class's average or total. "Min" with no marks is a student."""
    if any(map(str.isalpha, (record.document["text"] or "").removeprefix("#DIV"))):
        return False
    first, *figures = [cell.strip() for cell in record.cells.values() if cell.strip()] or [""]
    return (
        bool(_SUMMARY.fullmatch(first)) and (bool(figures) or len(first) > 3) and not record.document["label"]
    )


def _named_once(records: Sequence[Record]) -> bool:
    """Whether each name stands only on its student's first row. A few blanks are forgotten names."""
    authors = [record.document["author"] for record in records if record.document["text"]]
    names = list(filter(None, authors))
    continued = sum(bool(name and not below) for name, below in pairwise(authors))
    is_common = len(authors) - len(names) > 1 and continued >= len(names) / 2
    return is_common and bool(authors[0]) and len(set(names)) == len(names)


def sheet_students(head: Sequence[Record], records: Iterable[Record], source: str) -> Iterator[Record]:
    """A sheet's rows without its totals, and with the names that it leaves implied, going by its `head`."""
    implied = _named_once(head)
    if implied:
        log.warning(
            "%s names a student only once, so each row with no name is taken for the student above it. "
            "If that is wrong, put a name in every row.",
            source,
        )
    author = label = None
    for record in records:
        document = record.document
        if is_summary(record):
            log.info("%s: left out a row of totals or averages, which is no student's.", source)
            continue
        if implied and not document["author"] and document["label"] in (None, label):
            document.update(author=author, label=label)
        author, label = document["author"], document["label"]
        yield record


def _conflict(name: str, rows: Sequence[Record]) -> str | None:
    """What shows that the rows under one name are by different people."""
    labels = sorted({label for row in rows if (label := row.document.get("label"))})
    if len({frozenset(languages_in(label) or [label.casefold()]) for label in labels}) > 1:
        return f"the first languages {_some(labels)}"
    if re.search(r"[\d@]", name):  # an id or an address is one person's, in whichever class
        return None
    values = defaultdict(set)
    for header, cell in (pair for row in rows for pair in row.cells.items()):
        if _IDENTITY.fullmatch(header_key(header)) and cell.strip():
            values[header].add(tidy(cell).casefold())
    return next((f"different values of {header!r}" for header in values if len(values[header]) > 1), None)


def pool_students(records: Sequence[Record]) -> list[Record]:
    """The records, in which those with the same author are one student's, to be judged together.

    A row is judged alone, and has no author, if it has no name or if its name is shown to be several people's.
    """
    by_name = defaultdict(list)
    for record in records:
        by_name[(record.document["author"] or "").casefold()].append(record)
    if (nameless := by_name.pop("", [])) and not by_name:
        raise InputError(
            "The input names no authors to pool by. Name their column with --author-column, "
            "or put each one's files in a folder."
        )
    if nameless:
        log.warning("%d row(s) have no name, so each of them is judged alone.", len(nameless))
    students = {}
    for key, rows in by_name.items():
        name = str(rows[0].document["author"])
        if conflict := _conflict(name, rows):
            log.warning(
                f"The {len(rows)} rows of {name} have {conflict}, so they may be by different people, "
                "and each is judged alone. Give each person a name of their own."
            )
        else:
            students[key] = name
    if pooled := [f"{name} ({len(by_name[key])})" for key, name in students.items() if len(by_name[key]) > 1]:
        log.info("Judged together the texts of %s. Check that each name is one person's.", _some(pooled))
    authors = (students.get((record.document["author"] or "").casefold()) for record in records)
    return [
        replace(record, document=record.document | {"author": author})
        for record, author in zip(records, authors, strict=True)
    ]


def _words(name: str) -> list[str]:
    """Without case or accents, which file names often lose."""
    letters = unicodedata.normalize("NFKD", name.casefold())
    return re.findall(r"[^\W_]+", "".join(letter for letter in letters if not unicodedata.combining(letter)))


class ClassList:
    """The L1s from sheets of students that come with their essays."""

    def __init__(self) -> None:
        self._students: defaultdict[str, set[tuple[str, str]]] = defaultdict(set)
        self.unmatched: list[str] = []

    def add(self, table: Table, names: Sequence[str], label: str) -> None:
        """Take in a table, with the headers of its students' names and of their L1s."""
        for _, cells, _ in table.rows:
            name = tidy(" ".join(cells[header] for header in names))
            words = _words(name)[:_LONGEST_NAME]
            for at in range(len(words)):  # the surname may come first, as in Canvas's "ruizana"
                self._students["".join(words[at:] + words[:at])].add((name, normalise_label(cells[label])))

    def _find(self, name: str) -> set[tuple[str, str]]:
        """The students with the longest name that is a part of this one."""
        words = _words(name)
        for length in range(_LONGEST_NAME, 0, -1):
            runs = ("".join(words[at : at + length]) for at in range(len(words) - length + 1))
            if found := {student for run in runs for student in self._students.get(run, ())}:
                return found
        return set()

    def complete(self, record: Record) -> None:
        """Give a record its student's name and L1, if its author or its file's name fits just one."""
        document = record.document
        if not self._students or document["label"]:
            return
        name = document["author"] or record.cells.get("file", "")
        if len(found := self._find(name)) != 1:
            self.unmatched.append(name or f"row {document['id']}")
            return
        [(student, label)] = found
        document.update(author=document["author"] or student, label=label or None)
        if "file" in record.cells and "l1" in record.cells:
            record.cells.update(author=str(document["author"]), l1=label)

    def note_unmatched(self) -> None:
        if self.unmatched:
            log.warning("No one name in the class list fits %s.", _some(self.unmatched))
