"""What results warn of."""

import numpy as np
import pytest

import nativelang
from nativelang.metrics.text_report import chance_warning, result_warnings

TRUTH = ["Thai", "German"] * 50


def test_warnings_name_missing_authors(table):
    (warning,) = result_warnings(table)
    assert "400 document(s) have no author id" in warning


@pytest.mark.parametrize(("right", "warned"), [(20, True), (50, True), (56, True), (70, False)])
def test_answers_near_or_below_chance_are_warned_of(right, warned):
    answers = TRUTH[:right] + TRUTH[right:][::-1]
    assert bool(chance_warning(answers, TRUTH)) == warned


def test_always_naming_the_leading_l1_is_chance_however_often_it_is_right():
    warning = chance_warning(["Thai"] * 100, ["Thai"] * 90 + ["German"] * 10)
    assert "right for 90%" in warning and "collapsed to Thai" in warning
    assert chance_warning(["Thai"] * 20, ["Thai"] * 20) is None


def test_training_that_ends_at_chance_says_so_and_what_to_try(learners, caplog):
    nativelang.train(learners, "ridge")
    assert "chance" not in caplog.text
    writers = sorted(set(learners["author"]))
    dealt = dict(zip(np.random.default_rng(0).permutation(writers), TRUTH, strict=False))
    nativelang.train([row | {"label": dealt[row["author"]]} for row in learners.to_list()], "ridge")
    assert "near or below chance" in caplog.text and "Train on more writers" in caplog.text
