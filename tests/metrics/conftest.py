import numpy as np
import pytest
from support.score_tables import LABELS, table_of

from nativelang.methods.pieces import log_softmax
from nativelang.metrics.summary import summarise


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    truth = random.choice(3, 400, p=[0.6, 0.3, 0.1])
    scores = log_softmax(1.5 * np.eye(4)[truth] + random.normal(size=(400, 4)))
    return table_of(scores, label=[LABELS[number] for number in truth], words=random.integers(5, 500, 400))


@pytest.fixture(scope="module")
def summary(table):
    return summarise(table)
