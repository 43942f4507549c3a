"""Find the passages of a text that are not the writer's own words. Training and prediction both do."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, islice, takewhile
from typing import Literal
from zlib import crc32

import numpy as np

from nativelang.text import borrowed
from nativelang.text.cleaning import blank_tags
from nativelang.text.shared import shared_runs, shared_spans
from nativelang.text.typography import headings, is_html

Kind = Literal["quotation", "email", "signature", "references", "heading", "shared"]

# Shared passages are looked for in this much of an input's start, so that the rest can be streamed.
HEAD_ROWS, HEAD_CHARACTERS = 10_000, 16_000_000
_SAMPLE = 600  # texts of those; in more, three writers would share many a sentence by chance

_FINDERS: dict[Kind, Callable[[str], borrowed.Spans]] = {
    "email": borrowed.emails,
    "quotation": borrowed.quotations,
    "references": borrowed.references,
    "signature": borrowed.signatures,
    "heading": headings,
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
    if not passages:
        return text
    ends, starts = [0, *(one.end for one in passages)], [*(one.start for one in passages), len(text)]
    return "\n".join(filter(None, (text[end:start].strip() for end, start in zip(ends, starts, strict=True))))


def words_in(text: str, passages: Sequence[Passage]) -> int:
    visible = _visible(text) if passages else ""
    return sum(len(_WORD.findall(visible, one.start, one.end)) for one in passages)


def _visible(text: str) -> str:
    return blank_tags(text) if is_html(text) else text


def _joined(text: str, passages: Iterable[Passage]) -> list[Passage]:
    """In order, and without white space at their ends. Those that overlap become one, of the first's kind."""
    joined: list[Passage] = []
    for one in sorted(passages):
        last = joined[-1] if joined else None
        if last and (
            one.start < last.end or (one.kind == last.kind and text[last.end : one.start].isspace())
        ):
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
    blocks = borrowed.pattern("blockquote").finditer(text) if visible is not text else ()
    passages = _joined(visible, (Passage(*block.span(1), "quotation") for block in blocks))
    lines = f"\n{blanked(visible, passages)}".rstrip()
    for kind, finder in _FINDERS.items():
        if found := [Passage(max(start - 1, 0), end - 1, kind) for start, end in finder(lines)]:
            passages = _joined(visible, passages + found)
            lines = f"\n{blanked(visible, passages)}".rstrip()
    if passages and not _WORD.search(
        lines
    ):  # an essay that is all in quotes, or was forwarded, is no quotation
        passages = [one for one in passages if one.kind not in ("quotation", "email")]
    return passages, blanked(visible, passages)


def own_words(text: str) -> str:
    """Of a text that stands alone."""
    return without(text, _by_form(text)[0])


def head_size(texts: Iterable[str]) -> int:
    """How many of an input's texts are searched for shared passages. No more than one further is read."""
    sizes = accumulate(map(len, islice(texts, HEAD_ROWS)))
    return sum(1 for _ in takewhile(lambda size: size <= HEAD_CHARACTERS, sizes))


def _shared_in(
    texts: Sequence[str], authors: Sequence[object] | None, rest_of: Callable[[int], str]
) -> np.ndarray:
    rows: Sequence[int] = range(head_size(texts))
    if len(rows) > _SAMPLE:  # by content, so that the order of the rows makes no difference
        rows = sorted(rows, key=lambda row: crc32(texts[row].encode("utf-8", "replace")))[:_SAMPLE]
    rests = [*map(rest_of, rows)]
    names = [None] * len(texts) if authors is None else list(authors)
    writers = (names[row] if isinstance(names[row], str | int) else None for row in rows)
    return shared_runs(rests, [writer or rest for writer, rest in zip(writers, rests, strict=True)])


def find_shared(texts: Sequence[str], authors: Sequence[object] | None = None) -> np.ndarray:
    """What the writers of an input share, for `find_passages` to look for in any part of that input."""
    return _shared_in(texts, authors, lambda row: _by_form(texts[row])[1])


def find_passages(
    texts: Sequence[str], shared: np.ndarray | None = None, authors: Sequence[object] | None = None
) -> list[list[Passage]]:
    """Each text's passages. Unless `shared` is given, these texts are the whole input."""
    found = [*map(_by_form, texts)]
    passages, rests = [one for one, _ in found], [rest for _, rest in found]
    if shared is None:
        shared = _shared_in(texts, authors, rests.__getitem__)
    changed = set()
    for row, start, end in shared_spans(rests, shared):
        passages[row].append(Passage(start, end, "shared"))
        changed.add(row)
    return [_joined(texts[row], one) if row in changed else one for row, one in enumerate(passages)]
