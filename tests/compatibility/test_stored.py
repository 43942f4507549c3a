"""What users stored with a release opens whole, and gives the answers that it gave."""

import json
import shutil
from pathlib import Path

import pytest

from nativelang import load_corpus
from nativelang.methods.registry import METHODS

RELEASES = sorted(Path(__file__).parent.glob("format-*"))
MODELS = [model for release in RELEASES for model in sorted(release.glob("models/*"))]
RECIPES = [recipe for release in RELEASES for recipe in sorted(release.glob("recipe*.yaml"))]
ASKED = ("--coverage", "0.9", "--likelihood-ratio", "French,German", "--prior", "French=0.5")

every_release = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)


def read(path):
    return json.loads(path.read_text(encoding="utf-8"))


def rows(text):
    return [*map(json.loads, text.splitlines())]


def assert_holds(found, stored, place="the result"):
    """Later releases may add fields. Numbers may differ by rounding, as they do between processors."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert key in found, f"{place} lacks {key}"
            assert_holds(found[key], value, f"{place}.{key}")
    elif isinstance(stored, list):
        assert len(found) == len(stored), place
        for number, pair in enumerate(zip(found, stored, strict=True)):
            assert_holds(*pair, f"{place}[{number}]")
    else:
        assert found == (pytest.approx(stored, rel=2e-5, abs=1e-7) if type(stored) is float else stored), (
            place
        )


def test_every_method_has_a_stored_model():
    assert {read(model / "nativelang.json")["method"] for model in MODELS} == set(METHODS)


@pytest.mark.parametrize("model", MODELS, ids=lambda model: f"{model.parents[1].name}-{model.name}")
def test_a_stored_model_gives_the_answers_that_it_gave(cli, chat, model):
    release = model.parents[1]
    outcome = cli("predict", model, release / "texts.jsonl", *ASKED, "--min-confidence", 0)
    assert_holds(rows(outcome.out), rows((release / f"answers/{model.name}.jsonl").read_text()))


@every_release
def test_a_stored_model_gives_the_explanation_that_it_gave(cli, release):
    text = rows((release / "texts.jsonl").read_text())[0]["text"]
    outcome = cli("predict", release / "models/stack", "--explain", "--text", text)
    assert_holds(rows(outcome.out), rows((release / "answers/explained.jsonl").read_text()))


def figures(folder):
    metrics = read(folder / "metrics.json")
    return {name: metrics[name] for name in ("n", "accuracy", "macro_f1", "confusion", "calibration_error")}


@every_release
def test_a_stored_model_measures_as_it_did_and_knows_its_training_authors(cli, release, tmp_path):
    model = shutil.copytree(release / "models/ngram", tmp_path / "model")
    (tmp_path / "model.work").mkdir()
    shutil.copy(release / "seen.json", tmp_path / "model.work")
    cli("evaluate", model, release / "test.csv", "--out", tmp_path / "test")
    assert_holds(figures(tmp_path / "test"), figures(release / "scores/held-out"))
    assert read(tmp_path / "test/metrics.json")["origin"] == "held-out"
    assert "All 60 texts" in cli("evaluate", model, release / "train.csv", "--out", tmp_path / "in").err


@every_release
def test_stored_scores_compare_as_they_did_and_still_stack(cli, release, tmp_path, monkeypatch):
    monkeypatch.chdir(release)
    compared = cli("compare", "scores/ngram", "scores/naive-bayes", "--json")
    assert_holds(json.loads(compared.out), read(release / "answers/compared.json"))
    cli(
        "stack", "scores/ngram", "scores/naive-bayes", "--set", "balanced=true", "--out", tmp_path / "stacked"
    )
    # The blend is our own, and may change.
    found, stored = figures(tmp_path / "stacked"), figures(release / "scores/stacked")
    assert found["accuracy"] == pytest.approx(stored["accuracy"], abs=0.03)


@every_release
def test_stored_folds_are_the_same_folds(cli, release, tmp_path):
    stored, out = release / "scores/ngram", tmp_path / "cv"
    cli("cv", release / "train.csv", "--folds-file", stored / "folds.json", "--method", "svm", "--out", out)
    assert read(out / "folds.json") == read(stored / "folds.json")
    assert cli("compare", out, stored).code == 0


@every_release
def test_a_stored_export_and_split_list_give_the_same_rows(release):
    expected = read(release / "answers/export.json")
    for config, splits in expected.items():
        loaded = load_corpus(release / "export", data_config=config)
        assert_holds({name: part.to_dict() for name, part in loaded.items()}, splits)
    replayed = load_corpus(release / "train.csv", protocol=release / "splits.json")
    for name, split in expected["by-author"].items():
        assert sorted(replayed[name]["text"]) == sorted(split["text"])


@every_release
def test_a_stored_checkpoint_can_be_trained_further(cli, release, tmp_path):
    flags = ("--method", "classifier", "--model", release / "masked-lm", "--set", "epochs=1")
    assert cli("train", release / "test.csv", *flags, "--out", tmp_path / "model").code == 0
    assert read(tmp_path / "model/nativelang.json")["training"]["checkpoint_corpora"] == ["synthetic"]


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda recipe: f"{recipe.parent.name}-{recipe.stem}")
def test_a_stored_recipe_gives_the_table_that_it_gave(cli, recipe, tmp_path):
    release = recipe.parent
    data = (
        f"essays={release / 'train.csv'}",
        f"others={release / 'test.csv'}",
        f"more={release / 'extra.csv'}",
    )
    assert cli("run", recipe, *data, "--out", tmp_path / "table").code == 0
    found = {cell["name"]: cell for cell in read(tmp_path / "table/results.json")["cells"]}
    for name, (count, stored) in read(release / f"answers/{recipe.stem}.json").items():
        assert found[name]["n"] == count, name
        # The theses' baselines are fixed. Our own method may improve, and so may the blend of these stacks.
        if found[name]["system"]["method"] == "stack":
            assert found[name]["figures"]["accuracy"]["value"] > stored["accuracy"]["value"] - 0.05, name
        elif found[name]["system"]["method"] != "ngram":
            values = {metric: {"value": stored[metric]["value"]} for metric in ("accuracy", "macro_f1")}
            assert_holds(found[name]["figures"], values, name)
