"""Names, places and languages leave no trace, and the writing stays."""

import pytest

from nativelang.storage.resuming import digest
from nativelang.text.english import ALWAYS_MASKED, MASKED_PHRASES, NEVER_MASKED, function_words
from nativelang.text.masking import mask

CHINESE = "去年夏天我去看望了住在海边的阿姨。我们每天早上都在那里游泳，然后一起吃早饭。"


@pytest.mark.parametrize(
    ("frame", "fillers"),
    [
        ("I am from {}.", ["Spain", "Japan", "spain", "JAPAN", "South Korea", "new zealand", "Oberammergau"]),
        ("{} is my friend.", ["Maria", "Hiroshi", "John", "Kim Min-jun", "Sean O'Brien"]),
        ("He is {} teacher.", ["an Italian", "a German", "a japanese"]),
        ("I speak {} at home.", ["Catalan", "thai", "Swiss German"]),
        ("Dear Mr. {}, hello", ["Green", "Tanaka"]),
        ("We love {}'s old town.", ["Lyon", "seoul", "Rio de Janeiro"]),
        ("my name is {} and i swim", ["pablo", "Yuki"]),
        ("Write to {}, please.", ["ana.ruiz@example.es", "Yuki_1990@mail.example.jp"]),
        ("MY NAME IS {} AND I LIKE SWIMMING", ["PABLO", "YUKI"]),
    ],
)
def test_every_name_leaves_the_same_trace(frame, fillers):
    masked = {mask(frame.format(filler)) for filler in fillers}
    assert len(masked) == 1
    assert mask(once := masked.pop()) == once


@pytest.mark.parametrize(
    "frame", ["I am from {}.", "Hi, i'm from {} and I like it.", "I come from {}, you see"]
)
def test_no_way_of_writing_a_home_leaves_a_trace(frame):
    homes = """the US|US|the us|the USA|the U.S.A|the Netherlands|the czech republic|New Delhi|New Caledonia
    |papua new guinea|Trinidad and Tobago|the Republic of Korea|Côte d’Ivoire|St. Petersburg|S. Korea|Nice
    |southern France|fiji|méxico|spian|Santiago de Compostela|the Isle of Man|россия|日本|ประเทศไทย|مصر|🇪🇸"""
    masked = {home: mask(frame.format(home.strip())) for home in homes.split("|")}
    assert masked == dict.fromkeys(masked, frame.format("X"))


def test_initials_leave_no_full_stop_within_a_sentence():
    assert mask("I am from the U.S. and you? I am from the U.K. It rains.") == (
        "I am from X and you? I am from X. It rains."
    )


@pytest.mark.parametrize("country", ["US", "U.S.", "U.S.A.", "u.k.", "U.A.E", "Netherlands"])
def test_a_countrys_initials_are_masked_anywhere(country):
    assert (
        mask(f"TELL US WHY. I lived in the {country} for years.")
        == "TELL US WHY. I lived in the X for years."
    )


def test_accents_and_other_scripts_hide_no_name_anywhere():
    assert mask("We left perú for 한국, then côte d'ivoire.") == "We left X for X, then X."


@pytest.mark.parametrize(
    "text",
    ["I come from the airport.", "I am from a small town.", "I AM FROM THE NORTH.", CHINESE, "my \u0441at"],
)
def test_what_is_no_name_stays(text):
    assert mask(text) == text


def test_masking_keeps_the_writing():
    text = "Dear Sir,\nHowever , I'm agree. Unfortunately Monday is bad! Don't forget. I DON'T MIND."
    assert mask(text) == text
    assert mask("Yesterday I flied to Spain , with Ana.") == "Yesterday I flied to X , with X."


def test_the_lists_that_saved_models_depend_on_never_change():
    lists = (ALWAYS_MASKED, MASKED_PHRASES, NEVER_MASKED, function_words())
    assert digest([*map(sorted, lists)]) == "faf82c71cb3230d0954c4dc2"
