"""A run makes a text's typography neutral once, however many fits and tests use the text."""

from collections import Counter

import pytest

import nativelang
from nativelang.dataset_scripts.synthetic import synthetic_rows
from nativelang.text import preprocessing

ROWS = list(synthetic_rows(writers=6, texts=1, sentences=4))
TARGET = list(synthetic_rows(writers=3, texts=1, sentences=5, seed=5))


@pytest.fixture
def cleanings(monkeypatch):
    counts, neutral = Counter(), preprocessing.neutral
    monkeypatch.setattr(preprocessing, "neutral", lambda text: counts.update([text]) or neutral(text))
    return counts


def test_training_cleans_each_text_once(cleanings):
    model = nativelang.train(ROWS, target=TARGET)
    assert model.history.scores and model.calibration.shift
    assert cleanings.total() == len(ROWS) + len(TARGET)


@pytest.mark.parametrize("mask", [False, True])
def test_cross_validation_cleans_each_text_once(cleanings, mask):
    result = nativelang.cross_validate(ROWS, folds=2, mask=mask, target=TARGET)
    assert result.metrics["masking"]
    assert cleanings.total() == len(ROWS) + len(TARGET)
