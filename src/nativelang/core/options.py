"""Typed options: frozen dataclasses, filled from `key=value` strings, recipes or manifests."""

import dataclasses
import math
import os
import types
import typing
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

from nativelang.core.errors import InputError, suggest

T = TypeVar("T")
Change = Callable[[Mapping[str, Any]], Mapping[str, Any]]

# Stored in place of a checkpoint's path. It is no Hub id, and needs no quotes among a stack's members.
LOCAL_CHECKPOINT = "local:checkpoint"

_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def option(default: T, help: str, *, low: float | None = None, high: float | None = None) -> T:
    """A dataclass field with its line of help and its inclusive bounds."""
    return dataclasses.field(default=default, metadata={"help": help, "low": low, "high": high})


def _convert(value: Any, kind: Any) -> Any:
    """`value` as the annotated type. Raises ValueError with a description of what was expected."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if kind is Any or dataclasses.is_dataclass(kind):  # the class that holds it checks it
        return value
    if origin is Mapping:
        if not hasattr(value, "keys"):
            raise ValueError("keys with their values")
        return {key: _convert(value[key], arguments[1]) for key in value.keys()}  # noqa: SIM118 (a Series)
    if origin is Literal:
        if value not in arguments:
            raise ValueError(f"one of {', '.join(arguments)}")
        return value
    if origin in (types.UnionType, typing.Union):
        words = {"none", "None", "null"} - set(typing.get_args(arguments[0]))
        is_none = value is None or (isinstance(value, str) and value in words)
        return None if is_none else _convert(value, arguments[0])
    if origin is tuple:
        parts = (
            [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value
        )
        parts = parts if isinstance(parts, Iterable) and not isinstance(parts, Mapping) else [parts]
        return tuple(_convert(part, arguments[0]) for part in parts)
    try:
        if kind is bool:
            return _BOOLEANS[str(value).lower()]
        if kind is str and isinstance(value, str | os.PathLike):
            return os.fspath(value)
        if kind in (int, float) and math.isfinite(number := kind(str(value))):
            return number
    except (KeyError, ValueError):
        pass
    raise ValueError(_KINDS[kind])


def _declaration(cls: type, name: str) -> Mapping[str, Any]:
    """An option's help and bounds. A subclass that only changes a default inherits them."""
    fields = (getattr(parent, "__dataclass_fields__", {}).get(name) for parent in cls.__mro__)
    return next((field.metadata for field in fields if field and field.metadata), {})


def build_options(cls: type[T], values: Mapping[str, Any], owner: str) -> T:
    """An instance of the dataclass `cls`, with `values` checked and converted."""
    fields = {field.name: field for field in dataclasses.fields(cls)}  # type: ignore[arg-type]
    kinds = typing.get_type_hints(cls)
    converted = {}
    for key, value in values.items():
        name = str(key).replace("-", "_")
        if name not in fields:
            raise InputError(f"{owner} has no option {key!r}. {suggest(name, fields)}")
        try:
            converted[name] = _convert(value, kinds[name])
        except ValueError as expected:
            raise InputError(f"Option {name} of {owner} cannot be {value!r}. Give {expected}.") from None
        declared = _declaration(cls, name)
        low, high = declared.get("low"), declared.get("high")
        if isinstance(converted[name], int | float):
            if low is not None and converted[name] < low:
                raise InputError(f"Option {name} of {owner} cannot be {value}. Give at least {low}.")
            if high is not None and converted[name] > high:
                raise InputError(f"Option {name} of {owner} cannot be {value}. Give at most {high}.")
    return cls(**converted)


def describe_options(cls: type) -> dict[str, tuple[str, str]]:
    """Each option's default, as a user would type it, and its help."""
    described = {}
    for field in dataclasses.fields(cls):
        default = field.default
        if isinstance(default, tuple):
            default = ",".join(map(str, default))
        shown = str(default).lower() if default is None or isinstance(default, bool) else str(default)
        described[field.name] = (shown, _declaration(cls, field.name).get("help", ""))
    return described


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
