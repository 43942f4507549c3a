"""Top-k accuracy, families and the tree of L1s."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import top_k_accuracy_score
from support.score_tables import LABELS, table_of

from nativelang.evaluation import html_report as plots
from nativelang.metrics import breakdowns as near_misses
from nativelang.metrics.summary import summarise

RELATIVES = ["Czech", "French", "Polish", "Spanish", "Klingon"]


def test_top_k_equals_scikit_learns_and_stops_short_of_all_the_l1s(table, summary):
    truth = [*map(LABELS.index, table.column("label"))]
    assert list(summary["top_k"]) == ["2", "3"]
    for k, row in summary["top_k"].items():
        assert row["accuracy"] == top_k_accuracy_score(truth, table.scores, k=int(k), labels=range(4))
    assert summary["top_k"]["2"]["majority"] == np.mean(np.array(truth) < 2)


def test_a_relative_counts_for_the_family_and_an_unlisted_label_stands_alone(summary):
    table = table_of(np.eye(5)[[2, 0, 3, 0, 4]], label=["Czech", "Polish", "Spanish", "French", "Klingon"])
    found = summarise(replace(table, labels=RELATIVES))["families"]
    assert (found["accuracy"], found["majority"]) == (0.8, 0.4)
    slavic = {"labels": ["Czech", "Polish"], "n": 2, "accuracy": 1, "l1_accuracy": 0}
    assert found["per_family"]["Slavic"] == slavic and found["per_family"]["Klingon"]["n"] == 1
    assert summary["families"] is None  # none of its L1s are relatives


def test_the_tree_joins_the_l1s_that_are_confused_whichever_the_model_favours():
    scores = np.array([[4, 0, 3, 0, 0], [0, 4, 0, 2, 0], [3, 0, 4, 0, 0], [0, 2, 0, 4, 0]])
    tree = near_misses.similarity_tree(RELATIVES, scores + np.array([0, 9, 0, 0, 0]), np.arange(4))
    assert tree["labels"] == RELATIVES[:4]
    assert [({one, other}, far) for one, other, far, _ in tree["merges"][:2]] == [({0, 2}, 1), ({1, 3}, 2)]
    written = {text.get_position(): text.get_text() for text in plots.tree_figure(tree).axes[0].texts}
    lines = [[text for (_, row), text in written.items() if row == height] for height in (5, 15, 25, 35)]
    assert ["Czech", "Slavic"] in lines and lines[0][1] == lines[1][1] != lines[2][1]


@pytest.mark.parametrize("count", [31, 200])
def test_the_confusion_picture_stops_growing(count):
    figure = plots.confusion_figure(np.ones((count, count), int), [*map(str, range(count))], "")
    assert figure.get_figwidth() < 16 and not figure.axes[0].texts
