"""Each token's part in a text's raw scores, and how to estimate it by deleting tokens."""

from collections.abc import Callable
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from nativelang.core.explain.tokens import Tokens

Kind = Literal["linear", "token-loss", "occlusion", "mixed"]

_SENTENCE_ENDS = (".", "!", "?", "。")


class Attribution(NamedTuple):
    values: np.ndarray  # [tokens, labels], on the scale of the pooled scores, where higher is better
    kind: Kind


def _passages(tokens: Tokens, longest: int) -> list[int]:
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
    for first, stop in pairwise(_passages(tokens, longest)):
        size, offset = stop - first, tokens.starts[first]
        passage = tokens.text[offset : tokens.ends[stop - 1]]
        groups = np.array_split(np.arange(first, stop), min(size, longest // 2))
        spans = ((tokens.starts[group[0]] - offset, tokens.ends[group[-1]] - offset) for group in groups)
        scores = score([passage, *(_without(passage, *span).strip() for span in spans)])
        for group, loss in zip(groups, scores[0] - scores[1:], strict=True):
            values += [loss / len(group) * size / len(tokens)] * len(group)
    return np.array(values, dtype=float)
