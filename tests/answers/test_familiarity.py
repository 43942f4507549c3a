"""A text unlike the training data is marked, and gets no label."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.fixtures import write_csv

import nativelang
from nativelang import Identifier
from nativelang.answers.familiarity import fit_familiarity
from nativelang.core.documents import column, from_rows
from nativelang.dataset_scripts.synthetic import synthetic_rows
from nativelang.serving.answers import Served, label_text
from nativelang.serving.views import report_view, table_view

STRANGE = (
    "When the valve has been closed, the pressure in the second chamber will rise until the gauge shows "
    "four bars, and at that point you should open the drain so that all of the water can run into it."
)


@pytest.fixture(scope="module")
def model(ngram_model):
    return Identifier.from_pretrained(ngram_model)


def test_new_writers_of_the_training_corpus_are_seldom_marked_at_any_length(model):
    for sentences in (2, 8, 30):
        answers = model.predict(synthetic_rows(writers=20, texts=1, sentences=sentences, seed=7))
        assert np.mean([answer.unfamiliar for answer in answers]) < 0.1


def test_another_genre_is_marked_and_gets_no_label_whatever_the_candidates(model):
    (told,), (untold,) = (one.predict(STRANGE) for one in (model, replace(model, familiarity=None)))
    assert (told.unfamiliar, untold.unfamiliar, told.doubt) == (True, None, "unfamiliar")
    assert untold.label and model.predict(STRANGE, candidates=[untold.label, "fr"])[0].label is None
    assert model.predict(STRANGE, min_confidence=0)[0].label == untold.label
    assert max(told.probabilities.values()) < max(untold.probabilities.values()) - 0.02


@pytest.mark.parametrize("place", [0, 1, 2])
def test_a_long_familiar_quotation_does_not_vouch_for_the_rest(model, place):
    (quoted,) = synthetic_rows(writers=1, texts=1, sentences=70, labels=["German"], seed=7)
    own = [" ".join(np.random.default_rng(seed).choice(STRANGE.split(), 200)) for seed in range(2)]
    texts = [quoted["text"], " ".join([*own[:place], quoted["text"], *own[place:]])]
    assert (model.familiarity.strangeness(texts) > model.familiarity.limit).tolist() == [False, True]


def test_masked_names_do_not_make_a_text_familiar(learners):
    trip = "We went to X and to X and to X."
    rows = [row | {"text": f"{row['text']} {trip}"} for row in learners]
    familiar = fit_familiarity(from_rows(rows), 0)
    usual, all_names = familiar.strangeness([rows[0]["text"], 6 * f"{trip} "])
    assert usual < familiar.limit < all_names


@given(st.lists(st.text(), max_size=5))
def test_a_text_is_as_strange_alone_as_in_a_batch(model, texts):
    together = model.familiarity.strangeness(texts)
    assert np.isfinite(together).all()
    assert together.tolist() == [model.familiarity.strangeness([text])[0] for text in texts]


def test_the_wording_of_two_writers_is_not_stored(learners):
    own = [{"id": str(n), "text": STRANGE, "author": f"writer {n % 2}"} for n in range(6)]
    plain, more = (fit_familiarity(from_rows(learners.to_list() + rows), 0) for rows in ([], own))
    assert len(more.known) - len(plain.known) <= 2  # the commonest pairs may gain their third writer


def test_predict_counts_them_and_measures_them_on_request(cli, ngram_model, new_learners, tmp_path):
    texts = write_csv(
        tmp_path / "texts.csv", [{"text": text} for text in (STRANGE, column(new_learners, "text")[0])]
    )
    for flags in ([], ["--out", tmp_path / "shards/"], ["--out", tmp_path / "out.xlsx"]):
        assert "1 of 2 text(s) are unlike the training data" in cli("predict", ngram_model, texts, *flags).err
    far, near = map(json.loads, cli("predict", ngram_model, texts, "--strangeness").out.splitlines())
    assert (far["unfamiliar"], near["unfamiliar"]) == (True, False) and far["strangeness"] > near[
        "strangeness"
    ]


def test_the_page_says_so(model, new_learners):
    far, near = (label_text(Served(model), text) for text in (STRANGE, column(new_learners, "text")[0]))
    for view in (report_view, table_view):
        assert "Unlike" in view(far) and "Unlike" not in view(near)


def test_a_result_gives_their_share_and_the_confidence_of_predict(model, new_learners, tmp_path):
    rows = new_learners.to_list()[:30]
    rows = [row | {"text": f"{STRANGE} {row['id']}"} for row in rows[:10]] + rows[10:]
    result, answers = nativelang.evaluate(model, rows, out=tmp_path / "out"), model.predict(rows)
    assert result.metrics["unfamiliar"] == np.mean([one.unfamiliar for one in answers]) >= 1 / 3
    assert result.metrics["confidence"] == pytest.approx(
        np.mean([max(one.probabilities.values()) for one in answers])
    )
    assert "Unfamiliar texts" in (tmp_path / "out/report.html").read_text()
