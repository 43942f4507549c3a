"""Exact contributions of a text's tokens to the scores of a linear model, and of a linear stack."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from nativelang.answers.explanation import attribute
from nativelang.core.documents import count_words
from nativelang.methods.attribution import Attribution, Tokens, origins
from nativelang.stacking.features.hashing import BLOCK_SHIFT, ngram_keys, ngram_spans
from nativelang.stacking.features.vocabulary import Counted

if TYPE_CHECKING:
    from nativelang.methods.contract import Method
    from nativelang.stacking.linear.model import LinearModel

View = Callable[[str], str]

_CHUNK = re.compile(r"\S+")


def _by_token(model: LinearModel, tokens: Tokens) -> np.ndarray:
    """Each n-gram's value times its weights, shared equally among its occurrences and their tokens."""
    vocabulary, blocks = model.vocabulary, model.vocabulary.features.blocks
    keys = ngram_keys(tokens.text, blocks)
    distinct, which, counts = np.unique(keys, return_inverse=True, return_counts=True)
    columns, values = vocabulary.vector(Counted(distinct, counts))
    known = vocabulary.columns(distinct) >= 0
    each = (values / counts[known])[:, None] * model.weights[columns]
    used = known[which]
    shares, spans = each[(np.cumsum(known) - 1)[which[used]]], ngram_spans(tokens.text, blocks)[used]
    # The words between the two of a pair are no part of it.
    pair = np.array([block.unit == "pair" for block in blocks])[keys[used] >> BLOCK_SHIFT]
    halves = tokens.spread(spans[pair].reshape(-1, 2), np.repeat(shares[pair] / 2, 2, axis=0))
    return halves + tokens.spread(spans[~pair][:, [0, 3]], shares[~pair])


def _view_origins(text: str, view: View) -> np.ndarray:
    """Where each token of the view came from. A view keeps the order, and joins nothing across a space."""

    @cache
    def within(chunk: str) -> np.ndarray:
        return origins(Tokens(view(chunk)), Tokens(chunk))

    return np.concatenate([within(match[0]) + match.start() for match in _CHUNK.finditer(text)])


def linear_contributions(
    model: LinearModel, view: View, tokens: Tokens, pieces: Sequence[str] | None = None
) -> Attribution | None:
    """With the bias, they add up to the score. That is the mean over `pieces`, if the text is cut.

    None if the pieces or the view cannot be traced back to the text.
    """
    pieces = pieces or [tokens.text]
    lengths = np.maximum([*map(count_words, pieces)], 1)
    spans, values, start = [np.zeros((0, 2), dtype=np.int64)], [np.zeros((0, len(model.bias)))], 0
    for piece, share in zip(pieces, lengths / lengths.sum(), strict=True):
        start, seen = tokens.text.find(piece, start), Tokens(view(piece))
        if len(seen):
            plain = seen.text == piece
            own = np.column_stack([seen.starts, seen.ends]) if plain else _view_origins(piece, view)
            if start < 0 or len(own) != len(seen):
                return None
            spans.append(own + start)
            values.append(share * _by_token(model, seen))
        start += len(piece)
    return Attribution(tokens.spread(np.concatenate(spans), np.concatenate(values)), "linear")


def stack_contributions(parts: Sequence[tuple[Method, np.ndarray]], tokens: Tokens) -> Attribution:
    """Each member's own attribution, through the matrix that takes its scores into the stack's."""
    values, kinds = zip(*(attribute(method, tokens) for method, _ in parts), strict=True)
    total = np.sum([own @ matrix for own, (_, matrix) in zip(values, parts, strict=True)], axis=0)
    if len(set(kinds)) == 1:
        return Attribution(total, kinds[0])
    return Attribution(total, "mixed" if "occlusion" in kinds else "linear")
