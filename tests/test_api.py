"""The Python functions give what the commands give."""

import json
import shutil

import pandas as pd
import pytest
from support.fixtures import write_csv

import nativelang
from nativelang import Identifier, InputError
from nativelang.dataset_scripts.synthetic import synthetic_rows

ROWS = synthetic_rows(writers=6, texts=2, sentences=4, labels=["French", "German", "Russian"])
NEW = synthetic_rows(writers=6, texts=1, sentences=4, labels=["French", "German", "Russian"], seed=1)


@pytest.fixture(scope="module")
def model():
    return nativelang.train(ROWS)


@pytest.fixture(scope="module")
def results():
    return [nativelang.cross_validate(ROWS, method, folds=2) for method in ("ngram", "naive-bayes")]


def contents(folder):
    """Without what differs from run to run: the libraries that are loaded, and the salt."""
    found = {path.name: path.read_bytes() for path in folder.iterdir()}
    for name in found.keys() & {"metrics.json", "nativelang.json"}:
        found[name] = json.loads(found[name]) | {"versions": None}
    return {name: content for name, content in found.items() if name != "report.html"}


@pytest.mark.parametrize("form", ["path", "frame", "dataset", "rows"])
def test_train_saves_what_the_command_saves(form, cli, tmp_path):
    from datasets import Dataset

    path = write_csv(tmp_path / "essays.csv", ROWS)
    cli(
        "train",
        path,
        "--method",
        "svm",
        "--set",
        "cost=2",
        "--seed",
        3,
        "--mask",
        "--labels",
        "fr,de",
        "--out",
        tmp_path / "a",
    )
    data = {"path": path, "frame": pd.DataFrame(ROWS), "dataset": Dataset.from_list(ROWS), "rows": ROWS}[form]
    trained = nativelang.train(data, "svm", options={"cost": 2}, seed=3, mask=True, labels=["fr", "de"])
    trained.save_pretrained(tmp_path / "b")
    assert contents(tmp_path / "b") == contents(tmp_path / "a")
    assert {"seen.json", "validation.parquet"} <= set(contents(tmp_path / "b.work"))


def test_a_saved_result_is_the_folder_that_cv_writes(results, cli, tmp_path):
    cli("cv", write_csv(tmp_path / "essays.csv", ROWS), "--folds", 2, "--out", tmp_path / "a")
    results[0].save(tmp_path / "b")
    assert contents(tmp_path / "b") == contents(tmp_path / "a")
    assert results[0].metrics == json.loads((tmp_path / "b/metrics.json").read_text())
    assert results[0].scores.to_dict() == pd.read_parquet(tmp_path / "b/scores.parquet").to_dict()
    with pytest.raises(InputError, match="overwrite"):
        results[1].save(tmp_path / "b")


def test_evaluate_gives_the_commands_figures_for_a_model_or_its_folder(model, cli, tmp_path):
    model.save_pretrained(tmp_path / "model")
    cli("evaluate", tmp_path / "model", write_csv(tmp_path / "new.csv", NEW), "--out", tmp_path / "out")
    for given in (model, tmp_path / "model"):
        assert (
            nativelang.evaluate(given, NEW).metrics | {"versions": None}
            == contents(tmp_path / "out")["metrics.json"]
        )


def test_a_model_that_was_never_saved_knows_its_training_authors(model):
    assert nativelang.evaluate(model, ROWS + NEW).metrics["details"]["left_out"] == 36


def test_adapting_for_an_evaluation_leaves_the_model_as_it_was(model):
    before = model.predict(NEW)
    adapted = nativelang.evaluate(model, NEW, target_mix=pd.Series({"French": 5, "German": 1, "Russian": 1}))
    assert adapted.metrics["details"]["adapted"]["texts"] == len(NEW)
    assert model.predict(NEW) == before and "adaptation" not in model.training


def test_a_loaded_model_saves_again_with_its_owners_card_and_its_record_of_authors(model, tmp_path):
    model.save_pretrained(tmp_path / "first")
    (tmp_path / "first/README.md").write_text("My own card")
    loaded, expected = Identifier.from_pretrained(tmp_path / "first"), contents(tmp_path / "first")
    shutil.rmtree(tmp_path / "first")
    loaded.save_pretrained(tmp_path / "second")
    assert contents(tmp_path / "second") == expected
    assert nativelang.evaluate(tmp_path / "second", ROWS + NEW).metrics["origin"] == "held-out"
    with pytest.raises(InputError, match="overwrite"):
        loaded.save_pretrained(tmp_path / "second")


def test_compare_takes_results_folders_and_frames_alike(results, cli, tmp_path):
    for result, name in zip(results, "ab", strict=True):
        result.save(tmp_path / name)
    printed = json.loads(cli("compare", tmp_path / "a", tmp_path / "b", "--json").out)
    assert nativelang.compare(tmp_path / "a", tmp_path / "b").metrics == printed
    for pair in (results, [results[0].scores, results[1]], [tmp_path / "a", results[1].scores]):
        assert nativelang.compare(*pair).metrics | {"names": None} == printed | {"names": None}


def test_one_fold_and_a_folds_file_give_those_rows_of_the_whole_run(results, tmp_path):
    results[0].save(tmp_path / "cv")
    part = nativelang.cross_validate(ROWS, folds_file=tmp_path / "cv/folds.json", fold=1).scores
    assert part.equals(results[0].scores.query("fold == 1").reset_index(drop=True))


def test_results_print_as_one_line_and_show_as_a_table(model, results):
    compared = nativelang.compare(*results)
    assert repr(model) == "<Identifier ngram, 3 L1s: French, German, Russian>"
    assert f"ngram on 36 documents: accuracy {results[0].metrics['accuracy']:.3f}" in repr(results[0])
    assert "ngram against naive-bayes" in repr(compared)
    assert all(len(repr(one)) < 160 and "<table" in one._repr_html_() for one in (results[0], compared))


def test_an_l1_stays_text_in_a_notebook():
    rows = [row | {"label": row["label"].replace("French", "<script>")} for row in ROWS]
    shown = nativelang.cross_validate(rows, folds=2)._repr_html_()
    assert "&lt;script&gt;" in shown and "<script>" not in shown


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"min_author": 2}, "Did you mean 'min_authors'"),
        ({"options": {"penalti": 1}}, "Did you mean 'penalty'"),
        ({"options": "penalty=1"}, "keys with their values"),
        ({"seed": 1.5}, "a whole number"),
        ({"folds": "three"}, "at least 2 folds"),
        ({"adapt": "shift"}, "nothing to adapt to"),
        ({"method": 5}, "no scikit-learn classifier"),
    ],
)
def test_a_mistaken_keyword_is_explained(keywords, message):
    with pytest.raises(InputError, match=message):
        nativelang.cross_validate(ROWS, **keywords)
