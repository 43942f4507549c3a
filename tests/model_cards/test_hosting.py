"""The wheel and the Space: what a host gets must be enough by itself."""

import io
import os
import runpy
import subprocess
import sys
import tomllib
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest
from huggingface_hub import SpaceCard
from support.small_install import distributions, link_libraries, requirements

from nativelang import Identifier
from nativelang.model_cards.hosting import WHEEL, build_wheel, endpoint_files
from nativelang.serving.hub_handler import answer_request
from nativelang.storage.manifest import read_manifest

ROOT = Path(__file__).parents[2]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
LIBRARIES = os.pathsep.join(path for path in sys.path if path.endswith("-packages"))

# -S leaves this checkout's install unread, so nativelang can only come from the wheel.
ON_THE_HOST = """
import importlib.util, runpy, sys
assert importlib.util.find_spec("nativelang") is None
app = runpy.run_path("app.py")
assert app["demo"].fns
from nativelang.model_cards.hosting import build_wheel
open("rebuilt.whl", "wb").write(build_wheel())
from nativelang.serving import answers, views
served = app["Served"](app["Identifier"].from_pretrained("model"))
print(views.report_view(answers.label_text(served, sys.argv[1]), 0))
"""


def test_the_wheel_holds_what_pyproject_packages():
    settings = PYPROJECT["tool"]["setuptools"]
    expected = set()
    for package in settings["packages"]:
        mapped = max((name for name in settings["package-dir"] if package.startswith(name)), key=len)
        folder = ROOT / (settings["package-dir"][mapped] + package.removeprefix(mapped).replace(".", "/"))
        paths = (
            path for pattern in ["*.py", *settings["package-data"]["*"]] for path in folder.glob(pattern)
        )
        expected |= {f"{package.replace('.', '/')}/{path.relative_to(folder).as_posix()}" for path in paths}
    names = zipfile.ZipFile(io.BytesIO(build_wheel())).namelist()
    assert {name for name in names if name.startswith("nativelang/")} == expected
    assert not any(
        part in name for name in names for part in ("ready/europarl/", "ready/learner/", "imitated/")
    )
    assert {"METADATA", "RECORD", "WHEEL", "entry_points.txt"} <= {Path(name).name for name in names}


def test_a_space_runs_on_its_own_wheel_which_can_make_the_wheel_again(
    cli, hub, ngram_model, new_learners, tmp_path
):
    pytest.importorskip("gradio")
    assert cli("push", ngram_model, "tester/page", "--space").code == 0
    repository = hub.repositories["space", "tester/page"]
    folder = repository.unpack(tmp_path / "space")
    settings = SpaceCard.load(folder / "README.md").data
    assert repository.private and (settings.sdk, settings.app_file) == ("gradio", "app.py")
    assert tuple(map(int, settings.python_version.split("."))) >= (3, 11)
    assert f"gradio>={settings.sdk_version}," in PYPROJECT["project"]["optional-dependencies"]["serve"][-1]
    needed = requirements(folder / "requirements.txt")

    text = new_learners[0]["text"]
    libraries = link_libraries(["gradio", *needed], tmp_path / "libraries")
    environment = os.environ | {"PYTHONPATH": str(libraries), "GRADIO_TEMP_DIR": str(tmp_path)}
    command = [sys.executable, "-S", "-c", ON_THE_HOST, text]
    host = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert host.returncode == 0, host.stderr
    assert f"<h2>{Identifier.from_pretrained(ngram_model).predict(text)[0].label}</h2>" in host.stdout
    assert (folder / "rebuilt.whl").read_bytes() == repository.files[WHEEL]


def test_an_endpoint_installs_nothing_that_the_hosts_server_stands_on(ngram_model):
    lines = endpoint_files(read_manifest(ngram_model))["requirements.txt"].decode().splitlines()
    needed = distributions(line for line in lines if not line.startswith("#"))
    names = {name.lower().replace("_", "-") for name in needed}
    assert "numpy" in names and not names & {"torch", "transformers", "huggingface-hub", "starlette"}


def test_an_endpoint_for_a_stack_installs_what_its_members_read_texts_with(ngram_model):
    files = endpoint_files(replace(read_manifest(ngram_model), method="stack"))
    assert all(name in files["handler-requirements.txt"] for name in (b"textblob", b"sentencex", b"torch"))


@pytest.mark.parametrize("method", ["ngram", pytest.param("naive-bayes-vian", marks=pytest.mark.slow)])
def test_a_handler_answers_and_outlives_a_bad_request(method, cli, hub, new_learners, tmp_path, monkeypatch):
    model = ROOT / "tests" / "compatibility" / "format-1" / "models" / method
    assert cli("push", model, "tester/l1").code == 0
    folder = hub.repositories["model", "tester/l1"].unpack(tmp_path / "repository")
    monkeypatch.setattr(sys, "path", [*sys.path])
    # A separate environment finds its libraries here, so pip has nothing to fetch.
    monkeypatch.setenv("PYTHONPATH", LIBRARIES)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    handler = runpy.run_path(folder / "handler.py")["EndpointHandler"](str(folder))
    with pytest.raises(ValueError, match="no texts"):
        handler({})
    request = {"inputs": [new_learners[0]["text"], ""]}
    assert handler(request) == answer_request(Identifier.from_pretrained(model), request)
