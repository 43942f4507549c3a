"""From probabilities to answers."""

import numpy as np

from nativelang.core.answers.calibration import Calibration
from nativelang.core.answers.decisions import Decider, PredictSettings


def answers(chances, **settings):
    decider = Decider(PredictSettings(family=True, **settings), ["French", "Greek", "Spanish"], Calibration())
    ones = np.ones(len(chances))
    found = decider.decide(["id"] * len(chances), np.log(chances), 100 * ones, 0 * ones)
    return [(one.label, one.family) for one in found]


def test_the_family_is_given_where_it_is_sure_and_the_l1_is_not():
    chances = [[0.8, 0.1, 0.1], [0.35, 0.25, 0.4], [0.3, 0.4, 0.3]]
    assert answers(chances, min_confidence=0.7) == [("French", "Romance"), (None, "Romance"), (None, None)]


def test_the_family_never_contradicts_the_label():
    assert answers([[0.3, 0.4, 0.3]]) == [("Greek", "Greek")]
