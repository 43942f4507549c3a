"""Where work is kept that can be done again."""

import os
from pathlib import Path

from nativelang.core.errors import InputError


def cache_folder(name: str) -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "nativelang"
    folder = Path(os.environ.get("NATIVELANG_CACHE") or usual).expanduser().resolve() / name
    try:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    except OSError as error:
        raise InputError(
            f"Cannot write {folder} ({error.strerror}). Set NATIVELANG_CACHE to a folder."
        ) from None
    return folder
