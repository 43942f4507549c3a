"""The same words as other people and programs would type them. A text always gets the same result."""

import html
import re
import textwrap
import zlib
from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")

_NAMES = ("Alex Example", "Robin Q. Sample", "Kim Placeholder", "Sam Testcase")
_CLASSES = ("English 101", "Writing 4B", "ESL 052, Section 3", "Academic Writing")
_DATES = ("12 March 2024", "Oct. 3rd, 2019", "03/12/24", "2021-11-05", "Monday, 7.2.2022")
_HEADINGS = (
    "{0}\nProfessor Invented\n{1}\n{2}\n",
    "Name: {0}\nClass: {1}\nDate: {2}\n\n",
    "Name: {0}    Class: {1}    Date: {2}\n",
    "{0}\t{1}\t{2}\n",
    "{0}, {1}, {2}\n\n",
)
_PAGES = (
    ("", '<p dir="ltr" style="margin: 0;">{}&nbsp;</p>', ""),
    ("<div>", "<span><b>{}</b></span><br />\n", "</div>"),
    ("<!DOCTYPE html><html><head><title>Essay</title><style>p {top: 0}</style></head>", "<p>{}\n", "</html>"),
)
_TREEBANK = re.compile(r"(?i)\bcan(?=not\b)|\w+(?=n't\b)|n't\b|'(?:[smd]|re|ve|ll)\b|``|''|\w+(?:-\w+)*|\S")


def _pick(text: str, choices: Sequence[T]) -> T:
    return choices[zlib.crc32(text.encode("utf-8", "replace")) % len(choices)]


def curly(text: str) -> str:
    opened = re.sub(r"""(?<![^\s(\[])["']""", lambda quote: "“" if quote[0] == '"' else "‘", text)
    return opened.replace('"', "”").replace("'", "’")


def wrapped(text: str) -> str:
    width, gap = _pick(text, range(60, 101)), _pick(text, ("\n", "\n\n"))
    lines = gap.join(textwrap.fill(line, width, break_long_words=False) for line in text.splitlines())
    return lines.replace("\n", _pick(text, ("\n", "\n", "\r\n")))


def as_html(text: str) -> str:
    start, paragraph, end = _pick(text, _PAGES)
    return start + "".join(paragraph.format(html.escape(line)) for line in text.splitlines()) + end


def heading(text: str) -> str:
    fields = (_pick(f"{salt}{text}", choices) for salt, choices in enumerate((_NAMES, _CLASSES, _DATES)))
    return _pick(text, _HEADINGS).format(*fields) + text


def tokenised(text: str) -> str:
    """In the manner of the Penn Treebank, or for one text in three with every mark split off."""
    if _pick(text, (True, False, False)):
        return "\n".join(" ".join(re.findall(r"\w+|\S", line)) for line in text.splitlines())
    quoted = re.sub(r'(?<![^\s(\[])"', "``", text).replace('"', "''")
    split = "\n".join(" ".join(_TREEBANK.findall(line)) for line in quoted.splitlines())
    return split.replace("(", "-LRB-").replace(")", "-RRB-")


FORMS: dict[str, Callable[[str], str]] = {
    "curly": curly,
    "wrapped": wrapped,
    "html": as_html,
    "heading": heading,
    "capitals": str.upper,
    "tokenised": tokenised,
}
