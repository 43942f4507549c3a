"""Typed options: frozen dataclasses, filled from `key=value` strings, recipes or manifests."""

import dataclasses
import math
import os
import types
import typing
from collections.abc import Mapping
from typing import Any, Literal, TypeVar

from nativelang.core.errors import InputError, suggest

T = TypeVar("T")

_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def option(default: T, help: str, *, low: float | None = None, high: float | None = None) -> T:
    """A dataclass field with its line of help and its inclusive bounds."""
    return dataclasses.field(default=default, metadata={"help": help, "low": low, "high": high})


def _convert(value: Any, kind: Any) -> Any:
    """`value` as the annotated type. Raises ValueError with a description of what was expected."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is Literal:
        if value not in arguments:
            raise ValueError(f"one of {', '.join(arguments)}")
        return value
    if origin in (types.UnionType, typing.Union):
        return None if value in (None, "none", "None", "null") else _convert(value, arguments[0])
    if origin is tuple:
        parts = (
            [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value
        )
        parts = parts if isinstance(parts, list | tuple) else [parts]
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
