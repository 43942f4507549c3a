"""Which column of a table holds which field of a document."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain
from typing import NamedTuple, TypeVar

from nativelang.core.errors import InputError, suggest
from nativelang.core.labels import tidy

PROSE_WORDS = 8
_MOST_COUNTED = 2000


def rough_word_count(cell: str) -> int:
    return len(cell.split(None, _MOST_COUNTED))


def mean_words(cells: Sequence[str]) -> float:
    """The mean words of the filled cells. A cell that is repeated counts once, so a task weighs little."""
    filled = [cell for cell in cells if cell.strip()]
    return sum(map(rough_word_count, set(filled))) / max(1, len(filled))


T = TypeVar("T")

HEADER_SEARCH_ROWS = 50
HEAD_CHARACTERS = 16_000_000
_SHOWN_CHARACTERS = 40  # of a header, in a list of them

# Headers that mean the essay and little else. A "comment" may be the teacher's, and "content" a mark.
_SURELY_TEXT = "text essay essaytext fulltext texts essays"
# Common headers for each field, likeliest first, as `header_key` leaves them.
_COMMON = {
    "text": f"{_SURELY_TEXT} response answer content body document composition "
    "writing post comment tweet message sentence transcript",
    "label": "l1 nativelanguage firstlanguage mothertongue nativelang l1language homelanguage native "
    "label labels language lang",
    "author": "author authorid writer writerid student studentid learner learnerid user userid username "
    "speaker speakerid participant participantid anonid candidate candidateid testtakerid studentname "
    "pupil pupilid studentnumber studentno studentcode learnercode candidatenumber authorname "
    "pupilname learnername fullname name emailaddress",
    "id": "id textid essayid docid documentid answerid postid tweetid filename file",
    "corpus": "corpus",
    "prompt": "prompt promptid essayprompt topic task taskid question questionid",
    "proficiency": "proficiency level cefr cefrlevel scorelevel levelid englishproficiency",
    "domain": "domain genre",
}
_GUESSES = {field: names.split() for field, names in _COMMON.items()}
# Beside a surname, any of these holds only the first name.
_FIRST_NAMES = "firstname givenname forename namefirst name studentname pupilname learnername student pupil"
_SURNAMES = "lastname surname familyname namelast"
_NOT_TEXT = re.compile("(?=.{,24}$).*(?:feedback|remark|teacher|prompt)|(?:notes?|question)$")
# What surrounds the name in "meta.l1", "Native language (L1)", "Q1: What is your L1?" and "Name2".
_WRAPPING = re.compile(
    r"(?i)^(?:\w+\.(?=\w)|(?:Q[\w.]+: )?(?:(?:what is |what['’]s )?your )?)|\([^()]*\)\W*$|(?<=name)2$"
)


class Unsure(InputError):
    """The user must choose the sheet or the text column. The `choices` come likeliest first."""

    def __init__(self, message: str, choices: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.choices = list(choices)


@dataclass(frozen=True)
class Columns:
    """What the user named. Whatever is not named is found, and a field named "" is not read."""

    text: tuple[str, ...] = ()
    label: str | None = None
    author: str | None = None
    id: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    prompt: str | None = None
    proficiency: str | None = None
    domain: tuple[str, ...] = ()
    header_row: int | None = None  # from 1, as a spreadsheet or an editor counts; 0 if there is none
    writers: tuple[str, ...] = ()  # names, in small letters, by which the authors' column may be found
    others: bool = False  # whether a document also gets "others": the row's further cells, as JSON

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


def peek(items: Iterable[T], count: int, cells: Callable[[T], dict[str, str]]) -> tuple[list[T], Iterator[T]]:
    """The first `count` items, or fewer if their cells are huge, and then all the items."""
    rest, head, size = iter(items), [], 0
    for item in rest:
        head.append(item)
        size += sum(map(len, cells(item).values()))
        if len(head) == count or size > HEAD_CHARACTERS:
            break
    return head, chain(head, rest)


@dataclass
class Table:
    header: list[str]
    rows: Iterator[Row]
    header_row: int | None = None
    sheet: str | None = None
    sheets: Sequence[str] = ()
    of_files: bool = False  # whether each row is a file, and the columns are ours

    @cached_property
    def sample(self) -> list[Row]:
        """The first rows, which `rows` still gives."""
        head, self.rows = peek(self.rows, HEADER_SEARCH_ROWS, lambda row: row.cells)
        return head


@lru_cache(maxsize=4096)
def header_key(name: str) -> str:
    """A header without its case, spaces and punctuation: "Student ID" is "student_id"."""
    return re.sub(r"[\W_]+", "", tidy(name).casefold()) or name.strip()


@lru_cache(maxsize=4096)
def _bare_key(cell: str) -> str:
    return header_key(_WRAPPING.sub("", cell))


def _matches(name: str, header: Sequence[str]) -> list[str]:
    wanted = header_key(name)
    return [cell for cell in header if header_key(cell) == wanted] or [
        cell for cell in header if _bare_key(cell) == wanted
    ]


def _matches_given(name: str, header: Sequence[str]) -> list[str]:
    """The headers that match a name that the user gave, which may be a question's code or opening words."""
    if name in header:
        return [name]
    is_long = len(name) >= _SHOWN_CHARACTERS // 2
    return _matches(name, header) or [
        cell
        for cell in header
        if cell.casefold().startswith(f"{name}: ".casefold())
        or (is_long and header_key(cell).startswith(header_key(name)))
    ]


