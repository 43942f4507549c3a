"""`nativelang run` on small recipes and synthetic text."""

import csv
import json
import shutil
from unittest import mock

import numpy as np
import pyarrow.parquet as pq
import pytest
import yaml
from support import corpora
from support.fixtures import write_csv
from support.locks import held_elsewhere
from support.tiny_models import tiny_bert

from nativelang.core.documents import column
from nativelang.core.errors import InputError
from nativelang.dataset_scripts.load import load_documents
from nativelang.dataset_scripts.options import DataOptions
from nativelang.dataset_scripts.synthetic import synthetic_rows
from nativelang.evaluation.cross_validate import out_of_fold
from nativelang.fitting import masked_lm
from nativelang.fitting.plan import Plan
from nativelang.metrics.comparison import compare
from nativelang.metrics.score_files import read_scores
from nativelang.recipes import runner, training
from nativelang.splits.folds import make_folds
from nativelang.stacking.linear.baselines import NaiveBayes

QUICK = {"validation_share": 0}
BAYES = {"name": "Bayes", "method": "naive-bayes", "options": QUICK}
SVM = {"name": "SVM", "method": "svm", "options": QUICK}
FOLDS = {"name": "essays", "train": "essays", "folds": 2}


def rows(seed=0, labels=("French", "German", "Russian")):
    return synthetic_rows(writers=6, texts=2, sentences=2, labels=labels, seed=seed)


@pytest.fixture
def run(cli, tmp_path, monkeypatch, few_resamples):
    """Runs a recipe with these rows into `out`. The plot is slow, and the smoke runs draw it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(runner, "write_plot", lambda *_: None)
    write_csv(tmp_path / "essays.csv", rows())

    def go(table_rows, *flags, columns=(FOLDS,), **top):
        content = {"format_version": 3, "title": "T", "columns": [*columns], "rows": table_rows, **top}
        (tmp_path / "r.yaml").write_text(yaml.safe_dump(content, sort_keys=False))
        return cli("run", "r.yaml", "essays=essays.csv", *flags, "--out", "out")

    return go


@pytest.fixture
def trained(monkeypatch):
    """A draw of each model whose training has been started."""
    started, real = [], runner.train_and_score
    monkeypatch.setattr(runner, "train_and_score", lambda draws: started.append(draws[0]) or real(draws))
    return started


@pytest.fixture
def members(monkeypatch):
    """The methods of the stacks' members that have been trained."""
    started, real = [], training.train_member
    monkeypatch.setattr(training, "train_member", lambda job: started.append(job.member.method) or real(job))
    return started


@pytest.fixture
def cells(tmp_path):
    return lambda: json.loads((tmp_path / "out/results.json").read_text())["cells"]


def test_the_tables_agree_with_the_scores_and_show_the_published_figure(run, cells, tmp_path):
    leaky = SVM | {"name": "=SVM_1 & 5%|", "published": {"essays": 0.123}, "leak": "tuned on the test"}
    result = run([BAYES, leaky], source="a thesis")
    bayes, svm = (read_scores(tmp_path / "out" / cell["scores"]) for cell in cells())
    accuracy, test = (
        np.mean(np.array(svm.top_labels()) == svm.column("label")),
        compare(svm, bayes)["accuracy"],
    )
    with (tmp_path / "out/table.csv").open(encoding="utf-8-sig") as stream:
        line = list(csv.DictReader(stream))[2]
    assert (line["row"], line["protocol"], line["against"]) == ("'=SVM_1 & 5%|", "published", "Bayes")
    found = [float(line[key]) for key in ("value", "published", "gain", "p")]
    assert found == [accuracy, 0.123, test["difference"], test["p_value"]]
    assert float(line["low"]) < accuracy < float(line["high"])
    markdown, latex = ((tmp_path / "out" / name).read_text() for name in ("table.md", "table.tex"))
    assert markdown in result.out and r"=SVM\_1 \& 5%\|" in markdown and r"=SVM\_1 \& 5\%\textbar{}" in latex
    for table in (markdown, latex):
        for part in (f"{accuracy:.3f} (", "0.123", "published (leak 1)", "Leak 1: tuned on the", "a thesis"):
            assert part in table


def test_the_record_gives_the_seed_the_versions_and_splits_that_keep_authors_apart(run, cells, tmp_path):
    run([BAYES], "--seed", 7)
    (cell,), ids = cells(), pq.read_table(tmp_path / "out/splits.parquet").to_pylist()
    assert cell["system"]["seed"] == cell["data"]["seed"] == 7 and len(cell["splits"]) == 2
    author = {row["id"]: row["author"] for row in rows()}
    for split in cell["splits"]:
        train, test = (
            {author[row["id"]] for row in ids if row["digest"] == split[side]["digest"]}
            for side in ("train", "test")
        )
        assert len(train) == len(test) == 9 and not train & test
        assert {"nativelang", "sklearn"} <= set(split["versions"])


