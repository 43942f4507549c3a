"""Intervals from resampled authors."""

import numpy as np
import pytest

from nativelang.metrics.bootstrap import measure


def accuracy_interval(right, authors):
    return measure(0 * right, 1 - right, authors, 2).figures()["accuracy_interval"]


def test_the_bootstrap_draws_authors_and_not_texts():
    right, authors = np.arange(100) % 2, np.arange(100)
    alone = accuracy_interval(right, authors)
    assert alone == pytest.approx([0.4, 0.6], abs=0.015)
    # Ten like texts by each writer say no more than one.
    assert accuracy_interval(right.repeat(10), authors.repeat(10)) == pytest.approx(alone)
    assert accuracy_interval(right.repeat(10), np.arange(1000)) == pytest.approx([0.469, 0.531], abs=0.005)
