import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nativelang.methods.pieces import PieceScores, cut_tokens, join_pieces, log_softmax, pool, window_bounds

# Text 0: two pieces lean to label 0, and one is sure of label 1. Text 1: a tied vote.
PIECES = PieceScores(
    np.array([[1.0, 0.0], [1.0, 0.0], [0.0, 9.0], [1.0, 0.0], [0.0, 2.0]]),
    np.array([0, 0, 0, 1, 1]),
    np.array([10, 10, 5, 10, 10]),
)


def test_the_mean_is_that_of_the_log_probabilities_weighed_by_tokens():
    expected = np.average(log_softmax(PIECES.scores[:3]), axis=0, weights=[10, 10, 5])
    assert np.allclose(log_softmax(pool(PIECES, "logit"))[0], log_softmax(expected))


@pytest.mark.parametrize(("kind", "sign"), [("logit", 1), ("loss", -1)])
def test_the_majority_wins_a_vote_and_the_mean_breaks_a_tie(kind, sign):
    pieces = PieceScores(sign * PIECES.scores, PIECES.document, PIECES.tokens)
    assert (sign * pool(pieces, kind, "vote")).argmax(axis=1).tolist() == [0, 1]
    assert (sign * pool(pieces, kind, "mean")).argmax(axis=1).tolist() == [1, 1]


def test_joined_batches_number_their_texts_on():
    assert join_pieces([PIECES, PIECES]).document.tolist() == [0, 0, 0, 1, 1, 2, 2, 2, 3, 3]


@given(st.lists(st.integers(0, 99), max_size=200), st.integers(3, 40))
def test_cutting_loses_and_repeats_nothing(tokens, size):
    pieces = cut_tokens(tokens, size, prefix=[-1], suffix=[-2])
    assert all(piece[0] == -1 and piece[-1] == -2 and len(piece) <= size for piece in pieces)
    assert [token for piece in pieces for token in piece[1:-1]] == tokens


@given(st.integers(1, 2000), st.integers(1, 600))
def test_windows_are_the_fewest_and_equally_long(length, size):
    sizes = [end - start for start, end in window_bounds(length, size)]
    assert len(sizes) == math.ceil(length / size)
    assert max(sizes) - min(sizes) <= 1


def test_an_empty_text_has_one_piece():
    assert cut_tokens([], 8, prefix=[1], suffix=[2]) == [[1, 2]]


def test_a_frame_that_leaves_no_room_is_refused():
    with pytest.raises(ValueError, match="at least one token"):
        cut_tokens([5], 2, prefix=[1], suffix=[2])
