"""Loading for a purpose, the preparation steps, and the caches."""

import os
from collections import Counter
from pathlib import Path

import datasets
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import corpora
from support.corpora import write, write_table

from nativelang import Identifier, InputError, load_corpus
from nativelang.core.documents import document_features
from nativelang.core.text import countries
from nativelang.dataset_scripts import cache
from nativelang.dataset_scripts.corpora.catalog import known_corpora
from nativelang.dataset_scripts.load import DataOptions, is_user_file, load_documents
from nativelang.dataset_scripts.prepare import joining, steps


def table(folder, *rows, name="essays.csv"):
    return str(write_table(folder / name, [("author", "l1", "text"), *rows]))


def load(source, purpose="train", **options):
    return load_documents([source] if isinstance(source, str) else source, DataOptions(**options), purpose)


def texts(source, purpose="train", **options):
    return load(source, purpose, **options)["text"][:]


@pytest.fixture
def gappy(tmp_path):
    return table(
        tmp_path, ("a", "de", " One  two "), ("b", "", "No label"), ("c", "fr", " "), ("d", "fr", "Last")
    )


def test_training_counts_the_rows_that_it_drops_even_from_the_cache(gappy, notes):
    for _ in range(2):
        notes.clear()
        documents = load(gappy)
        assert (documents["text"][:], documents.features) == (["One two", "Last"], document_features())
        assert "1 of 4 texts with no L1" in notes.text and "1 of 3 texts that are empty" in notes.text
        assert "label from 'l1'" in notes.text


def test_prediction_drops_nothing(gappy):
    assert texts(gappy, "predict", min_words=5, labels=("de",), max_per_author=1) == [
        "One two",
        "No label",
        "",
        "Last",
    ]


def test_a_targets_labels_are_never_read(gappy):
    target = load(gappy, "target", labels=("German",), min_authors=5, max_per_label=1)
    assert (target["text"][:], set(target["label"])) == (["One two", "No label", "Last"], {None})


def test_a_bad_row_stops_training_with_its_line(tmp_path):
    with pytest.raises(InputError, match=r"a\.csv, line 3: it has 3 cells"):
        load(str(write(tmp_path / "a.csv", "l1,text\nde,a\nfr,b, c\n")))


def test_each_purpose_takes_its_split_and_says_so(tmp_path, notes):
    for name in ("train", "dev", "test"):
        table(tmp_path, (name, "de", name), name=f"essays-{name}.csv")
    chosen = {purpose: texts(str(tmp_path), purpose) for purpose in ("train", "cv", "evaluate", "target")}
    assert chosen == {"train": ["train"], "cv": ["dev", "train"], "evaluate": ["test"], "target": ["test"]}
    assert "took the train and validation split, 2 texts" in notes.text
    assert load(str(tmp_path), "cv")["id"][:] == ["essays-dev.csv/1", "essays-train.csv/1"]
    assert texts(str(tmp_path), split="dev+test") == ["dev", "test"]
    assert not is_user_file(str(tmp_path)) and is_user_file(str(tmp_path / "essays-dev.csv"))


@pytest.mark.parametrize("layout", ["{}/part-{}.csv", "data/{}-{}.csv"])
def test_shards_below_a_folder_keep_their_splits(tmp_path, layout):
    for split, number in (("train", 0), ("train", 1), ("test", 0)):
        table(tmp_path, (split, "de", f"{split} {number}"), name=layout.format(split, number))
    data = load_corpus(tmp_path)
    assert (data["train"]["text"][:], data["test"]["text"][:]) == (["train 0", "train 1"], ["test 0"])
    assert data["train"]["id"][:] == [f"{layout.format('train', number)}/1" for number in (0, 1)]


def test_shards_of_one_split_are_one_corpus_that_prediction_streams(tmp_path):
    for number in range(2):
        table(tmp_path / "posts", ("a", "de", "Text"), name=f"train-{number}.csv")
    assert is_user_file(str(tmp_path / "posts"))
    assert load(str(tmp_path / "posts"))["corpus"][:] == ["posts", "posts"]


def test_prediction_counts_the_broken_rows_of_data_with_splits(tmp_path, notes):
    write(tmp_path / "train.csv", "l1,text\nde,a\n")
    write(tmp_path / "test.csv", "l1,text\nfr,b, c\n")
    assert texts(str(tmp_path), "predict") == ["", "a"]
    assert "1 text(s) of rows that cannot be read" in notes.text


