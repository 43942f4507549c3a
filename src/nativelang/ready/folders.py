"""Where a ready model lies. Nothing heavy is imported unless one has to be built."""

from pathlib import Path

from nativelang.core.errors import InputError
from nativelang.core.storage.cache import cache_folder
from nativelang.core.storage.manifest import MANIFEST, read_manifest
from nativelang.dataset_scripts.corpora.catalog import CORPORA
from nativelang.ready.catalog import SHIPPED


class LicenceNeeded(InputError):
    """The command line catches this, in order to ask."""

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
            cause = str(error).partition(". ")[0]
            raise InputError(f"{cause}. Build it again: nativelang models --build {name}") from error
    elif accept_licence:
        from nativelang.ready.build import build

        build(name, [], folder, again=False)
    else:
        raise LicenceNeeded(name)
    return folder
