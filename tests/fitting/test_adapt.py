"""Adaptation to unlabelled target texts."""

import json
from pathlib import Path

import numpy as np
import pytest
from support.fixtures import write_csv

import nativelang
from nativelang.answers.calibration import Calibration, describe_scores
from nativelang.answers.shift import Adaptation, fit_shift, match_shares, pseudo_labels
from nativelang.core.documents import column, from_rows
from nativelang.core.errors import InputError
from nativelang.dataset_scripts.synthetic import synthetic_rows
from nativelang.fitting.plan import Plan
from nativelang.fitting.train import fit
from nativelang.identifier import Identifier
from nativelang.methods.pieces import log_softmax
from nativelang.stacking.linear.ridge import Ridge

LABELS = ["French", "German", "Spanish"]
EQUAL = np.full(3, 1 / 3)


def scores_of(counts, bias=(0, 0, 0), seed=0):
    """Calibrated logits, plus the bias of another domain."""
    truth = np.repeat(range(3), counts)
    noise = np.random.default_rng(seed).normal(size=(len(truth), 3))
    return 1.5 * (noise + 1.5 * np.eye(3)[truth]) + bias, truth


def gain_from_shift(counts, bias, shares=None):
    """In accuracy, for a model that was calibrated on an even mix without the bias."""
    calibration = Calibration(**describe_scores(*scores_of((200, 200, 200), seed=1)))
    scores, truth = scores_of(counts, bias)
    shift, mix = fit_shift(scores, calibration, 1.0, shares)
    return np.mean(shift(scores).argmax(axis=1) == truth) - np.mean(scores.argmax(axis=1) == truth), mix


@pytest.mark.parametrize("counts", [(280, 60, 60), (21, 4, 5), (15, 70, 15)])
def test_a_target_that_one_l1_leads_is_not_taken_for_a_biased_one(counts):
    gain, mix = gain_from_shift(counts, (0, 0, 0))
    assert gain > -0.04 and mix.argmax() == np.argmax(counts)


def test_a_bias_away_from_one_l1_is_removed_from_an_even_target():
    assert gain_from_shift((100, 100, 100), (0, 0, -4))[0] > 0.1


def test_given_the_mix_a_bias_toward_one_l1_is_removed():
    assert gain_from_shift((100, 100, 100), (4, 0, 0), EQUAL)[0] > 0.15


def test_a_model_of_the_first_format_is_shifted_as_it_was(learners):
    stored = Path(__file__).parents[1] / "compatibility/format-1"
    trained_so = Identifier.from_pretrained(stored / "models/ngram-shifted")
    mix = {"French": 2, "German": 1, "Spanish": 1}
    shifted = nativelang.evaluate(stored / "models/ngram", stored / "test.csv", target_mix=mix).scores
    expected = nativelang.evaluate(trained_so, stored / "test.csv").scores
    np.testing.assert_allclose(shifted.filter(like="score_"), expected.filter(like="score_"), atol=1e-4)


@pytest.fixture(scope="module")
def other_domain():
    """Every writer of this domain has what the training data takes for a sign of German."""
    extra = " I think, that we become it. I hope, that we know, that it is what we become."
    return from_rows(
        row | {"text": row["text"] + 2 * extra} for row in synthetic_rows(writers=10, texts=2, seed=2)
    )


def accuracy(identifier, documents):
    answers = identifier.predict(column(documents, "text"), min_confidence=0)
    return np.mean(
        [answer.label == label for answer, label in zip(answers, column(documents, "label"), strict=True)]
    )


def test_a_target_is_familiar_once_the_model_is_adapted_to_it(learners, other_domain):
    models = (fit(learners, Plan(), target) for target in (None, other_domain))
    plain, adapted = (np.mean([one.unfamiliar for one in model.predict(other_domain)]) for model in models)
    assert adapted < 0.05 < 0.5 < plain


