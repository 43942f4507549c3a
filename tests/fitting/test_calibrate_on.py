"""Probabilities that are set on other, real texts, and models that have met none."""

import json

import pytest
import yaml
from huggingface_hub import ModelCard
from support.fixtures import write_csv
from support.genres import corpus

import nativelang
from nativelang import InputError
from nativelang.model_cards.push import read_contents

L1S = ["French", "German", "Russian", "Spanish"]
IMITATIONS = corpus("imitated", L1S, 0, writers=15, sentences=20)
REAL = corpus("real", L1S, 1, writers=10, sentences=3)
TEXTS = [row["text"] for row in corpus("new", L1S, 2, writers=3, sentences=20)]
# Half of these writers show the signs of another L1, so a model ought to doubt itself.
HARD = [
    row | {"label": L1S[L1S.index(row["label"]) - number % 2]}
    for number, row in enumerate(corpus("hard", L1S, 3, writers=10, sentences=20))
]


def confidence(model):
    return sum(max(answer.probabilities.values()) for answer in model.predict(TEXTS)) / len(TEXTS)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_csv(tmp_path / "imitations.csv", IMITATIONS)
    write_csv(tmp_path / "hard.csv", HARD)
    return tmp_path


def test_harder_texts_make_a_model_less_sure_and_its_card_reports_on_them(tmp_path):
    model = nativelang.train(IMITATIONS, calibrate_on=HARD, out=tmp_path / "model")
    assert confidence(model) < 0.7 < 0.9 < confidence(nativelang.train(IMITATIONS))
    assert "uncalibrated" not in {answer.doubt for answer in model.predict(TEXTS)}
    card = ModelCard.load(tmp_path / "model/README.md")
    assert "40 texts of hard" in card.text and {one.dataset_type for one in card.data.eval_results} == {
        "hard"
    }


@pytest.mark.parametrize("calibrate_on", [None, corpus("imitated", L1S, 4)], ids=["alone", "on more of them"])
def test_a_model_of_imitations_gives_no_label_and_its_card_no_accuracy(calibrate_on, notes, tmp_path):
    nativelang.train(IMITATIONS, calibrate_on=calibrate_on, out=tmp_path / "model")
    assert "Add --calibrate-on" in notes.text
    model = nativelang.Identifier.from_pretrained(tmp_path / "model")
    assert {(answer.label, answer.doubt) for answer in model.predict(TEXTS)} == {(None, "uncalibrated")}
    assert all(answer.label for answer in model.predict(TEXTS, min_confidence=0))
    card = ModelCard.load(tmp_path / "model/README.md")
    assert not card.data.eval_results and "| Accuracy" not in card.text and "--calibrate-on" in card.text


def test_imitations_among_real_training_texts_do_not_calibrate():
    model = nativelang.train(IMITATIONS + REAL)
    assert set(model.history.scores.column("corpus")) == {"real"}


def test_seen_writers_and_texts_and_unknown_l1s_are_left_out(notes):
    seen = [HARD[0] | {"author": IMITATIONS[0]["author"]}, HARD[1] | {"text": IMITATIONS[1]["text"]}]
    model = nativelang.train(IMITATIONS, calibrate_on=[*seen, HARD[2] | {"label": "Thai"}, *REAL])
    assert "Dropped 2 calibration text(s)" in notes.text and "Calibrating on 40 of 41" in notes.text
    assert sorted(model.history.scores.column("id")) == sorted(row["id"] for row in REAL)


@pytest.mark.parametrize(
    "rows", [REAL[:10], IMITATIONS, [row | {"label": "Thai"} for row in REAL]], ids=["one", "seen", "other"]
)
def test_too_few_l1s_are_refused(rows):
    with pytest.raises(InputError, match="fewer than two of the model's L1s"):
        nativelang.train(IMITATIONS, calibrate_on=rows)


def test_texts_of_a_few_l1s_do_not_change_which_is_likeliest():
    """Offsets that centred the scores on them would count against just those L1s."""
    assert nativelang.train(IMITATIONS, calibrate_on=REAL[:20]).calibration.offsets is None


@pytest.mark.parametrize("offsets", [True, False])
def test_texts_that_set_offsets_count_as_seen_and_their_terms_bind_the_model(offsets, tmp_path):
    model = nativelang.train(
        IMITATIONS, options={"offsets": offsets}, calibrate_on=REAL, out=tmp_path / "model"
    )
    assert ("real" in read_contents(tmp_path / "model").corpora) == offsets
    assert len(nativelang.evaluate(model, REAL + HARD).table) == len(HARD if offsets else REAL + HARD)


def test_a_trainer_method_is_calibrated_on_them(bert):
    options = {"model": bert, "epochs": 1, "max_tokens": 32}
    model = nativelang.train(IMITATIONS[::3], "classifier", options=options, calibrate_on=REAL)
    assert sorted(model.history.scores.column("id")) == sorted(row["id"] for row in REAL)
    assert "uncalibrated" not in {answer.doubt for answer in model.predict(TEXTS)}


def test_cv_calibrates_each_fold_on_them_and_tests_on_the_data_alone(cli, files):
    assert cli("cv", "imitations.csv", "--calibrate-on", "hard.csv", "--folds", 2, "--out", "out").code == 0
    metrics = json.loads((files / "out/metrics.json").read_text())
    assert metrics["n"] == len(IMITATIONS)
    assert metrics["confidence"] < metrics["accuracy"] - 0.2


def test_a_recipe_calibrates_on_them(cli, files):
    recipe = {
        "format_version": 3,
        "title": "T",
        "metrics": ["confidence"],
        "columns": [{"name": "folds", "train": "essays", "folds": 2}],
        "rows": [{"name": "plain"}, {"name": "calibrated", "calibrate_on": "hard"}],
    }
    (files / "r.yaml").write_text(yaml.safe_dump(recipe))
    assert cli("run", "r.yaml", "essays=imitations.csv", "hard=hard.csv", "--out", "out").code == 0
    plain, calibrated = json.loads((files / "out/results.json").read_text())["cells"]
    assert calibrated["figures"]["confidence"]["value"] < plain["figures"]["confidence"]["value"] - 0.2