def test_a_split_column_keeps_test_rows_out_of_training(tmp_path, notes):
    source = str(write(tmp_path / "a.csv", "Split,l1,text\nTrain,de,a\ntest,de,b\n,de,c\ndev,de,d\n"))
    assert [texts(source, purpose) for purpose in ("train", "evaluate", "cv")] == [["a"], ["b"], ["a", "d"]]
    assert "Left out 1 texts" in notes.text
    assert texts(str(write(tmp_path / "b.csv", "split,l1,text\n1,de,a\n2,de,b\n"))) == ["a", "b"]


def test_splits_with_other_names_only_are_taken_whole(monkeypatch):
    parts = {name: datasets.Dataset.from_dict({"text": [name], "l1": [name]}) for name in ("de", "fr")}
    monkeypatch.setattr(datasets, "load_dataset", lambda *_, **__: datasets.DatasetDict(parts))
    assert texts("someone/by-language") == ["de", "fr"]


@pytest.mark.parametrize("name", ["voice", "FCE", "reddit_l2", "synthetic"])
def test_a_file_named_like_a_corpus_is_still_the_users_own(tmp_path, name):
    (corpus,) = load(table(tmp_path, ("a", "de", "Text"), name=f"{name}.csv"))["corpus"]
    assert (corpus, known_corpora([corpus])) == (f"{name} (own data)", [])


def test_files_whose_names_differ_after_a_dot_are_two_corpora(tmp_path):
    mixed = load([table(tmp_path, ("a", "de", "x"), name=f"class.{year}.csv") for year in (2023, 2024)])
    assert (mixed["corpus"][:], mixed["id"][:]) == (["class.2023", "class.2024"], ["1", "1"])


def test_letter_case_makes_no_second_writer_or_l1_within_a_file_or_across_two(tmp_path):
    first = table(tmp_path, ("Anna", "Klingon", "a"), ("anna", "KLINGON", "b"), name="a.csv")
    second = table(tmp_path, ("ANNA", "klingon", "c"), name="b.csv")
    assert texts(first, join_authors=True) == ["a\nb"]
    mixed = load([first, second])
    assert (mixed["author"][:], mixed["label"][:]) == (["Anna"] * 3, ["Klingon"] * 3)


def test_a_mistyped_merge_is_named(gappy, notes):
    load(gappy, merge_labels=("Germna=Dutch", "Mandarin=Chinese"))
    assert "no L1 'Germna'. Did you mean 'German'?" in notes.text and "Mandarin" not in notes.text


def test_cached_rows_are_built_again_when_code_in_any_subfolder_changes(gappy, tmp_path, monkeypatch):
    assert Path(countries.__file__).parents[1] in cache.CODE_FOLDERS
    module = tmp_path / "code" / "corpora" / "reader.py"
    module.parent.mkdir(parents=True)
    monkeypatch.setattr(cache, "CODE_FOLDERS", [tmp_path / "code"])
    monkeypatch.setattr(cache, "code_digest", cache.code_digest.__wrapped__)

    def cached_in(code):
        module.write_text(code)
        return load(gappy).cache_files

    assert cached_in("a = 1") == cached_in("a = 1") != cached_in("a = 2")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"split": "test"}, "has no test split. Leave --split out"),
        ({"split": "tset"}, "Did you mean 'test'"),
        ({"protocol": "by-autor"}, "Did you mean 'by-author'"),
        ({"protocol": "in-domain"}, "is for reddit-l2"),
        ({"protocol": "official"}, "no official splits"),
        ({"labels": ("Germna",)}, "Did you mean 'German'"),
        ({"min_authors": 2}, r"No texts are left .* \(French 1, German 1\)"),
        ({"join_words": 100}, "No author has 100 words"),
        ({"join_words": 1, "join_authors": True}, "only one of"),
        ({"merge_labels": ("Chinese",)}, "OLD=NEW"),
    ],
)
def test_a_mistaken_option_names_its_remedy(gappy, options, message):
    with pytest.raises(InputError, match=message):
        load(gappy, **options)


@pytest.mark.parametrize(
    ("source", "message"),
    [("fec:here", "Did you mean 'fce'"), ("nowhere/a.csv", "does not exist"), ("voice:", "voice:PATH")],
)
def test_a_mistaken_source_names_its_remedy(source, message):
    with pytest.raises(InputError, match=message):
        load(source)