@pytest.mark.parametrize("counts", [(900, 900, 900), (2100, 400, 200), (1400, 1300, 0)])
def test_with_the_right_mix_the_shift_finds_the_bias(counts):
    scores, _ = scores_of(counts, bias=(-3, 0, 3))
    shift = match_shares(scores, np.array(counts) / sum(counts), 1.0)
    np.testing.assert_allclose(shift.centre, [-3, 0, 3], atol=0.4)


def test_with_the_wrong_mix_it_takes_a_common_l1_for_a_bias():
    scores, _ = scores_of((2100, 400, 200))
    assert match_shares(scores, EQUAL, 1.0).centre[0] > 0.8


def test_a_small_target_with_no_bias_changes_little():
    moved = [
        np.abs(match_shares(scores_of((5, 5, 5), seed=seed)[0], EQUAL, 1.0).centre).max() for seed in range(9)
    ]
    assert np.median(moved) < 0.1


def test_identical_scores_give_a_finite_shift():
    assert np.isfinite(match_shares(np.ones((20, 3)), EQUAL, 1.0)(np.eye(3))).all()


def test_pseudo_labels_are_the_surest_and_follow_the_mix():
    scores, truth = scores_of((300, 100, 0))
    rows, labels = pseudo_labels(log_softmax(scores), np.array([0.75, 0.25, 0]), 0.3)
    assert np.bincount(labels, minlength=3).tolist() == [90, 30, 0]
    assert np.mean(labels == truth[rows]) > 0.93


@pytest.mark.parametrize(
    ("mix", "shares"),
    [(None, EQUAL), ({"de": 30, "FRA": 10}, [0.25, 0.75, 0]), ({"spanish": 0.5}, [0.25, 0.25, 0.5])],
)
def test_a_mix_is_counts_or_shares(mix, shares):
    np.testing.assert_allclose(Adaptation(mix=mix).shares(LABELS), shares)


def test_shares_that_add_up_to_one_leave_the_other_l1s_absent():
    assert Adaptation(mix={"fr": 0.7, "de": 0.2, "es": 0.1}).shares([*LABELS, "Thai"])[-1] == 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"mode": "shfit"}, "Did you mean 'shift'"),
        ({"mix": {"Germen": 1}}, "Did you mean 'German'"),
        ({"mix": {"de": 1, "German": 1}}, "twice"),
        ({"mix": {"de": -1}}, "0 or more"),
        ({"mix": {"de": 0}}, "empty"),
        ({"mode": "none", "mix": {"de": 1}}, "no use"),
    ],
)
def test_bad_settings_are_explained(settings, message):
    with pytest.raises(InputError, match=message):
        Adaptation(**settings).shares(LABELS)


@pytest.mark.parametrize("mode", ["shift", "self-train"])
@pytest.mark.parametrize(("method", "options"), [("naive-bayes", {}), ("stack", {"members": "ridge"})])
def test_adapting_removes_a_domains_bias(method, options, mode, learners, other_domain):
    plain = fit(learners, Plan(method, options, adapt="none"), other_domain)
    adapted = fit(learners, Plan(method, options, adapt=mode), other_domain)
    assert plain.calibration.shift is None
    assert accuracy(adapted, other_domain) > accuracy(plain, other_domain) + 0.15
    assert bool(adapted.training["adaptation"]["self_labelled"]) == (mode == "self-train")
    assert set(adapted.history.scores.column("id")) <= set(column(learners, "id"))


@pytest.mark.parametrize("leader", ["German", "Japanese"])
def test_self_training_does_no_harm_on_a_target_that_one_l1_leads(leader, learners):
    rows = [*synthetic_rows(writers=40, texts=1, seed=3)]
    others = [row for row in rows if row["label"] != leader]
    target = from_rows([row for row in rows if row["label"] == leader] + others[::16])
    plain, adapted = (fit(learners, Plan("ridge", adapt=mode), target) for mode in ("none", "self-train"))
    assert adapted.training["adaptation"]["mix_estimated"]
    assert accuracy(adapted, target) > accuracy(plain, target) - 0.05


