"""The model europarl, and what it shares with the other model that comes with the package."""

import json
import subprocess
import sys
import tomllib
from pathlib import Path

import openpyxl
import pytest
from support import corpora

import nativelang
from nativelang import Identifier
from nativelang.core.errors import ModelCaution
from nativelang.ready.build import RECIPES
from nativelang.ready.catalog import MODELS, SHIPPED, place_of
from nativelang.recipes.recipe import read_recipe
from nativelang.serving.answers import Served
from nativelang.storage.manifest import read_manifest

FOLDER, CAUTION = place_of("europarl"), MODELS["europarl"].caution
CLAIM = "source language of translated parliamentary English"
TEXT = corpora.essay("French", 1)


def test_it_is_small_masked_credited_and_made_by_its_recipe():
    assert sum(path.stat().st_size for path in FOLDER.iterdir()) <= 8_000_000
    manifest, plan = read_manifest(FOLDER), read_recipe(RECIPES / "europarl.yaml").cells[0].system.plan
    settings = plan.settings()
    assert manifest.checksums.keys() == {*manifest.files, "nativelang.json"}
    assert (manifest.method, manifest.training["seed"]) == (plan.method_name, plan.seed)
    assert (manifest.options, manifest.preprocessing) == (settings["options"], settings["preprocessing"])
    assert manifest.preprocessing["typography"] == "neutral"
    assert manifest.preprocessing["mask"] and manifest.training["corpora"] == ["europarl"]
    card = (FOLDER / "README.md").read_text(encoding="utf-8")
    assert manifest.training["caution"] == CAUTION and CAUTION in card and "© European Union" in card


def test_the_package_data_holds_all_its_files():
    settings = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())
    patterns = settings["tool"]["setuptools"]["package-data"]["nativelang.ready"]
    packaged = {path for pattern in patterns for path in FOLDER.parent.glob(pattern)}
    assert packaged == {path for name in SHIPPED for path in place_of(name).iterdir()}


def test_it_can_be_built_again(cli, tmp_path):
    source = f"europarl:{corpora.write_europarl(tmp_path)}"
    assert cli("models", "--build", source, "--out", tmp_path / "model").code == 0
    built, shipped = read_manifest(tmp_path / "model"), read_manifest(FOLDER)
    assert (built.options, built.training["caution"]) == (shipped.options, CAUTION)
    assert sum(built.training["documents"].values()) == 12  # the training split


def test_python_the_page_and_results_say_what_it_is(new_learners, tmp_path):
    with pytest.warns(ModelCaution, match=CLAIM):
        model = Identifier.from_pretrained("europarl")
    assert Served(model).output.notes[0] == model.caution == CAUTION
    result = nativelang.evaluate(model, new_learners, out=tmp_path / "results")
    assert CAUTION in result.metrics["warnings"] and CLAIM in result._repr_html_()
    assert CLAIM in (tmp_path / "results/report.html").read_text(encoding="utf-8")


def test_predict_says_what_it_is_in_its_notes_and_files(cli, tmp_path):
    for name in ("out.html", "out.xlsx"):
        assert cli("predict", "europarl", "--text", TEXT, "--out", tmp_path / name).err.count(CAUTION) == 1
    assert CLAIM in (tmp_path / "out.html").read_text(encoding="utf-8")
    assert (CAUTION,) in openpyxl.load_workbook(tmp_path / "out.xlsx")["About"].values


def test_workers_load_it_by_name_and_the_caution_comes_once(new_learners_csv, new_learners, tmp_path):
    out = tmp_path / "out.jsonl"
    words = ["predict", "europarl", new_learners_csv, "--out", out, "--workers", "2", "--shard-rows", "30"]
    done = subprocess.run([sys.executable, "-m", "nativelang", *words], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count(CLAIM)) == (0, 1), done.stderr
    assert len(out.read_text().splitlines()) == len(new_learners)


@pytest.mark.parametrize(
    "words",
    [["models"], *(["predict", name, "--text", TEXT] for name in SHIPPED)],
    ids=lambda words: " ".join(words[:2]),
)
def test_nothing_heavy_is_imported(words):
    code = f"import json, sys; from nativelang.cli.main import main; assert not main({words!r});"
    code += "print(json.dumps(list(sys.modules)))"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    heavy = {"torch", "datasets", "pandas", "huggingface_hub", "numba"}
    assert not heavy & set(json.loads(done.stdout.splitlines()[-1]))
