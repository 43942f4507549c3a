"""The length of a text, in any script."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nativelang.text.cleaning import clean
from nativelang.text.preprocessing import Preprocessing

CHINESE = "去年夏天我去看望了住在海边的阿姨。我们每天早上都在那里游泳，然后一起吃早饭。"


@given(st.lists(st.text(st.characters(max_codepoint=0xDFF) | st.sampled_from("\u2003\u3000한😀"))))
def test_words_are_counted_as_splitting_counts_them(texts):
    cleaned = [clean(text, "default") for text in texts]
    assert Preprocessing.words(cleaned).tolist() == [len(text.split()) for text in cleaned]


@pytest.mark.parametrize(
    ("text", "words"),
    [("海边" * 20, 20), ("ทะเล" * 20, 20), ("I like 海边 and ทะเล a lot", 7), ("é" * 40, 1)],
)
def test_only_a_long_run_of_an_unspaced_script_counts_as_several_words(text, words):
    assert Preprocessing.words(["two words", text, ""]).tolist() == [2, words, 0]


def test_a_script_without_spaces_has_a_length():
    assert 15 <= Preprocessing.words([CHINESE])[0] <= 25
