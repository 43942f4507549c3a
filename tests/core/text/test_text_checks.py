"""What happens to a text before it is scored: repeats, masking, its length and its language."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.real_data import real

from nativelang import load_corpus
from nativelang.core.text import language_check as language_gate
from nativelang.core.text.cleaning import clean
from nativelang.core.text.language_check import main_languages, wrong_language
from nativelang.core.text.masking import mask
from nativelang.core.text.preprocessing import Preprocessing
from nativelang.core.text.repeats import without_repeats

ENGLISH = "Last summer I have visited my aunt, who lives near the sea. We was swimming every morning there."
GERMAN = "Letzten Sommer habe ich meine Tante besucht, die am Meer wohnt. Wir sind jeden Morgen geschwommen."
FINNISH = "Viime kesänä kävin tätini luona, joka asuu meren rannalla. Uimme siellä joka aamu ennen aamiaista."
CHINESE = "去年夏天我去看望了住在海边的阿姨。我们每天早上都在那里游泳，然后一起吃早饭。"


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


@pytest.mark.parametrize(
    ("frame", "fillers"),
    [
        ("I am from {}.", ["Spain", "Japan", "spain", "JAPAN", "South Korea", "new zealand", "Oberammergau"]),
        ("{} is my friend.", ["Maria", "Hiroshi", "John", "Kim Min-jun", "Sean O'Brien"]),
        ("He is {} teacher.", ["an Italian", "a German", "a japanese"]),
        ("I speak {} at home.", ["Catalan", "thai", "Swiss German"]),
        ("Dear Mr. {}, hello", ["Green", "Tanaka"]),
        ("We love {}'s old town.", ["Lyon", "seoul", "Rio de Janeiro"]),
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


@given(st.lists(st.text()))
def test_words_are_counted_as_splitting_counts_them(texts):
    cleaned = [clean(text, "default") for text in texts]
    counts = Preprocessing.words(cleaned).tolist()
    for text, count in zip(cleaned, counts, strict=True):
        assert count == len(text.split()) or (count > len(text.split()) and not text.isascii())


def test_a_script_without_spaces_has_a_length():
    assert 15 <= Preprocessing.words([CHINESE])[0] <= 25


@pytest.mark.parametrize("own", ["English", "German", "Finnish", "Chinese"])
def test_only_the_models_own_language_passes(own):
    texts = {"English": ENGLISH, "German": GERMAN, "Finnish": FINNISH, "Chinese": CHINESE}
    assert main_languages([texts[own]] * 5) == [own]
    assert wrong_language([*texts.values()], [own]).tolist() == [language != own for language in texts]


def test_capitals_numbers_and_stray_bytes_do_not_fool_the_gate():
    texts = [ENGLISH.upper(), GERMAN.upper(), "1 2 3 4 5 6 7 8 9 10", f"{ENGLISH}\0\ud800", GERMAN]
    assert wrong_language(texts, ["English"]).tolist() == [False, True, True, False, True]


def test_a_model_may_have_several_languages_or_none():
    assert sorted(main_languages([ENGLISH, GERMAN] * 5)) == ["English", "German"]
    assert main_languages(["1 2 3 4 5 6 7 8 9 10"] * 5) == []
    assert not wrong_language([GERMAN, CHINESE], []).any()


def test_only_doubted_texts_reach_the_slow_check(monkeypatch):
    asked = []
    monkeypatch.setattr(language_gate, "detect_language", lambda text: asked.append(text) or ("German", 1.0))
    wrong_language([ENGLISH, GERMAN, ENGLISH * 50], ["English"])
    assert asked == [GERMAN.lower()]


def test_real_learners_german_is_refused_as_english_and_passes_as_german():
    corpus = load_corpus(f"merlin:{real('merlin.tar.gz')}", data_config="german", min_words=50)
    texts = list(corpus["train"]["text"])
    assert wrong_language(texts, ["English"]).mean() >= 0.99
    assert wrong_language(texts, main_languages(texts)).mean() <= 0.01
