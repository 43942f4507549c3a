"""The wheel and the Space: what a host gets must be enough by itself."""

import io
import json
import os
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from huggingface_hub import SpaceCard

from nativelang import Identifier
from nativelang.model_cards.hub.wheel import WHEEL, build_wheel

ROOT = Path(__file__).parents[3]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
LIBRARIES = os.pathsep.join(path for path in sys.path if path.endswith("-packages"))

# -S leaves this checkout's install unread, so nativelang can only come from the wheel.
ON_THE_HOST = """
import importlib.util, json, runpy, sys
assert importlib.util.find_spec("nativelang") is None
page = runpy.run_path("app.py")["demo"]
from nativelang.model_cards.hub.wheel import build_wheel
open("rebuilt.whl", "wb").write(build_wheel())
[identify] = [event.fn for event in page.fns.values() if event.api_name == "identify"]
print(json.dumps({"html": identify(sys.argv[1])[0], "imported": list(sys.modules)}))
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
    assert not any("ready/europarl/" in name for name in names)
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
    lines = (folder / "requirements.txt").read_text().splitlines()
    assert [line for line in lines if not line.startswith("#")] == PYPROJECT["project"]["dependencies"]

    text = new_learners[0]["text"]
    environment = os.environ | {"PYTHONPATH": LIBRARIES, "GRADIO_TEMP_DIR": str(tmp_path)}
    command = [sys.executable, "-S", "-c", ON_THE_HOST, text]
    host = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert host.returncode == 0, host.stderr
    report = json.loads(host.stdout)
    assert f"<h2>{Identifier.from_pretrained(ngram_model).predict(text)[0].label}</h2>" in report["html"]
    assert "torch" not in report["imported"]
    assert (folder / "rebuilt.whl").read_bytes() == repository.files[WHEEL]
