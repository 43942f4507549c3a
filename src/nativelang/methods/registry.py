"""Finding a method: ours, one that a package registers, or the user's own. Each is imported on use."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from nativelang.core.errors import InputError, first_line, suggest
from nativelang.core.extras import naming_extras
from nativelang.core.options import build_options

if TYPE_CHECKING:
    from nativelang.methods.contract import Method, MethodOptions

DEFAULT_METHOD = "ngram"
ENTRY_POINTS = "nativelang.methods"

# Our methods, as module:name. They live in higher layers, so `nativelang/__init__.py` fills these in.
METHODS: dict[str, str] = {}
# The options of those whose modules import torch.
TRANSFORMER_OPTIONS: dict[str, str] = {}


@cache
def _installed() -> dict[str, str]:
    from importlib.metadata import entry_points

    return {entry.name: entry.value for entry in entry_points(group=ENTRY_POINTS)}


def method_names() -> list[str]:
    return list(METHODS | _installed())


def is_registered(name: object) -> bool:
    return isinstance(name, str) and (name in METHODS or name in _installed())


def _as_method(found: Any) -> type[Method]:
    from nativelang.methods.contract import Method

    if isinstance(found, type) and issubclass(found, Method):
        return found
    from nativelang.methods.estimator import estimator_method

    return estimator_method(found)


def _imported(reference: str) -> Any:
    try:
        return resolve_name(reference)
    except Exception as error:  # the module is someone else's, and may fail in any way
        raise InputError(
            f"The method {reference} cannot be imported ({first_line(error)}). "
            "Give module:name, for a module that is installed or lies in the current folder."
        ) from error


def method_class(name: str) -> type[Method]:
    """A registered method. A saved model names its method, and must not choose any other code to run."""
    if name in METHODS:
        with naming_extras():
            return resolve_name(METHODS[name])
    if not is_registered(name):
        raise InputError(f"There is no method {name!r}. {suggest(name, method_names())}")
    return _as_method(_imported(_installed()[name]))


def chosen_method_class(method: Any) -> type[Method]:
    """What a user chose: a registered name, `module:name`, a Method subclass or a scikit-learn estimator."""
    if not isinstance(method, str):
        return _as_method(method)
    if ":" not in method:
        return method_class(method)
    # Last on the path, so that a file such as evaluate.py there cannot hide a library.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    return _as_method(_imported(method))


def options_class(name: str) -> type[MethodOptions]:
    """The dataclass of a registered method's options, found without importing torch."""
    if name in TRANSFORMER_OPTIONS:
        return resolve_name(TRANSFORMER_OPTIONS[name])
    return method_class(name).options_class


def method_options(name: str, values: Mapping[str, Any]) -> MethodOptions:
    """The options of a registered method, checked, with `values` in place of the defaults."""
    return build_options(options_class(name), values, f"Method {name}")


def check_savable(name: str) -> None:
    """A model is saved only if `method_class` will find its code again, and its weights need no pickle."""
    if not is_registered(name) or hasattr(method_class(name), "prototype"):
        raise InputError(
            f"A model of {name} cannot be saved: only a registered method that writes its own weights can, "
            "since we store no pickle. Measure it with cv, or register it through an entry point."
        )
