"""Each token's part in a text's raw scores, and how to estimate it by deleting tokens."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from functools import cache, cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_LETTERS = rf"(?:[^\W{_UNSPACED}]|[\u0300-\u036f])+"
_TOKEN = re.compile(rf"{_LETTERS}(?:['’]{_LETTERS})*|\S")
_LONGEST_REPLACED = 6  # tokens that one token may stand for, as a mask does for a name
_ALIGNED = 50  # tokens at a time, or so, since the work grows with their square
_LEAST_SHARED = 8  # tokens in a row, which two texts do not share by chance


class Tokens:
    """A text's words and marks. They are the units of every explanation, whatever the method's own are."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.spans = np.array([match.span() for match in _TOKEN.finditer(text)], np.int64).reshape(-1, 2)
        self.starts, self.ends = self.spans.T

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


def _shared_runs(words: list[str], others: list[str]) -> Iterator[tuple[int, int]]:
    """Where each run of tokens starts in `words`, and where it first does in `others`, if it is there."""
    size = min(_LEAST_SHARED, len(words))
    places = {tuple(others[at : at + size]): at for at in range(len(others) - size, -1, -1)}
    runs = (tuple(words[at : at + size]) for at in range(len(words) - size + 1))
    return ((at, places[run]) for at, run in enumerate(runs) if run in places)


def _anchors(words: list[str], others: list[str]) -> list[tuple[int, int]]:
    """The most shared runs that are in the same order in both texts, found by patience sorting."""
    piles: list[tuple[int, int]] = []
    before = {}
    for pair in _shared_runs(words, others):
        pile = bisect_left(piles, pair[1], key=lambda top: top[1])
        if pile == len(piles) or piles[pile][1] > pair[1]:
            before[pair], piles[pile : pile + 1] = piles[pile - 1] if pile else None, [pair]
    chain = piles[-1:]
    while chain and (earlier := before[chain[-1]]):
        chain.append(earlier)
    return chain[::-1]


def origins(changed: Tokens, original: Tokens) -> np.ndarray:
    """For each token of a cleaned or masked text, the span of the original that it came from."""
    ranges = np.arange(len(changed))[:, None].repeat(2, axis=1)
    new, old = ([word.casefold() for word in tokens.words] for tokens in (changed, original))
    cuts = [] if new == old else [(0, 0), *_anchors(new, old)[::_ALIGNED], (len(new), len(old))]
    for (new_at, old_at), (new_end, old_end) in pairwise(cuts):
        steps = SequenceMatcher(None, new[new_at:new_end], old[old_at:old_end]).get_opcodes()
        for _, start, stop, first, end in steps:
            rows = slice(new_at + start, new_at + stop)
            if stop - start == end - first:
                ranges[rows] = old_at + np.arange(first, end)[:, None]
            else:
                end = min(end, first + _LONGEST_REPLACED * (stop - start))
                ranges[rows] = old_at + first, old_at + max(end - 1, first)
    ranges = np.minimum(ranges, len(original) - 1)
    return np.column_stack([original.starts[ranges[:, 0]], original.ends[ranges[:, 1]]])


def view_origins(text: str, view: Callable[[str], str]) -> np.ndarray:
    """`origins` for a view, such as the lemmas, which keeps the order and joins nothing across a space."""
    within = cache(lambda chunk: origins(Tokens(view(chunk)), Tokens(chunk)))
    return np.concatenate([within(match[0]) + match.start() for match in re.finditer(r"\S+", text)])


def share_of(part: Tokens, whole: Tokens, values: np.ndarray) -> np.ndarray:
    """The values of the tokens of `whole`, for those of a text that was joined into it. Any others get 0."""
    own = np.zeros((len(part), values.shape[1]))
    if (place := whole.text.find(part.text)) >= 0:
        first = int(np.searchsorted(whole.starts, place))
        if whole.words[first : first + len(part)] == part.words:
            return values[first : first + len(part)]
    size = min(_LEAST_SHARED, len(part))
    for start, first in _shared_runs(part.words, whole.words):
        own[start : start + size] = values[first : first + size]
    return own


Kind = Literal["linear", "token-loss", "occlusion", "mixed"]

_SENTENCE_ENDS = (".", "!", "?", "。")


class Attribution(NamedTuple):
    values: np.ndarray  # [tokens, labels], on the scale of the pooled scores, where higher is better
    kind: Kind


def passage_cuts(tokens: Tokens, longest: int) -> list[int]:
    """Where to cut the tokens into passages of at most `longest`, at the ends of sentences if possible."""
    cuts = [0]
    while (left := len(tokens) - cuts[-1]) > longest:
        # The last passage is not to be a scrap, which the model would read as noise.
        size = min(longest, left - longest // 3)
        places = range(cuts[-1] + size, cuts[-1] + size // 2, -1)
        cuts.append(next((at for at in places if tokens.words[at - 1] in _SENTENCE_ENDS), places[0]))
    return [*cuts, len(tokens)]


def _without(text: str, start: int, end: int) -> str:
    """The text less a span, with neither a double space nor two words run together in its place."""
    before, after = text[:start], text[end:]
    if before[-1:].isspace():
        return (before if after[:1].isalnum() else before[:-1]) + after
    return before + " " + after if before[-1:].isalnum() and after[:1].isalnum() else before + after


def occlusion(tokens: Tokens, score: Callable[[list[str]], np.ndarray], longest: int) -> np.ndarray:
    """What the scores of a passage lose when a token or two are deleted, times its share of the text.

    Each deletion is scored within its passage alone, which has at most `longest` tokens. So the cost grows
    only as the text's length does: it is at most that of `longest / 2 + 1` predictions.
    """
    values = []
    for first, stop in pairwise(passage_cuts(tokens, longest)):
        size, offset = stop - first, tokens.starts[first]
        passage = tokens.text[offset : tokens.ends[stop - 1]]
        groups = np.array_split(np.arange(first, stop), min(size, longest // 2))
        spans = ((tokens.starts[group[0]] - offset, tokens.ends[group[-1]] - offset) for group in groups)
        scores = score([passage, *(_without(passage, *span).strip() for span in spans)])
        for group, loss in zip(groups, scores[0] - scores[1:], strict=True):
            values += [loss / len(group) * size / len(tokens)] * len(group)
    return np.array(values, dtype=float)