def test_self_training_without_a_mix_is_no_surer_than_a_shift(learners, other_domain):
    def confidence(mode):
        model = fit(learners, Plan("ridge", adapt=mode), other_domain)
        return np.mean([max(one.probabilities.values()) for one in model.predict(other_domain["text"][:])])

    assert confidence("self-train") < confidence("shift") + 0.03


def test_a_model_that_cannot_estimate_the_mix_does_not_take_it_to_be_even(learners, other_domain, caplog):
    plan = Plan("naive-bayes", {"validation_share": 0})
    assert fit(learners, plan, other_domain).calibration.shift is None
    assert "Give --target-mix" in caplog.text


def test_the_targets_labels_are_never_read(learners, other_domain):
    mislabelled = from_rows(row | {"label": "Thai"} for row in other_domain.to_list())
    plan, texts = Plan("ridge", adapt="self-train"), column(other_domain, "text")
    first, second = (fit(learners, plan, target).predict(texts) for target in (other_domain, mislabelled))
    assert first == second


def test_a_method_can_decline_the_shift(monkeypatch, learners, other_domain):
    monkeypatch.setattr(Ridge, "default_adaptation", "none")
    assert fit(learners, Plan("ridge"), other_domain).calibration.shift is None


def test_too_few_new_texts_leave_the_model_as_it_is(learners, other_domain, caplog):
    blank = [{"id": str(number), "text": "Hello.", "corpus": "t"} for number in range(20)]
    target = from_rows([*learners.to_list(), *blank, *other_domain.to_list()[:3]])
    assert fit(learners, Plan("ridge"), target).calibration.shift is None
    assert "and there are 3" in caplog.text


def test_train_saves_the_shift_and_evaluate_can_drop_or_refit_it(cli, learners_csv, other_domain, tmp_path):
    texts = write_csv(tmp_path / "texts.csv", [{"text": text} for text in column(other_domain, "text")])
    labelled, model = write_csv(tmp_path / "labelled.csv", other_domain.to_list()), tmp_path / "model"
    trained = cli("train", learners_csv, "--out", model, "--method", "ridge", "--target", texts)
    assert "equally common" not in trained.err
    adapted = accuracy(Identifier.from_pretrained(model), other_domain)

    def evaluated(name, *flags):
        assert cli("evaluate", model, labelled, "--out", tmp_path / name, *flags).code == 0
        return json.loads((tmp_path / name / "metrics.json").read_text())["accuracy"]

    assert evaluated("plain", "--adapt", "none") < adapted - 0.15
    assert evaluated("own", "--adapt", "shift") == pytest.approx(adapted)
    assert evaluated("told", "--target-mix", "fr=20%,de=20%,ja=20%,ru=20%,es=20%") >= adapted


def test_self_training_knows_the_training_writers_by_the_named_author_column(
    cli, learners, other_domain, tmp_path
):
    def table(name, documents, writer=None):
        rows = [{"text": r["text"], "l1": r["label"], "desk": writer or r["author"]} for r in documents]
        return write_csv(tmp_path / name, rows)

    def train(out, target):
        flags = ["--method", "ridge", "--author-column", "desk", "--adapt", "self-train", "--target", target]
        assert cli("train", table("data.csv", learners), *flags, "--out", tmp_path / out).code == 0
        return Identifier.from_pretrained(tmp_path / out).training["adaptation"]["self_labelled"]

    assert train("known", table("known.csv", other_domain, learners[0]["author"])) == 0
    texts = [{"text": text} for text in column(other_domain, "text")]
    assert train("unnamed", write_csv(tmp_path / "unnamed.csv", texts)) > 0


def test_adapting_needs_a_target(cli, learners_csv, tmp_path):
    outcome = cli("cv", learners_csv, "--out", tmp_path / "out", "--adapt", "shift")
    assert outcome.code == 2
    assert "Add --target" in outcome.err
