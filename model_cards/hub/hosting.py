"""The files that let the Hub run a model: a handler for Inference Endpoints, or the app of a Space."""

import sys
from contextlib import suppress
from importlib import metadata

from nativelang.core.display.templating import render
from nativelang.model_cards.card import TAGS
from nativelang.model_cards.card_file import CARD, join_card
from nativelang.model_cards.hub.wheel import WHEEL, build_wheel, dependencies

# A Space holds its own copy of the model, so it needs no token to read a private repository.
SPACE_MODEL = "model"


def _runnable(script: str) -> dict[str, bytes]:
    values = {"wheel": WHEEL, "model": SPACE_MODEL, "dependencies": dependencies()}
    filled = {name: render("model_cards", f"{name}.jinja", **values) for name in (script, "requirements.txt")}
    return {name: text.encode() for name, text in filled.items()} | {WHEEL: build_wheel()}


def endpoint_files() -> dict[str, bytes]:
    return _runnable("handler.py")


def space_files(repo_id: str, labels: list[str], licence: str | None) -> dict[str, bytes]:
    settings = {
        "title": repo_id.rpartition("/")[2],
        "sdk": "gradio",
        "app_file": "app.py",
        # The default of Spaces is older than the package allows.
        "python_version": "{}.{}".format(*sys.version_info),
        "tags": list(TAGS),
        "license": licence,
    }
    with suppress(metadata.PackageNotFoundError):  # without it, the Hub takes its newest
        settings["sdk_version"] = metadata.version("gradio")
    card = join_card(settings, render("model_cards", "space.md.jinja", labels=labels, model=SPACE_MODEL))
    return {CARD: card.encode(), **_runnable("app.py")}
