"""The files that let the Hub run a model: a handler for Inference Endpoints, or the app of a Space."""

import base64
import hashlib
import io
import re
import sys
import zipfile
from collections.abc import Iterator
from importlib import import_module, metadata
from pathlib import Path

from huggingface_hub import CardData, SpaceCardData

from nativelang.core.display import render
from nativelang.core.version import VERSION
from nativelang.model_cards.history import CARD
from nativelang.storage.manifest import Manifest

LIGHT_METHODS = ("ngram", "ridge")  # these predict without PyTorch or scikit-learn
TAGS = ("nativelang", "native-language-identification")
# It is packed from the imported files and the installed metadata. A build backend would need the source
# tree, which an installed copy does not have.
WHEEL = f"nativelang-{VERSION}-py3-none-any.whl"
# A Space holds its own copy of the model, so it needs no token to read a private repository.
SPACE_MODEL = "model"

# In a checkout these sit outside src/nativelang, so walking that folder does not find them.
_MAPPED = ("dataset_scripts", "model_cards", "stacking", "trainers")
# The shipped model is left out: a host serves the pushed one, and every push would carry both.
_PATTERNS = ("*.py", "py.typed", "templates/*", "*.txt", "*.tsv", "*.toml")
# A host's own server stands on its versions of these, or of Starlette below them. They must not move.
_HOSTS_OWN = ("fastapi", "fastapi-offline", "huggingface_hub", "uvicorn")
_DESCRIPTION = "Wheel-Version: 1.0\nGenerator: nativelang\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def join_card(metadata: CardData, body: str) -> str:
    return f"---\n{metadata.to_yaml()}\n---\n{body}"


def dependencies(*extras: str) -> dict[str, str]:
    """By name, the libraries that the package needs, with those that `extras` themselves list."""
    found = {}
    for line in metadata.requires("nativelang") or []:
        requirement, _, extra = line.partition("; extra == ")
        if not line.startswith("nativelang") and (not extra or extra.strip('"') in extras):
            found[re.split(r"[^\w.-]", line)[0]] = requirement
    return found


def _model_dependencies(manifest: Manifest) -> list[str]:
    """What a host must install to run this model."""
    if manifest.method in LIGHT_METHODS:
        # Parts of speech and sentences need the last two.
        names = [name for name in dependencies() if name not in _HOSTS_OWN] + ["sentencex", "textblob"]
        return [dependencies("linear")[name] for name in names]
    return [*dependencies("parquet", "linear", "train", "llm").values()]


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
    # A checkout may also have an egg-info folder, which lacks these files.
    installed = next(one for one in metadata.distributions(name="nativelang") if one.read_text("METADATA"))
    info = f"nativelang-{VERSION}.dist-info"
    files = {f"{info}/WHEEL": _DESCRIPTION.encode()}
    for name in ("METADATA", "entry_points.txt", "licenses/LICENSE"):
        # An editable install keeps the version of the day it was made.
        text = re.sub(r"(?m)^Version: .*", f"Version: {VERSION}", installed.read_text(name) or "")
        files[f"{info}/{name}"] = text.encode()
    for package in ("nativelang", *(f"nativelang.{name}" for name in _MAPPED)):
        files.update(_package_files(Path(import_module(package).__path__[0]), package.replace(".", "/")))
    record = "".join(_record_line(name, files[name]) for name in sorted(files))
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as wheel:
        for name, content in sorted(files.items()):
            entry = zipfile.ZipInfo(name)  # dated 1980, not now
            entry.external_attr = 0o100644 << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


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
    settings = SpaceCardData(
        title=repo_id.rpartition("/")[2],
        sdk="gradio",
        sdk_version=re.findall(r">=([\d.]+)", dependencies("serve")["gradio"])[0],
        app_file="app.py",
        python_version="{}.{}".format(*sys.version_info),  # the default of Spaces is too old for the package
        tags=list(TAGS),
        license=licence,
    )
    text = render("model_cards", "space.md.jinja", labels=manifest.labels, model=SPACE_MODEL)
    needs = {"requirements.txt": _model_dependencies(manifest)}
    return {CARD: join_card(settings, text).encode(), **_runnable("app.py", "app", needs)}
