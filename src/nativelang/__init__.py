"""Native language identification: tell a writer's first language from text in their second."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nativelang.core.errors import InputError
from nativelang.core.extras import naming_extras
from nativelang.core.version import VERSION as __version__

if TYPE_CHECKING:
    from nativelang.api import compare, cross_validate, evaluate, run, train, tune
    from nativelang.dataset_scripts.load import load_corpus
    from nativelang.identifier import Identifier, Prediction

__all__ = [
    "Identifier",
    "InputError",
    "Prediction",
    "__version__",
    "compare",
    "cross_validate",
    "evaluate",
    "load_corpus",
    "run",
    "train",
    "tune",
]

# Imported on first use, so that the command line starts without numpy or datasets.
_HOMES = {"Identifier": "identifier", "Prediction": "identifier", "load_corpus": "dataset_scripts.load"}


@naming_extras()
def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'nativelang' has no attribute {name!r}")
    return getattr(import_module(f"nativelang.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return __all__
