"""Reasons in plain words: the wordings in a text that are known to come from a first language.

They are found by patterns, apart from any model, and change no score. RE2 does the matching, since it
takes linear time for every pattern, a user's own included.
"""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import re2

from nativelang.core import InputError
from nativelang.core.labels import languages_in, normalise_label
from nativelang.core.word_lists import read_sections
from nativelang.readers.streams import read_lines
from nativelang.text.own_words import Passage

SHIPPED = Path(__file__).with_name("patterns.tsv")
COLUMNS = ("labels", "pattern", "kind", "example", "reason", "standard", "unless", "confirmed")
KINDS = ("error", "overuse")

_SENTENCE_START = r"^\s*|[.!?]\s+|\n\s*"
# Each keeps the text's length, so a match's place holds for the text as it was given.
_PLAIN = str.maketrans("’‘´`\xa0", "'''' ")
_WRAP = re.compile(r"(?<=\w) ?\r?\n(?=[a-z])")  # as in a PDF, where it starts no sentence
_LONGEST_WORD = 30


@dataclass(frozen=True)
class Reason:
    """One place where a pattern matches. `text` is `given[start:end]`."""

    start: int
    end: int
    text: str
    labels: list[str]  # the L1s whose speakers tend to write this
    reason: str
    kind: str  # "error", or "overuse" for a correct wording that these writers favour
    example: str
    standard: str  # the example in standard English
    confirmed: bool  # whether real learners of these L1s were seen to write it more than others


@dataclass(frozen=True)
class Pattern:
    """One row of a patterns file."""

    labels: tuple[str, ...]
    pattern: str
    kind: str
    example: str = ""
    reason: str = ""
    standard: str = ""
    unless: str = ""  # a match does not count where it overlaps a match of this
    confirmed: str = ""  # the corpora that confirm it

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Where it matches in a text that `matchable` has prepared."""
        found = [match.span() for match in _compiled(self.pattern).finditer(text) if match.group()]
        if not (found and self.unless):
            return found
        excepted = bytearray(len(text))
        for match in _compiled(self.unless).finditer(text):
            excepted[match.start() : match.end()] = b"\1" * len(match.group())
        return [(start, end) for start, end in found if not any(excepted[start:end])]


@cache
def _word_classes() -> dict[str, str]:
    sections = read_sections("word_classes")
    classes = {name: "|".join(word.strip() for word in words.split(",")) for name, words in sections.items()}
    return classes | {"start": _SENTENCE_START}


@cache
def _compiled(pattern: str) -> re2._Regexp:
    """A pattern ignores case, and `<name>` in it stands for any word of that class."""
    for name, words in _word_classes().items():
        pattern = pattern.replace(f"<{name}>", f"(?:{words})")
    options = re2.Options()
    options.case_sensitive, options.log_errors = False, False
    return re2.compile(pattern, options)


def _parse(cells: list[str], place: str) -> Pattern:
    if not 3 <= len(cells) <= len(COLUMNS) or cells[2].lower() not in KINDS or not all(cells[:2]):
        raise InputError(
            f"{place} is no pattern. Give the L1s, a regular expression, and error or overuse, "
            "with tabs between them."
        )
    labels = tuple(normalise_label(label) for label in cells[0].split(",") if label.strip())
    pattern = Pattern(labels, cells[1], cells[2].lower(), *cells[3:])
    try:
        _compiled(pattern.pattern), _compiled(pattern.unless)
    except re2.error as error:
        raise InputError(
            f"{place} has a faulty regular expression ({error.args[0].decode()}). Use RE2's syntax. "
            "In place of a look-ahead or look-behind, put the exception in the column unless."
        ) from None
    return pattern


def read_patterns(path: Path) -> list[Pattern]:
    """The patterns of a tab-separated file with the COLUMNS. Its header and last columns may be left out."""
    patterns = []
    for number, line in enumerate(read_lines(path), 1):
        # A line at a time, so that a stray quotation mark cannot swallow the rows below it.
        cells = [cell.strip() for cell in next(csv.reader([line.rstrip("\r\n")], delimiter="\t"))]
        if any(cells) and not cells[0].startswith("#") and cells[0].lower() != COLUMNS[0]:
            patterns.append(_parse(cells, f"Row {number} of {path}"))
    if not patterns:
        raise InputError(f"{path} has no patterns. Give one on each row.")
    return patterns


@cache
def shipped_patterns() -> list[Pattern]:
    """The patterns that come with the package."""
    return read_patterns(SHIPPED)


def matchable(text: str) -> str:
    """The text with plain apostrophes, unwrapped lines and no stray surrogates. No word moves."""
    unwrapped = _WRAP.sub(lambda wrap: " " * len(wrap[0]), text)
    return unwrapped.translate(_PLAIN).encode(errors="replace").decode()


def _whole_words(text: str, start: int, end: int) -> tuple[int, int]:
    """A match from its first word to its last, without the end of the sentence before it."""
    start = end - len(re.sub(r"^[.!?]?\s+(?=\S)", "", text[start:end]))
    end = start + len(text[start:end].rstrip() or text[start:end])
    if text[start].isalpha():
        start -= len(re.findall(r"\w*\Z", text[max(0, start - _LONGEST_WORD) : start])[0])
    if text[end - 1].isalpha():
        end += len(re.findall(r"^\w*", text[end : end + _LONGEST_WORD])[0])
    return start, end


def find_matches(text: str, patterns: Sequence[Pattern]) -> Iterator[tuple[Pattern, int, int]]:
    """Each match of each pattern, with its start and end in the text."""
    plain = matchable(text)
    encoded = plain.encode()  # most patterns do not match, which bytes tell much faster
    for pattern in patterns:
        if _compiled(pattern.pattern).search(encoded):
            for start, end in pattern.spans(plain):
                yield pattern, *_whole_words(plain, start, end)


def find_reasons(text: str, set_aside: Iterable[Passage] = ()) -> list[Reason]:
    """The matches of the shipped patterns outside the passages `set_aside`, in order. They may overlap."""
    foreign = bytearray(len(text))
    for passage in set_aside:
        foreign[passage.start : passage.end] = b"\1" * (passage.end - passage.start)
    reasons = []
    for one, start, end in find_matches(text, shipped_patterns()):
        if not any(foreign[start:end]):
            told = one.reason, one.kind, one.example, one.standard
            reasons.append(Reason(start, end, text[start:end], list(one.labels), *told, bool(one.confirmed)))
    return sorted(reasons, key=lambda reason: (reason.start, reason.end))


def by_pattern(reasons: Iterable[Reason]) -> list[list[Reason]]:
    """The matches of each pattern. Errors come first, and among them those that real learners confirm."""
    groups: dict[tuple[str, str], list[Reason]] = {}
    for reason in sorted(reasons, key=lambda reason: (reason.kind != "error", not reason.confirmed)):
        groups.setdefault((reason.reason, reason.example), []).append(reason)
    return list(groups.values())


def take_sides(reasons: Sequence[Reason], label: str) -> tuple[list[Reason], list[Reason]]:
    """The reasons for an L1, and those against it: wordings that only other L1s are known for."""
    names = {label, *languages_in(label)}  # the patterns know Chinese, and a model may know Mandarin
    supporting = [reason for reason in reasons if names.intersection(reason.labels)]
    explained = {place for reason in supporting for place in range(reason.start, reason.end)}
    return supporting, [reason for reason in reasons if explained.isdisjoint(range(reason.start, reason.end))]
