"""A negative control for each way to leak. The labels are random, so an honest accuracy is about a third."""

import json
import shutil
from unittest import mock

import pyarrow.parquet as pq
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from support.fixtures import write_csv
from support.neural import run_script
from support.noise import noise_rows, redrafted, renamed, without

import nativelang
from nativelang import InputError
from nativelang.metrics.score_files import read_scores
from nativelang.model_cards.history import History
from nativelang.recipes import training

ROWS, STRANGERS = noise_rows(), noise_rows(60, 1, seed=1)
FIRST, SECOND = ROWS[::2], ROWS[1::2]
QUICK = {"method": "ridge", "options": {"features": "word1", "min_writers": 1}}
CHANCE = 0.5  # the most that 60 guesses among three L1s should get


def accuracy(data, **settings):
    return nativelang.cross_validate(data, folds=3, **QUICK, **settings).metrics["accuracy"]


def assert_only_strangers_are_measured(result, origin):
    assert (result.metrics["n"], result.metrics["origin"]) == (60, origin)
    assert result.metrics["accuracy"] < CHANCE
    assert any("text(s) are left out" in warning for warning in result.metrics["warnings"])


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    nativelang.train(FIRST, **QUICK, out=(out := tmp_path_factory.mktemp("leaks") / "model"))
    return out


def test_the_controls_can_fail():
    assert accuracy(without(ROWS, "author")) > 0.65


def test_drafts_cross_neither_the_folds_nor_the_inner_splits_nor_a_protocol():
    drafts = without(FIRST + [row | {"text": redrafted(row["text"], 0.25)} for row in FIRST], "author")
    assert accuracy(drafts) < CHANCE
    scores = nativelang.train(drafts, **QUICK).history.scores
    assert sum(map(str.__eq__, scores.top_labels(), scores.column("label"))) / len(scores) < CHANCE
    splits = nativelang.load_corpus(drafts, protocol="by-author")
    assert sum(splits.num_rows.values()) == 180 and len(splits["test"]) % 2 == 0


@pytest.mark.parametrize("header", ["id", "Wer"])
def test_a_column_that_repeats_with_one_l1_is_the_writers(header):
    assert accuracy(renamed(ROWS, "author", header)) < CHANCE


def test_row_numbers_that_start_again_and_classes_are_no_writers():
    rows = [row | {"id": n % 50, "class": n % 6} for n, row in enumerate(without(FIRST, "author"))]
    assert set(nativelang.load_corpus(rows)["train"]["author"]) == {None}
    unread = nativelang.load_corpus(renamed(ROWS, "author", "Wer"), author_column="")
    assert set(unread["train"]["author"]) == {None}


def test_extra_data_loses_the_writers_of_the_data_whatever_its_header(notes):
    assert accuracy(FIRST, extra=renamed(SECOND + STRANGERS, "author", "Wer")) < CHANCE
    assert "Dropped 90 extra text(s)" in notes.text


@pytest.mark.parametrize(
    "seen",
    [SECOND, [row | {"author": f"x{n}", "text": redrafted(row["text"], 0.3)} for n, row in enumerate(FIRST)]],
)
def test_evaluate_leaves_out_seen_writers_and_drafts(model, seen):
    assert_only_strangers_are_measured(nativelang.evaluate(model, seen + STRANGERS), "held-out")
    with pytest.raises(InputError, match="All 90 texts, or their writers"):
        nativelang.evaluate(model, seen)


def test_a_copied_model_knows_its_texts_and_vouches_for_no_writer(model, tmp_path):
    nativelang.Identifier.from_pretrained(shutil.copytree(model, tmp_path / "a")).save_pretrained(
        tmp_path / "b"
    )
    assert_only_strangers_are_measured(nativelang.evaluate(tmp_path / "b", ROWS + STRANGERS), "unchecked")
    assert nativelang.evaluate(model, without(STRANGERS, "author")).metrics["origin"] == "unchecked"


