"""Which rows are one student's, for every command and for the page."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from nativelang.core import InputError, log
from nativelang.core.labels import languages_in, normalise_label, tidy
from nativelang.readers.columns import Columns, Record, Table, find_field, header_key, holds_essays

# Headers of the columns that tell namesakes apart.
_IDENTITY = re.compile(r"email(?:address)?|(?:student|pupil|learner)(?:id|number|no)|idnumber|class|surname")
_LONGEST_NAME = 5  # words


def _conflict(name: str, rows: Sequence[Record]) -> str | None:
    """What shows that the rows under one name are by different people."""
    labels = sorted({label for row in rows if (label := row.document.get("label"))})
    if len({frozenset(languages_in(label) or [label.casefold()]) for label in labels}) > 1:
        return f"the first languages {' and '.join(labels)}"
    if re.search(r"[\d@]", name):  # an id or an address is one person's, in whichever class
        return None
    values = defaultdict(set)
    for header, cell in (pair for row in rows for pair in row.cells.items()):
        if _IDENTITY.fullmatch(header_key(header)) and cell.strip():
            values[header].add(tidy(cell).casefold())
    return next((f"different values of {header!r}" for header in values if len(values[header]) > 1), None)


def pool_students(records: Sequence[Record]) -> list[Record]:
    """Copies of the records, in which those with the same author are one student's, to be judged together.

    A row with no name is judged alone. So are rows under a name that several people share, which is numbered.
    """
    records = [replace(record, document=dict(record.document)) for record in records]
    by_name = defaultdict(list)
    for record in records:
        by_name[(record.document["author"] or "").casefold()].append(record)
    if (nameless := by_name.pop("", [])) and not by_name:
        raise InputError(
            "The input names no authors to pool by. Name their column with --author-column, "
            "or put each one's files in a folder."
        )
    log.info("Pooled the rows under %d name(s). Check that no two people share one.", len(by_name))
    if nameless:
        log.warning("%d row(s) have no name, so each is judged alone. Put one in every row.", len(nameless))
    for rows in by_name.values():
        name = str(rows[0].document["author"])
        if conflict := _conflict(name, rows):
            log.warning(
                f"The {len(rows)} rows of {name} have {conflict}, so they may be by different people, "
                "and each is judged alone. Give each person a name of their own."
            )
        for number, row in enumerate(rows, 1):
            row.document["author"] = f"{name} #{number}" if conflict else name
    return records


def _words(name: str) -> list[str]:
    """Without case or accents, which file names often lose."""
    letters = unicodedata.normalize("NFKD", name.casefold())
    return re.findall(r"[^\W_]+", "".join(letter for letter in letters if not unicodedata.combining(letter)))


class ClassList:
    """The L1s from sheets of students that come with their essays."""

    def __init__(self) -> None:
        self._students: defaultdict[str, set[tuple[str, ...]]] = defaultdict(set)  # name, L1 and row

    def take(self, table: Table, columns: Columns) -> bool:
        """Take in a table if it has students and their L1s but no essays, and say whether it did."""
        found = (find_field(field, table.header, Columns()).values() for field in ("author", "id", "label"))
        authors, ids, labels = ([matches[0] for matches in parts] for parts in found)
        if not (authors or ids) or not labels or holds_essays(table, columns):
            return False
        log.info("%s is a class list. Took the students' first languages from it.", table.source)
        for place, cells, _ in table.rows:
            name = tidy(" ".join(cells[header] for header in authors or ids))
            words, label = _words(name)[:_LONGEST_NAME], normalise_label(cells[labels[0]])
            for at in range(len(words)):  # the surname may come first, as in Canvas's "ruizana"
                self._students["".join(words[at:] + words[:at])].add((name, label, place))
        return True

    def _find(self, name: str) -> set[tuple[str, ...]]:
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
            log.warning("No one name in the class list fits %s.", name or f"row {document['id']}")
            return
        [(student, label, _)] = found
        document.update(author=document["author"] or student, label=label or None)
        if "file" in record.cells and "l1" in record.cells:
            record.cells.update(author=str(document["author"]), l1=label)
