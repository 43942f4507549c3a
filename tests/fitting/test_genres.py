"""Training on several corpora, of which only the diaries have Japanese writers."""

import numpy as np
import pytest
from support.fixtures import write_csv
from support.genres import accuracy, answers, corpus

import nativelang
from nativelang.core.documents import from_rows
from nativelang.fitting.genres import find_genres

ESSAYS = corpus("essays", ["French", "German", "Russian", "Spanish"], 0)
DIARIES = corpus("diaries", ["Japanese", "Russian"], 1, genre="diary")
NEW_DIARIES = corpus("new", ["French", "German", "Spanish"], 2, writers=30, genre="diary")


def weights(model):
    return model.method.model.weights


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("ngram", {}),
        ("ngram", {"solver": "streamed"}),
        ("ridge", {}),
        ("stack", {"members": ["ngram", "ridge"]}),
    ],
)
def test_an_l1_of_one_corpus_does_not_collect_that_genre(method, options):
    pooled, apart = (
        nativelang.train(ESSAYS + DIARIES, method, options=options, pool_corpora=pool)
        for pool in (True, False)
    )
    assert np.mean(answers(pooled, NEW_DIARIES) == "Japanese") > 0.2
    assert np.mean(answers(apart, NEW_DIARIES) == "Japanese") < 0.1
    assert accuracy(apart, NEW_DIARIES) > accuracy(pooled, NEW_DIARIES) + 0.2
    # Japanese was contrasted with Russian alone, so it takes more text to tell than the other L1s do.
    assert accuracy(apart, corpus("new", ["Japanese"], 3, writers=30, genre="diary", sentences=24)) > 0.6


@pytest.mark.parametrize("method", ["probe", "classifier"])
def test_the_transformer_methods_keep_the_genre_out_too(method, bert, gpt2):
    options = {"model": gpt2, "directions": 8} if method == "probe" else {"model": bert, "epochs": 10}
    pooled, apart = (
        nativelang.train(ESSAYS + DIARIES, method, options=options, pool_corpora=pool)
        for pool in (True, False)
    )
    shares = [
        np.isin(answers(model, NEW_DIARIES), ["Japanese", "Russian"]).mean() for model in (pooled, apart)
    ]
    assert shares[1] < shares[0] - 0.2


def test_class_files_of_one_genre_train_the_pooled_model(notes):
    mixes = [["French", "German"], ["German", "Russian", "Spanish"], ["Spanish", "French", "French"]]
    rows = [row for seed, mix in enumerate(mixes) for row in corpus(f"class{seed}", mix, seed, writers=8)]
    assert np.array_equal(weights(nativelang.train(rows)), weights(nativelang.train(rows, pool_corpora=True)))
    assert "pooled" not in notes.text


def test_files_of_one_genre_stay_together_beside_another_genre():
    more = corpus("more", ["Japanese", "Russian", "French"], 4, genre="diary")
    assert find_genres(from_rows(DIARIES + ESSAYS + more), 0) == {"essays": 0, "more": 1, "diaries": 1}


@pytest.mark.parametrize("labels", [(["French"], ["German"]), (["French", "Spanish"], ["German", "Russian"])])
def test_corpora_that_cannot_be_told_from_their_l1s_are_pooled_with_a_warning(labels, notes):
    rows = corpus("first", labels[0], 0) + corpus("second", labels[1], 1, genre="diary")
    assert np.array_equal(weights(nativelang.train(rows)), weights(nativelang.train(rows, pool_corpora=True)))
    assert notes.text.count("cannot be told from its L1s") == 1


def test_a_method_that_pools_says_so_once(cli, tmp_path):
    data = write_csv(tmp_path / "all.csv", ESSAYS + DIARIES)
    command = ("cv", data, "--method", "naive-bayes", "--folds", 2, "--out", tmp_path / "out", "--overwrite")
    assert cli(*command).err.count("naive-bayes pools the corpora") == 1
    assert "pools the corpora" not in cli(*command, "--pool-corpora").err
