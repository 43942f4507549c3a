"""Calibration, sets and likelihood ratios, on simulated scores whose true probabilities are known."""

import json

import numpy as np
import pytest

from nativelang.answers.calibration import (
    Affine,
    Calibration,
    HeldOut,
    fit_bands,
    fit_by_length,
    fit_offsets,
)

CLASSES = 5
LENGTHS = (10, 40, 160, 640)


def simulate(count, seed, lengths=LENGTHS):
    """The true L1 leads by 1, in noise that shrinks with length. The right temperature is its variance."""
    random = np.random.default_rng(seed)
    truth, words = random.integers(CLASSES, size=count), random.choice(lengths, count)
    noise = random.normal(size=(count, CLASSES)) * np.sqrt(variance(words))[:, None]
    return HeldOut(np.eye(CLASSES)[truth] + noise, truth, words, np.arange(count))


def variance(words):
    return 8 / np.sqrt(words)


@pytest.fixture(scope="module")
def calibration():
    return fit_by_length(Calibration(), simulate(8000, 0))


def test_the_temperature_is_found_at_every_length(calibration):
    words = np.array(LENGTHS)
    assert calibration.temperatures(words) == pytest.approx(variance(words), rel=0.12)


def test_a_text_longer_than_any_held_out_gains_no_confidence_from_its_length(calibration):
    assert np.ptp(calibration.temperatures(np.array([640, 5000, 200_000]))) < 1e-9


@pytest.mark.parametrize("coverage", [0.8, 0.9, 0.975])
@pytest.mark.parametrize("words", [10, 160])
def test_sets_hold_the_truth_as_often_as_asked_at_each_length(calibration, coverage, words):
    new = simulate(5000, 1, [words])
    inside = calibration.label_sets(calibration.log_probabilities(new.scores, new.words), new.words, coverage)
    assert inside[np.arange(5000), new.truth].mean() == pytest.approx(coverage, abs=0.025)


def test_too_few_writers_for_a_coverage_give_every_l1():
    few = simulate(15, 0)
    fitted = fit_by_length(Calibration(), few)
    evidence = fitted.log_probabilities(few.scores, few.words)
    assert fitted.label_sets(evidence, few.words, 0.95).all()
    assert not fitted.label_sets(evidence, few.words, 0.6).all()


def test_many_texts_by_few_writers_count_as_few():
    texts = simulate(300, 0, [40])
    evidence = Calibration().log_probabilities(texts.scores, texts.words)
    (many,) = fit_bands(texts, evidence)
    (few,) = fit_bands(HeldOut(texts.scores, texts.truth, texts.words, texts.authors % 5), evidence)
    assert few.limits[12] == 0 < many.limits[12]


def test_a_few_writers_who_are_all_told_right_do_not_prove_certainty():
    truth = np.arange(6) % 2
    texts = HeldOut(np.eye(2)[truth], truth, np.full(6, 100), np.arange(6))
    fitted = fit_by_length(Calibration(), texts)
    assert 0.8 < np.exp(fitted.log_probabilities(texts.scores, texts.words)).max() < 0.96


def test_a_ratio_is_bounded_by_the_held_out_writers_and_turns_round():
    calibration = Calibration(writers=[9, 99])
    evidence = calibration.log_probabilities(np.array([[900.0, 0], [0, 900], [1, 0]]), np.ones(3))
    assert calibration.likelihood_ratios(evidence, 0, 1) == pytest.approx([100, 1 / 10, np.e])
    assert calibration.likelihood_ratios(evidence, 1, 0) == pytest.approx([1 / 100, 10, 1 / np.e])


def test_two_l1s_that_cannot_be_told_apart_get_ratios_near_one():
    texts = simulate(3000, 0, [640])
    swapped = (texts.truth < 2) & (np.random.default_rng(1).random(3000) < 0.5)
    truth = np.where(swapped, 1 - texts.truth, texts.truth)
    fitted = fit_by_length(Calibration(), HeldOut(texts.scores, truth, texts.words, texts.authors))
    evidence = fitted.log_probabilities(texts.scores, texts.words)
    assert np.abs(np.log(fitted.likelihood_ratios(evidence, 0, 1))).max() < np.log(2)
    assert np.median(fitted.likelihood_ratios(evidence, 2, 3)[truth == 2]) > 10


def test_length_never_changes_the_top_label(calibration):
    new = simulate(200, 2)
    assert (calibration.log_probabilities(new.scores, new.words).argmax(1) == new.scores.argmax(1)).all()


def test_a_calibration_survives_json():
    fitted = fit_by_length(Calibration(Affine([0.1] * CLASSES, [1.0] * CLASSES)), simulate(500, 0))
    assert Calibration.from_json(json.loads(json.dumps(fitted.to_json(), allow_nan=False))) == fitted


def test_offsets_leave_a_very_large_l1_its_recall():
    truth = np.repeat([0, 1, 2], [5000, 500, 500])
    scores = 1.5 * np.eye(3)[truth] + np.random.default_rng(0).normal(size=(6000, 3)) + [2, 0, 0]
    right = fit_offsets(scores, truth)(scores).argmax(axis=1) == truth
    assert [right[truth == label].mean() for label in range(3)] == pytest.approx([0.77] * 3, abs=0.04)


@pytest.mark.parametrize(("words", "probability"), [(10, 0.35), (160, 0.55), (5000, 0.85)])
def test_the_track_record_holds_for_new_texts_of_that_length_and_confidence(calibration, words, probability):
    record = calibration.track_record(words, probability, probability)
    assert record.words == min(words, 640) and record.least < probability < record.most
    new = simulate(5000, 1, [int(record.words)])
    chances = np.exp(calibration.log_probabilities(new.scores, new.words))
    alike = (record.least <= chances.max(axis=1)) & (chances.max(axis=1) < record.most)
    right = (chances.argmax(axis=1) == new.truth)[alike]
    assert record.right / record.texts == pytest.approx(right.mean(), abs=0.06)


def test_a_track_record_rests_on_enough_texts_or_is_absent(calibration):
    assert calibration.track_record(10).texts == pytest.approx(2000, rel=0.1)
    rare = calibration.track_record(10, 1.0, 1.0)
    assert rare.texts >= 30 and rare.least < 0.9
    assert Calibration().track_record(100) is None
