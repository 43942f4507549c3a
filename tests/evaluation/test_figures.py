"""The figures of metrics.json, against scikit-learn's and against cases worked by hand."""

import numpy as np
import pyarrow as pa
import pytest
from scipy.stats import binomtest
from sklearn import metrics as reference
from sklearn.calibration import calibration_curve

from nativelang.core.errors import InputError
from nativelang.core.pieces import log_softmax
from nativelang.core.scores.table import ROW_SCHEMA, ScoreTable
from nativelang.evaluation import confusion, reliability
from nativelang.evaluation.breakdowns import breakdowns
from nativelang.evaluation.summary import measure_accuracy, outcomes, piece_accuracy, quick_metrics, summarise
from nativelang.evaluation.warnings import collapse_warning, result_warnings

LABELS = ["Thai", "German", "Arabic", "Welsh"]  # not sorted, and nobody here speaks Welsh


def table_of(scores, kind="log-probability", **columns):
    blank = dict.fromkeys(ROW_SCHEMA.names, [None] * len(scores))
    return ScoreTable(pa.table(blank | columns, schema=ROW_SCHEMA), LABELS, scores, kind, "held-out")


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    truth = random.choice(3, 400, p=[0.6, 0.3, 0.1])
    scores = log_softmax(1.5 * np.eye(4)[truth] + random.normal(size=(400, 4)))
    return table_of(scores, label=[LABELS[number] for number in truth], words=random.integers(5, 500, 400))


@pytest.fixture(scope="module")
def summary(table):
    return summarise(table)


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


def test_the_evaluate_metric_gives_our_figures_however_authors_are_numbered(table, summary, tmp_path):
    from nativelang.evaluation.metric import NativeLanguageMetric

    truth, predicted, groups = outcomes(table)
    metric = NativeLanguageMetric(keep_in_memory=True, cache_dir=tmp_path)
    computed = metric.compute(predictions=predicted, references=truth, authors=7 * groups + 9, classes=4)
    names = ("accuracy", "accuracy_interval", "macro_f1", "macro_f1_interval", "confusion")
    assert computed == {name: summary[name] for name in names}


def test_accuracy_counts_only_the_l1s_that_the_model_knows():
    scores, labels = np.eye(4)[[0, 0, 1, 0]], ["Thai", "German", "German", "Zulu"]
    found = measure_accuracy(table_of(scores, label=labels, author=["a", "b", "b", "c"]))
    assert (found["n"], found["authors"], found["accuracy"]) == (3, 2, 2 / 3)
    assert found["accuracy_interval"] == [0.5, 1]


def test_piece_accuracy_resamples_writers_with_all_their_pieces(table):
    pieces = table_of(np.zeros((2, 4)), label=["Thai"] * 2, pieces=[10, 30], pieces_correct=[9, 6])
    assert piece_accuracy(pieces) == {"value": 15 / 40, "interval": [0.2, 0.9]}
    assert piece_accuracy(table) is None


def test_the_reliability_diagram_equals_scikit_learns(table, summary):
    right = np.array(table.top_labels()) == table.column("label")
    accuracy, confidence = calibration_curve(right, np.exp(table.scores.max(axis=1)), n_bins=10)
    bins = summary["reliability"]
    assert [row["accuracy"] for row in bins] == pytest.approx(accuracy)
    assert [row["confidence"] for row in bins] == pytest.approx(confidence)
    gap = np.average(np.abs(accuracy - confidence), weights=[row["n"] for row in bins])
    assert summary["calibration_error"] == pytest.approx(gap)


def test_losses_are_read_the_other_way_round(table, summary):
    assert (
        summarise(table_of(-table.scores, "loss", label=table.column("label")))["accuracy"]
        == summary["accuracy"]
    )


def test_accuracy_against_coverage_keeps_ties_together():
    curve = reliability.accuracy_by_coverage(
        np.array([0.9, 0.5, 0.5, 0.3]), np.array([True, True, False, False])
    )
    assert [tuple(point.values()) for point in curve] == [(0.9, 0.25, 1), (0.5, 0.75, 2 / 3), (0.3, 1, 0.5)]


def accuracy_interval(right, authors):
    return confusion.interval(confusion.accuracy(confusion.bootstrap(0 * right, 1 - right, authors, 2)))


def test_the_bootstrap_draws_authors_and_not_texts():
    right, authors = np.arange(100) % 2, np.arange(100)
    alone = accuracy_interval(right, authors)
    assert alone == pytest.approx([0.4, 0.6], abs=0.015)
    # Ten like texts by each writer say no more than one.
    assert accuracy_interval(right.repeat(10), authors.repeat(10)) == pytest.approx(alone)
    assert accuracy_interval(right.repeat(10), np.arange(1000)) == pytest.approx([0.469, 0.531], abs=0.005)


def test_a_groups_interval_is_wilsons_and_counts_writers():
    right, authors = np.arange(40) % 4 > 0, np.arange(40)
    wilson = list(binomtest(30, 40).proportion_ci(method="wilson"))
    assert reliability.share_interval(right, authors) == pytest.approx(wilson, abs=1e-4)
    assert reliability.share_interval(right.repeat(5), authors.repeat(5)) == pytest.approx(wilson, abs=1e-4)


def groups_of(field, values):
    count = len(values)
    table = table_of(np.zeros((count, 4)), **{field: values})
    rows = breakdowns(table, np.arange(count) % 2 == 0, np.ones(count), np.arange(count))[field]
    assert sum(row["n"] for row in rows) == count
    return {row["group"]: row["accuracy"] for row in rows}


def test_breakdowns_come_in_a_natural_order_and_lose_no_document():
    assert groups_of("words", [9, 10, 24, 5000]) == {"0 to 9": 1, "10 to 24": 0.5, "2,000 or more": 0}
    assert list(groups_of("proficiency", ["high", None, "low", "medium"])) == [
        "low",
        "medium",
        "high",
        "(not given)",
    ]
    assert list(groups_of("proficiency", [str(mark) for mark in range(1, 21)]))[::4] == ["1 to 4", "17 to 20"]
    assert list(groups_of("prompt", [str(number) for number in range(30)]))[-3:] == [
        "18",
        "19",
        "(10 others)",
    ]


def test_data_with_no_known_l1_is_refused():
    with pytest.raises(InputError, match="none that the model knows"):
        summarise(table_of(np.zeros((1, 4)), label=["Zulu"]))


def test_warnings_name_missing_authors_and_a_collapse(table):
    (warning,) = result_warnings(table)
    assert "400 document(s) have no author id" in warning
    assert "100% are Thai" in collapse_warning(["Thai"] * 20, ["Thai", "German"] * 10)
    assert collapse_warning(["Thai"] * 20, ["Thai"] * 20) is None
