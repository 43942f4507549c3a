"""Find the passages of a text that are not the writer's own words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Kind = Literal["quotation", "email", "signature", "references", "heading", "shared"]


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