def test_the_log_has_no_false_alarm_and_no_repeated_step(run):
    log = run([BAYES, {"name": "S", "method": "stack", "options": {"members": "ridge"}}]).err
    assert "validation_share=0" in log and "could be held out" not in log
    assert "Member 1 of 1" not in log


def test_a_restart_trains_only_what_is_missing(run, trained, monkeypatch):
    real = training.fit

    def interrupted(*arguments, **keywords):
        if len(trained) == 4:
            raise KeyboardInterrupt
        return real(*arguments, **keywords)

    monkeypatch.setattr(training, "fit", interrupted)
    assert run([BAYES, SVM]).code == 130
    second = run([BAYES, SVM])
    assert second.code == 0 and "1 of 2 cells are already done" in second.err
    assert [draw.model_name for draw in trained[4:]] == [trained[3].model_name]


def test_changed_data_is_trained_anew_and_an_earlier_table_is_not_lost_unasked(run, trained, cells, tmp_path):
    run([BAYES])
    before = cells()
    write_csv(tmp_path / "essays.csv", rows(seed=1))
    refused = run([BAYES])
    assert refused.code == 2 and "--overwrite" in refused.err and cells() == before and len(trained) == 2
    assert run([BAYES], "--overwrite").code == 0 and len(trained) == 4
    assert run([BAYES, BAYES | {"name": "the same"}]).code == 0 and len(trained) == 4


@pytest.mark.parametrize("held_out", ["folds", "split", "in-sample"])
def test_stacks_share_their_members_and_answer_as_cv_does(held_out, run, members, cells, tmp_path):
    options = {"members": ["naive-bayes input=raw", "ridge"], "held_out": held_out, "inner_folds": 2}
    stacks = {"name": "{meta}", "method": "stack", "options": options, "grid": {"meta": ["logistic", "lda"]}}
    assert run([stacks], columns=[FOLDS | {"draws": 1}]).code == 0
    # An in-sample stack is calibrated on a split, and then trained again.
    assert members == ["naive-bayes", "ridge"] * (2 if held_out == "in-sample" else 1)
    documents, folds = make_folds(load_documents(["essays.csv"], DataOptions(), "cv"), 2, 0)
    whole = out_of_fold(
        documents, folds, Plan("stack", options | {"meta": "logistic"}), tmp_path / "cv", only=[0]
    )
    ours = read_scores(tmp_path / "out" / cells()[0]["scores"])
    assert ours.column("id") == whole.column("id")
    np.testing.assert_allclose(ours.scores, whole.scores, atol=1e-6)


def test_a_restart_keeps_the_members_that_were_finished(run, members, monkeypatch):
    stack = {"name": "S", "method": "stack", "mask": True, "options": {"members": "ridge,naive-bayes"}}
    with monkeypatch.context() as killing:
        killing.setattr(NaiveBayes, "fit", mock.Mock(side_effect=KeyboardInterrupt))
        assert run([stack], columns=[FOLDS | {"draws": 1}]).code == 130
    assert run([stack], columns=[FOLDS | {"draws": 1}]).code == 0
    assert members == ["ridge", "naive-bayes", "naive-bayes"]


def test_one_model_serves_two_test_corpora_without_their_authors_or_other_l1s(run, trained, cells, tmp_path):
    new = rows(seed=1, labels=("French", "German", "Spanish"))
    known = new[0] | {"id": "x", "author": rows()[0]["author"], "text": "Something else altogether."}
    write_csv(tmp_path / "new.csv", [*new, known])
    columns = [
        {"name": str(n), "train": "essays", "test": {"corpus": "new", "first_words": n}} for n in (5, 9)
    ]
    assert run([BAYES], "new=new.csv", columns=columns).code == 0
    (fit,) = trained
    assert set(column(fit.split.train.documents, "label")) == {"French", "German"}
    assert known["author"] not in column(fit.split.train.documents, "author")
    assert [cell["n"] for cell in cells()] == [25, 25]


def test_a_writer_tested_in_several_draws_counts_once(run, cells, tmp_path):
    reddit = corpora.write_reddit_l2(tmp_path / "reddit", 4, ("France", "Germany"), (1, 1), 2, outsiders=0)
    drawn = {"name": "out", "train": {"corpus": "reddit-l2", "protocol": "out-of-domain"}, "draws": 5}
    assert run([BAYES, BAYES | {"name": "again"}], f"reddit-l2:{reddit}", columns=[drawn]).code == 0
    cell = cells()[1]
    assert cell["n"] == 10 and cell["authors"] == cell["paired"]["authors"] <= 8


