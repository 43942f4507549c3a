"""The named protocols and saved split lists."""

import json
from collections import Counter

import pytest
from support import corpora

from nativelang import InputError, load_corpus
from nativelang.dataset_scripts.load import load_documents
from nativelang.dataset_scripts.options import DataOptions
from nativelang.splits import protocols
from nativelang.splits.protocols import PROTOCOLS


@pytest.fixture(scope="module")
def reddit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reddit")
    corpora.write_reddit_l2(folder, writers=12, chunks=(4, 3), length=1)
    return f"reddit-l2:{corpora.write_reddit_l2(folder, countries=['Ukraine'], chunks=(0, 1))}"


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    monkeypatch.setattr(protocols, "USERS_PER_LABEL", 10)
    monkeypatch.setattr(protocols, "OTHER_CHUNKS", 2)


def cells(data, name):
    return set(data["train"][name]), set(data["test"][name])


@pytest.mark.parametrize("name", [name for name, known in PROTOCOLS.items() if known.corpus == "reddit-l2"])
def test_a_reddit_protocol_shares_authors_only_if_it_is_marked_as_leaking(reddit, name, notes):
    data = load_corpus(reddit, protocol=name)
    train, test = cells(data, "author")
    assert bool(train & test) == bool(PROTOCOLS[name].leak) == ("leaks" in notes.text)
    labels = {"French", "German"} | (set() if name.endswith("no-english") else {"English"})
    assert cells(data, "label") == (labels, labels)


def test_results_are_marked_with_a_protocols_leak_even_from_its_split_list(
    reddit, ngram_model, tmp_path, cli
):
    saved, out = tmp_path / "splits.json", tmp_path / "out"
    load_corpus(reddit, protocol="more-data-published", save_splits=saved)
    assert cli("evaluate", ngram_model, reddit, "--protocol", saved, "--out", out).code == 0
    metrics = json.loads((out / "metrics.json").read_text())
    assert metrics["details"]["splits"]["leak"] == PROTOCOLS["more-data-published"].leak
    assert any("leaks: the test authors" in warning for warning in metrics["warnings"])
    assert "leaks: the test authors" in (out / "report.html").read_text()


def test_in_domain_folds_test_each_sampled_user_once_with_three_european_chunks(reddit):
    folds = [load_corpus(reddit, protocol="in-domain", protocol_fold=fold) for fold in range(10)]
    tested = Counter(author for data in folds for author in data["test"]["author"])
    assert (len(tested), set(tested.values())) == (30, {3})
    assert cells(folds[0], "domain") == ({"europe"}, {"europe"})
    assert set.union(*cells(folds[3], "author")) == set(tested)
    with pytest.raises(InputError, match="Give 0 to 9"):
        load_corpus(reddit, protocol="in-domain", protocol_fold=10)


def test_out_of_domain_tests_elsewhere_evenly_and_follows_its_draw_and_seed(reddit):
    settings = [{}, {}, {"protocol_fold": 1}, {"data_seed": 1}]
    data, again, *others = (load_corpus(reddit, protocol="out-of-domain", **more) for more in settings)
    assert cells(data, "domain") == ({"europe"}, {"non-europe"})
    assert Counter(data["test"]["label"]) == {"French": 2, "German": 2, "English": 2}
    assert cells(data, "id") == cells(again, "id")
    assert all(cells(data, "id") != cells(other, "id") for other in others)


def test_more_data_trains_elsewhere_within_its_cap(reddit, monkeypatch):
    monkeypatch.setattr(protocols, "PIECES_PER_LABEL", 7)
    data = load_corpus(reddit, protocol="more-data")
    assert cells(data, "domain") == ({"non-europe"}, {"europe"})
    assert data.num_rows == {"train": 21, "test": 90}


@pytest.mark.parametrize("packaging", ["csv", "raw"])
def test_posts_become_chunks_of_100_sentences_for_a_protocol(tmp_path, packaging):
    corpora.write_reddit_l2(tmp_path, 10, ["France"], (1, 1), length=110, packaging=packaging)
    data = load_corpus(f"reddit-l2:{tmp_path}", protocol="out-of-domain")
    assert data.num_rows == {"train": 9, "test": 1}
    assert {len(text.splitlines()) for part in data.values() for text in part["text"]} == {100}


def test_cross_prompt_holds_out_each_prompt_in_turn(tmp_path):
    source = f"toefl11:{corpora.write_toefl11(tmp_path)}"
    prompts = {f"P{number}" for number in range(1, 9)}
    for fold, prompt in ((0, "P1"), (7, "P8")):
        data = load_corpus(source, protocol="cross-prompt", protocol_fold=fold)
        assert cells(data, "prompt") == (prompts - {prompt}, {prompt})


def test_cross_corpus_tests_on_the_last_data_without_shared_authors_texts_or_odd_labels(tmp_path):
    header = ("author", "l1", "text")
    first = [
        ("a", "de", "one"),
        ("b", "fr", "two"),
        ("c", "es", "odd"),
        ("both", "de", "x"),
        ("d", "fr", "copy"),
    ]
    second = [("both", "de", "y"), ("e", "fr", "Copy"), ("f", "it", "also odd")]
    sources = [
        str(corpora.write_table(tmp_path / f"{n}.csv", [header, *rows]))
        for n, rows in enumerate([first, second])
    ]
    options = DataOptions(protocol="cross-corpus")
    assert load_documents(sources, options, "train")["text"][:] == ["one", "two"]
    assert load_documents(sources, options, "evaluate")["text"][:] == ["y", "Copy"]


def test_by_author_keeps_writers_whole_and_a_saved_list_replays_it(tmp_path):
    source, saved = (
        f"lang8:{corpora.write_lang8(tmp_path, writers=10, texts=3)}",
        str(tmp_path / "splits.json"),
    )
    data = load_corpus(source, protocol="by-author", data_seed=5, save_splits=saved)
    assert data.num_rows == {"train": 72, "validation": 9, "test": 9}
    assert sum(len(set(part["author"])) for part in data.values()) == 30
    replayed = load_corpus(source, protocol=saved)
    assert all(replayed[name].to_list() == data[name].to_list() for name in data)
    with pytest.raises(InputError, match="holds another split"):
        load_corpus(source, protocol="by-author", save_splits=saved)
    with pytest.raises(InputError, match="lists 30 texts that the data lacks"):
        load_corpus(source, protocol=saved, labels="French,German")
