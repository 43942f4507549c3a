"""Tables and their rows, and which column holds which field of a document."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain
from typing import NamedTuple, TypeVar

from nativelang.core import InputError, suggest
from nativelang.core.labels import tidy
from nativelang.core.word_lists import read_sections

T = TypeVar("T")
Chosen = dict[str, list[str]]  # for each field that a table has, the headers that it is read from

PROSE_WORDS = 8
HEADER_SEARCH_ROWS = 50
HEAD_CHARACTERS = 16_000_000
_SHOWN = 40  # characters of a header, in a list of them

_HEADERS = {field: names.split() for field, names in read_sections("headers").items()}
_SURELY_TEXT, _FIRST_NAMES, _SURNAMES = map(_HEADERS.pop, ("surely_text", "first_name", "surname"))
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
            raise InputError(f"There is no encoding {self.encoding!r}. Give one such as cp1250.") from None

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


@dataclass
class Table:
    header: list[str]
    rows: Iterator[Row]
    source: str = ""  # its name in messages
    prefix: str = ""  # of its row numbers, which start again in each table of an input
    header_row: int | None = None
    sheet: str | None = None
    sheets: Sequence[str] = ()
    of_files: bool = False  # whether each row is a file, and the columns are ours

    @cached_property
    def sample(self) -> list[Row]:
        """The first rows, which `rows` still gives."""
        head, self.rows = peek(self.rows, HEADER_SEARCH_ROWS, lambda row: row.cells)
        return head

    def filled(self, name: str) -> list[str]:
        return [row.cells[name] for row in self.sample if row.cells.get(name, "").strip()]

    def mean_words(self, name: str) -> float:
        """The mean words of a column's first cells. A repeated cell counts once, so a task weighs little."""
        return sum(map(rough_word_count, set(self.filled(name)))) / max(1, len(self.filled(name)))


def rough_word_count(cell: str) -> int:
    return len(cell.split(maxsplit=2000))


def peek(items: Iterable[T], count: int, cells: Callable[[T], dict[str, str]]) -> tuple[list[T], Iterator[T]]:
    """The first `count` items, or fewer if their cells are huge, and then all the items."""
    rest, head, size = iter(items), [], 0
    for item in rest:
        head.append(item)
        size += sum(map(len, cells(item).values()))
        if len(head) == count or size > HEAD_CHARACTERS:
            break
    return head, chain(head, rest)


def name_cells(cells: Iterable[str]) -> list[str]:
    """A header in which every column has a name of its own."""
    header: dict[str, None] = {}
    for number, cell in enumerate(cells, 1):
        name = tidy(cell) or f"column {number}"
        while name in header:
            name += f" ({number})"
        header[name] = None
    return list(header)


@lru_cache(maxsize=4096)
def header_key(name: str, bare: bool = False) -> str:
    """A header without its case, spaces and punctuation, and if `bare`, without what surrounds the name."""
    name = _WRAPPING.sub("", name) if bare else name
    return re.sub(r"[\W_]+", "", tidy(name).casefold()) or name.strip()


def _with_key(key: str, header: Sequence[str]) -> list[str]:
    whole = [cell for cell in header if header_key(cell) == key]
    return whole or [cell for cell in header if header_key(cell, bare=True) == key]


def _matches(name: str, header: Sequence[str]) -> list[str]:
    """The headers that match a name that the user gave, which may be a question's code or opening words."""
    if name in header:
        return [name]
    key, code = header_key(name), f"{name}: ".casefold()
    opened = [cell for cell in header if len(name) >= _SHOWN / 2 and header_key(cell).startswith(key)]
    return _with_key(key, header) or [c for c in header if c in opened or c.casefold().startswith(code)]


def _named(field: str, header: Sequence[str], columns: Columns) -> dict[str, list[str]]:
    """The matches of each name that the user gave. A flag is cut at commas, but a question may hold some."""
    parts, found = list(filter(None, columns.named(field))), {}
    while parts:
        with_commas = [cell for cell in header if "," in cell]
        count = next((n for n in range(len(parts), 1, -1) if _matches(", ".join(parts[:n]), with_commas)), 1)
        name, parts = ", ".join(parts[:count]), parts[count:]
        found[name] = _matches(name, header)
    return found


def _guessed_keys(field: str, keys: set[str]) -> list[str]:
    """The field's likeliest name among these, or a first name's and a surname's."""
    if {"starttime", "completiontime"} <= keys:  # Microsoft Forms adds the form's display language
        keys = keys - {"language"}
    guess = [key for key in _HEADERS[field] if key in keys][:1]
    if field != "author" or not {*guess} <= {"emailaddress", *_FIRST_NAMES}:
        return guess
    first, last = ([key for key in names if key in keys][:1] for names in (_FIRST_NAMES, _SURNAMES))
    is_number = guess in (["student"], ["pupil"]) and guess != first  # beside a first name and a surname
    return first + last if first and last and not is_number else guess or first or last


def find_field(field: str, header: Sequence[str], columns: Columns) -> dict[str, list[str]]:
    """The name of each column that the field is made of, with the headers that it could be."""
    if columns.named(field):
        return _named(field, header, columns)
    taken = {cell for other in _HEADERS for name in columns.named(other) for cell in _matches(name, header)}
    free = [cell for cell in header if cell not in taken]
    keys = {header_key(cell, bare) for cell in free for bare in (False, True)}
    found = {key: _with_key(key, free) for key in _guessed_keys(field, keys)}
    for matches in found.values():  # `name_cells` numbers further columns of the same name
        twin = re.compile(re.escape(matches[0]) + r" \(\d+\)")
        matches += [cell for cell in header if twin.fullmatch(cell)]
    return found


