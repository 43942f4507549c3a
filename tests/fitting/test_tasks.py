"""A task that only one L1 was set does not pass for that L1."""

import pytest

import nativelang
from nativelang.core.documents import column, from_rows
from nativelang.dataset_scripts.synthetic import synthetic_rows
from nativelang.fitting.genres import without_telling_tasks

PARTY = (
    "We are planning a surprise party for our teacher in the canteen, and we need your advice on a present."
)


def on_the_party(label, writers, seed=5):
    rows = synthetic_rows(writers=writers, texts=1, sentences=2, labels=[label], seed=seed)
    return [row | {"prompt": "party", "text": f"{PARTY} {row['text']}"} for row in rows]


def test_a_tasks_words_give_no_label_and_no_large_ratio():
    rows = synthetic_rows(writers=15, texts=1) + on_the_party("German", 6)
    pooled, default = (
        nativelang.train(rows, pool_corpora=pool).predict(PARTY, likelihood_ratio=["de", "fr"])[0]
        for pool in (True, False)
    )
    assert pooled.label == "German" and pooled.likelihood_ratio > 10
    assert default.label is None and default.likelihood_ratio < 3


@pytest.mark.parametrize(
    ("german", "french", "kept"),
    [(6, 0, False), (9, 1, False), (1, 0, False), (4, 3, True), (20, 0, True)],
    ids=["one L1", "nearly one L1", "one writer", "shared", "most of the L1"],
)
def test_only_a_task_that_gives_an_l1_away_and_can_be_spared_is_left_out(german, french, kept):
    usual = synthetic_rows(writers=15, texts=1)
    party = on_the_party("German", german) + on_the_party("French", french, seed=6)
    left = without_telling_tasks(from_rows(usual + party))
    assert column(left, "id") == [row["id"] for row in usual + party * kept]


def test_a_corpus_in_which_everyone_has_a_task_of_their_own_is_kept():
    rows = synthetic_rows(writers=15, texts=1)
    rows[::3] = [row | {"prompt": row["id"]} for row in rows[::3]]
    assert len(without_telling_tasks(from_rows(rows))) == len(rows)
