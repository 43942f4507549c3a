"""The files that let the Hub run a model: a handler for Inference Endpoints, or the app of a Space."""

import base64
import hashlib
import io
import re
import sys
import tomllib
import zipfile
from collections.abc import Iterator
from email import message_from_string
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

from huggingface_hub import SpaceCardData

from nativelang.core.display import render
from nativelang.core.version import VERSION
from nativelang.model_cards.card import LIGHT_METHODS, TAGS, join_card
from nativelang.model_cards.history import CARD
from nativelang.storage.manifest import Manifest

# It is packed from the imported files and their metadata. A build backend would need the source
# tree, which an installed copy does not have.
WHEEL = f"nativelang-{VERSION}-py3-none-any.whl"

# In a checkout these sit outside src/nativelang, so walking that folder does not find them.
_MAPPED = ("dataset_scripts", "model_cards", "stacking", "trainers")
# The shipped model is left out: a host serves the pushed one, and every push would carry both.
_PATTERNS = ("*.py", "py.typed", "templates/*", "*.txt", "*.tsv", "*.toml")
# A host's own server stands on its versions of these, or of Starlette below them. They must not move.
_HOSTS_OWN = ("fastapi", "fastapi-offline", "huggingface_hub", "uvicorn")
_DESCRIPTION = "Wheel-Version: 1.0\nGenerator: nativelang\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def _checkout_metadata(root: Path, project: dict[str, Any]) -> dict[str, str]:
    lines = [
        "Metadata-Version: 2.4",
        "Name: nativelang",
        f"Version: {VERSION}",
        f"License-Expression: {project['license']}",
        f"Requires-Python: {project['requires-python']}",
        *(f"Requires-Dist: {line}" for line in project["dependencies"]),
    ]
    for extra, needs in project["optional-dependencies"].items():
        lines.append(f"Provides-Extra: {extra}")
        lines += [f'Requires-Dist: {line}; extra == "{extra}"' for line in needs]
    scripts = "".join(f"{name} = {target}\n" for name, target in project["scripts"].items())
    return {
        "METADATA": "\n".join(lines) + "\n",
        "entry_points.txt": f"[console_scripts]\n{scripts}",
        "licenses/LICENSE": (root / "LICENSE").read_text(encoding="utf-8"),
    }


def _metadata_files() -> dict[str, str]:
    # An editable install keeps the dependencies of the day it was made, so a checkout's own file wins.
    settings = Path(__file__).parents[1] / "pyproject.toml"
    if settings.is_file():
        project = tomllib.loads(settings.read_text(encoding="utf-8"))["project"]
        return _checkout_metadata(settings.parent, project)
    installed = metadata.distribution("nativelang")
    names = ("METADATA", "entry_points.txt", "licenses/LICENSE")
    return {name: text for name in names if (text := installed.read_text(name))}


def _name(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement)[0]


def dependencies(*extras: str) -> list[str]:
    """The libraries that the package needs, with those that `extras` themselves list."""
    found = []
    for line in message_from_string(_metadata_files()["METADATA"]).get_all("Requires-Dist", []):
        requirement, _, extra = line.partition("; extra == ")
        if _name(line) != "nativelang" and (not extra or extra.strip('"') in extras):
            found.append(requirement)
    return found


def _model_dependencies(manifest: Manifest) -> list[str]:
    """What a host must install to run this model."""
    if manifest.method in LIGHT_METHODS:
        return [line for line in dependencies() if _name(line) not in _HOSTS_OWN]
    return dependencies("parquet", "train", "transformers", "llm")


def _package_files(folder: Path, name: str) -> Iterator[tuple[str, bytes]]:
    for path in (path for pattern in _PATTERNS for path in folder.glob(pattern) if path.is_file()):
        yield f"{name}/{path.relative_to(folder).as_posix()}", path.read_bytes()
    for marker in folder.glob("*/__init__.py"):
        yield from _package_files(marker.parent, f"{name}/{marker.parent.name}")


def _record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


def build_wheel() -> bytes:
    """The same code always gives the same bytes, so pushing again uploads nothing new."""
    found: dict[str, bytes] = {}
    for package in ("nativelang", *(f"nativelang.{name}" for name in _MAPPED)):
        found.update(_package_files(Path(import_module(package).__path__[0]), package.replace(".", "/")))
    info = f"nativelang-{VERSION}.dist-info"
    files = dict(sorted(found.items()))
    described = _metadata_files() | {"WHEEL": _DESCRIPTION}
    files |= {f"{info}/{name}": text.encode() for name, text in described.items()}
    record = "".join(_record_line(name, content) for name, content in files.items())
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as wheel:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)  # dated 1980, not now
            entry.external_attr = 0o100644 << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


# A Space holds its own copy of the model, so it needs no token to read a private repository.
SPACE_MODEL = "model"


def _runnable(script: str, template: str, needs: dict[str, list[str]]) -> dict[str, bytes]:
    """`needs` has the lines of each requirements file."""
    texts = {script: render("model_cards", f"{template}.py.jinja", wheel=WHEEL, model=SPACE_MODEL)}
    for name, lines in needs.items():
        texts[name] = render("model_cards", "requirements.txt.jinja", wheel=WHEEL, dependencies=lines)
    return {name: text.encode() for name, text in texts.items()} | {WHEEL: build_wheel()}


def endpoint_files(manifest: Manifest) -> dict[str, bytes]:
    if manifest.method in LIGHT_METHODS:
        return _runnable("handler.py", "handler", {"requirements.txt": _model_dependencies(manifest)})
    # The empty list replaces that of an earlier push, which would stop the host's own server.
    needs = {"requirements.txt": [], "handler-requirements.txt": _model_dependencies(manifest)}
    return _runnable("handler.py", "separate_handler", needs)


def space_files(repo_id: str, manifest: Manifest, licence: str | None) -> dict[str, bytes]:
    [gradio] = [line for line in dependencies("serve") if _name(line) == "gradio"]
    settings = SpaceCardData(
        title=repo_id.rpartition("/")[2],
        sdk="gradio",
        sdk_version=re.findall(r">=([\d.]+)", gradio)[0],
        app_file="app.py",
        python_version="{}.{}".format(*sys.version_info),  # the default of Spaces is too old for the package
        tags=list(TAGS),
        license=licence,
    )
    text = render("model_cards", "space.md.jinja", labels=manifest.labels, model=SPACE_MODEL)
    needs = {"requirements.txt": _model_dependencies(manifest)}
    return {CARD: join_card(settings, text).encode(), **_runnable("app.py", "app", needs)}
