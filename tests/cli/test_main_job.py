"""Train, evaluate, cross-validate and predict, as a user does."""

import json
import random
import shutil
import subprocess
import sys
import weakref

import numpy as np
import openpyxl
import pytest
from support.fixtures import write_csv

from nativelang import Identifier
from nativelang.cli.main import COMMANDS
from nativelang.core.documents import column
from nativelang.dataset_scripts.synthetic import synthetic_rows
from nativelang.methods.registry import METHODS
from nativelang.metrics.score_files import read_scores
from nativelang.stacking.linear.ridge import Ngram

TEXT = "I think, that the hotel is very good. It is really cheap to become information about a train."


def metrics_in(folder):
    return json.loads((folder / "metrics.json").read_text())


def test_train_then_evaluate_then_predict(cli, learners_csv, new_learners_csv, new_learners, tmp_path):
    model, results = tmp_path / "model", tmp_path / "results"
    assert cli("train", learners_csv, "--out", model).code == 0
    assert {path.suffix for path in model.iterdir()} <= {".json", ".safetensors", ".md", ".png", ".svg"}

    evaluated = cli("evaluate", model, new_learners_csv, "--out", results)
    metrics = metrics_in(results)
    assert (metrics["n"], metrics["authors"]) == (80, 40)
    assert 0.7 < metrics["accuracy_interval"][0] <= metrics["accuracy"] <= metrics["accuracy_interval"][1]
    assert f"accuracy {metrics['accuracy']:.3f}" in evaluated.out
    assert "synthetic" in evaluated.out and "overlaps" not in evaluated.out
    assert (results / "confusion.png").read_bytes().startswith(b"\x89PNG")

    answers = [
        json.loads(line)
        for line in cli("predict", model, new_learners_csv, "--min-confidence", 0).out.splitlines()
    ]
    assert [answer["id"] for answer in answers] == column(new_learners, "id")
    assert [answer["label"] for answer in answers] == read_scores(results / "scores.parquet").top_labels()
    assert sum(answers[0]["probabilities"].values()) == pytest.approx(1)


def test_evaluating_on_training_data_is_refused(cli, ngram_model, learners_csv, learners, tmp_path):
    outcome = cli("evaluate", ngram_model, learners_csv, "--out", tmp_path / "out")
    assert outcome.code == 2 and "All 180 texts, or their writers" in outcome.err
    assert learners[0]["author"] not in (ngram_model.parent / "ngram.work/seen.json").read_text()


def test_figures_from_one_writer_are_not_passed_off_as_sure(cli, ngram_model, new_learners, tmp_path):
    data = write_csv(tmp_path / "one.csv", new_learners.to_list()[:2])
    assert "rest on 1 writer(s)" in cli("evaluate", ngram_model, data, "--out", tmp_path / "out").out


def test_cv_refuses_an_author_column_that_names_the_teacher(cli, learners, tmp_path):
    data = write_csv(tmp_path / "class.csv", [row | {"author": "Ms Lee"} for row in learners])
    assert_refused(cli("cv", data, "--out", tmp_path / "out"), "several L1s", "--author-column")


def test_documents_of_an_unknown_l1_are_counted_apart(cli, ngram_model, new_learners, tmp_path):
    rows = [row | {"label": row["label"].replace("French", "Thai")} for row in new_learners]
    cli("evaluate", ngram_model, write_csv(tmp_path / "data.csv", rows), "--out", tmp_path / "out")
    metrics = metrics_in(tmp_path / "out")
    assert (metrics["n"], metrics["unknown_labels"]) == (64, {"Thai": 16})


def test_cv_scores_every_document_once_and_never_by_its_own_author(cli, learners_csv, learners, tmp_path):
    assert cli("cv", learners_csv, "--folds", 3, "--out", tmp_path / "cv").code == 0
    table = read_scores(tmp_path / "cv/scores.parquet")
    assert table.column("id") == column(learners, "id")
    assert (table.origin, "text" in table.rows.column_names) == ("out-of-fold", False)
    assert len(set(zip(table.column("author"), table.column("fold"), strict=True))) == 60
    assert metrics_in(tmp_path / "cv")["accuracy"] == np.mean(
        np.array(table.top_labels()) == table.column("label")
    )

    cli(
        "cv", learners_csv, "--folds-file", tmp_path / "cv/folds.json", "--fold", 1, "--out", tmp_path / "one"
    )
    one = read_scores(tmp_path / "one/scores.parquet")
    assert one.folds_digest == table.folds_digest
    assert np.array_equal(one.scores, table.scores[np.array(table.column("fold")) == 1])