def _named(field: str, header: Sequence[str], columns: Columns) -> list[str]:
    """The names that the user gave. A flag is cut at its commas, but a form's question may hold some."""
    parts, names = list(filter(None, columns.named(field))), []
    while parts:
        with_commas = [cell for cell in header if "," in cell]
        counts = range(len(parts), 1, -1)
        count = next((n for n in counts if _matches_given(", ".join(parts[:n]), with_commas)), 1)
        names.append(", ".join(parts[:count]))
        del parts[:count]
    return names


def _find(field: str, header: Sequence[str], columns: Columns) -> list[list[str]]:
    """The matching headers for each column that the field is made of."""
    if columns.named(field):
        return [_matches_given(name, header) for name in _named(field, header, columns)]
    taken = {
        cell for other in _GUESSES for name in columns.named(other) for cell in _matches_given(name, header)
    }
    free = [cell for cell in header if cell not in taken]
    keys = {*map(header_key, free), *map(_bare_key, free)}
    if {"starttime", "completiontime"} <= keys:  # Microsoft Forms adds the form's display language
        keys.discard("language")
    guess = next((name for name in _GUESSES[field] if name in keys), None)
    if field == "author" and guess in (None, "emailaddress", *_FIRST_NAMES.split()):
        parts = [next((n for n in names.split() if n in keys), "") for names in (_FIRST_NAMES, _SURNAMES)]
        if all(parts) and guess not in {"student", "pupil"} - {parts[0]}:  # which may be a number
            return [_matches(part, free) for part in parts]
        guess = guess or parts[0] or parts[1]
    return [_matches(guess, free)] if guess else []


def header_score(cells: Sequence[str], columns: Columns) -> int:
    """How much a row looks like the header: the fields that it names, with the text counting most."""
    short = [cell for cell in cells if len(cell) < 500 or columns.text]
    found = [field for field in _GUESSES if any(_find(field, short, columns))]
    return len(found) + (2 if "text" in found else 0)


def names_text(names: Sequence[str], columns: Columns | None = None) -> bool:
    """Whether one of these names would be taken for the column of texts."""
    return any(_find("text", names, columns or Columns()))


def is_predicted(header: Collection[str], columns: Columns) -> bool:
    """Whether the table is an output of `predict`, and its L1s would be read from the model's labels."""
    return "doubt" in header and "status" in header and _find("label", [*header], columns) == [["label"]]


def name_cells(cells: Iterable[str]) -> list[str]:
    """A header in which every column has a name of its own."""
    header: dict[str, None] = {}
    for number, cell in enumerate(cells, 1):
        name = tidy(cell) or f"column {number}"
        while name in header:
            name += f" ({number})"
        header[name] = None
    return list(header)


def _missing(field: str, header: Sequence[str], source: str) -> str:
    shown = (
        cell if len(cell) <= _SHOWN_CHARACTERS else f"{cell[:_SHOWN_CHARACTERS]}…" for cell in header[:20]
    )
    return (
        f"{source} has no {field} column among: {', '.join(shown)}. "
        f"Name it with --{field}-column, or add a header row."
    )


def _same_named(matches: list[str], header: Sequence[str]) -> list[str]:
    """The matches, with what `name_cells` makes of further columns of the same name."""
    twin = re.compile(re.escape(matches[0]) + r" \(\d+\)")
    return matches + [cell for cell in header if twin.fullmatch(cell)]


