import pytest
from support.loading import load, table, texts

from nativelang import load_corpus


@pytest.fixture
def gappy(tmp_path):
    return table(
        tmp_path, ("a", "de", " One  two "), ("b", "", "No label"), ("c", "fr", " "), ("d", "fr", "Last")
    )


def test_letter_case_makes_no_second_writer_or_l1_within_a_file_or_across_two(tmp_path):
    first = table(tmp_path, ("Anna", "Klingon", "a"), ("anna", "KLINGON", "b"), name="a.csv")
    second = table(tmp_path, ("ANNA", "klingon", "c"), name="b.csv")
    assert texts(first, join_authors=True) == ["a\nb"]
    mixed = load([first, second])
    assert (mixed["author"][:], mixed["label"][:]) == (["Anna"] * 3, ["Klingon"] * 3)


def test_a_mistyped_merge_is_named(gappy, notes):
    load(gappy, merge_labels=("Germna=Dutch", "Mandarin=Chinese"))
    assert "no L1 'Germna'. Did you mean 'German'?" in notes.text and "Mandarin" not in notes.text


def test_the_language_filter_drops_other_languages_and_keeps_learner_english(tmp_path, notes):
    english, german = (
        "I have become a new bike since two weeks.",
        "Ich habe seit zwei Wochen ein neues Fahrrad.",
    )
    assert texts(table(tmp_path, ("a", "de", english), ("b", "de", german)), language="en") == [english]
    assert "Removed 1 of 2 texts that are not in English" in notes.text


def test_a_duplicate_leaves_the_training_side(tmp_path):
    table(tmp_path, ("a", "de", "Same text"), ("b", "de", "Other"), name="a-train.csv")
    table(tmp_path, ("c", "de", "same  TEXT"), name="b-test.csv")
    data = load_corpus(tmp_path, drop_duplicates=True)
    assert (data["train"]["text"][:], data["test"]["text"][:]) == (["Other"], ["same TEXT"])


def test_short_texts_go_and_long_ones_are_cut(tmp_path):
    source = table(tmp_path, ("a", "de", "one"), ("b", "de", "one two\nthree four"))
    assert texts(source, min_words=2, first_words=3) == ["one two\nthree"]
