"""Labels and cleaning."""

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from nativelang import InputError
from nativelang.core.labels import LANGUAGES, normalise_label
from nativelang.core.text.cleaning import PRESETS, clean
from nativelang.core.text.countries import COUNTRIES

AWKWARD = [
    *"aé.@/: \n\r\t'\u0301\u200b\xa0\x85\u2028\ud83d\x00я",
    "www.",
    "http://",
    "RT ",
    "u/",
    "\x1b",
    "[0m",
]


@pytest.mark.parametrize(
    "raw", ["DEU", "GER", "de", "german", " GERMAN\xa0", "German.", "Ｇｅｒｍａｎ", "Deutsch"]
)
def test_codes_and_spellings_become_the_english_name(raw):
    assert normalise_label(raw) == "German"


@pytest.mark.parametrize("raw", ["klingon", "NA", "Mandarin", "Cantonese", "Portuguese(Brazil)", "3"])
def test_unknown_labels_and_varieties_stay_as_typed(raw):
    assert normalise_label(raw) == raw


def test_every_language_and_country_maps_to_a_settled_name():
    assert all(normalise_label(name) == name for name in LANGUAGES)
    assert {country.language for country in COUNTRIES} <= LANGUAGES


def test_the_default_keeps_case_punctuation_and_paragraphs():
    text = "  Dear  Sir ,\r\n\r\n\tI don’t\xa0kno\xadw!\ud83d \n cafe\u0301 "
    assert clean(text, "default") == "Dear Sir ,\nI don’t know!\ncafé"


def test_vians_preset_leaves_latin_words_on_one_line():
    assert clean("I don't like\n寿司, see https://a.example/b été!", "vian") == "I dont like see été"


def test_the_social_preset_drops_handles_and_links_but_not_addresses():
    assert clean("RT @ann: ask /u/bob or me@a.example, www.a.example", "social") == "ask or me@a.example,"


def test_a_mistyped_preset_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'vian'"):
        clean("", "vain")


@pytest.mark.parametrize("preset", PRESETS)
@given(st.text() | st.lists(st.sampled_from(AWKWARD), max_size=12).map("".join))
@example("e\u200b\u0301")
@example("a \x00 b")
def test_cleaning_twice_changes_nothing(preset, text):
    once = clean(text, preset)
    assert clean(once, preset) == once


def test_rt_goes_only_with_a_handle():
    assert clean("RT RT @ann: RT RT is a channel", "social") == "RT RT is a channel"
