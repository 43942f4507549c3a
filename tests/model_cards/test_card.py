"""The card that every save writes."""

import numpy as np
import pytest
from huggingface_hub import ModelCard
from sklearn import metrics
from support.cards import run_snippets, table_after

from nativelang import Identifier
from nativelang.core.documents import from_rows
from nativelang.dataset_scripts.synthetic import synthetic_rows
from nativelang.fitting.plan import Plan
from nativelang.fitting.train import train
from nativelang.metrics.score_files import read_scores
from nativelang.model_cards.card import dataset_ids
from nativelang.storage.files import work_folder


def card_of(rows, folder, method="ngram"):
    train(from_rows(rows), Plan(method), folder / "model")
    return ModelCard.load(folder / "model/README.md")


def test_the_figures_are_those_of_the_held_out_authors(ngram_model):
    card, identifier = ModelCard.load(ngram_model / "README.md"), Identifier.from_pretrained(ngram_model)
    held_out = read_scores(work_folder(ngram_model) / "validation.parquet")
    truth = held_out.column("label")
    answers = np.array(identifier.labels)[identifier.calibration.corrected(held_out.raw).argmax(axis=1)]
    expected = {
        "accuracy": metrics.accuracy_score(truth, answers),
        "f1": metrics.f1_score(truth, answers, average="macro"),
    }
    assert {r.metric_type: r.metric_value for r in card.data.eval_results} == pytest.approx(
        expected, abs=1e-4
    )
    assert expected["accuracy"] < 1
    confusion = [[*map(int, row[1:])] for row in table_after(card.text, "### Confusion matrix")]
    assert confusion == metrics.confusion_matrix(truth, answers).tolist()
    per_label = [[*map(float, row[2:])] for row in table_after(card.text, "### Per L1")]
    np.testing.assert_allclose(
        np.transpose(per_label), metrics.precision_recall_fscore_support(truth, answers)[:3], atol=6e-4
    )
    assert "held-out calibration authors: 180 texts of the training corpus, by 60 writers" in card.text
    assert "held-out calibration authors" in card.data.eval_results[0].dataset_name


def test_the_card_states_the_limits_and_gives_no_licence(ngram_model):
    card = ModelCard.load(ngram_model / "README.md")
    assert card.data.to_dict().keys().isdisjoint({"license", "base_model", "widget"})
    assert card.data.datasets == ["synthetic"]
    limits = ["not a nationality", "probability, and no ground for decisions", "other genres", "edited"]
    for phrase in [*limits, "synthetic text", "Steinbakken", "Vian", "fitted without its writer"]:
        assert phrase in card.text


def test_the_snippet_of_an_unpublished_model_runs_in_its_folder(ngram_model, monkeypatch):
    monkeypatch.chdir(ngram_model)
    assert run_snippets((ngram_model / "README.md").read_text())[0]["answer"].probabilities


def test_a_model_with_no_held_out_author_claims_no_result(tmp_path):
    card = card_of(synthetic_rows(writers=1), tmp_path)
    assert card.data.eval_results is None and "Nothing was measured" in card.text


def test_the_protocol_says_when_writers_are_unknown_and_the_model_refitted(tmp_path):
    card = card_of([row | {"author": None} for row in synthetic_rows(writers=4)], tmp_path, "naive-bayes")
    assert "a real writer may be on both sides" in card.text and "fitted again on all" in card.text


def test_a_shift_to_a_target_is_named_and_kept_out_of_the_figures(learners, ngram_model, tmp_path):
    target = from_rows(synthetic_rows(writers=8, labels=["French", "German"], seed=3))
    assert train(learners, Plan(), tmp_path / "model", target).calibration.shift
    plain, adapted = (ModelCard.load(folder / "README.md") for folder in (ngram_model, tmp_path / "model"))
    assert adapted.data.eval_results == plain.data.eval_results
    assert "adapted to that target (`shift`)" in adapted.text


def test_users_names_stay_text(tmp_path):
    names = {"French": "A|B\x1b<i>x</i>", "German": "no"}
    rows = synthetic_rows(writers=4, labels=list(names))
    card = card_of([row | {"label": names[row["label"]], "corpus": "no"} for row in rows], tmp_path)
    assert [row[0] for row in table_after(card.text, "### Per L1")] == [r"A\|B \<i\>x\</i\>", "no"]
    assert card.data.datasets == ["no"]


def test_corpus_names_become_valid_dataset_ids():
    names = ["reddit-l2.1", "me/essays@v1", "Class 7b (2024)", "作文"]
    assert dataset_ids(names) == ["reddit-l2.1", "me/essays", "Class-7b-2024", "unnamed"]
