"""A user's scikit-learn estimator goes wherever our methods do, except to disk."""

import json
import sys

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.multiclass import OutputCodeClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC
from support.fixtures import write_csv

import nativelang
from nativelang import InputError
from nativelang.dataset_scripts.synthetic import PLANTED_ERRORS, synthetic_rows

ROWS = synthetic_rows(writers=6, texts=2, sentences=4)
MODULE = """
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

def build():
    return make_pipeline(TfidfVectorizer(), LinearSVC(C=%s))

ready = build()
"""


def on_texts(classifier):
    return make_pipeline(TfidfVectorizer(), classifier)


@pytest.fixture
def mine(tmp_path, monkeypatch):
    """Writes mine.py and essays.csv into the current folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    write_csv(tmp_path / "essays.csv", ROWS)

    def write(cost):
        sys.modules.pop("mine", None)
        (tmp_path / "mine.py").write_text(MODULE % cost)

    write(1)
    yield write
    sys.modules.pop("mine", None)


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize(
    "classifier",
    [
        LinearSVC(),
        MultinomialNB(),
        OutputCodeClassifier(LinearSVC(), code_size=4, random_state=0),
    ],
)
def test_each_fold_gets_the_estimators_own_labels_with_probabilities(classifier, count):
    rows = [row for row in ROWS if row["label"] in list(PLANTED_ERRORS)[:count]]
    estimator = on_texts(classifier)
    scores = nativelang.cross_validate(rows, estimator, folds=2, keep_all_words=True).scores
    assert not hasattr(estimator[0], "vocabulary_")
    texts, tested = np.array([row["text"] for row in rows]), scores["fold"] == 0
    expected = estimator.fit(texts[~tested], scores["label"][~tested]).predict(texts[tested])
    logs = scores.filter(like="score_")
    assert logs[tested].idxmax(axis=1).str.removeprefix("score_").tolist() == expected.tolist()
    np.testing.assert_allclose(np.exp(logs).sum(axis=1), 1)


def test_the_three_pairs_of_three_l1s_are_not_taken_for_the_l1s():
    rows = [row for row in ROWS if row["label"] in list(PLANTED_ERRORS)[:3]]
    by_pair, by_l1 = (on_texts(SVC(decision_function_shape=shape)) for shape in ("ovo", "ovr"))
    assert nativelang.train(rows, by_pair).predict(rows) == nativelang.train(rows, by_l1).predict(rows)


def test_the_seed_reaches_an_estimator_that_has_none():
    forest = on_texts(RandomForestClassifier(5))
    answers = [nativelang.train(ROWS, forest, seed=seed).predict(ROWS) for seed in (1, 1, 2)]
    assert answers[0] == answers[1] != answers[2]


def test_it_is_never_saved(cli, mine, tmp_path):
    model = nativelang.train(ROWS, on_texts(LinearSVC()))
    for save in (lambda: model.save_pretrained("model"), lambda: model.push_to_hub("owner/name")):
        with pytest.raises(InputError, match="pickle"):
            save()
    outcome = cli("train", "essays.csv", "--method", "mine:ready", "--out", "model")
    assert outcome.code == 2 and "pickle" in outcome.err and not list(tmp_path.glob("*model*"))


@pytest.mark.parametrize("name", ["mine:build", "mine:ready"])
def test_a_command_takes_an_estimator_or_its_maker_from_the_current_folder(name, cli, mine, tmp_path):
    assert cli("cv", "essays.csv", "--method", name, "--folds", 2, "--out", "out").code == 0
    direct = nativelang.cross_validate(ROWS, on_texts(LinearSVC()), folds=2)
    assert json.loads((tmp_path / "out/metrics.json").read_text())["confusion"] == direct.metrics["confusion"]
    assert name in (tmp_path / "out/report.html").read_text()


def test_a_recipe_trains_it_again_once_its_code_changes(cli, mine, tmp_path):
    (tmp_path / "r.yaml").write_text(
        "format_version: 1\ntitle: T\ncolumns: [{name: A, train: essays, folds: 2}]\n"
        "rows: [{name: mine, method: 'mine:build'}]\n"
    )
    check = ("run", "r.yaml", "essays=essays.csv", "--out", "out", "--check")
    assert cli(*check[:-1]).code == 0 and "0 fit(s) are left" in cli(*check).out
    mine(0.01)
    assert "2 fit(s) are left" in cli(*check).out


@pytest.mark.parametrize(
    ("method", "message"),
    [
        (LinearSVC(), "takes strings"),
        (TfidfVectorizer(), "no scikit-learn classifier"),
        (on_texts(LinearSVC(C=-1)), "Check its settings"),
        ("mine:missing", "cannot be imported"),
        ("nowhere:build", "No module named 'nowhere'"),
    ],
)
def test_what_is_no_classifier_of_texts_gets_one_short_line(method, message, mine):
    with pytest.raises(InputError, match=message) as refusal:
        nativelang.train(ROWS, method)
    assert len(str(refusal.value)) < 260
