"""The figures of metrics.json, against scikit-learn's and against cases worked by hand."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics as reference
from support.score_tables import LABELS, table_of

from nativelang.core.errors import InputError
from nativelang.metrics.summary import measure_accuracy, quick_metrics, summarise


def test_figures_equal_scikit_learns(table, summary):
    truth, predicted = table.column("label"), table.top_labels()
    assert summary["accuracy"] == pytest.approx(reference.accuracy_score(truth, predicted))
    present = LABELS[:3]
    assert summary["macro_f1"] == pytest.approx(
        reference.f1_score(truth, predicted, labels=present, average="macro")
    )
    assert summary["confusion"] == reference.confusion_matrix(truth, predicted, labels=LABELS).tolist()
    expected = reference.precision_recall_fscore_support(truth, predicted, labels=LABELS, zero_division=0)
    for name, values in zip(("precision", "recall", "f1", "n"), expected, strict=True):
        assert [summary["per_label"][label][name] for label in LABELS] == pytest.approx(values)
    numbers = (np.array([*map(LABELS.index, side)]) for side in (truth, predicted))
    assert quick_metrics(*numbers) == pytest.approx(
        {name: summary[name] for name in ("accuracy", "macro_f1")}
    )


def test_accuracy_counts_only_the_l1s_that_the_model_knows():
    scores, labels = np.eye(4)[[0, 0, 1, 0]], ["Thai", "German", "German", "Zulu"]
    found = measure_accuracy(table_of(scores, label=labels, author=["a", "b", "b", "c"]))
    assert (found["n"], found["authors"], found["accuracy"]) == (3, 2, 2 / 3)
    assert found["accuracy_interval"] == [0.5, 1]


def test_piece_accuracy_resamples_writers_with_all_their_pieces(table):
    pieces = table_of(np.zeros((2, 4)), label=["Thai"] * 2, pieces=[10, 30], pieces_correct=[9, 6])
    assert summarise(pieces)["per_piece"] == {"n": 40, "accuracy": 15 / 40, "accuracy_interval": [0.2, 0.9]}
    assert summarise(table)["per_piece"] is None


def test_two_labels_get_the_roc_area_and_every_task_its_majority_baseline(table, summary):
    assert summary["roc_auc"] is None
    assert summary["majority"] == table.column("label").count("Thai") / len(table)
    two = replace(table, labels=LABELS[:2], scores=table.scores[:, :2].round())  # with ties
    found, known = measure_accuracy(two), np.isin(two.column("label"), two.labels)
    is_thai, margin = np.array(two.column("label")) == "Thai", two.scores[:, 0] - two.scores[:, 1]
    assert found["roc_auc"] == pytest.approx(reference.roc_auc_score(is_thai[known], margin[known]))
    assert found["roc_auc_interval"][0] < found["roc_auc"] < found["roc_auc_interval"][1]
    assert measure_accuracy(two.select(np.flatnonzero(is_thai)))["roc_auc"] is None


def test_losses_are_read_the_other_way_round(table, summary):
    assert (
        summarise(table_of(-table.scores, "loss", label=table.column("label")))["accuracy"]
        == summary["accuracy"]
    )


def test_data_with_no_known_l1_is_refused():
    with pytest.raises(InputError, match="none that the model knows"):
        summarise(table_of(np.zeros((1, 4)), label=["Zulu"]))
