"""Cutting a run of tokens into pieces that fit a model, with nothing lost and nothing repeated."""

from collections.abc import Sequence
from itertools import pairwise


def window_bounds(length: int, size: int) -> list[tuple[int, int]]:
    """The start and end of the fewest windows of at most `size` that cover `length` tokens.

    The windows are equally long to within one token, so a text never ends in a scrap that is too
    short to judge. An empty text has one empty window.
    """
    if size < 1:
        raise ValueError(f"A window must hold at least one token, not {size}.")
    count = max(1, -(-length // size))
    return list(pairwise(length * index // count for index in range(count + 1)))


def cut_tokens(
    tokens: Sequence[int], size: int, prefix: Sequence[int] = (), suffix: Sequence[int] = ()
) -> list[list[int]]:
    """Pieces of at most `size` tokens, counting the `prefix` and `suffix` that frame each one."""
    room = size - len(prefix) - len(suffix)
    return [[*prefix, *tokens[start:end], *suffix] for start, end in window_bounds(len(tokens), room)]