def test_shuffled_labels_score_at_chance(cli, tmp_path):
    rows = synthetic_rows(writers=30, texts=2, sentences=4)
    labels = {row["author"]: row["label"] for row in rows}
    shuffled = dict(zip(labels, random.Random(0).sample(list(labels.values()), len(labels)), strict=True))
    data = write_csv(tmp_path / "data.csv", [row | {"label": shuffled[row["author"]]} for row in rows])
    cli("cv", data, "--folds", 3, "--out", tmp_path / "cv")
    assert metrics_in(tmp_path / "cv")["accuracy"] == pytest.approx(1 / 5, abs=0.08)


def test_cv_holds_one_folds_model_at_a_time(cli, learners_csv, tmp_path, monkeypatch):
    real, models, alive = Ngram.fit, [], []

    def counting(method, *data):
        alive.append(sum(model() is not None for model in models))
        models.append(weakref.ref(method))
        real(method, *data)

    monkeypatch.setattr(Ngram, "fit", counting)
    cli("cv", learners_csv, "--folds", 2, "--out", tmp_path / "out")
    assert alive == [0, 0]


def test_an_interrupted_cv_resumes_after_its_finished_folds(cli, learners_csv, tmp_path, monkeypatch):
    fits, real_fit = [], Ngram.fit

    def fit_until_interrupted(self, *data):
        fits.append(self)
        if len(fits) == 2:
            raise KeyboardInterrupt
        real_fit(self, *data)

    monkeypatch.setattr(Ngram, "fit", fit_until_interrupted)
    command = ("cv", learners_csv, "--folds", 2, "--out", tmp_path / "cv")
    assert cli(*command).code == 130
    assert not (tmp_path / "cv").exists()
    assert "Pass --resume" in cli(*command).err
    assert "differs in its options" in cli(*command, "--resume", "--set", "penalty=1").err
    assert cli(*command, "--resume").code == 0
    assert (len(fits), metrics_in(tmp_path / "cv")["n"]) == (3, 180)


def test_empty_and_short_texts_get_a_status_and_no_label(ngram_model):
    answers = Identifier.from_pretrained(ngram_model).predict(
        ["", " \n", None, "Hello there", "a " * 600_000, TEXT]
    )
    assert [answer.status for answer in answers] == ["empty"] * 3 + ["too_short", "too_long", "ok"]
    assert [answer.label for answer in answers] == [None] * 5 + ["German"]


def assert_refused(outcome, *words):
    assert (outcome.code, outcome.out) == (2, "")
    message = outcome.err.splitlines()[-1]
    assert message.startswith("nativelang: error: ")
    assert all(word in message for word in words), message


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--text-column", "essay"], ["no column 'essay'"]),
        (["--labels", "German"], ["only one L1, German"]),
        (["--method", "ngarm"], ["Did you mean 'ngram'"]),
        (["--set", "penalty"], ["penalty=VALUE"]),
        (["--set", "min_writers=500"], ["No n-gram is shared by 500 writers"]),
        (["--model", "bert"], ["--method classifier"]),
        (["--seed", "-1"], ["seed cannot be -1"]),
    ],
)
def test_a_mistake_in_training_gets_one_line_and_leaves_nothing(cli, learners_csv, tmp_path, flags, words):
    assert_refused(cli("train", learners_csv, "--out", tmp_path / "model", *flags), *words)
    assert not list(tmp_path.iterdir())


def test_missing_files_and_finished_results_are_named(cli, ngram_model, learners_csv, tmp_path):
    assert_refused(cli("train", tmp_path / "gone.csv", "--out", tmp_path / "model"), "gone.csv")
    assert_refused(cli("predict", tmp_path / "gone", "--text", TEXT), "gone")
    assert_refused(cli("predict", tmp_path, "--text", TEXT), "not a model")
    assert_refused(cli("train", learners_csv, "--out", ngram_model), "--overwrite")


def test_evaluate_refuses_a_cleaning_that_the_model_would_not_use(cli, ngram_model, learners_csv, tmp_path):
    outcome = cli("evaluate", ngram_model, learners_csv, "--cleaning", "vian", "--out", tmp_path / "out")
    assert_refused(outcome, "preset default", "--cleaning")


@pytest.mark.parametrize("folds", [{}, {"synthetic": {"1": "first"}}])
def test_a_folds_file_without_fold_numbers_is_refused(cli, learners_csv, tmp_path, folds):
    (tmp_path / "folds.json").write_text(json.dumps({"format_version": 1, "folds": folds}))
    outcome = cli("cv", learners_csv, "--folds-file", tmp_path / "folds.json", "--out", tmp_path / "out")
    assert_refused(outcome, "not a folds file")


def edit_manifest(**changes):
    def edit(folder):
        path = folder / "nativelang.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | changes))

    return edit


def scramble(folder):
    path = folder / "model.safetensors"
    path.write_bytes(path.read_bytes()[::-1])