def names_text(names: Sequence[str], columns: Columns) -> bool:
    """Whether one of these names would be taken for the column of texts."""
    return any(find_field("text", names, columns).values())


def header_score(cells: Sequence[str], columns: Columns) -> int:
    """How much a row looks like the header: 3 if it names the text, and 1 for each other field."""
    short = [cell for cell in cells if len(cell) < 500 or columns.text]
    found = (field for field in _HEADERS if any(find_field(field, short, columns).values()))
    return sum(3 if field == "text" else 1 for field in found)


def is_predicted(header: Collection[str], columns: Columns) -> bool:
    """Whether the table is an output of `predict`, and its L1s would be read from the model's labels."""
    is_output = "doubt" in header and "status" in header
    return is_output and any("label" in one for one in find_field("label", [*header], columns).values())


def is_feedback(name: str) -> bool:
    """Whether a column or a form's field is named for a teacher's words."""
    return bool(_NOT_TEXT.match(header_key(name).replace("comment", "feedback")))


def holds_essays(table: Table, columns: Columns) -> bool:
    """Whether a column surely holds texts. A class list may have comments on its students."""
    is_named = any(_matches(name, table.header) for name in columns.text or _SURELY_TEXT)
    return is_named or any(table.mean_words(n) >= PROSE_WORDS for n in table.header if not is_feedback(n))


def _missing(field: str, table: Table) -> str:
    if table.of_files:
        return f"{table.source} gives no L1s. Give a table, or a folder with a subfolder for each L1."
    shown = ", ".join(cell if len(cell) <= _SHOWN else f"{cell[:_SHOWN]}…" for cell in table.header[:20])
    remedy = f"Name it with --{field}-column, or add a header row."
    return f"{table.source} has no {field} column among: {shown}. {remedy}"


def _guess_text(table: Table, by_name: list[str], taken: set[str]) -> list[str]:
    """The column of texts by its name and its cells, and then any other that holds as much prose."""
    free = (n for n in table.header if n in by_name or not (n in taken or _NOT_TEXT.match(header_key(n))))
    sizes = {name: table.mean_words(name) for name in free}
    largest = max(sizes.values(), default=0)
    prose = [name for name, size in sizes.items() if size >= max(PROSE_WORDS, largest / 3)]
    prose.sort(key=lambda name: -sizes[name])
    if by_name:
        name, is_sure = by_name[0], header_key(by_name[0], bare=True) in _SURELY_TEXT
        # An "Essay" of a few words, beside a column of long texts, may be the essay's title.
        if len(by_name) == 1 and is_sure and (name == "text" or sizes[name] >= min(PROSE_WORDS, largest / 4)):
            return list(dict.fromkeys(by_name + prose))
        if prose and not is_sure and 0 < sizes[name] < 2:  # it holds marks
            by_name = []
    if not (choices := list(dict.fromkeys(prose + by_name))):
        raise Unsure(_missing("text", table))
    if len(choices) > 1:
        listed = " and ".join(repr(name[:200]) for name in choices[:5])
        raise Unsure(f"{table.source} could have its texts in {listed}. Choose with --text-column.", choices)
    return choices


def _by_header(field: str, header: list[str], columns: Columns, needed: bool, source: str) -> list[str]:
    """The headers of one field. A field that is `needed` may not be guessed among several."""
    found = find_field(field, header, columns)
    if field == "label" and not needed and not all(found.values()):
        return []
    for name, matches in found.items():
        if not matches:
            raise InputError(f"{source} has no column {name!r}. {suggest(name, header[:50])}")
        if len(matches) > 1 and (needed or columns.named(field)):
            both = f"{matches[0]!r} and {matches[1]!r}"
            raise InputError(f"{source} has two {field} columns, {both}. Choose one with --{field}-column.")
    return [matches[0] for matches in found.values()]


def choose_columns(table: Table, columns: Columns, labelled: bool) -> tuple[Chosen, list[str]]:
    """The headers of each field that the table has, and other columns that hold long texts."""
    header, columns = table.header, Columns(("text",)) if table.of_files else columns
    # Microsoft Forms leaves its own "Name" empty in an anonymous form, and calls the question "Name2".
    if "Name2" in header and not columns.author and not table.filled("Name"):
        header = [name for name in header if name != "Name"]
    needed = ("label", "author") if labelled else ()
    chosen = {field: _by_header(field, header, columns, field in needed, table.source) for field in _HEADERS}
    rivals: list[str] = []
    if not columns.text:
        taken = {name for field, names in chosen.items() if columns.named(field) for name in names}
        text, *rivals = _guess_text(table, list(chain(*find_field("text", header, columns).values())), taken)
        chosen = {field: names for field, names in chosen.items() if names != [text]} | {"text": [text]}
    if labelled and not chosen.get("label"):
        raise InputError(_missing("label", table))
    # On a mark sheet, "Language" holds the marks for language.
    guess = "" if labelled or columns.label else "".join(chosen.get("label", ()))
    if header_key(guess) == "language" and not any(map(str.isalpha, "".join(table.filled(guess)))):
        del chosen["label"]
    return {field: names for field, names in chosen.items() if names}, rivals
