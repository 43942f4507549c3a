"""The same words as other people and programs would type them. A text always gets the same result."""

import html
import re
import textwrap
import tomllib
import zlib
from collections.abc import Callable, Sequence
from typing import TypeVar

from nativelang.core.word_lists import read_list

T = TypeVar("T")

_SAMPLES = tomllib.loads(read_list("retyping"))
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
    start, paragraph, end = _pick(text, _SAMPLES["pages"])
    return start + "".join(paragraph.format(html.escape(line)) for line in text.splitlines()) + end


def heading(text: str) -> str:
    kinds = ("names", "classes", "dates")
    fields = (_pick(f"{salt}{text}", _SAMPLES[kind]) for salt, kind in enumerate(kinds))
    return _pick(text, _SAMPLES["headings"]).format(*fields) + text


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
