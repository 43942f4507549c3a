"""The package's version, and the check on the format version of anything stored."""

import sys
from pathlib import Path

from nativelang.core.errors import InputError

VERSION = "0.2.0"

_LIBRARIES = ("numpy", "scipy", "sklearn", "datasets", "torch", "transformers", "peft", "accelerate")


def library_versions() -> dict[str, str]:
    """Versions of this package, Python, and the main libraries that this process has used."""
    used = {name: str(sys.modules[name].__version__) for name in _LIBRARIES if name in sys.modules}
    return {"nativelang": VERSION, "python": sys.version.split()[0], **used}


def check_format(found: object, newest: int, source: Path | str) -> None:
    """Refuse something stored by a later release, or with no format version."""
    if not isinstance(found, int) or isinstance(found, bool) or found < 1:
        raise InputError(f"{source} has no valid format version. Restore it from a copy, or make it again.")
    if found > newest:
        raise InputError(
            f"{source} has format version {found}, and this release reads up to {newest}. Upgrade nativelang."
        )
