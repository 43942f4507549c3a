"""`nativelang stack` and `nativelang compare`, and score files made elsewhere."""

import json
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from support.fixtures import write_csv

from nativelang.core.documents import column
from nativelang.core.errors import InputError
from nativelang.evaluation.cross_validate import out_of_fold
from nativelang.evaluation.stack_scores import apply_to_test, cross_validate_scores
from nativelang.fitting.plan import Plan
from nativelang.methods.pieces import log_softmax
from nativelang.metrics.comparison import compare
from nativelang.metrics.score_files import ScoreTable, describe_rows, read_scores, write_scores
from nativelang.metrics.score_loading import load_scores, match_scores
from nativelang.splits.folds import folds_digest, make_folds
from nativelang.stacking.ensemble.meta import MetaOptions

CODES = {"French": "fr", "German": "DEU", "Japanese": "japanese", "Russian": "ru", "Spanish": "SPA"}
LABELS = list(CODES)


def made_up(documents, seed, skill=1.5, fold_seed=0):
    """Out-of-fold scores of a system whose errors are its own."""
    folds = make_folds(documents, 3, fold_seed)[1]
    right = np.array(column(documents, "label"))[:, None] == np.array(LABELS)
    scores = np.random.default_rng(seed).normal(size=right.shape) + skill * right
    digest = folds_digest(column(documents, "id"), folds)
    return ScoreTable(describe_rows(documents, fold=folds), LABELS, scores, "logit", "out-of-fold", digest)


def with_column(table, name, cells):
    place = table.rows.column_names.index(name)
    return replace(table, rows=table.rows.set_column(place, name, pa.array(cells, table.rows[name].type)))


def held_out(table):
    return replace(with_column(table, "fold", [None] * len(table)), origin="held-out", folds_digest=None)


def foreign_rows(table, *fields):
    """As another tool might write them: probabilities, codes for names, and everything in reverse."""
    probabilities = np.exp(log_softmax(table.scores)).tolist()
    return [
        {name: row[name] for name in ("id", *fields)}
        | dict(reversed([*zip(CODES.values(), own, strict=True)]))
        for row, own in zip(table.rows.to_pylist(), probabilities, strict=True)
    ][::-1]


def accuracy(table):
    return np.mean(np.array(table.top_labels()) == table.column("label"))


def test_stack_combines_our_file_with_one_made_elsewhere(cli, learners, tmp_path):
    ours, theirs = made_up(learners, 1), made_up(learners, 2)
    write_scores(ours, tmp_path / "ours.parquet")
    write_csv(tmp_path / "theirs.csv", foreign_rows(theirs, "fold"))
    outcome = cli("stack", tmp_path / "ours.parquet", tmp_path / "theirs.csv", "--out", tmp_path / "out")
    assert outcome.code == 0
    assert "cannot label new text" in outcome.out
    stacked = read_scores(tmp_path / "out" / "scores.parquet")
    assert accuracy(stacked) > max(accuracy(ours), accuracy(theirs)) + 0.05
    assert (stacked.column("fold"), stacked.folds_digest) == (ours.column("fold"), ours.folds_digest)

    refused = cli("predict", tmp_path / "out", "--text", "Some new text.")
    assert refused.code == 2
    assert "cannot label new text" in refused.err

    compared = cli("compare", tmp_path / "out", tmp_path / "theirs.csv", "--json")
    assert json.loads(compared.out)["accuracy"]["second"] == pytest.approx(accuracy(theirs))
    assert "A is better in accuracy" in cli("compare", tmp_path / "out", tmp_path / "theirs.csv").out


def test_files_made_elsewhere_are_enough(cli, learners, tmp_path):
    paths = [
        write_csv(tmp_path / f"{seed}.csv", foreign_rows(made_up(learners, seed), "label")) for seed in (1, 2)
    ]
    outcome = cli("stack", *paths, "--out", tmp_path / "out", "--set", "meta=average")
    assert outcome.code == 0
    assert "no author id" in outcome.out
    assert json.loads((tmp_path / "out" / "metrics.json").read_text())["accuracy"] > 0.7