def overwrite_end(name, byte):
    return lambda folder: (folder / name).write_bytes((folder / name).read_bytes()[:-8] + byte * 8)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (overwrite_end("model.safetensors", b"\0"), ["damaged", "model.safetensors has changed"]),
        (overwrite_end("familiarity.safetensors", b"\xff"), ["damaged", "familiarity.safetensors"]),
        (edit_manifest(checksums=[]), ["damaged"]),
        (lambda folder: (folder / "model.safetensors").unlink(), ["damaged", "is missing"]),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"cut"), ["damaged", "3 bytes"]),
        (scramble, ["damaged"]),
        (lambda folder: (folder / "nativelang.json").write_text("{"), ["damaged"]),
        (edit_manifest(preprocessing={"mask": True}), ["damaged", "nativelang.json has changed"]),
        (edit_manifest(labels=["A", "B"], checksums={}), ["damaged"]),
        (edit_manifest(calibration={}, checksums={}), ["damaged"]),
        (edit_manifest(format_version=99), ["format version 99", "Upgrade"]),
    ],
)
def test_a_damaged_model_gets_one_line(cli, ngram_model, tmp_path, damage, words):
    damage(shutil.copytree(ngram_model, tmp_path / "model"))
    assert_refused(cli("predict", tmp_path / "model", "--text", TEXT), *words)


def run_and_list_imports(commands):
    script = (
        "import contextlib, json, sys\nfrom nativelang.cli.main import main\n"
        f"for command in {commands!r}:\n  with contextlib.suppress(SystemExit): assert main(command) == 0\n"
        "print(json.dumps(list(sys.modules)))"
    )
    out = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    printed, _, modules = out.rstrip().rpartition("\n")
    return printed, set(json.loads(modules))


HEAVY = {"torch", "transformers", "datasets", "sklearn", "scipy", "numba", "pandas", "pyarrow", "matplotlib"}


def test_help_lists_every_methods_options_and_imports_nothing_heavy():
    printed, modules = run_and_list_imports([["--help"], *([name, "--help"] for name in COMMANDS)])
    assert all(f"--set options of {method}:" in printed for method in METHODS)
    assert not modules & HEAVY


def test_ngram_prediction_imports_nothing_heavy(ngram_model, new_learners_csv):
    model = str(ngram_model)
    printed, modules = run_and_list_imports(
        [["predict", model, "--text", TEXT], ["predict", model, str(new_learners_csv)]]
    )
    assert len(printed.splitlines()) == 81
    assert not modules & HEAVY


def test_flags_may_stand_between_the_files(cli, ngram_model, learners_csv, new_learners_csv, tmp_path):
    assert cli("predict", ngram_model, "--out", tmp_path / "out.csv", new_learners_csv).code == 0
    assert len((tmp_path / "out.csv").read_text().splitlines()) == 81
    apart = cli("audit", learners_csv, "--json", new_learners_csv)
    assert apart.out == cli("audit", learners_csv, new_learners_csv, "--json").out
    with pytest.raises(SystemExit):
        cli("predict", ngram_model, "--no-such-flag", new_learners_csv)


def test_predict_takes_the_split_that_is_asked_for(cli, ngram_model, tmp_path):
    rows = [{"id": split, "text": TEXT, "split": split} for split in ("train", "test")]
    outcome = cli("predict", ngram_model, write_csv(tmp_path / "texts.csv", rows), "--split", "test")
    assert [json.loads(line)["id"] for line in outcome.out.splitlines()] == ["test"]


def test_the_sheet_flag_reaches_a_target_that_needs_it(cli, learners_csv, new_learners, tmp_path):
    book = openpyxl.Workbook()
    for name, count in (("spring", 30), ("autumn", 50)):
        sheet = book.create_sheet(name)
        for row in [["id", "text"], *([row["id"], row["text"]] for row in new_learners.select(range(count)))]:
            sheet.append(row)
    book.save(tmp_path / "target.xlsx")
    flags = ("--target", tmp_path / "target.xlsx", "--sheet", "autumn", "--out", tmp_path / "model")
    outcome = cli("train", learners_csv, *flags)
    assert outcome.code == 0
    assert "target.xlsx has no splits: took all 50 texts" in outcome.err


def test_control_codes_in_a_file_never_reach_the_terminal(cli, learners, tmp_path):
    rows = [row | {"label": row["label"].replace("French", "Fr\x1b[2Jench")} for row in learners]
    trained = cli("train", write_csv(tmp_path / "labels.csv", rows), "--out", tmp_path / "model")
    refused = cli(
        "train", write_csv(tmp_path / "head.csv", [{"a\x1b[2J": "1", "b": "2"}]), "--out", tmp_path / "x"
    )
    assert (trained.code, refused.code) == (0, 2)
    assert "\x1b" not in trained.out + trained.err + refused.err
