"""The ready models, and the folder that a model's name stands for.

A ready model that is built on first use has the name and the licence of its corpus.
"""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nativelang.core import InputError
from nativelang.dataset_scripts.corpora.catalog import CORPORA, IMITATED, Corpus
from nativelang.storage.cache import cache_folder
from nativelang.storage.hub import download_model, hub_reference, parse_reference
from nativelang.storage.manifest import MANIFEST, read_manifest

DEFAULT = "learner"
SHIPPED = (DEFAULT, "europarl")  # each is made by its recipe in recipes/ready/


@dataclass(frozen=True)
class ReadyModel:
    purpose: str
    not_for: str
    accuracy: str
    labels: str = ""  # until it is built
    # How its corpus is read. A shipped model's settings are in its recipe.
    min_authors: int = 0
    data: Mapping[str, Any] = field(default_factory=dict)
    caution: str | None = None  # stored in the model, and said wherever it answers


def corpus_of(name: str) -> Corpus:
    """The corpus that a ready model learnt its L1s from."""
    return CORPORA[IMITATED if name == DEFAULT else name]


_DESCRIPTIONS = tomllib.loads(Path(__file__).with_name("models.toml").read_text(encoding="utf-8"))
MODELS = {name: ReadyModel(**fields) for name, fields in _DESCRIPTIONS.items()}


class LicenceNeeded(InputError):
    """A ready model cannot be built until its licence is accepted. The command line then asks the user."""

    def __init__(self, name: str) -> None:
        corpus = CORPORA[name]
        self.terms = f"The model {name} is built from {corpus.title}, whose licence is: {corpus.licence}."
        super().__init__(
            f"{self.terms} To agree, add --accept-licence (in Python, accept_licence=True). The corpus is "
            f"then downloaded, unless you give your own copy: "
            f"nativelang models --build {name}:PATH --accept-licence"
        )


def place_of(name: str) -> Path:
    return Path(__file__).with_name(name) if name in SHIPPED else cache_folder("models") / name


def is_built(name: str) -> bool:
    return (place_of(name) / MANIFEST).is_file()


def ready_folder(name: str, accept_licence: bool = False) -> Path:
    folder = place_of(name)
    if name in SHIPPED:
        if not is_built(name):
            raise InputError(f"This copy of nativelang lacks the model {name}. Install it from a clone.")
    elif is_built(name):
        try:
            read_manifest(folder)
        except InputError as error:
            raise InputError(error.cause, f"Build it again: nativelang models --build {name}") from error
    elif accept_licence:
        from nativelang.ready.build import build

        build(name, [], folder, again=False)
    else:
        raise LicenceNeeded(name)
    return folder


def model_folder(
    model: str | os.PathLike[str], revision: str | None = None, accept_licence: bool = False
) -> Path:
    """The folder of a saved model. One on the Hub is downloaded, and a ready one built, only once."""
    if reference := hub_reference(model, revision):
        return download_model(reference)
    folder = Path(model).expanduser()
    if isinstance(model, str) and model in MODELS and not (folder / MANIFEST).is_file():
        if folder.is_dir():
            raise InputError(
                f"The folder {model} here holds no model, and hides the ready model of that name. "
                "Rename the folder, or work from another one."
            )
        return ready_folder(model, accept_licence)
    if not folder.is_dir():
        hint = f" The ready models are {', '.join(MODELS)}." if folder.name == model else ""
        hint = f" If it is a Hub id, write {model}@main." if parse_reference(str(model)) else hint
        raise InputError(f"There is no model folder {folder}. Check the path, or make one with train.{hint}")
    return folder
