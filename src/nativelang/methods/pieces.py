"""Pieces of texts: how a text is cut, what a method's `score` returns, and how that is pooled again."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

ScoreKind = Literal["logit", "log-probability", "loss"]
Pooling = Literal["mean", "vote"]


def log_softmax(scores: np.ndarray) -> np.ndarray:
    shifted = scores - scores.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def higher_is_better(scores: np.ndarray, kind: ScoreKind) -> np.ndarray:
    return -scores if kind == "loss" else scores


def unanswered(scores: np.ndarray, kind: ScoreKind) -> np.ndarray:
    """A mask of the rows that name no L1. They are all zeros, which log-probabilities cannot otherwise be."""
    return (np.count_nonzero(scores, axis=1) == 0) & (kind == "log-probability")


@dataclass(frozen=True)
class PieceScores:
    """Raw scores of the pieces of some texts. Every text has at least one piece, even an empty text.

    Args:
        scores: [pieces, labels], in the method's order of labels.
        document: [pieces], the position of each piece's text in the input.
        tokens: [pieces], each piece's length in the method's own tokens, which is its weight in a mean.

    Example:
        >>> PieceScores.whole(np.array([[0.2, 0.8]]), tokens=np.array([120]))
    """

    scores: np.ndarray
    document: np.ndarray
    tokens: np.ndarray
    refused: Collection[int] = ()  # the positions of the texts that a server would not judge

    @classmethod
    def whole(cls, scores: np.ndarray, tokens: np.ndarray) -> "PieceScores":
        """The scores of texts that are one piece each."""
        return cls(scores, np.arange(len(scores)), tokens)


def whole_texts(scores: np.ndarray, texts: Sequence[str]) -> PieceScores:
    """Each text as one piece. Its tokens are its characters, which cost nothing to count."""
    return PieceScores.whole(scores, np.fromiter(map(len, texts), np.int64, len(texts)))


def join_pieces(parts: Sequence[PieceScores]) -> PieceScores:
    """The scores of consecutive batches of texts, as if they had been one."""
    firsts = np.cumsum([0] + [int(part.document.max(initial=-1)) + 1 for part in parts[:-1]])
    return PieceScores(
        np.concatenate([part.scores for part in parts]),
        np.concatenate([part.document + first for part, first in zip(parts, firsts, strict=True)]),
        np.concatenate([part.tokens for part in parts]),
    )


def pool(pieces: PieceScores, kind: ScoreKind, pooling: Pooling = "mean") -> np.ndarray:
    """One row of scores per text, of the same kind as the pieces'.

    The mean weighs pieces by their tokens. A mean of logits ranks the labels exactly as the mean
    of the log-probabilities does. A vote gives the logarithm of each label's share of the pieces,
    with ties going to the better mean, so that a text always gets the same answer.
    """
    scores = pieces.scores.astype(np.float64)
    if not len(scores):
        return scores
    weights = np.maximum(pieces.tokens, 1).astype(np.float64)
    mean = np.zeros((int(pieces.document.max()) + 1, scores.shape[1]))
    np.add.at(mean, pieces.document, scores * weights[:, None])
    mean /= np.bincount(pieces.document, weights)[:, None]
    if pooling == "mean":
        return mean
    # The tie-breakers of a text sum to half a vote, so they never overturn a majority.
    votes = 0.5 * np.exp(log_softmax(higher_is_better(mean, kind))) + 1e-6
    np.add.at(votes, (pieces.document, higher_is_better(scores, kind).argmax(axis=1)), 1.0)
    return higher_is_better(np.log(votes / votes.sum(axis=1, keepdims=True)), kind)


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
