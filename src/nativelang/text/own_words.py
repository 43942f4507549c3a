"""Find the passages of a text that are not the writer's own words. Training and prediction both do."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal
from zlib import crc32

import numpy as np

from nativelang.text import borrowed
from nativelang.text.cleaning import blank_tags
from nativelang.text.shared import shared_runs, shared_spans
from nativelang.text.typography import is_html

Kind = Literal["quotation", "email", "signature", "references", "heading", "shared"]

HEAD_ROWS = 10_000  # shared passages are learnt from an input's start, so that the rest can be streamed
_SAMPLE = 600  # texts of those; in more, three writers would share many a sentence by chance
_LONGEST = 30_000  # characters of each

_FINDERS: dict[Kind, Callable[[str], borrowed.Spans]] = {
    "email": borrowed.emails,
    "quotation": borrowed.quotations,
    "references": borrowed.references,
    "signature": borrowed.signatures,
    "heading": borrowed.headings,
}
_WORD = re.compile(r"\w\S*")


@dataclass(frozen=True, order=True)
class Passage:
    """`given[start:end]` is not the writer's own. A text's passages are in order, and do not overlap."""

    start: int
    end: int
    kind: Kind


def blanked(text: str, passages: Sequence[Passage]) -> str:
    """The text with line breaks in the place of these passages, so that offsets in it stay the same."""
    parts, done = [], 0
    for passage in passages:
        parts += [text[done : passage.start], "\n" * (passage.end - passage.start)]
        done = passage.end
    return "".join([*parts, text[done:]])


def without(text: str, passages: Sequence[Passage]) -> str:
    """The writer's own words, with a line break where each passage was."""
    lines = map(str.strip, blanked(text, passages).split("\n")) if passages else [text]
    return "\n".join(filter(None, lines))


def words_in(text: str, passages: Sequence[Passage]) -> int:
    visible = _visible(text) if passages else ""
    return sum(len(_WORD.findall(visible, one.start, one.end)) for one in passages)


def _visible(text: str) -> str:
    return blank_tags(text) if is_html(text) else text


def _joined(text: str, passages: Iterable[Passage]) -> list[Passage]:
    """In order, and without white space at their ends. Those that overlap become one, of the first's kind."""
    joined: list[Passage] = []
    for one in sorted(passages):
        last = joined[-1] if joined else Passage(0, 0, one.kind)
        goes_on = joined and one.kind == last.kind and text[last.end : one.start].isspace()
        if one.start < last.end or goes_on:
            joined[-1] = replace(last, end=max(last.end, one.end))
        else:
            joined.append(one)
    parts = ((one, text[one.start : one.end]) for one in joined)
    return [
        Passage(one.end - len(part.lstrip()), one.start + len(part.rstrip()), one.kind)
        for one, part in parts
        if part.strip()
    ]


def _by_form(text: str) -> tuple[list[Passage], str]:
    """The passages that the text alone shows, and its visible rest with each character at its own offset."""
    visible = _visible(text)
    blocks = borrowed.spans("blockquote", text, 1) if "<" in text else ()
    passages = [Passage(*span, "quotation") for span in blocks]
    lines = f"\n{blanked(visible, passages)}".rstrip()
    for kind in _FINDERS if "\n" in visible else ("quotation", "references"):
        if found := [Passage(max(start - 1, 0), end - 1, kind) for start, end in _FINDERS[kind](lines)]:
            passages = _joined(visible, passages + found)
            lines = f"\n{blanked(visible, passages)}".rstrip()
    if passages and not _WORD.search(lines):  # then the quoted or forwarded text is the one that is meant
        passages = [one for one in passages if one.kind not in ("quotation", "email")]
    return passages, blanked(visible, passages)


def find_shared(
    texts: Sequence[str], authors: Sequence[object] | None = None, rests: Sequence[str] = ()
) -> np.ndarray:
    """What an input's writers share, for `find_passages`. `rests` saves reading the texts again."""
    # Chosen by content, so that the order of the rows makes no difference.
    rows = sorted(range(len(texts[:HEAD_ROWS])), key=lambda row: crc32(texts[row].encode("ascii", "ignore")))
    names = [None] * len(texts) if authors is None else list(authors)
    sample = {row: (rests[row] if rests else _by_form(texts[row])[1])[:_LONGEST] for row in rows[:_SAMPLE]}
    writers = [(isinstance(names[row], str | int) and names[row]) or rest for row, rest in sample.items()]
    return shared_runs([*sample.values()], writers)


def find_passages(
    texts: Sequence[str], shared: np.ndarray | None = None, authors: Sequence[object] | None = None
) -> list[list[Passage]]:
    """Each text's passages. Unless `shared` is given, these texts are the whole input."""
    found = [*map(_by_form, texts)]
    passages, rests = [one for one, _ in found], [rest for _, rest in found]
    shared = find_shared(texts, authors, rests) if shared is None else shared
    for row, start, end in shared_spans(rests, shared):
        passages[row].append(Passage(start, end, "shared"))
    return [some and _joined(text, some) for text, some in zip(texts, passages, strict=True)]
