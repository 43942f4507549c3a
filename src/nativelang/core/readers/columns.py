"""Which column of a table holds which field of a document."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from nativelang.core.errors import InputError, suggest
from nativelang.core.labels import tidy

HEADER_SEARCH_ROWS = 50

# Common headers for each field, likeliest first, as `header_key` leaves them.
_COMMON = {
    "text": "text essay essaytext fulltext texts essays response answer content body document composition "
    "writing post comment tweet message sentence transcript",
    "label": "l1 nativelanguage firstlanguage mothertongue nativelang l1language homelanguage native "
    "label labels language lang",
    "author": "author authorid writer writerid student studentid learner learnerid user userid username "
    "speaker speakerid participant participantid anonid candidate candidateid testtakerid studentname "
    "pupil pupilid studentnumber studentno studentcode learnercode candidatenumber authorname "
    "pupilname learnername fullname name",
    "id": "id textid essayid docid documentid answerid postid tweetid filename file",
    "corpus": "corpus",
    "prompt": "prompt promptid essayprompt topic task taskid question questionid",
    "proficiency": "proficiency level cefr cefrlevel scorelevel levelid englishproficiency",
    "domain": "domain genre",
}
_GUESSES = {field: names.split() for field, names in _COMMON.items()}


@dataclass(frozen=True)
class Columns:
    """The columns, sheet and encoding that the user named. Whatever is not named is found."""

    text: tuple[str, ...] = ()
    label: str | None = None
    author: str | None = None
    id: str | None = None
    sheet: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        try:
            "a".encode(self.encoding or "ascii")
        except (LookupError, ValueError):
            raise InputError(
                f"There is no encoding {self.encoding!r}. Give one such as utf-8, cp1250, cp1251 or gb18030."
            ) from None

    def named(self, field: str) -> tuple[str, ...]:
        name = getattr(self, field, None)
        return (name,) if isinstance(name, str) else tuple(name or ())


@dataclass(frozen=True)
class Record:
    """One row or file of the input."""

    document: dict[str, str | None]  # by core.documents.FIELDS; the text is not cleaned yet
    cells: dict[str, str]  # the row's own columns, by header
    problem: str | None = None  # why the row could not be read, with its file and place
    numbered: bool = False  # whether the row had no id, and got its number instead


class Row(NamedTuple):
    """What each format's reader yields."""

    place: str  # such as "line 7"
    cells: dict[str, str]
    problem: str | None = None


class Table(NamedTuple):
    header: list[str]
    rows: Iterator[Row]


def header_key(name: str) -> str:
    """A header without its case, spaces and punctuation: "Student ID" is "student_id"."""
    return re.sub(r"[\W_]+", "", tidy(name).casefold()) or name.strip()


def _matches(name: str, header: Sequence[str]) -> list[str]:
    wanted = header_key(name)
    # The second try finds "meta.l1" in nested JSON, and "Native language (L1)" on a form.
    return [cell for cell in header if header_key(cell) == wanted] or [
        cell for cell in header if header_key(re.sub(r"^\w+\.(?=\w)|\([^()]*\)\s*$", "", cell)) == wanted
    ]


def _named(field: str, header: Sequence[str], columns: Columns) -> list[str]:
    """The names that the user gave. A flag is cut at its commas, but a form's question may hold some."""
    parts, names = list(columns.named(field)), []
    while parts:
        with_commas = [cell for cell in header if "," in cell]
        counts = range(len(parts), 1, -1)
        count = next((n for n in counts if _matches(", ".join(parts[:n]), with_commas)), 1)
        names.append(", ".join(parts[:count]))
        del parts[:count]
    return names


def _find(field: str, header: Sequence[str], columns: Columns) -> list[list[str]]:
    """The matching headers for each column that the field is made of."""
    if names := _named(field, header, columns):
        return [[name] if header.count(name) == 1 else _matches(name, header) for name in names]
    taken = {header_key(name) for other in _GUESSES for name in columns.named(other)}
    free = [cell for cell in header if header_key(cell) not in taken]
    keys = {header_key(part) for cell in free for part in (cell, *re.split(r"[.(]", cell))}
    guesses = (_matches(name, free) for name in _GUESSES[field] if name in keys)
    return next(([found] for found in guesses if found), [])


def header_score(cells: Sequence[str], columns: Columns) -> int:
    """How much a row looks like the header: the fields that it names, with the text counting most."""
    short = [cell for cell in cells if len(cell) < 500]
    found = [field for field in _GUESSES if any(_find(field, short, columns))]
    return len(found) + 2 * ("text" in found)


def names_text(names: Sequence[str]) -> bool:
    """Whether one of these names would be taken for the column of texts."""
    return any(_find("text", names, Columns()))


def name_cells(cells: Iterable[str]) -> list[str]:
    """A header in which every column has a name of its own."""
    header: list[str] = []
    for number, cell in enumerate(cells, 1):
        name = tidy(cell) or f"column {number}"
        header.append(f"{name} ({number})" if name in header else name)
    return header


def choose_columns(
    header: Sequence[str], columns: Columns, labelled: bool, source: str
) -> dict[str, list[str]]:
    """The headers that each field is read from. Fields that the table lacks are left out."""
    shown = ", ".join(cell[:30] for cell in header[:20])
    chosen = {}
    for field in _GUESSES:
        found = _find(field, header, columns)
        needed = field == "text" or (field == "label" and labelled)
        if field == "label" and not labelled and not all(found):
            continue
        for name, matches in zip(_named(field, header, columns), found, strict=False):
            if not matches:
                raise InputError(f"{source} has no column {name!r}. {suggest(name, header[:50])}")
        if needed and not found:
            raise InputError(
                f"{source} has no {field} column among: {shown}. "
                f"Name it with --{field}-column, or add a header row."
            )
        for matches in found:
            twins = matches + [cell for cell in header if re.fullmatch(_twin(matches[0]), cell)]
            if len(twins) > 1 and (needed or field == "author"):
                raise InputError(
                    f"{source} has two {field} columns, {twins[0]!r} and {twins[1]!r}. Rename one of them."
                )
        if found:
            chosen[field] = [matches[0] for matches in found]
    return chosen


def _twin(name: str) -> str:
    """What `name_cells` makes of a second column with this name."""
    return re.escape(name) + r" \(\d+\)"
