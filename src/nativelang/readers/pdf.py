"""From the lines that are drawn on a PDF's pages to the text that its writer typed."""

import re
from collections import Counter
from functools import partial
from itertools import chain, groupby, pairwise
from typing import Any, NamedTuple

from nativelang.text.english import dictionary

_EDGE_ROWS = 3  # at the top and at the bottom, where a running head may be
_MARGIN = 54  # points. Word's header and footer lie within it, and most bodies beyond it.
_HEAD_WORDS = 12
_PAGE_NUMBER = re.compile(r"(?i)[-–\[( ]*(?:page |p\. ?)?\d{1,4}(?: ?(?:of|/) ?\d+)?[-–\]) ]*")
_LINE_NUMBER = re.compile(r"\d{1,4}(?: |$)")
_SPLIT_WORD = re.compile(r"(?<![^\W\d])([^\W\d]++)([-‐\xad])\n(?=([^\W\d][\w'’]*))")


class Piece(NamedTuple):
    """Words on one line with no wide gap between them."""

    text: str
    left: float
    right: float
    bottom: int
    size: float


Line = list[Piece]


def _edges(lines: list[Line]) -> dict[Piece, tuple[str, int]]:
    """The pieces in a page's outermost rows, each with what would stay the same from page to page."""
    rows = sorted({piece.bottom for piece in chain(*lines)})
    outer = rows[:_EDGE_ROWS] + rows[-_EDGE_ROWS:]
    return {one: (re.sub(r"\d+", "#", one.text), one.bottom) for one in chain(*lines) if one.bottom in outer}


def _is_lone_head(piece: Piece, rows: list[int], number: int, height: float) -> bool:
    """Whether a piece is a head or foot by its looks, as in a document of one page."""
    words = piece.text.split()
    is_marked = str(number) in (words[0], words[-1]) or re.search(r"(?i)\bpage \d", piece.text)
    is_outside = not _MARGIN - piece.size < piece.bottom < height - _MARGIN
    is_apart = sum(abs(row - piece.bottom) < 1.8 * piece.size for row in rows) == 1
    is_label = len(words) <= _HEAD_WORDS and piece.text[-1] not in ".,!?"
    looks_so = _PAGE_NUMBER.fullmatch(piece.text) or ((is_marked or is_outside) and is_apart and is_label)
    return bool(looks_so) and piece.bottom in (rows[0], rows[-1])


def _without_numbers(lines: list[Line]) -> list[Line]:
    """Line numbers stand beside the text, or count up in ones or fives at the start of its lines."""
    numbers = {piece: int(found[0]) for piece in chain(*lines) if (found := _LINE_NUMBER.match(piece.text))}
    seen = set(numbers.values())
    runs = ({number, number + step, number + 2 * step} for number in seen for step in (1, 5))
    counted = {number for run in runs if run <= seen for number in run}
    left = min((piece.left for piece in chain(*lines) if not piece.text.isdigit()), default=0)
    right = max((piece.right for piece in chain(*lines) if not piece.text.isdigit()), default=0)
    bare = {
        piece: piece._replace(text=piece.text.partition(" ")[2])
        for piece, number in numbers.items()
        if number in counted or not (left < piece.right and piece.left < right)
    }
    return [[kept for piece in line if (kept := bare.get(piece, piece)).text] for line in lines]


def _gutters(lines: list[Line]) -> list[int]:
    """Where columns start: after gaps that lie one below the other, with more than a bullet before them."""
    widths: Counter[int] = Counter()  # beyond two spaces' width, in tenths of a letter's height
    for line in lines:
        for before, piece in pairwise(line):
            if before.right - line[0].left > 5 * piece.size:
                widths[round(piece.left)] += round(10 * (piece.left - before.right) / piece.size) - 7
    return [start for start, width in widths.most_common(3) if width > 12]


def _crosses(gutter: int, line: Line) -> bool:
    return any(piece.left < gutter < piece.right for piece in line)


def _by_columns(lines: list[Line]) -> list[Line]:
    """Most programs draw one column after the other, but some draw across them, row by row."""
    for start in _gutters(lines):
        gutter, ordered = start - 2, []
        for _, group in groupby(lines, partial(_crosses, gutter)):
            if start in _gutters(rows := list(group)):
                ordered += [[piece for piece in line if piece.left < gutter] for line in rows]
                rows = [[piece for piece in line if piece.left >= gutter] for line in rows]
            ordered += rows
        lines = ordered
    return lines


def _rejoin(split: re.Match[str]) -> str:
    """A hyphen at a line's end is the writer's if it links two words, as in "well-known" or "e-mail"."""
    first, hyphen, second = (part.lower() for part in split.groups())
    words = dictionary()
    is_compound = first in words and second in words and first + second not in words
    is_own = (
        is_compound
        or first in ("e", "t", "well", "self")
        or (split[3][0].isupper() and split[1][-1].islower())
    )
    return split[1] + ("-" if is_own and hyphen != "\xad" else "")


def running_text(drawn: list[Any]) -> str:
    """The text in reading order, without heads, line numbers and split words, from `isolated.pdf`'s pages."""
    pages = [[[Piece(*piece) for piece in line] for line in lines] for lines, _ in drawn]
    edges = list(map(_edges, pages))
    counts = Counter(key for edge in edges for key in set(edge.values()))
    lines: list[str] = []
    for number, (page, edge, (_, height)) in enumerate(zip(pages, edges, drawn, strict=True), 1):
        rows = sorted({piece.bottom for piece in edge})
        heads = {one for one in edge if counts[edge[one]] > 1 or _is_lone_head(one, rows, number, height)}
        body = _without_numbers([[piece for piece in line if piece not in heads] for line in page])
        lines += (" ".join(piece.text for piece in line) for line in _by_columns(body) if line)
    return _SPLIT_WORD.sub(_rejoin, "\n".join(lines))
