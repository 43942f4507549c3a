"""Characters that programs damaged are repaired, and a writer's own stay. All texts here are synthetic."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nativelang.text.characters import repaired

TEXT = "I’m at the café, and it’s fine. Is the office far? Come, see!"


@pytest.mark.parametrize(
    "damaged",
    [
        *(TEXT.encode().decode(codec) for codec in ("cp1252", "latin-1", "mac-roman", "cp1251")),
        TEXT.encode().decode("latin-1").encode().decode("latin-1"),
        TEXT.replace("ffi", "ﬃ").replace("fi", "ﬁ"),
        TEXT.translate(str.maketrans("aocIC", "аοсІС")),
        "\u200d".join(TEXT),
        TEXT.replace(", ", "，").replace(". ", "。").replace("? ", "？").replace("!", "！"),
        TEXT.replace("office", "ｏｆｆｉｃｅ"),
    ],
)
def test_damage_is_undone(damaged):
    assert repaired(damaged) == TEXT


@pytest.mark.parametrize(
    "text",
    [
        "I don´t know, Grüße!",
        "Сегодня я иду в школу, а она с сестрой в парк.",
        "In my language we say спасибо, and α is 5 m².",
        "今天下雨，我没去学校。",
        "می\u200cخواهم means that I want something.",
    ],
)
def test_habits_and_other_scripts_stay(text):
    assert repaired(text) == text


@given(
    st.lists(st.sampled_from(["we", "fine", "office", "a", "copy", "No,", "so."]), min_size=9), st.randoms()
)
def test_any_mix_of_damage_is_undone(words, chance):
    changes = [("fi", "ﬁ"), ("c", "с"), ("o", "о"), ("e", "e\u200c"), ("w", "ｗ")]
    assert repaired(" ".join(word.replace(*chance.choice(changes)) for word in words)) == " ".join(words)
