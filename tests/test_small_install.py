"""The install that only predicts: its lists are enough, and what it lacks is named in one line."""

import io
import json
import os
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from support.small_install import SERVICE_LIST, SHORT_LIST, distributions, link_libraries, requirements

from nativelang.model_cards.hosting import build_wheel

ROOT = Path(__file__).parents[1]
STORED = ROOT / "tests" / "compatibility" / "format-1"
SAMPLES = ROOT / "tests" / "readers" / "libreoffice"

RUN = """
import contextlib, io, json, sys
from nativelang.cli.main import main
import nativelang.serving.server

outcomes = []
for words in json.loads(sys.argv[1]):
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()) as err:
        outcomes.append((main(words), out.getvalue(), err.getvalue()))
print(json.dumps(outcomes))
"""


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """Runs commands in one process that has only the service's list, and gives each one's outcome."""
    folder = link_libraries(requirements(SERVICE_LIST), tmp_path_factory.mktemp("small") / "libraries")
    zipfile.ZipFile(io.BytesIO(build_wheel())).extractall(folder)

    def run(*commands):
        command = [sys.executable, "-S", "-c", RUN, json.dumps(commands, default=str)]
        place = {"cwd": folder.parent, "env": os.environ | {"PYTHONPATH": str(folder)}}
        return json.loads(subprocess.check_output(command, **place))

    return run


def test_the_lists_have_the_packages_own_ranges():
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert set(requirements(SERVICE_LIST)) < set(needed)


def test_the_short_list_moves_nothing_that_the_inference_toolkit_stands_on():
    names = {name.lower().replace("_", "-") for name in distributions(requirements(SHORT_LIST))}
    assert "numpy" in names and not names & {"torch", "transformers", "huggingface-hub", "starlette"}


def test_it_gives_the_answers_of_the_whole_install(small, cli, ngram_model, new_learners_csv):
    german = "Gestern bin ich mit einem Freund ins Kino gegangen, und wir haben dort sehr viel gelacht."
    printing = [
        ["predict", ngram_model, new_learners_csv, "--mask", "--coverage", 0.9, "--strangeness", "--family"],
        ["predict", ngram_model, "--text", german, "--text", "I think that it depends of " * 5, "--explain"],
        ["predict", STORED / "models" / "ngram-shifted", STORED / "texts.jsonl"],
    ]
    writing = [
        ["predict", ngram_model, SAMPLES / "essay.docx", "--out", f"labels.{kind}"]
        for kind in ("xlsx", "csv", "html")
    ]
    outcomes = small(*printing, *writing)
    assert [err for code, _, err in outcomes if code] == []
    assert [out for _, out, _ in outcomes[: len(printing)]] == [cli(*words).out for words in printing]


def test_a_missing_library_gets_one_line_that_says_what_to_install(small, ngram_model, new_learners_csv):
    cases = {
        ("train", new_learners_csv, "--out", "model"): "pip install .",
        ("demo",): "pip install .",
        ("predict", STORED / "models" / "classifier", "--text", "A text."): "pip install .",
        ("predict", ngram_model, STORED / "scores" / "ngram" / "scores.parquet"): "pip install .",
        ("predict", ngram_model, new_learners_csv, "--out", "labels/"): "pip install .",
        ("serve", ngram_model): 'pip install ".[serve]"',
    }
    for (words, remedy), (code, _, err) in zip(cases.items(), small(*cases), strict=True):
        assert code == 2 and err.splitlines()[-1].endswith(remedy), (words, err)
