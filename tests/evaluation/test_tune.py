import gc
import json
import shlex
import weakref

import numpy as np
import pytest
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from support.fixtures import write_csv
from support.neural import LABELS, killed_after

from nativelang.core.errors import InputError
from nativelang.dataset_scripts.synthetic import synthetic_rows
from nativelang.evaluation.tune import search_space
from nativelang.fitting.plan import Plan
from nativelang.methods.pieces import PieceScores
from nativelang.trainers.train_cls import Classifier


@pytest.fixture(scope="module", autouse=True)
def quick_collections():
    """A study collects garbage after each trial, which the libraries' many objects would make slow."""
    gc.freeze()
    yield
    gc.unfreeze()


@pytest.fixture
def tune(cli, bert, tmp_path):
    data = write_csv(tmp_path / "data.csv", synthetic_rows(writers=8, texts=2, sentences=3, labels=LABELS))

    def run(name, *flags):
        outcome = cli("tune", data, "--model", bert, "--out", tmp_path / name, *flags)
        result = tmp_path / name / "tuning.json"
        return outcome, json.loads(result.read_text()) if result.exists() else None

    return run


def test_rate_epochs_and_batch_size_are_searched_unless_fixed():
    assert list(search_space(Plan("adversarial"))) == ["learning_rate", "epochs", "batch_size"]
    ranges = ["learning_rate=1e-6:1e-2", "epochs=3:5", "pooling=mean,vote"]
    assert search_space(Plan("classifier", {"batch_size": 4}), ranges) == {
        "learning_rate": FloatDistribution(1e-6, 1e-2, log=True),
        "epochs": IntDistribution(3, 5),
        "pooling": CategoricalDistribution(["mean", "vote"]),
    }


@pytest.mark.parametrize("setting", ["epochs=5:3", "epoch=1:2", "batch_size=0:8", "epochs", "warmup=0:0.5"])
def test_a_bad_range_is_refused(setting):
    with pytest.raises(InputError):
        search_space(Plan("classifier", {"warmup": 0}), [setting])


@pytest.mark.parametrize(
    ("fixed", "ranges"), [({"top_layers": 1}, ["lora_rank=0,8"]), ({}, ["lora_rank=0:8", "top_layers=1,2"])]
)
def test_values_that_exclude_each_other_are_refused_before_any_trial(fixed, ranges):
    with pytest.raises(InputError, match="top_layers needs adapters"):
        search_space(Plan("multi-lm", fixed), ranges)


def test_a_range_may_depend_on_a_fixed_option():
    space = search_space(Plan("stack", {"members": "classifier"}), ["model=a,b"])
    assert space == {"model": CategoricalDistribution(["a", "b"])}


def test_the_best_of_a_stacks_members_is_printed_as_set_takes_it(cli, learners_csv, tmp_path):
    flags = ["--method", "stack", "--range", "members=ridge", "--trials", 1]
    outcome = cli("tune", learners_csv, *flags, "--out", tmp_path / "study")
    assert shlex.split(outcome.out.splitlines()[-2])[-2:] == ["--set", "members=ridge"]


def test_no_transformer_is_fine_tuned_unasked(cli, learners_csv, tmp_path):
    refused = cli("tune", learners_csv, "--method", "classifier", "--out", tmp_path / "study")
    assert refused.code == 2 and "Choose a checkpoint with --model" in refused.err
    assert "--method ngram" in cli("tune", learners_csv, "--trials", 1, "--out", tmp_path / "study").out


def test_a_mistyped_checkpoint_leaves_no_study_in_the_way(tune, tmp_path):
    (tmp_path / "empty").mkdir()
    assert tune("study", "--model", tmp_path / "empty")[0].code == 2
    assert not (tmp_path / "study.work").exists()


def test_a_study_with_no_held_out_authors_is_refused_before_training(tune, monkeypatch, tmp_path):
    monkeypatch.setattr(Classifier, "fit", lambda *_: pytest.fail("A trial was trained."))
    outcome, _ = tune("study", "--set", "validation_share=0")
    assert outcome.code == 2 and "validation_share above 0" in outcome.err
    assert not (tmp_path / "study.work").exists()


def test_a_trials_model_is_freed_before_the_next_is_loaded(tune, monkeypatch):
    new_model, models, alive = Classifier.new_model, [], []

    def counting(method):
        alive.append(sum(model() is not None for model in models))
        model = new_model(method)
        models.append(weakref.ref(model))
        return model

    monkeypatch.setattr(Classifier, "new_model", counting)
    tune("study", "--set", "epochs=1", "--set", "batch_size=32", "--trials", 3)
    assert alive == [0, 0, 0]


def test_a_study_prunes_the_laggards_and_names_the_best_options(tune, monkeypatch):
    def fit_by_rate(method, train, validation, target):
        """Stands in for training: every epoch is right at rate 0.01, and wrong at any other."""
        method.good = method.options.learning_rate == 0.01
        method.answers = dict(zip(validation["text"], method.label_numbers(validation), strict=True))
        for _ in range(4):
            method.context.metrics(np.array([0, 1]), np.array([0, 1] if method.good else [1, 0]))

    def score(method, texts):
        top = [method.answers.get(text, 0) if method.good else 0 for text in texts]
        return PieceScores.whole(np.eye(3)[top], np.ones(len(texts)))

    monkeypatch.setattr(Classifier, "fit", fit_by_rate)
    monkeypatch.setattr(Classifier, "score", score)
    outcome, result = tune("study", "--range", "learning_rate=0,0.01", "--trials", 12)
    assert (result["best_options"]["learning_rate"], result["best_macro_f1"]) == (0.01, 1)
    pruned = [trial for trial in result["trials"] if trial["outcome"] == "pruned"]
    assert {trial["values"]["learning_rate"] for trial in pruned} == {0}
    assert "learning_rate=0.01" in shlex.split(outcome.out.splitlines()[-2])


def test_a_killed_study_resumes_to_the_same_trials(tune, tmp_path):
    flags = ["--set", "epochs=2", "--set", "batch_size=32", "--trials", 3]
    with killed_after(7):
        assert tune("killed", *flags)[0].code == 130
    with killed_after(6):
        outcome, resumed = tune("killed", *flags, "--resume")
    assert "after 1 trial" in outcome.err
    assert resumed == tune("whole", *flags)[1]
    assert len({trial["values"]["learning_rate"] for trial in resumed["trials"]}) == 3
    assert [len(trial["by_epoch"]) for trial in resumed["trials"]] == [2, 2, 2]
