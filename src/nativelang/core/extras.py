"""The optional libraries, and the one-line message for one that is not installed."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

# The modules that each extra of pyproject.toml adds.
EXTRAS = {
    "parquet": "pyarrow",
    "train": "accelerate peft torch transformers "
    "datasets evaluate matplotlib optuna pandas pooch rapidfuzz scipy sentencex sklearn tabulate textblob",
    "serve": "gradio",
    "four-bit": "bitsandbytes",
    "llm": "openai",
    "ray": "ray",
}
_EXTRA_OF = {library: extra for extra, libraries in EXTRAS.items() for library in libraries.split()}


class MissingLibrary(ModuleNotFoundError):
    """A library is not installed. The message ends with the command that installs it."""


def _missing(library: str) -> MissingLibrary:
    extra = _EXTRA_OF.get(library)
    requirement = f'"nativelang[{extra}]"' if extra else "nativelang"
    # nativelang is not on PyPI. This Python's own pip finds it installed, and reads the extra from there.
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    message = f"This needs {library}, which is not installed. Run: {python} -m pip install {requirement}"
    return MissingLibrary(message, name=library)


def require(library: str) -> None:
    """Raise MissingLibrary unless the module `library` is installed. It is not imported."""
    if find_spec(library) is None:
        raise _missing(library)


@contextmanager
def naming_extras() -> Iterator[None]:
    """Turn a failed import of a library into MissingLibrary. Use it as a decorator or with `with`."""
    try:
        yield
    except MissingLibrary:
        raise
    except ModuleNotFoundError as error:
        library = (error.name or "").partition(".")[0]
        if library in ("", "nativelang"):
            raise
        raise _missing(library) from None
