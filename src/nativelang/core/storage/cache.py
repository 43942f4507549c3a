"""Where work is kept that can be done again."""

import os
from pathlib import Path

from nativelang.core.errors import InputError

# The parts that a user sees, each with its folders and what they hold.
PARTS = {
    "corpora": (("datasets", "steps", "unpacked"), "copies of the texts that were read"),
    "downloads": (("downloads",), "downloaded corpora"),
    "probe": (("probe",), "the probe's readings of texts"),
    "replies": (("replies",), "replies of large language models, which may quote texts"),
    "models": (("models",), "ready models that were built"),
    "code": (("machine-code",), "the compiled loops of the n-gram models"),
}


def cache_root() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "nativelang"
    return Path(os.environ.get("NATIVELANG_CACHE") or usual).expanduser().resolve()


def cache_folder(name: str) -> Path:
    """`name` must be among the folders of PARTS, or `nativelang cache` could not empty it."""
    folder = cache_root() / name
    try:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    except OSError as error:
        raise InputError(
            f"Cannot write {folder} ({error.strerror}). Set NATIVELANG_CACHE to a folder."
        ) from None
    return folder