def test_a_score_file_can_be_a_member_in_cv(learners, tmp_path):
    path = write_csv(tmp_path / "oracle.csv", foreign_rows(made_up(learners, 1, skill=6), "fold"))
    plan = Plan("stack", {"members": ["ridge features=char1", str(path)]})
    assert accuracy(out_of_fold(learners, make_folds(learners, 3, 0)[1], plan, tmp_path)) > 0.95
    with pytest.raises(InputError, match="different folds"):
        out_of_fold(learners, make_folds(learners, 3, 1)[1], plan, tmp_path)


def test_a_folds_labels_do_not_reach_its_own_scores(learners):
    tables = [made_up(learners, seed) for seed in (1, 2)]
    first = np.array(tables[0].column("fold")) == 0
    labels = np.where(first, "German", tables[0].column("label")).tolist()
    changed = [with_column(table, "label", labels) for table in tables]
    before, after = (cross_validate_scores(pair, "ab", MetaOptions()).scores for pair in (tables, changed))
    np.testing.assert_allclose(before[first], after[first])
    assert not np.allclose(before[~first], after[~first])


def test_held_out_scores_get_folds_that_keep_authors_whole(learners):
    """Each writer has a signature and no sign of their L1, which only a split writer could exploit."""
    table = held_out(made_up(learners, 1))
    signatures = 5 * np.repeat(np.random.default_rng(0).normal(size=(6, 60, 5)), 3, axis=1)
    tables = [replace(table, scores=scores) for scores in signatures]
    assert accuracy(cross_validate_scores(tables, "abcdef", MetaOptions(meta="lda", input="raw"))) < 0.4


@pytest.mark.parametrize("one_fold", [False, True])
def test_a_stack_can_be_compared_with_its_members(one_fold, learners, tmp_path):
    ours = made_up(learners, 1)
    ours = ours.select(np.flatnonzero(np.array(ours.column("fold")) <= (0 if one_fold else 2)))
    renumbered = with_column(ours, "fold", np.array(ours.column("fold")) + 1)
    theirs = load_scores(write_csv(tmp_path / "theirs.csv", foreign_rows(renumbered, "fold")))
    stacked = cross_validate_scores([theirs, ours], "ab", MetaOptions(meta="average"))
    assert compare(stacked, ours)["n"] == len(ours)


def test_losses_count_the_other_way_round(learners):
    table = made_up(learners, 1, skill=5)
    losses = replace(table, scores=-table.scores, kind="loss")
    assert accuracy(cross_validate_scores([losses], "a", MetaOptions(meta="vote"))) > 0.95


def test_a_stack_learns_on_one_set_and_is_tested_on_other_writers(learners, new_learners):
    train, test = ([made_up(part, seed) for seed in (1, 2)] for part in (learners, new_learners))
    assert accuracy(apply_to_test(train, test, "ab", "cd", MetaOptions())) > max(map(accuracy, test))
    with pytest.raises(InputError, match="share 60 writer"):
        apply_to_test(train, train, "ab", "cd", MetaOptions())


def calibrated(table):
    return replace(table, scores=log_softmax(table.scores / 10), kind="log-probability", raw=table.scores)


@pytest.mark.parametrize("side", [0, 1])
def test_logits_combine_with_calibrated_scores(side, learners, new_learners):
    sides = [[made_up(part, seed) for seed in (1, 2)] for part in (learners, new_learners)]
    expected = apply_to_test(*sides, "ab", "cd", MetaOptions()).probabilities()
    sides[side][0] = calibrated(sides[side][0])
    np.testing.assert_allclose(apply_to_test(*sides, "ab", "cd", MetaOptions()).probabilities(), expected)
    sides[side][0] = replace(sides[side][0], raw=None)
    found = apply_to_test(*sides, "ab", "cd", MetaOptions()).probabilities()
    np.testing.assert_allclose(found, expected, atol=0.1)