def test_a_hub_dataset_is_read_at_its_revision_with_class_names(monkeypatch):
    features = datasets.Features(
        essay=datasets.Value("string"), label=datasets.ClassLabel(names=["FRA", "DEU"])
    )

    def load_dataset(name, config, revision):
        part = datasets.Dataset.from_dict({"essay": [f"{config} {revision}"], "label": [1]}, features)
        return datasets.DatasetDict(train=part)

    monkeypatch.setattr(datasets, "load_dataset", load_dataset)
    for revision in ("v1", "v2"):
        row = load(f"someone/essays@{revision}", "evaluate", data_config="small")[0]
        assert (row["text"], row["label"], row["corpus"]) == (f"small {revision}", "German", "someone/essays")


def test_min_authors_counts_writers_and_not_texts(tmp_path):
    source = table(tmp_path, ("a", "de", "1"), ("a", "de", "2"), ("b", "fr", "3"), ("c", "fr", "4"))
    assert texts(source, min_authors=2) == ["3", "4"]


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


def test_caps_are_seeded_and_cost_as_few_authors_as_they_can(tmp_path):
    source = table(
        tmp_path, *(("busy", "de", f"t{n}") for n in range(20)), ("b", "de", "x"), ("c", "fr", "y")
    )
    assert Counter(load(source, max_per_author=3)["author"]) == {"busy": 3, "b": 1, "c": 1}
    assert Counter(load(source, max_per_label=3)["author"]) == {"busy": 2, "b": 1, "c": 1}
    draws = [texts(source, max_per_author=3, data_seed=seed) for seed in (0, 0, 1)]
    assert draws[0] == draws[1] != draws[2]


def test_short_texts_go_and_long_ones_are_cut(tmp_path):
    source = table(tmp_path, ("a", "de", "one"), ("b", "de", "one two\nthree four"))
    assert texts(source, min_words=2, first_words=3) == ["one two\nthree"]


@settings(max_examples=8)
@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(1, 7)), max_size=12), st.integers(1, 4))
def test_joined_posts_have_the_length_and_one_authors_words_in_order(tmp_path_factory, posts, size):
    rows = [
        (who, "de", " ".join(f"{who}{n}.{i}" for i in range(length)))
        for n, (who, length) in enumerate([("a", 4), *posts])
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(joining, "_JOB_WORDS", 10)
        patch.setattr(joining, "_JOB_ROWS", 5)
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
    monkeypatch.setattr(joining, "_JOB_ROWS", 50_000)
    monkeypatch.setattr(joining, "_JOB_WORDS", 500)
    source = f"lang8:{corpora.write_lang8(tmp_path)}"
    assert load(source, join_words=20, num_proc=2).to_list() == load(source, join_words=20).to_list()


def test_mixed_corpora_share_one_label_set_and_keep_ids_unique(tmp_path):
    first = table(tmp_path / "a", ("a", "Mandarin", "1"), ("b", "DEU", "2"), ("c", "fr", "3"))
    second = table(tmp_path / "b", ("d", "chinese", "4"), ("e", "german", "5"))
    mixed = load([first, second], merge_labels=("mandarin=zh",), shared_labels=True)
    assert mixed["label"][:] == ["Chinese", "German"] * 2
    assert mixed["id"][:] == ["1", "2", "1#2", "2#2"]


def test_a_saved_model_repeats_its_cleaning(learners_csv, tmp_path, cli):
    assert cli("train", learners_csv, "--cleaning", "vian", "--out", tmp_path / "model").code == 0
    plain = "I dont know what we will do in the summer but my friend has a plan"
    noisy = plain.replace("dont", "don't,") + "! https://a.example"
    first, second = Identifier.from_pretrained(tmp_path / "model").predict([plain, noisy])
    assert first.probabilities and first.probabilities == second.probabilities


def test_a_changed_file_is_read_again_though_its_size_and_time_are_the_same(tmp_path):
    source = table(tmp_path, ("a", "de", "old"))
    before = (tmp_path / "essays.csv").stat()
    assert texts(source) == ["old"]
    table(tmp_path, ("a", "de", "new"))
    os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert texts(source) == ["new"]


def test_a_corpus_is_built_again_when_a_file_goes(tmp_path):
    source = f"fce:{corpora.write_fce(tmp_path)}"
    assert len(load(source)) == 18
    next(tmp_path.rglob("doc1.xml")).unlink()
    assert len(load(source)) == 17


def test_steps_are_cached_until_their_options_or_code_change(tmp_path, monkeypatch):
    source = table(tmp_path, ("a", "de", "It's"))
    assert (texts(source), texts(source, cleaning="vian")) == (["It's"], ["Its"])
    monkeypatch.setattr(steps, "clean", lambda text, preset: text.upper())
    assert texts(source) == ["It's"]
    monkeypatch.setattr(cache, "code_digest", lambda: "edited")
    assert texts(source) == ["IT'S"]