def test_the_table_says_when_authors_are_on_both_sides(run, tmp_path):
    reddit = corpora.write_reddit_l2(tmp_path / "reddit", 3, ("France", "Germany"), (1, 1), 2)
    shared = {"name": "A", "train": "reddit-l2", "data": {"protocol": "more-data-published"}}
    shared["leak_free"] = {"data": {"protocol": "more-data"}}
    out = run([BAYES], f"reddit-l2:{reddit}", columns=[shared]).out
    assert "- Bayes, A (published): The data overlaps the model's training data in 6 author(s)" in out
    assert out.count("overlaps") == 1


def test_pieces_keep_every_word(run, trained):
    run([BAYES], columns=[FOLDS | {"cut_words": 7}])
    pieces = [text.split() for fit in trained for text in column(fit.split.train.documents, "text")]
    assert max(map(len, pieces)) == 7
    assert sum(map(len, pieces)) == sum(len(row["text"].split()) for row in rows())


def test_continued_training_reads_no_test_text_and_feeds_the_classifier(run, trained, tmp_path, monkeypatch):
    read, models, real = [], [], masked_lm.train_masked_lm

    def stop(documents, plan, *_, **__):
        models.append(plan.options["model"])
        raise KeyboardInterrupt

    monkeypatch.setattr(masked_lm, "train_masked_lm", lambda *a, **k: read.append(a) or real(*a, **k))
    monkeypatch.setattr(training, "fit", stop)
    options = {"model": tiny_bert(tmp_path / "bert", width=8)}
    row = {"name": "BERT", "method": "classifier", "options": options, "pretrain": {"epochs": 1, **QUICK}}
    run([row])
    run([row])
    ((documents, _, _, out),) = read
    assert column(documents, "id") == column(trained[0].split.train.documents, "id") and len(documents) == 18
    assert models == [str(out)] * 2 and (out / "model.safetensors").exists()


def test_a_failed_cell_is_shown_and_costs_no_other(run, cells, monkeypatch):
    real = training.fit

    def diverging(documents, plan, *arguments, **keywords):
        if plan.method == "svm":
            raise InputError("Training diverged.")
        return real(documents, plan, *arguments, **keywords)

    monkeypatch.setattr(training, "fit", diverging)
    result = run([SVM, BAYES])
    assert result.code == 2 and "failed" in result.out and "SVM, essays: Training diverged" in result.err
    assert [bool(cell["figures"]) for cell in cells()] == [False, True]


@pytest.mark.parametrize(
    ("last", "flags", "message"),
    [
        ({"train": "toefl11"}, [], "Add toefl11:PATH"),
        ({"train": "toefl11"}, ["toefl11:nowhere"], "nowhere does not exist"),
        ({"train": "toefl11"}, ["toefl11:."], "index.csv"),
        ({}, ["more.csv"], "which corpus"),
        ({"folds": None}, [], "would train and test"),
        ({"method": "classifier", "options": {"model": "no/such"}}, [], "--checkpoint no/such=OTHER"),
        ({}, ["--checkpoint", "a=b"], "Drop --checkpoint"),
        ({}, ["--work", "out/work"], "outside it"),
    ],
)
def test_a_mistake_in_the_last_cell_shows_before_any_training(last, flags, message, run, trained):
    result = run([BAYES, {"name": "last"} | last], *flags)
    assert result.code == 2 and message in result.err and not trained


def test_check_lists_the_cells_and_writes_nothing(run, trained, tmp_path):
    result = run([BAYES, SVM], "--check")
    assert result.code == 0 and "4 fit(s) are left" in result.out and "SVM" in result.out
    assert not trained and not list(tmp_path.glob("out*"))


def test_two_runs_cannot_share_a_work_folder_at_once(run, tmp_path):
    with held_elsewhere(tmp_path / "out.work/fits"):
        assert "Another run is writing" in run([BAYES]).err


@pytest.mark.slow
def test_two_processes_keep_the_batch_and_give_the_scores_of_one(run, cells, tmp_path):
    bert = f"model={tiny_bert(tmp_path / 'bert', width=8)} epochs=2 batch_size=6 validation_share=0"
    options = {"members": ["naive-bayes", f"classifier {bert}"], "held_out": "in-sample"}
    alone = {
        "name": "BERT",
        "method": "classifier",
        "options": dict(word.split("=") for word in bert.split()),
    }
    scores = []
    for devices in (1, 2):
        shutil.rmtree(tmp_path / "out.work", ignore_errors=True)
        table_rows = [alone, {"name": "stack", "method": "stack", "options": options}]
        assert run(table_rows, "--devices", devices).code == 0
        assert {split["devices"] for cell in cells() for split in cell["splits"]} == {devices}
        scores.append([read_scores(tmp_path / "out" / cell["scores"]).scores for cell in cells()])
    np.testing.assert_allclose(*scores, atol=0.02)


