"""Matrices, learning curves, seeds and the compact table, run from Python."""

import json
import statistics

import pandas as pd
import pyarrow.parquet as pq
import pytest

import nativelang
from nativelang.dataset_scripts.synthetic import synthetic_rows
from nativelang.recipes import runner

pytestmark = pytest.mark.usefixtures("few_resamples")

L1S = ["French", "German", "Russian"]
BAYES = {"method": "naive-bayes", "options": {"validation_share": 0}}
OLD, NEW = (synthetic_rows(6, 2, sentences=2, labels=L1S[: 3 - seed], seed=seed) for seed in (0, 1))
ACROSS = {"defaults": BAYES, "columns": [{"name": "new", "train": "old", "test": "new"}]}


@pytest.fixture
def unplotted(monkeypatch):
    monkeypatch.setattr(runner, "write_plot", lambda *_: None)


def cells(out):
    return json.loads((out / "results.json").read_text())["cells"]


def sides(out, cell, side):
    ids = pq.read_table(out / "splits.parquet").to_pandas().groupby("digest")["id"].agg(set)
    return [ids[split[side]["digest"]] for split in cell["splits"]]


def test_a_matrix_has_one_set_of_l1s_and_is_cross_validated_on_its_diagonal(tmp_path):
    new = [NEW[0] | {"author": OLD[0]["author"]}, *NEW[1:]]
    matrix = {"corpora": {"A_1": "old", "B$": "new"}, "labels": ["fr", "de"]}
    recipe = {"matrix": matrix, "defaults": BAYES | {"folds": 2}, "metrics": ["accuracy"]}
    table = nativelang.run(recipe, {"old": pd.DataFrame(OLD), "new": new}, out=tmp_path / "out")
    table, found = table.query("metric == 'accuracy'"), cells(tmp_path / "out")
    assert set(zip(table.l1s, table.majority, table.texts, strict=True)) == {(2, 0.5, 24)}
    assert [len(cell["splits"]) for cell in found] == [2, 1, 1, 2]
    assert OLD[0]["id"] not in sides(tmp_path / "out", found[1], "train")[0]
    alone = nativelang.cross_validate(OLD, folds=2, labels=L1S[:2], **BAYES)
    assert table.value.iloc[0] == alone.metrics["accuracy"]
    tex, (own, other) = (tmp_path / "out/compact.tex").read_text(), 100 * table.value.iloc[:2]
    assert rf"A\_1 & {own:.1f}\rlap{{\textsuperscript{{{{*}}}}}} & {other:.1f} \\" in tex
    assert r"L1s & 2 & 2 \\" in tex and r"Majority acc. & 50.0 & 50.0 \\" in tex


def test_a_matrix_refuses_a_corpus_that_lacks_a_stated_l1():
    recipe = {"matrix": {"corpora": ["old", "new"], "labels": L1S}}
    with pytest.raises(nativelang.InputError, match="old to new: The test side has French, German, where"):
        nativelang.run(recipe, {"old": OLD, "new": NEW})


def test_a_matrix_can_tell_native_from_non_native(unplotted):
    matrix = {"corpora": ["old", "new"], "labels": ["Native", "Non-native"]}
    recipe = {"matrix": matrix, "defaults": BAYES | {"data": {"native": "French"}}, "metrics": "roc_auc"}
    cell = nativelang.run(recipe, {"old": OLD, "new": NEW}, row="new", column="old").iloc[0]
    assert (cell.metric, cell.l1s, cell.majority) == ("roc_auc", 2, 2 / 3) and cell.low < cell.value


@pytest.mark.parametrize(("unit", "sizes"), [("writers", [2, 4, "all"]), ("words", [60, 150, "all"])])
def test_a_curve_grows_its_training_side_and_keeps_its_test_side(unit, sizes, tmp_path, request):
    if unit == "words":
        request.getfixturevalue("unplotted")
    recipe = ACROSS | {"rows": [{"name": "a"}, {"name": "b"}], "curve": {unit: sizes}, "metrics": "accuracy"}
    table = nativelang.run(recipe, {"old": OLD, "new": NEW}, out=(out := tmp_path / "out"))
    small, middle, whole = (sides(out, cell, "train")[0] for cell in cells(out)[:3])
    assert small < middle < whole and len(whole) == 24
    assert all(sides(out, cell, "test") == [{row["id"] for row in NEW}] for cell in cells(out))
    point = table.set_index("row").loc[f"b, {sizes[1]} {unit}"].iloc[0]
    longest = max(len(row["text"].split()) for row in OLD) if unit == "words" else 1
    assert sizes[1] <= point[f"{unit}_per_l1"] < sizes[1] + longest
    assert point.against == f"a, {sizes[1]} {unit}"


def test_seeds_give_a_mean_and_a_spread_and_no_more_writers(unplotted, tmp_path):
    anonymous = [{key: row[key] for key in ("id", "text", "label")} for row in OLD]
    column = {"name": "cv", "train": "old", "folds": 2}
    rows = [{"name": "both", "seeds": 2}, {"name": "0"}, {"name": "1", "seed": 1}]
    nativelang.run({"defaults": BAYES, "columns": [column], "rows": rows}, {"old": anonymous}, out=tmp_path)
    both, *alone = cells(tmp_path)
    values, figure = [cell["figures"]["macro_f1"]["value"] for cell in alone], both["figures"]["macro_f1"]
    assert figure["by_seed"] == values and figure["sd"] == statistics.stdev(values) > 0
    assert figure["value"] == statistics.fmean(values) and both["n"] == both["authors"] == 36
    assert f"{figure['value']:.3f} ±{figure['sd']:.3f}" in (tmp_path / "table.md").read_text()


def test_the_compact_table_marks_another_task_and_a_leak(unplotted, tmp_path):
    rows = [{"name": "two\a"}, {"name": "three", "all_labels": True, "leak": "tuned"}]
    nativelang.run(ACROSS | {"rows": rows, "metrics": "accuracy"}, {"old": OLD, "new": NEW}, out=tmp_path)
    tex = (tmp_path / "compact.tex").read_text()
    assert r"L1s & 2 \\" in tex and r"L1s (a) & 3 \\" in tex and r"\textsuperscript{a$\dagger$}" in tex
    assert "\a" not in tex + (tmp_path / "table.tex").read_text()


@pytest.mark.parametrize(
    ("changes", "data", "message"),
    [
        ({}, pd.DataFrame(OLD), "Give a dict"),
        ({"rows": [{"name": "a", "method": object()}]}, {}, "module:name"),
        ({"matrix": {"corpora": ["a", "b"]}}, {}, "its own rows"),
        ({"curve": {"writers": 5}}, {}, "several sizes"),
        ({"curve": {"writers": [5, 5]}}, {}, "Two sizes"),
        ({"curve": {"words": [5, "many"]}}, {}, "whole number"),
    ],
)
def test_a_mistake_is_explained(changes, data, message):
    with pytest.raises(nativelang.InputError, match=message):
        nativelang.run(ACROSS | {"rows": [{"name": "a"}]} | changes, data)
