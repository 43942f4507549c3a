"""The words of a text, and how to carry values from a changed form of the text back to them."""

import re
from collections import Counter
from difflib import SequenceMatcher
from functools import cached_property

import numpy as np

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_LETTERS = rf"(?:[^\W{_UNSPACED}]|[\u0300-\u036f])+"
_TOKEN = re.compile(rf"{_LETTERS}(?:['’]{_LETTERS})*|\S")
_LONGEST_REPLACED = 6  # tokens that one token may stand for, as a mask does for a name
_MOST_PAIRS = 20_000_000  # of equal tokens; past this, the commonest tokens start no match
_LEAST_SHARED = 8  # tokens in a row, which two texts do not share by chance


class Tokens:
    """A text's words and marks. They are the units of every explanation, whatever the method's own are."""

    def __init__(self, text: str) -> None:
        self.text = text
        spans = np.array([match.span() for match in _TOKEN.finditer(text)], dtype=np.int64)
        self.starts, self.ends = spans.reshape(-1, 2).T

    def __len__(self) -> int:
        return len(self.starts)

    @cached_property
    def words(self) -> list[str]:
        return _TOKEN.findall(self.text)

    def spread(self, spans: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Share each row of `values` equally among the tokens that its span of characters touches.

        A span of white space goes to the next token. There must be a token, and then nothing is lost.
        """
        first = np.minimum(np.searchsorted(self.ends, spans[:, 0], side="right"), len(self) - 1)
        stop = np.maximum(np.searchsorted(self.starts, spans[:, 1]), first + 1)
        steps = [
            np.bincount(first, shares, len(self) + 1) - np.bincount(stop, shares, len(self) + 1)
            for shares in values.T / (stop - first)
        ]
        return np.cumsum(steps, axis=1)[:, :-1].T


def origins(changed: Tokens, original: Tokens) -> np.ndarray:
    """For each token of a cleaned or masked text, the span of the original that it came from."""
    ranges = np.arange(len(changed))[:, None].repeat(2, axis=1)
    if changed.words != original.words:
        counts = Counter(original.words)
        crowded = sum(map(counts.__getitem__, changed.words)) > _MOST_PAIRS
        steps = SequenceMatcher(None, changed.words, original.words, autojunk=crowded).get_opcodes()
        for _, start, stop, first, end in steps:
            if stop - start == end - first:
                ranges[start:stop] = np.arange(first, end)[:, None]
            else:
                end = min(end, first + _LONGEST_REPLACED * (stop - start))
                ranges[start:stop] = first, max(end - 1, first)
    ranges = np.minimum(ranges, len(original) - 1)
    return np.column_stack([original.starts[ranges[:, 0]], original.ends[ranges[:, 1]]])


def share_of(part: Tokens, whole: Tokens, values: np.ndarray) -> np.ndarray:
    """The values of the tokens of `whole`, for those of a text that was joined into it. Any others get 0."""
    own = np.zeros((len(part), values.shape[1]))
    if (place := whole.text.find(part.text)) >= 0:
        first = int(np.searchsorted(whole.starts, place))
        if whole.words[first : first + len(part)] == part.words:
            return values[first : first + len(part)]
    for start, first, size in SequenceMatcher(None, part.words, whole.words).get_matching_blocks():
        if size >= min(_LEAST_SHARED, len(part)):
            own[start : start + size] = values[first : first + size]
    return own