def test_with_few_writers_a_stack_is_as_good_as_its_best_member_and_no_surer_than_right(learners):
    gains, excesses = [], []
    for seed in range(8):
        tables = [calibrated(made_up(learners, 10 * seed + n, skill)) for n, skill in enumerate((2, 0.2, 0))]
        few = np.isin(tables[0].writers(), np.arange(seed, 60, 9))
        sides = ([table.select(np.flatnonzero(mask)) for table in tables] for mask in (few, ~few))
        stacked = apply_to_test(*sides, "abc", "def", MetaOptions())
        gains.append(accuracy(stacked) - stacked.details["members"][0]["accuracy"])
        excesses.append(stacked.probabilities().max(axis=1).mean() - accuracy(stacked))
    assert np.mean(gains) > -0.005 and np.mean(excesses) < 0.02


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda table: table.select(np.arange(1, len(table))), "b lacks 1 id"),
        (
            lambda table: table.select(np.flatnonzero(np.array(table.column("fold")) < 2)),
            "b lacks fold 2 of a",
        ),
        (lambda table: table.select(np.array([0, *range(len(table))])), "more than once"),
        (lambda table: replace(table, labels=[*LABELS[:4], "Thai"]), "b lacks 1 L1.*Spanish"),
        (lambda table: replace(table, folds_digest="another"), "different folds"),
        (lambda table: with_column(table, "fold", table.column("fold")[::-1]), "different folds"),
        (lambda table: with_column(table, "label", table.column("label")[::-1]), "true L1 of id"),
        (lambda table: replace(table, origin="in-sample"), "was trained on"),
    ],
)
def test_a_mismatch_is_an_error(spoil, message, learners):
    with pytest.raises(InputError, match=message):
        cross_validate_scores([made_up(learners, 1), spoil(made_up(learners, 2))], "ab", MetaOptions())


def test_folds_that_split_an_author_are_an_error(learners):
    table = with_column(made_up(learners, 1), "fold", np.arange(len(learners)) % 3)
    with pytest.raises(InputError, match="split author"):
        match_scores([table], "a")


def test_ids_that_two_corpora_share_are_told_apart(learners):
    table = made_up(learners, 1).select(np.array([0, 100]))
    table = with_column(with_column(table, "id", ["1", "1"]), "corpus", ["x", "y"])
    matched = match_scores([table, table.select(np.array([1, 0]))], "ab")
    np.testing.assert_array_equal(matched[0].scores, matched[1].scores)


def test_a_pattern_joins_the_files_of_the_folds(learners, tmp_path):
    table = made_up(learners, 1)
    for fold in range(3):
        write_scores(
            table.select(np.flatnonzero(np.array(table.column("fold")) == fold)),
            tmp_path / f"f{fold}.parquet",
        )
    joined = match_scores([table, load_scores(tmp_path / "f*.parquet")], "ab")[1]
    np.testing.assert_array_equal(joined.scores, table.scores)


