import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import corpora
from support.loading import load, table, texts

from nativelang.dataset_scripts.prepare import steps


@settings(max_examples=8)
@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(1, 7)), max_size=12), st.integers(1, 4))
def test_joined_posts_have_the_length_and_one_authors_words_in_order(tmp_path_factory, posts, size):
    rows = [
        (who, "de", " ".join(f"{who}{n}.{i}" for i in range(length)))
        for n, (who, length) in enumerate([("a", 4), *posts])
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(steps, "_GROUPS_PER_BATCH", 2)
        joined = load(table(tmp_path_factory.mktemp("posts"), *rows), join_words=size).to_list()
    assert len({row["id"] for row in joined}) == len(joined)
    for author in "abc":
        words = " ".join(text for who, _, text in rows if who == author).split()
        expected = [words[start : start + size] for start in range(0, len(words) - size + 1, size)]
        assert [row["text"].split() for row in joined if row["author"] == author] == expected


def test_chunks_count_sentences_and_report_what_is_left(tmp_path, notes):
    source = table(
        tmp_path, ("a", "de", "Mr. Li came. He sat."), ("b", "de", "Alone."), ("a", "de", "Why? So.")
    )
    assert texts(source, chunk_sentences=3) == ["Mr. Li came.\nHe sat.\nWhy?"]
    assert "removed 2 words that were left over" in notes.text


def test_several_processes_give_the_same_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(steps, "_GROUPS_PER_BATCH", 2)
    source = f"lang8:{corpora.write_lang8(tmp_path)}"
    assert load(source, join_words=20, num_proc=2).to_list() == load(source, join_words=20).to_list()


def test_cutting_keeps_a_short_last_piece(tmp_path):
    pieces = steps.cut_texts(load(table(tmp_path, ("a", "de", "One two\nthree four five"))), 3)
    assert (pieces["id"][:], pieces["text"][:]) == (["1#1", "1#2"], ["One two\nthree", "four five"])
