"""Only texts in the model's own language are scored."""

import pytest
from support.real_data import real

from nativelang import load_corpus
from nativelang.text import language as language_check
from nativelang.text.language import main_languages, wrong_language

ENGLISH = "Last summer I have visited my aunt, who lives near the sea. We was swimming every morning there."
GERMAN = "Letzten Sommer habe ich meine Tante besucht, die am Meer wohnt. Wir sind jeden Morgen geschwommen."
FINNISH = "Viime kesänä kävin tätini luona, joka asuu meren rannalla. Uimme siellä joka aamu ennen aamiaista."
CHINESE = "去年夏天我去看望了住在海边的阿姨。我们每天早上都在那里游泳，然后一起吃早饭。"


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
    monkeypatch.setattr(language_check, "detect_language", lambda text: asked.append(text) or ("German", 1.0))
    wrong_language([ENGLISH, GERMAN, ENGLISH * 50], ["English"])
    assert asked == [GERMAN.lower()]


def test_real_learners_german_is_refused_as_english_and_passes_as_german():
    corpus = load_corpus(f"merlin:{real('merlin.tar.gz')}", data_config="german", min_words=50)
    texts = list(corpus["train"]["text"])
    assert wrong_language(texts, ["English"]).mean() >= 0.99
    assert wrong_language(texts, main_languages(texts)).mean() <= 0.01
