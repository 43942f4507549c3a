"""`compare` on plain labels, and on many systems."""

import json

import pytest
from support.fixtures import write_csv

import nativelang
from nativelang.metrics.comparison import correct

TRUTH = ["French", "German", "Thai"] * 8
SCORES = [
    {"id": id, "label": truth, "author": id} | {label: int(label == truth) for label in TRUTH[:3]}
    for id, truth in enumerate(TRUTH)
]


def plain(answers, **columns):
    return {"id": list(range(len(TRUTH))), "prediction": [*answers, *TRUTH[len(answers) :]], **columns}


def test_refusals_and_other_l1s_count_as_wrong_and_are_named():
    theirs = plain(["fr", " GERMAN.", "I cannot tell", "", "Lao", "Lao"])
    result = nativelang.compare(SCORES, theirs).metrics
    assert (result["n"], result["l1s"], result["accuracy"]["second"]) == (24, 3, 20 / 24)
    # No wrong answer is held against the precision of an L1.
    assert result["macro_f1"]["second"] == pytest.approx((14 / 15 + 14 / 15 + 12 / 14) / 3)
    assert result["systems"][1]["unanswered"] == 4 and "'Lao', 'I cannot tell'" in result["warnings"][0]


@pytest.mark.parametrize("cell", [0, ""])
def test_a_row_of_zeros_or_blanks_is_no_vote_for_the_first_l1(cell):
    theirs = [SCORES[0] | dict.fromkeys(TRUTH[:3], cell), *SCORES[1:]]
    assert nativelang.compare(SCORES, theirs).metrics["accuracy"]["second"] == 23 / 24


def test_the_ranked_columns_of_predict_are_read_as_plain_labels():
    theirs = {"id": range(24), "status": ["ok"] * 24, "label": ["Thai"] * 24, "label_1": ["Thai"] * 24}
    theirs |= {"probability_1": [0.6] * 24, "label_2": TRUTH, "probability_2": [0.3] * 24}
    assert nativelang.compare(SCORES, theirs).metrics["accuracy"]["second"] == 1 / 3


def test_plain_labels_are_enough_if_one_table_has_the_truth():
    result = nativelang.compare(plain(["Thai"]), plain([], label=TRUTH)).metrics
    assert result["accuracy"]["difference"] == pytest.approx(-1 / 24)
    with pytest.raises(nativelang.InputError, match="Add a label column"):
        nativelang.compare(plain([]), plain([]))
    with pytest.raises(nativelang.InputError, match="a column named prediction"):
        nativelang.compare(SCORES, {"id": [0], "guess": ["Thai"]})


def test_a_lead_that_would_pass_alone_may_not_among_many(cli, tmp_path):
    paths = [write_csv(tmp_path / "ours.csv", SCORES)]
    for wrong in (6, 24, 1):
        rows = [{"ID": id, "Prediction": "?" if id < wrong else label} for id, label in enumerate(TRUTH)]
        paths.append(write_csv(tmp_path / f"{wrong}.csv", rows))
    result = json.loads(cli("compare", *paths[:3], "--json", paths[3]).out)
    assert [system["accuracy"] for system in result["systems"]] == [1, 18 / 24, 0, 23 / 24]
    test = result["pairs"][0]["accuracy"]
    assert len(result["pairs"]) == 6 and test["p_value"] < 0.05 < test["p_corrected"]
    printed = cli("compare", *paths).out
    assert printed.splitlines()[1].split()[6] == "C" and "for the 6 pairs" in printed


def test_holms_correction_on_a_case_worked_by_hand():
    correct(tests := [{"p_value": p} for p in (0.04, 0.01, 0.03, 0.9)])
    assert [test["p_corrected"] for test in tests] == pytest.approx([0.09, 0.04, 0.09, 0.9])
