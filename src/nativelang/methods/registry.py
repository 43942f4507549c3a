"""Finding a method: ours, one that a package registers, or the user's own. Each is imported on use."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from nativelang.core import InputError, suggest
from nativelang.core.extras import naming_extras
from nativelang.core.options import build_options
from nativelang.methods.own_code import REFERENCE, imported, resolved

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


def is_registered(name: str) -> bool:
    return name in METHODS or name in _installed()


def method_class(method: Any) -> type[Method]:
    """The class for a registered name, `module:name`, a Method subclass or a scikit-learn estimator."""
    from nativelang.methods.contract import Method

    if isinstance(method, str):
        if method in METHODS:
            with naming_extras():
                return resolve_name(METHODS[method])
        if not is_registered(method) and ":" not in method:
            raise InputError(f"There is no method {method!r}. {suggest(method, method_names())}")
        method = resolved(_installed()[method]) if is_registered(method) else imported(method)
    if isinstance(method, type) and issubclass(method, Method):
        return method
    from nativelang.methods.estimator import estimator_method

    return estimator_method(method)


def options_class(name: str) -> type[MethodOptions]:
    """The dataclass of a method's options, found without importing torch."""
    if name in TRANSFORMER_OPTIONS:
        return resolve_name(TRANSFORMER_OPTIONS[name])
    return method_class(name).options_class


def method_options(name: str, values: Mapping[str, Any]) -> MethodOptions:
    """The options of a method, checked, with `values` in place of the defaults."""
    return build_options(options_class(name), values, f"Method {name}")


def check_savable(name: str, options: Any = None) -> None:
    """A model is saved only if `method_class` will find its code again, and its weights need no pickle."""
    if not (is_registered(name) or REFERENCE.fullmatch(name)) or hasattr(method_class(name), "prototype"):
        raise InputError(
            f"A model of {name} cannot be saved, since we store no pickle. Measure it with cv, or give "
            "module:name of a feature function, or of a Method subclass that writes its own weights."
        )
    for member in getattr(options, "members", ()):
        if member.method != "file":  # the stack refuses a score file in words of its own
            check_savable(member.method, member.options)
