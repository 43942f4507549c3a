"""Text that was pasted several times is left once."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nativelang.text.cleaning import clean
from nativelang.text.preprocessing import without_repeats

ENGLISH = "Last summer I have visited my aunt, who lives near the sea. We was swimming every morning there."
GERMAN = "Letzten Sommer habe ich meine Tante besucht, die am Meer wohnt. Wir sind jeden Morgen geschwommen."
FINNISH = "Viime kesänä kävin tätini luona, joka asuu meren rannalla. Uimme siellä joka aamu ennen aamiaista."


@pytest.mark.parametrize("times", [2, 3, 10, 101])
@pytest.mark.parametrize("between", [" ", "\n", "", "\n---\n"])
def test_a_pasted_text_is_left_once(times, between):
    assert without_repeats(between.join([ENGLISH] * times)).removesuffix("\n---") == ENGLISH


def test_repeats_go_even_inside_other_text_or_with_small_changes():
    assert without_repeats(f"Dear Sir, {' '.join([ENGLISH] * 10)} Bye!") == f"Dear Sir, {ENGLISH} Bye!"
    numbered = " ".join(f"{number}. {ENGLISH}" for number in range(10))
    assert without_repeats(numbered).count("swimming") == 1


def test_a_phrase_that_merely_recurs_stays():
    phrase = "and that is what I would like to say about it."
    text = f"{ENGLISH} {GERMAN[:40]} {phrase} {FINNISH} {phrase}"
    assert without_repeats(text) == text


@given(st.text("ab \n"), st.integers(1, 30))
def test_removing_repeats_never_empties_or_lengthens_a_text(part, times):
    text = clean(part * times, "default")
    assert bool(without_repeats(text)) == bool(text) and len(without_repeats(text)) <= len(text)
