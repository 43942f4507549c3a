import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nativelang.core.pieces import cut_tokens, window_bounds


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
