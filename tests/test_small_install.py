"""The install with no extra labels texts, and what it lacks is named in one line."""

import io
import json
import os
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from support.small_install import distributions, link_libraries

from nativelang.core.extras import EXTRAS
from nativelang.model_cards.hosting import build_wheel

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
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
def small_python(tmp_path_factory):
    """Runs a program in a Python that has only the libraries of `pip install .`, and gives its output."""
    folder = link_libraries(PROJECT["dependencies"], tmp_path_factory.mktemp("small") / "libraries")
    zipfile.ZipFile(io.BytesIO(build_wheel())).extractall(folder)
    place = {"cwd": folder.parent, "env": os.environ | {"PYTHONPATH": str(folder)}}
    return lambda *words: subprocess.check_output([sys.executable, "-S", "-c", *words], text=True, **place)


@pytest.fixture(scope="module")
def small(small_python):
    """Runs commands in one such process, and gives each one's outcome."""
    return lambda *commands: json.loads(small_python(RUN, json.dumps(commands, default=str)))


def test_only_the_extra_for_training_brings_torch():
    extras = PROJECT["optional-dependencies"]
    lines = [*PROJECT["dependencies"], *extras["linear"], *extras["serve"], *extras["llm"]]
    assert "torch" not in distributions(line for line in lines if not line.startswith("nativelang"))


def test_the_extra_that_a_message_names_has_the_library():
    extras = PROJECT["optional-dependencies"]
    for extra, modules in EXTRAS.items():
        lines = extras[extra] + (extras["linear"] if extra == "train" else [])
        listed = {Requirement(line).name for line in lines}
        assert set(modules.replace("sklearn", "scikit-learn").split()) == listed - {"nativelang"}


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
        ("train", new_learners_csv, "--out", "model"): "train",
        ("demo",): "train",
        ("predict", STORED / "models" / "classifier", "--text", "A text."): "train",
        ("predict", ngram_model, STORED / "scores" / "ngram" / "scores.parquet"): "parquet",
        ("predict", ngram_model, new_learners_csv, "--out", "labels/"): "parquet",
        ("serve", ngram_model): "serve",
    }
    for (words, extra), (code, _, err) in zip(cases.items(), small(*cases), strict=True):
        assert code == 2 and err.endswith(f'-m pip install "nativelang[{extra}]"\n'), (words, err)


def test_a_training_script_names_the_extra(small_python):
    scripts = [*map(str, (ROOT / "trainers").glob("train_*.py"))]
    program = (
        "import runpy, sys\nsys.stderr = sys.stdout\nfor script in sys.argv[1:]:\n"
        "    try: runpy.run_path(script, run_name='__main__')\n"
        "    except SystemExit as stop: print(stop.code)"
    )
    assert small_python(program, *scripts).count('"nativelang[train]"\n2\n') == len(scripts) == 5


def test_a_python_call_names_the_extra_too(small_python, new_learners_csv):
    calls = {
        f"nativelang.train({str(new_learners_csv)!r})": "train",
        f"nativelang.load_corpus({str(new_learners_csv)!r})": "train",
        f"nativelang.Identifier.from_pretrained({str(STORED / 'models' / 'probe')!r})": "train",
    }
    attempts = [f"try: {call}\nexcept ImportError as error: print(error)" for call in calls]
    messages = small_python("\n".join(["import nativelang", *attempts])).splitlines()
    assert [message.split()[-1] for message in messages] == [f'"nativelang[{x}]"' for x in calls.values()]
