"""Labels and cleaning."""

import re
import sys
import unicodedata

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from nativelang import InputError
from nativelang.core.documents import _LONG_RUN
from nativelang.core.labels import COUNTRIES, LANGUAGES, normalise_label
from nativelang.text.cleaning import PRESETS, clean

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


@given(st.lists(st.sampled_from(["@a", "@b:", "/u/c", "u/d-", "RT ", " ", "x"]), max_size=8), st.data())
def test_long_chains_of_handles_are_cleaned_as_if_one_by_one(parts, data):
    parts.insert(data.draw(st.integers(0, len(parts))), data.draw(st.sampled_from(["@e", "/u/f"])) * 50)
    expected = text = "".join(parts)
    for _ in range(60):
        expected = re.sub(r"(?:\bRT )*(?<!\w)@\w+:?|(?<![\w/])/?u/[\w-]+", " ", " ".join(expected.split()))
    assert clean(text, "social") == expected


@given(st.lists(st.text("\u0301\u0316\u0327\u0344\u0f73\u2260\u0bbe", min_size=32), max_size=3))
def test_long_runs_of_accents_are_composed_as_python_would(runs):
    text = "e".join(runs)
    assert clean(text, "default") == unicodedata.normalize("NFC", text)


def test_every_accent_counts_in_a_long_run():
    accents = "".join(filter(unicodedata.combining, map(chr, range(sys.maxunicode // 8))))
    assert _LONG_RUN.fullmatch(accents)


def test_long_repetitions_are_cleaned():
    """At this length, a quadratic step takes minutes."""
    assert clean("RT " + "@a/u/b" * 30_000 + " hello", "social") == "hello"
    assert clean("RT " * 60_000 + "/", "social") == "RT " * 60_000 + "/"
    marks, in_order = "\u0301\u0316" * 150_000, "\u0316" * 150_000 + "\u0301" * 150_000
    assert clean(marks, "default") == normalise_label(marks) == in_order