def test_corpora_may_follow_a_flag(run, cli):
    assert run([BAYES], "--check").code == 0
    assert "2 fit(s) are left" in cli("run", "r.yaml", "--check", "essays=essays.csv").out
    assert "Add essays=DATA" in cli("run", "r.yaml", "--check").err


@pytest.mark.parametrize("name", ["notes.txt", "scores/mine.parquet", "stacked/metrics.json"])
def test_a_restart_does_not_delete_the_users_files(name, run, tmp_path):
    run([BAYES])
    (mine := tmp_path / "out" / name).parent.mkdir(exist_ok=True)
    mine.write_text("mine")
    assert run([BAYES]).code == 0 and mine.read_text() == "mine"
    assert run([BAYES | {"name": "new", "seed": 1}], "--overwrite").code == 0 and mine.read_text() == "mine"
    assert not (tmp_path / "out/scores/bayes-essays.parquet").exists()


def test_a_file_put_there_during_training_is_not_deleted(run, trained, tmp_path, monkeypatch):
    run([BAYES])
    real, mine = training.fit, tmp_path / "out/notes.txt"
    monkeypatch.setattr(training, "fit", lambda *a, **k: mine.touch() or real(*a, **k))
    assert run([BAYES, SVM]).code == 0 and mine.exists() and len(trained) == 4


def test_a_cells_score_file_carries_its_own_leak(run, cli, cells, tmp_path):
    run([BAYES, BAYES | {"name": "tuned", "leak": "tuned on the test"}])
    paths = [tmp_path / "out" / cell["scores"] for cell in cells()]
    (warning,) = [line for line in cli("compare", *paths).out.splitlines() if "leaks:" in line]
    assert warning.startswith(f"Note: {paths[1]}: Protocol published leaks: tuned on the test.")


def test_the_table_says_when_a_text_is_on_both_sides_of_an_official_split(run, tmp_path):
    train, test = (
        [row | {"split": name, "corpus": "italki"} for row in rows(seed)]
        for seed, name in enumerate(("train", "test"))
    )
    write_csv(tmp_path / "essays.csv", [*train, test[0] | {"text": train[0]["text"]}, *test[1:]])
    assert "in 0 author(s) and 1 text(s)" in run([BAYES], columns=[FOLDS | {"folds": None}]).out


def test_a_target_that_holds_the_test_texts_is_noted_by_any_name(run, tmp_path):
    write_csv(tmp_path / "new.csv", rows(seed=1))
    write_csv(tmp_path / "more.csv", rows(seed=2))
    table_rows = [
        BAYES | {"name": name, "target": name, "adapt": "shift"} for name in ("test", "new", "more")
    ]
    columns = [{"name": "A", "train": "essays", "test": "new"}]
    result = run(table_rows, "new=new.csv", "more=more.csv", columns=columns)
    assert "but not their labels: test; new.\n" in result.out


def test_two_corpora_with_the_same_ids_and_no_authors_keep_their_folds(run, cells, tmp_path):
    for seed, name in enumerate(("essays", "more")):
        plain = [{"id": n, "text": row["text"], "label": row["label"]} for n, row in enumerate(rows(seed))]
        write_csv(tmp_path / f"{name}.csv", plain)
    run([BAYES], "more=more.csv", columns=[FOLDS | {"train": ["essays", "more"]}])
    table = read_scores(tmp_path / "out" / cells()[0]["scores"])
    assert set(table.column("fold")) == {0, 1} and set(table.column("id")) == set(map(str, range(36)))


def test_a_stack_with_no_writer_to_spare_averages_its_members(run, cells, tmp_path):
    write_csv(tmp_path / "essays.csv", synthetic_rows(writers=2, texts=2, labels=("French", "German")))
    stack = {"name": "stack", "method": "stack", "options": {"members": "ridge", "min_writers": 1}}
    assert run([stack]).code == 0 and cells()[0]["n"] == 8


def test_a_warning_for_a_whole_column_names_the_column(run):
    result = run([BAYES, SVM], columns=[FOLDS, FOLDS | {"name": "half", "draws": 1}])
    assert "\n- half: The figures rest on 9 writer(s)" in result.out
