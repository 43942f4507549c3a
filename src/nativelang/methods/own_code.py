"""The user's own code, named as `module:name`: importing it, allowing it, and noticing that it changed."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from nativelang.core import InputError, first_line, log
from nativelang.core.options import split_commas
from nativelang.storage.resuming import digest

REFERENCE = re.compile(r"\w[\w.]*:\w[\w.]*")
ALLOWED = "NATIVELANG_ALLOW_CODE"
# The modules that the stored model being read may name. It is None for the names that users give themselves.
_allowed: ContextVar[list[str] | None] = ContextVar("allowed", default=None)


def allowed_modules(given: str | Iterable[str] = ()) -> list[str]:
    """Those given, and those in the environment."""
    return split_commas(
        ",".join([*([given] if isinstance(given, str) else given), os.environ.get(ALLOWED, "")])
    )


@contextmanager
def only_allowed(
    modules: str | Iterable[str] = (), trained: Mapping[str, str] | None = None
) -> Iterator[None]:
    """Read a stored model within this. `trained` has the digests of the modules that its training ran."""
    token = _allowed.set(allowed := allowed_modules(modules))
    try:
        for module, then in (trained or {}).items():
            if module in allowed and then != source_digest(module):
                log.warning(
                    "%s has changed since training. If it now reads texts differently, train again.", module
                )
        yield
    finally:
        _allowed.reset(token)


def _search_current_folder() -> None:
    # Last on the path, so that a file such as evaluate.py there cannot hide a library.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))


def resolved(reference: str) -> Any:
    try:
        return resolve_name(reference)
    except Exception as error:  # the module is someone else's, and may fail in any way
        raise InputError(
            f"{reference} cannot be imported ({first_line(error)}). "
            "Give module:name, for a module that is installed or lies in the current folder."
        ) from error


def imported(reference: str) -> Any:
    """Every `module:name` in a method's name or options is imported through this."""
    module, allowed = reference.partition(":")[0], _allowed.get()
    if allowed is not None and module not in allowed:
        raise InputError(
            f"The model runs the code {reference}. If you trust your copy of that module, give predict, "
            f"evaluate or serve --allow-code {module} (allow_code= in Python), or set {ALLOWED}={module}."
        )
    _search_current_folder()
    found = resolved(reference)
    # Otherwise a model could call whatever an allowed module imports, as in mine:os.system.
    if callable(found) and str(getattr(found, "__module__", "")).split(".")[0] != module.split(".")[0]:
        raise InputError(f"{reference} is not defined in {module}. Name a def or a class of that module.")
    return found


def source_digest(module: str) -> str:
    """Of the module's whole package, and of the modules beside it that it imports. Nothing is run."""
    _search_current_folder()
    names, sources = [module.split(".")[0]], []
    spec = None if names[0] == "__main__" else find_spec(names[0])
    for place in (spec.submodule_search_locations or [spec.origin or ""]) if spec else []:
        folder = Path(place).parent
        for name in names:
            for file in sorted([*folder.glob(f"{name}.py"), *folder.glob(f"{name}/**/*.py")]):
                sources.append(file.read_text(encoding="utf-8", errors="replace"))
                imports = " ".join(re.findall(r"(?m)^\s*(?:from|import) .*", sources[-1]))
                if folder.name != "site-packages":  # where the neighbours are all the libraries
                    names += sorted(set(re.findall(r"\w+", imports)) - set(names))
    return digest(sources)


@cache
def running_digest(module: str, found: Any) -> str:
    """As it was when `found` was first used, since an edit during a run does not change what runs."""
    from datasets.fingerprint import Hasher  # it sees the code of a notebook's functions, which have no file

    return Hasher.hash(found) if module == "__main__" else source_digest(module)
