"""Options, each declared once: as a field of a frozen dataclass, made by `option`.

Its flag (cli/flags.py), Python keyword, recipe key, HTTP field (serving/query.py) and line in the manual
(docs/tables.py) all follow from that field.
"""

import dataclasses
import math
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from nativelang.core.errors import InputError, suggest

T = TypeVar("T")
Change = Callable[[Mapping[str, Any]], Mapping[str, Any]]

# Stored in place of a checkpoint's path. It is no Hub id, and needs no quotes among a stack's members.
LOCAL_CHECKPOINT = "local:checkpoint"

_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def option(
    default: T, help: str, *, low: float | None = None, high: float | None = None, metavar: str | None = None
) -> T:
    """Declare an option, as the default of a dataclass field. The field's annotation is its type.

    Args:
        default: Its value if the user gives none.
        help: One line for `--help` and the manual.
        low: The least value allowed.
        high: The greatest value allowed.
        metavar: What stands for the value in `--help`.

    Returns:
        The dataclass field.

    Example:
        >>> penalty: float = option(1.0, "how strongly weights are shrunk", low=0)
    """
    metadata = {"help": help, "low": low, "high": high, "metavar": metavar}
    return dataclasses.field(default=default, metadata=metadata)


@dataclasses.dataclass(frozen=True)
class Option:
    """A field's declaration. One that has no help is not offered to users."""

    kind: Any
    default: Any
    help: str = ""
    low: float | None = None
    high: float | None = None
    metavar: str | None = None

    @property
    def typed_default(self) -> str:
        """The default, as a user would type it."""
        if isinstance(self.default, tuple):
            return ",".join(map(str, self.default))
        return str(self.default).lower() if isinstance(self.default, bool | None) else str(self.default)

    def checked(self, given: Any) -> Any:
        """The value in the option's type. Raises ValueError with a description of what was expected."""
        value = _convert(given, self.kind)
        if isinstance(value, int | float):
            if self.low is not None and value < self.low:
                raise ValueError(f"at least {self.low}")
            if self.high is not None and value > self.high:
                raise ValueError(f"at most {self.high}")
        return value


def _describe_options(cls: type) -> dict[str, Option]:
    """The fields of a dataclass. A subclass that only changes a default inherits the help and bounds."""
    kinds, described = get_type_hints(cls), {}
    for field in dataclasses.fields(cls):
        inherited = (getattr(parent, "__dataclass_fields__", {}).get(field.name) for parent in cls.__mro__)
        declared: Mapping[str, Any] = next((one.metadata for one in inherited if one and one.metadata), {})
        known = {key: declared[key] for key in ("help", "low", "high", "metavar") if key in declared}
        described[field.name] = Option(kinds[field.name], field.default, **known)
    return described


# Reading the annotations would otherwise slow every call of `predict`.
describe_options: Callable[[type], dict[str, Option]] = cache(_describe_options)


def without_none(kind: Any) -> Any:
    """The type `X`, given `X | None` or `X`."""
    return get_args(kind)[0] if get_origin(kind) in (UnionType, Union) else kind


def split_commas(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def _convert(value: Any, kind: Any) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (UnionType, Union):
        words = {"none", "None", "null"} - set(get_args(arguments[0]))
        is_none = value is None or (isinstance(value, str) and value in words)
        return None if is_none else _convert(value, arguments[0])
    if origin is Mapping:
        if not hasattr(value, "keys"):
            raise ValueError("keys with their values")
        return {key: _convert(entry, arguments[1]) for key, entry in dict(value).items()}  # or a Series
    if origin is tuple:
        parts = split_commas(value) if isinstance(value, str) else value
        parts = parts if isinstance(parts, Iterable) and not isinstance(parts, Mapping) else [parts]
        return tuple(_convert(part, arguments[0]) for part in parts)
    if origin is Literal and value not in arguments:
        raise ValueError(f"one of {', '.join(arguments)}")
    return _convert_simple(value, kind) if kind in _KINDS else value  # any other is checked by its class


def _convert_simple(value: Any, kind: type) -> Any:
    text = str(value)
    with suppress(KeyError, ValueError):
        if kind is bool:
            return _BOOLEANS[text.lower()]
        if kind is str and isinstance(value, str | os.PathLike):
            return os.fspath(value)
        if kind is float and text.endswith("%"):
            return _convert_simple(text[:-1], float) / 100
        if kind in (int, float) and math.isfinite(number := kind(text)):
            return number
    raise ValueError(_KINDS[kind])


def build_options(cls: type[T], values: Mapping[str, Any], owner: str) -> T:
    """An instance of the dataclass `cls`, with `values` checked and converted. Messages name the `owner`."""
    options, converted = describe_options(cls), {}
    for key, value in values.items():
        name = str(key).replace("-", "_")
        if name not in options:
            raise InputError(f"{owner} has no option {key!r}. {suggest(name, options)}")
        try:
            converted[name] = options[name].checked(value)
        except ValueError as expected:
            raise InputError(f"Option {name} of {owner} cannot be {value!r}. Give {expected}.") from None
    return cls(**converted)


def option_values(options: Any) -> dict[str, Any]:
    """The options as JSON, which `build_options` reads back. A stack's members are stored as strings."""
    members = {"members": [*map(str, options.members)]} if hasattr(options, "members") else {}
    return vars(options) | members


def all_options(options: Any) -> list[Any]:
    """The options themselves, and those of a stack's members at any depth."""
    members = getattr(options, "members", ())
    return [options, *(part for member in members for part in all_options(member.options))]


def checkpoints(options: Any) -> list[str]:
    """The pretrained models that training begins from."""
    return list(dict.fromkeys(filter(None, (getattr(part, "model", None) for part in all_options(options)))))


def changed(options: Any, change: Change) -> Any:
    """A copy with the values that `change` derives from the old ones, in every member too."""
    values = dict(change(vars(options)))
    if members := getattr(options, "members", ()):
        values["members"] = tuple(dataclasses.replace(m, options=changed(m.options, change)) for m in members)
    return build_options(type(options), vars(options) | values, "a method")


def _names_a_path(teacher: str) -> bool:
    names = [teacher, *(part.rpartition("=")[2].strip("'\"") for part in teacher.split())]
    return any(name and Path(name).expanduser().exists() for name in names)


def publishable_values(options: Any) -> dict[str, Any]:
    """`option_values` without the paths of checkpoints, since a path often holds a user's name.

    Nothing needs them, because a model that began from a local checkpoint holds all of its weights.
    """

    def hide(values: Mapping[str, Any]) -> dict[str, str]:
        model, teacher = values.get("model"), values.get("teacher", "")
        hidden = {"model": LOCAL_CHECKPOINT} if model and Path(model).expanduser().exists() else {}
        # A teacher is a path, or has options that may be paths.
        return hidden | ({"teacher": LOCAL_CHECKPOINT} if _names_a_path(teacher) else {})

    return option_values(changed(options, hide))
