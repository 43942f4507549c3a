"""Confidence against accuracy, checked with scikit-learn, SciPy and by hand."""

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.calibration import calibration_curve

from nativelang.metrics import breakdowns as reliability


def test_the_reliability_diagram_equals_scikit_learns(table, summary):
    right = np.array(table.top_labels()) == table.column("label")
    accuracy, confidence = calibration_curve(right, np.exp(table.scores.max(axis=1)), n_bins=10)
    bins = summary["reliability"]
    assert [row["accuracy"] for row in bins] == pytest.approx(accuracy)
    assert [row["confidence"] for row in bins] == pytest.approx(confidence)
    gap = np.average(np.abs(accuracy - confidence), weights=[row["n"] for row in bins])
    assert summary["calibration_error"] == pytest.approx(gap)


def test_accuracy_against_coverage_keeps_ties_together():
    curve = reliability.accuracy_by_coverage(
        np.array([0.9, 0.5, 0.5, 0.3]), np.array([True, True, False, False])
    )
    assert [tuple(point.values()) for point in curve] == [(0.9, 0.25, 1), (0.5, 0.75, 2 / 3), (0.3, 1, 0.5)]


def test_a_groups_interval_is_wilsons_and_counts_writers():
    right, authors = np.arange(40) % 4 > 0, np.arange(40)
    wilson = list(binomtest(30, 40).proportion_ci(method="wilson"))
    assert reliability.share_interval(right, authors) == pytest.approx(wilson, abs=1e-4)
    assert reliability.share_interval(right.repeat(5), authors.repeat(5)) == pytest.approx(wilson, abs=1e-4)
