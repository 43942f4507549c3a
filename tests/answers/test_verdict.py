"""From probabilities to a verdict, and its words."""

from typing import get_args

import numpy as np
import pytest

from nativelang.answers.calibration import Calibration
from nativelang.answers.verdict import (
    Assessment,
    Decider,
    Doubt,
    Prediction,
    PredictSettings,
    percent,
    say,
)

L1S = ["French", "Greek", "Spanish", "Thai"]


def answer(chances, unfamiliar=False, **settings):
    calibration = Calibration(writers=[9] * len(chances))
    decider = Decider(PredictSettings(**settings), L1S[: len(chances)], calibration)
    signs = {"unfamiliar": np.array([unfamiliar])}
    found = Assessment(None, np.log([chances]), np.array([100]), None, signs, np.array([False]))
    return decider.decide(["id"], found)[0]


@pytest.mark.parametrize(
    ("chances", "label", "doubt"),
    [
        ([0.55, 0.25, 0.1, 0.1], "French", None),
        ([0.6, 0.4], "French", None),
        ([0.45, 0.25, 0.15, 0.15], None, "low_confidence"),
        ([0.55, 0.45], None, "too_close"),
        ([0.26, 0.26, 0.24, 0.24], None, "too_close"),
    ],
)
def test_a_label_is_likelier_than_not_and_has_no_close_rival(chances, label, doubt):
    one = answer(chances)
    assert (one.status, one.label, one.doubt) == ("ok" if label else "uncertain", label, doubt)
    assert [*one.probabilities.values()] == pytest.approx(chances)


@pytest.mark.parametrize(
    "settings", [{}, {"candidates": ["fr", "Thai"]}, {"prior": {"fr": 0.99}}, {"min_confidence": 0.1}]
)
def test_no_setting_makes_an_unfamiliar_text_sure(settings):
    one = answer([0.7, 0.1, 0.1, 0.1], unfamiliar=True, family=True, **settings)
    assert (one.status, one.label, one.family, one.doubt) == ("uncertain", None, None, "unfamiliar")


def test_a_least_confidence_of_zero_always_names_the_likeliest():
    one = answer([0.24, 0.26, 0.25, 0.25], unfamiliar=True, min_confidence=0)
    assert (one.status, one.label, one.doubt) == ("ok", "Greek", None)


def test_the_family_is_given_where_it_is_sure_and_the_l1_is_not():
    assert (
        answer([0.35, 0.25, 0.4]).family == answer([0.35, 0.25, 0.4], min_confidence=0.7).family == "Romance"
    )
    assert answer([0.3, 0.4, 0.3], min_confidence=0.7).family is answer([0.26, 0.48, 0.26]).family is None


def test_the_family_never_contradicts_the_label():
    assert answer([0.3, 0.4, 0.3], min_confidence=0, family=True).family == "Greek"


def test_a_doubt_is_put_into_words_with_the_leading_candidates_and_the_family():
    assert all(say("doubt", Prediction("1", "uncertain", doubt=doubt)) for doubt in get_args(Doubt))
    assert say("in_words", answer([0.35, 0.2, 0.4, 0.05])) == (
        "Too close to call. Likeliest: Spanish (40%), French (35%), Greek (20%). "
        "The family is probably Romance."
    )
    assert say("in_words", answer([0.9, 0.1])) == ""


def test_rounding_never_shows_certainty():
    assert [*map(percent, (0.0001, 0.5, 0.9999))] == ["<1%", "50%", ">99%"]


@pytest.mark.parametrize(
    ("chances", "said"),
    [([0.99, 0.01], "10 (at its cap)"), ([0.8, 0.2], "4"), ([0.01, 0.99], "0.1 (at its cap)")],
)
def test_a_ratio_says_when_it_is_at_its_cap(chances, said):
    assert say("likelihood_ratio", answer(chances, likelihood_ratio=L1S[:2])) == said
