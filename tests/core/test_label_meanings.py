import pytest

from nativelang.core.labels import languages_in, varieties


@pytest.mark.parametrize(
    ("labels", "languages"),
    [
        (
            ["23", "Other", "N/A", "?", "Male", "Not English", "I have been learning English for ten years"],
            [],
        ),
        (
            ["Mandarin", "Chinese-Cantonese", "Chinese (Mandarin)", "Mandarin, Cantonese", "zh_TW"],
            ["Chinese"],
        ),
        (["Portuguese(Brazil)", "Brazilian Portuguese", "pt-BR"], ["Portuguese"]),
        (["English,Spanish", "en/es", "English and Spanish", "English-Spanish"], ["English", "Spanish"]),
        (["Serbo-Croatian"], ["Serbo-Croatian"]),
        (["Malayalam"], ["Malayalam"]),
    ],
)
def test_a_label_names_no_language_or_one_or_several(labels, languages):
    assert {label: languages_in(label) for label in labels} == dict.fromkeys(labels, languages)


def test_a_variety_counts_only_beside_another_of_its_language():
    labels = ["Mandarin", "Cantonese", "Flemish", "Slovak", "Slovenian", "Dutch/French"]
    assert varieties(labels) == {"Chinese": ["Cantonese", "Mandarin"]}
