"""Every place where a marker occurs, with the words around it."""

from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from nativelang.analysis.marker_features import Feature
from nativelang.analysis.report import EXAMPLES
from nativelang.analysis.writers import Writer
from nativelang.core.progress import track
from nativelang.splits.authors import rows_by_group

_CONTEXT = 40  # characters on each side of a match

Finder = Callable[[str], Iterator[tuple[Feature, int, int]]]
Key = tuple[str, str, str]  # an L1, and a feature's kind and name


@dataclass(frozen=True)
class Example:
    id: str
    label: str
    before: str
    match: str
    after: str


class Concordance:
    def __init__(
        self, writers: Sequence[Writer], ids: Sequence[str], finder: Finder, keys: Iterable[Key]
    ) -> None:
        self._writers, self._ids = writers, ids
        self._places = {key: array("I") for key in keys}  # a large corpus has millions
        for number, writer in enumerate(track(writers if self._places else [], "Finding examples")):
            for row, text in writer.texts.items():
                for feature, start, end in finder(text):
                    if (places := self._places.get((writer.label, feature.kind, feature.name))) is not None:
                        places.extend((number, row, start, end))

    def _of(self, keys: Iterable[Key]) -> np.ndarray:
        return np.concatenate([self._places[key] for key in keys]).reshape(-1, 4)

    def _line(self, writer: int, row: int, start: int, end: int) -> Example:
        text = self._writers[writer].texts[row]
        before, after = text[max(start - _CONTEXT, 0) : start], text[end : end + _CONTEXT]
        before = "…" + before.split(" ", 1)[-1] if start > _CONTEXT else before
        after = after.rsplit(" ", 1)[0] + "…" if end + _CONTEXT < len(text) else after
        parts = (part.replace("\n", " ¶ ") for part in (before, text[start:end], after))
        return Example(self._ids[row], self._writers[writer].label, *parts)

    def lines(self, keys: Iterable[Key]) -> list[Example]:
        return [self._line(*place) for place in self._of(keys).tolist()]

    def examples(self, keys: Iterable[Key]) -> list[Example]:
        """Lines by writers who use the feature much, moderately and little."""
        places = self._of(keys)
        users = sorted(rows_by_group(places[:, 0]), key=len, reverse=True)
        chosen = dict.fromkeys(int((at + 0.5) * len(users) / EXAMPLES) for at in range(EXAMPLES))
        # A writer's first use is often in a formula, such as a letter's opening.
        return [self._line(*places[users[at][len(users[at]) // 2]].tolist()) for at in chosen if len(places)]