def test_a_model_never_appears_without_its_records(tmp_path):
    with (
        mock.patch.object(History, "write_private", side_effect=KeyboardInterrupt),
        pytest.raises(KeyboardInterrupt),
    ):
        nativelang.train(FIRST, **QUICK, out=tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_writers_are_followed_through_an_export_both_ways(model, tmp_path, cli):
    source = write_csv(tmp_path / "essays.csv", ROWS)
    cli("export", source, "--first-words", 50, "--out", tmp_path / "all")
    assert_only_strangers_are_measured(
        nativelang.evaluate(model, [tmp_path / "all", write_csv(tmp_path / "new.csv", STRANGERS)]),
        "unchecked",
    )
    cli("export", source, "--first-words", 50, "--max-per-author", 1, "--out", tmp_path / "part")
    exported = nativelang.train(tmp_path / "part", **QUICK)
    assert_only_strangers_are_measured(nativelang.evaluate(exported, ROWS + STRANGERS), "unchecked")
    assert accuracy([tmp_path / "part", source]) < CHANCE


def test_an_export_holds_no_student_number_file_name_or_path(tmp_path, cli):
    source = write_csv(
        tmp_path / "mrs-okafor.csv", [row | {"id": 20231000 + n} for n, row in enumerate(FIRST)]
    )
    (rules := tmp_path / "rules.txt").write_text("Thai = Lao")
    assert cli("export", source, "--merge-labels", rules, "--out", tmp_path / "out").code == 0
    files = [file for file in (tmp_path / "out").rglob("*") if file.is_file()]
    held = repr([pq.read_table(f).to_pylist() if f.suffix == ".parquet" else f.read_text() for f in files])
    assert "Lao" in held and not any(
        secret in held for secret in ("202310", "okafor", "rules", tmp_path.name)
    )


def test_a_users_own_split_loses_its_shared_writers_but_cv_loses_nothing(tmp_path):
    rows = [row | {"split": "train"} for row in FIRST + STRANGERS] + [
        row | {"split": "test"} for row in SECOND
    ]
    result = nativelang.evaluate(nativelang.train(rows, **QUICK), rows)
    assert result.metrics["n"] == 90 and result.metrics["accuracy"] < CHANCE
    assert nativelang.cross_validate(rows, folds=2, **QUICK).metrics["n"] == 150
    with pytest.raises(InputError, match="--protocol by-author"):
        nativelang.train(rows[:90] + rows[150:], **QUICK)


def europarl(folder):
    for name, rows in (("translated", FIRST + STRANGERS), ("own-english", SECOND)):
        lines = (json.dumps(row | {"id": number}) + "\n" for number, row in enumerate(rows))
        (folder / f"{name}.jsonl").write_text("".join(lines))
    return f"europarl:{folder}"


@pytest.mark.parametrize("test", [{"corpus": "europarl", "data_config": "own-english"}, "plain"])
def test_a_recipe_knows_a_corpus_in_another_form_and_trains_again_when_the_code_changes(
    test, tmp_path, notes
):
    recipe = {"format_version": 2, "title": "T", "rows": [{"name": "A", **QUICK}]}
    recipe["columns"] = [{"name": "B", "train": "europarl", "test": test}]
    data = {"europarl": europarl(tmp_path), "plain": tmp_path / "own-english.jsonl"}
    nativelang.run(recipe, data, out=tmp_path / "out")
    scores = read_scores(next((tmp_path / "out.work/scores").glob("*.parquet")))
    assert sum(map(str.__eq__, scores.top_labels(), scores.column("label"))) / len(scores) < CHANCE
    with mock.patch.object(training, "package_digest", return_value="other code"):
        nativelang.run(recipe, data, out=tmp_path / "out", overwrite=True)
    assert notes.text.count("Fit 1 of 1") == 2


def test_only_a_published_split_keeps_its_shared_writers(tmp_path):
    rows = [row | {"split": side} for side, part in (("train", FIRST), ("test", SECOND)) for row in part]
    rows = [row | {"corpus": "italki"} for row in rows]
    metrics = nativelang.evaluate(nativelang.train(rows, **QUICK), rows).metrics
    assert (metrics["n"], metrics["details"]["overlap"]["authors"]) == (90, 90)


def test_a_student_has_seen_what_its_teacher_has(model, bert):
    options = {"model": bert, "teacher": str(model), "epochs": 0.01}
    student = nativelang.train(noise_rows(12, 1, seed=2), "distilled", options=options)
    assert_only_strangers_are_measured(nativelang.evaluate(student, SECOND + STRANGERS), "held-out")
    with pytest.raises(InputError, match="the teacher or checkpoint"):
        nativelang.cross_validate(SECOND, "distilled", options=options)


def test_a_classifier_has_seen_what_its_masked_lm_has(bert, tmp_path):
    texts = write_csv(tmp_path / "texts.csv", without(FIRST[:9], "author"))
    assert (
        run_script(
            "train_mlm",
            ["--data", texts, "--model", bert, "--output_dir", tmp_path / "lm", "--set", "epochs=0.1"],
        )
        == 0
    )
    options = {"model": str(tmp_path / "lm"), "epochs": 0.01}
    classifier = nativelang.train(noise_rows(12, 1, seed=2), "classifier", options=options)
    assert_only_strangers_are_measured(nativelang.evaluate(classifier, ROWS[:18] + STRANGERS), "unchecked")
    result = nativelang.cross_validate(FIRST[:30], "classifier", options=options, folds=2, fold=0)
    assert result.metrics["details"]["left_out"] == 9


def test_a_users_search_keeps_writers_on_one_side():
    search = GridSearchCV(make_pipeline(TfidfVectorizer(), MultinomialNB()), {"multinomialnb__alpha": [0.1]})
    rows = FIRST + SECOND
    assert nativelang.train(rows, search).method.estimator.best_score_ < CHANCE


def test_varieties_count_as_their_language_and_every_count_leaves_out_the_unknown_l1s():
    def relabelled(rows, **names):
        return [row | {"label": names.get(row["label"], row["label"])} for row in rows]

    model = nativelang.train(relabelled(FIRST, Thai="Chinese"), **QUICK)
    metrics = nativelang.evaluate(model, relabelled(STRANGERS, Thai="Mandarin", French="Czech")).metrics
    assert metrics["n"] == sum(metrics["statuses"].values()) == 40
    assert (metrics["per_label"]["Chinese"]["n"], metrics["unknown_labels"]) == (20, {"Czech": 20})
