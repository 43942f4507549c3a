"""The files that let the Hub run a model: a handler for Inference Endpoints, or the app of a Space."""

import re
import sys
from importlib.resources import files

from nativelang.core.display.templating import render
from nativelang.core.storage.manifest import Manifest
from nativelang.model_cards.card import TAGS
from nativelang.model_cards.card_file import CARD, join_card
from nativelang.model_cards.hub.wheel import WHEEL, build_wheel, dependencies

# A Space holds its own copy of the model, so it needs no token to read a private repository.
SPACE_MODEL = "model"


def _runnable(script: str, template: str, needs: dict[str, list[str]]) -> dict[str, bytes]:
    """`needs` has the lines of each requirements file."""
    texts = {script: render("model_cards", f"{template}.py.jinja", wheel=WHEEL, model=SPACE_MODEL)}
    for name, lines in needs.items():
        texts[name] = render("model_cards", "requirements.txt.jinja", wheel=WHEEL, dependencies=lines)
    return {name: text.encode() for name, text in texts.items()} | {WHEEL: build_wheel()}


def _short_list() -> list[str]:
    lines = (files("nativelang") / "requirements-predict.txt").read_text(encoding="utf-8").splitlines()
    return [line for line in lines if not line.startswith("#")]


def endpoint_files(manifest: Manifest) -> dict[str, bytes]:
    if manifest.method == "ngram":
        return _runnable("handler.py", "handler", {"requirements.txt": _short_list()})
    # The empty list replaces that of an earlier push, which would stop the host's own server.
    needs = {"requirements.txt": [], "handler-requirements.txt": dependencies()}
    return _runnable("handler.py", "separate_handler", needs)


def space_files(repo_id: str, manifest: Manifest, licence: str | None) -> dict[str, bytes]:
    [gradio] = dependencies("serve")
    settings = {
        "title": repo_id.rpartition("/")[2],
        "sdk": "gradio",
        "sdk_version": re.findall(r">=([\d.]+)", gradio)[0],
        "app_file": "app.py",
        # The default of Spaces is older than the package allows.
        "python_version": "{}.{}".format(*sys.version_info),
        "tags": list(TAGS),
        "license": licence,
    }
    text = render("model_cards", "space.md.jinja", labels=manifest.labels, model=SPACE_MODEL)
    needs = {"requirements.txt": _short_list() if manifest.method == "ngram" else dependencies()}
    return {CARD: join_card(settings, text).encode(), **_runnable("app.py", "app", needs)}