@pytest.mark.parametrize(
    "content",
    [
        "id,German,French,note\n007,0.9,0.1,x\n",
        "ID;score_de;score_fr\n007;1,5;-2,5\n",
        "id,loss_German,loss_French\n007,2.1,3.5\n",
    ],
)
def test_tables_made_elsewhere_are_read(content, tmp_path):
    (tmp_path / "scores.csv").write_text(content)
    table = load_scores(tmp_path / "scores.csv")
    assert (table.column("id"), table.labels, table.top_labels()) == (
        ["007"],
        ["French", "German"],
        ["German"],
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("German,French\n1,2\n", "no id column"),
        ("id,text\n1,hello\n", "one column of scores per L1"),
        ("id,de,German\n1,2,3\n", "one column of scores per L1"),
        ("id,German,French\n1,2,3\n2,NaN,1\n", "3: German is 'NaN'"),
        ("id,fold,German,French\n1,0.5,2,3\n", "whole number"),
        ("id,German,French\n", "no rows"),
        ("id,loss_German,score_French\n1,2,3\n", "mixes losses"),
    ],
)
def test_a_bad_table_is_explained(content, message, tmp_path):
    (tmp_path / "scores.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        load_scores(tmp_path / "scores.csv")


def test_a_system_does_not_differ_from_itself(learners):
    table = made_up(learners, 1)
    result = compare(table, table.select(np.arange(len(table))[::-1]))["macro_f1"]
    assert (result["difference"], result["interval"], result["p_value"]) == (0, [0, 0], 1)


@pytest.mark.parametrize(("writers", "exact"), [(2, 1 / 2), (6, 1 / 32)])
def test_the_evidence_is_counted_in_authors(writers, exact, learners):
    """Six texts that only the first system gets right prove less when they have fewer writers."""
    rows = np.arange(6) if writers == 2 else 3 * np.arange(6)
    perfect = made_up(learners, 1, skill=20)
    scores = perfect.scores.copy()
    scores[rows] *= -1
    result = compare(perfect, replace(perfect, scores=scores))["accuracy"]
    assert result["difference"] == pytest.approx(6 / len(learners))
    assert result["p_value"] == pytest.approx(exact, abs=0.015)


def test_a_members_leak_is_reported_by_the_stack(cli, learners, tmp_path):
    leaky = {"splits": {"protocol": "published", "leak": "test authors are in training"}}
    write_scores(made_up(learners, 0), tmp_path / "a.parquet")
    write_scores(replace(made_up(learners, 1), details=leaky), tmp_path / "b.parquet")
    outcome = cli("stack", tmp_path / "a.parquet", tmp_path / "b.parquet", "--out", tmp_path / "out")
    assert "Protocol published leaks: test authors are in training" in outcome.out


def test_scores_of_training_authors_are_flagged_by_stack_and_compare(cli, learners, tmp_path):
    paths = [tmp_path / name for name in ("a.parquet", "b.parquet")]
    seen = {"overlap": {"authors": 7, "texts": 0}, "splits": {"protocol": None}}
    write_scores(held_out(made_up(learners, 0)), paths[0])
    write_scores(replace(held_out(made_up(learners, 1)), details=seen), paths[1])
    assert "training data in 7 author(s)" in cli("stack", *paths, "--out", tmp_path / "out").out
    (warning,) = json.loads(cli("compare", *paths, "--json").out)["warnings"]
    assert warning.startswith(f"{paths[1]}: The data overlaps the model's training data in 7 author(s)")


def test_a_leak_in_any_file_of_a_pattern_reaches_compare_and_cv(learners, tmp_path):
    table, leaky = made_up(learners, 1), {"splits": {"protocol": "published", "leak": "tuned on the test"}}
    write_scores(table.select(np.arange(9)), tmp_path / "f0.parquet")
    write_scores(replace(table.select(np.arange(9, len(table))), details=leaky), tmp_path / "f1.parquet")
    (warning,) = compare(table, load_scores(tmp_path / "f*.parquet"), names="ab")["warnings"]
    assert warning.startswith("b: Protocol published leaks: tuned on the test. These figures are too high")
    plan = Plan("stack", {"members": [str(tmp_path / "f*.parquet")]})
    stacked = out_of_fold(learners, make_folds(learners, 3, 0)[1], plan, tmp_path)
    assert stacked.details["splits"] == leaky["splits"]


@pytest.mark.parametrize("source", ["out", "out/scores.parquet", "out/*.parquet"])
def test_a_stack_does_not_replace_its_own_member(source, cli, learners, tmp_path):
    write_scores(made_up(learners, 0), tmp_path / "a.parquet")
    (tmp_path / "out").mkdir()
    (tmp_path / "out/metrics.json").write_text('{"format_version": 1}')
    write_scores(member := made_up(learners, 1), tmp_path / "out/scores.parquet")
    outcome = cli(
        "stack", tmp_path / "a.parquet", tmp_path / source, "--out", tmp_path / "out", "--overwrite"
    )
    assert outcome.code == 2 and "would be lost" in outcome.err
    np.testing.assert_array_equal(load_scores(tmp_path / "out").scores, member.scores)


def test_the_learning_files_are_no_test_even_with_no_authors(learners, new_learners, tmp_path):
    def anonymous(documents, name):
        rows = foreign_rows(made_up(documents, len(name)), "label")
        return [load_scores(write_csv(tmp_path / name, [row | {"id": n} for n, row in enumerate(rows)]))]

    train, test = anonymous(learners, "train.csv"), anonymous(new_learners, "test.csv")
    assert len(apply_to_test(train, test, "a", "b", MetaOptions())) == len(new_learners)
    with pytest.raises(InputError, match="the same scores"):
        apply_to_test(train, train, "a", "b", MetaOptions())