def _guess_text(table: Table, by_name: list[str], others: set[str], source: str) -> list[str]:
    """The column of texts by its name and its cells, and then any other that holds as much prose."""
    sizes = {
        name: mean_words([row.cells.get(name, "") for row in table.sample])
        for name in table.header
        if name in by_name or not (name in others or _NOT_TEXT.match(header_key(name)))
    }
    largest = max(sizes.values(), default=0)
    prose = [name for name, size in sizes.items() if size >= max(PROSE_WORDS, largest / 3)]
    prose.sort(key=lambda name: -sizes[name])
    if by_name:
        name, choices = by_name[0], list(dict.fromkeys(prose + by_name))
        is_sure = _bare_key(name) in _SURELY_TEXT.split()
        # An "Essay" of a few words, beside a column of long texts, may be the essay's title.
        if len(by_name) == 1 and is_sure and (name == "text" or sizes[name] >= min(PROSE_WORDS, largest / 4)):
            return list(dict.fromkeys(by_name + prose))
        if prose and not is_sure and 0 < sizes[name] < 2:  # marks
            choices = prose
    else:
        choices = prose
    if not choices:
        raise Unsure(_missing("text", table.header, source))
    if len(choices) > 1:
        listed = " and ".join(repr(name[:200]) for name in choices[:5])
        raise Unsure(f"{source} could have its texts in {listed}. Choose with --text-column.", choices)
    return choices


def is_feedback(name: str) -> bool:
    """Whether a column or a form's field is named for a teacher's words."""
    return bool(_NOT_TEXT.match(header_key(name).replace("comment", "feedback")))


def holds_essays(table: Table, columns: Columns) -> bool:
    """Whether a column surely holds texts. A class list may have comments on its students."""
    names = [name for name in table.header if not is_feedback(name)]
    sizes = (mean_words([row.cells.get(name, "") for row in table.sample]) for name in names)
    is_named = any(_matches_given(name, table.header) for name in columns.text or _SURELY_TEXT.split())
    return is_named or max(sizes, default=0) >= PROSE_WORDS


def _is_mark(name: str, table: Table) -> bool:
    """On a mark sheet, "Language" holds the marks for language."""
    sample = table.sample if header_key(name) == "language" else []  # a sample of documents is slow to read
    return bool(sample) and not any(map(str.isalpha, "".join(row.cells.get(name, "") for row in sample)))


def choose_by_header(
    header: list[str], columns: Columns, labelled: bool, source: str
) -> dict[str, list[str]]:
    chosen = {}
    for field in _GUESSES:
        found = _find(field, header, columns)
        if field == "label" and not labelled and not all(found):
            continue
        for name, matches in zip(_named(field, header, columns), found, strict=False):
            if not matches:
                raise InputError(f"{source} has no column {name!r}. {suggest(name, header[:50])}")
        for matches in found:
            twins = matches if columns.named(field) else _same_named(matches, header)
            if len(twins) > 1 and (columns.named(field) or (labelled and field in ("label", "author"))):
                raise InputError(
                    f"{source} has two {field} columns, {twins[0]!r} and {twins[1]!r}. "
                    f"Choose one with --{field}-column."
                )
        if found:
            chosen[field] = [matches[0] for matches in found]
    return chosen


def choose_columns(table: Table, columns: Columns, labelled: bool, source: str) -> dict[str, list[str]]:
    """The headers of each field that the table has, and under "rivals" other columns that hold long texts."""
    header, columns = table.header, Columns() if table.of_files else columns
    # Microsoft Forms leaves its own "Name" empty in an anonymous form, and calls the question "Name2".
    if "Name2" in header and not columns.author and not any(row.cells.get("Name") for row in table.sample):
        header = [name for name in header if name != "Name"]
    chosen = choose_by_header(header, columns, labelled, source)
    if not (columns.text or table.of_files):
        by_name = [
            name for matches in _find("text", header, columns) for name in _same_named(matches, header)
        ]
        others = {name for field, names in chosen.items() if columns.named(field) for name in names}
        text, *rivals = _guess_text(table, list(dict.fromkeys(by_name)), others, source)
        chosen = {field: names for field, names in chosen.items() if names != [text]}
        chosen |= {"text": [text], "rivals": rivals}
    if not (labelled or columns.label) and "label" in chosen and _is_mark(chosen["label"][0], table):
        del chosen["label"]
    if labelled and "label" not in chosen:
        raise InputError(_missing("label", header, source))
    return chosen
