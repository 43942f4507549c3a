import numpy as np
import pytest

from nativelang.core.pieces import PieceScores, join_pieces, log_softmax, pool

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
