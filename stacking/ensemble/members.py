"""A stack's members as users write them: a method's name and its options, or a score file."""

import inspect
import os
import re
import shlex
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal, get_args

from nativelang.core import InputError, suggest
from nativelang.core.options import all_options, option_values
from nativelang.methods.contract import MethodOptions
from nativelang.methods.own_code import REFERENCE, imported, running_digest
from nativelang.methods.registry import METHODS, is_registered, method_names, method_options, options_class
from nativelang.stacking.linear.ridge import NgramOptions

Input = Literal["calibrated", "probability", "raw"]

FILE, STACK = "file", "stack"
SETS = tomllib.loads(Path(__file__).with_name("sets.toml").read_text(encoding="utf-8"))


@dataclass(frozen=True)
class FileOptions(MethodOptions):
    path: str = ""


@dataclass(frozen=True)
class Member:
    method: str  # a registered method, module:name, or FILE
    options: MethodOptions
    input: Input = "calibrated"  # the form in which the meta-classifier sees its scores

    def __str__(self) -> str:
        """The member with every option spelt out, so that a later change of defaults cannot alter it."""
        options = self.options
        values = {"path": options.path} if isinstance(options, FileOptions) else option_values(options)
        settings = (f"{key}={_spell(value)}" for key, value in {**values, "input": self.input}.items())
        return " ".join([self.method, *settings])

    @property
    def name(self) -> str:
        """Short, for messages and tables."""
        details = (getattr(self.options, key, None) for key in ("features", "model", "path"))
        return " ".join([self.method, *(one for one in details if one and one != NgramOptions.features)])


def _spell(value: Any) -> str:
    if isinstance(value, tuple | list):
        value = ",".join(map(str, value))
    return shlex.quote(str(value).lower() if value is None or isinstance(value, bool) else str(value))


def _words(written: str) -> list[str]:
    words = shlex.shlex(written, posix=True)
    words.whitespace_split, words.commenters = True, ""
    words.escape = ""  # a Windows path keeps its backslashes
    try:
        return list(words)
    except ValueError:
        raise InputError(f"The member {written!r} has an open quotation mark. Close it.") from None


def _name_and_values(written: Any) -> tuple[str, dict[str, Any]]:
    if isinstance(written, Mapping):
        options = written.get("options", {})
        if not isinstance(options, Mapping) or written.keys() - {"method", "options", "input"}:
            raise InputError(f"The member {written} is not understood. Give its method, options and input.")
        form = {"input": written["input"]} if "input" in written else {}
        return str(written.get("method")), {**options, **form}
    if isinstance(written, os.PathLike):
        return FILE, {"path": written}
    if not isinstance(written, str):
        raise InputError(f"A member cannot be a {type(written).__name__}. Give a name, or module:name.")
    name, *settings = _words(written) or [""]
    if loose := [setting for setting in settings if "=" not in setting]:
        raise InputError(
            f"{loose[0]!r} in the member {written!r} has no value. "
            "Write options as key=value, and put commas between members."
        )
    return name, {key: value for key, _, value in (part.partition("=") for part in settings)}


def _members(name: str, values: Mapping[str, Any], shared: Mapping[str, Any]) -> list[Member]:
    values = {key.replace("-", "_"): value for key, value in values.items()}
    if name in SETS:
        listed = map(_name_and_values, SETS[name])
        return [member for method, own in listed for member in _members(method, own | values, shared)]
    form = values.pop("input", shared.get("input", "calibrated"))
    if form not in get_args(Input):
        raise InputError(f"The member {name!r} has no input {form!r}. {suggest(form, get_args(Input))}")
    is_method = is_registered(name) or REFERENCE.fullmatch(name)
    if name == FILE or (("." in name or "/" in name) and not is_method):
        path = values.pop("path", "") if name == FILE else name
        if values or not path:
            raise InputError(f"The member {path or name!r} is a score file. Give only its path, and input=.")
        return [Member(FILE, FileOptions(path=str(path)), form)]
    if not is_method:
        raise InputError(f"There is no member {name!r}. {suggest(name, [*method_names(), *SETS])}")
    return [_method_member(name, values, shared, form)]


def _method_member(name: str, values: dict[str, Any], shared: Mapping[str, Any], form: Input) -> Member:
    if ":" in name and inspect.isfunction(found := imported(name)) and inspect.signature(found).parameters:
        name, values = "ridge", {"features": name} | values  # it is a function of a text
    known = {field.name for field in fields(options_class(name))}
    handed_down = {key: value for key, value in shared.items() if key in known and value is not None}
    if name == STACK:
        if isinstance(values.get("members"), str):
            values["members"] = _own_members(values["members"])
        # A stack refuses a checkpoint that none of its members would use.
        if not uses_checkpoint(method_options(name, {"members": values.get("members", "linear")})):
            handed_down.pop("model", None)
    return Member(name, method_options(name, handed_down | values), form)


def _own_members(written: str) -> list[str]:
    """The members of a stack within a stack, parted by commas outside quotation marks, or by plus signs.

    On the command line the outer stack takes the commas. A plus sign may also join feature types.
    """
    joint = rf"(?:,|\+(?=(?:{'|'.join([*METHODS, *SETS])})(?:[\s+,]|$)))"
    found = re.findall(rf"""((?:'[^']*'|"[^"]*"|(?!{joint}).)+)(?:{joint}|$)""", written, re.DOTALL)
    return [member for member in found if member.strip()]


def parse_members(written: Sequence[Any], **shared: Any) -> tuple[Member, ...]:
    """Each entry is a string such as "svm cost=2", or a mapping with a method, its options and its input.

    `shared` options reach each member that has them and does not set them itself.
    """
    if not written:
        raise InputError("A stack needs members. Name them, as in --set members=ngram,svm.")
    return tuple(
        member
        for entry in written
        for member in ([entry] if isinstance(entry, Member) else _members(*_name_and_values(entry), shared))
    )


def own_code(method: str, options: MethodOptions) -> dict[str, str]:
    """A digest of each of the user's modules that training runs, in members and teachers too."""
    values, digests = vars(options), {}
    for reference in REFERENCE.findall(f"{method} {values.get('features')} {values.get('trainer')}"):
        module = reference.partition(":")[0]
        digests[module] = running_digest(module, imported(reference))
    teacher = values.get("teacher", "")
    parts = parse_members([teacher]) if is_registered(teacher.split(" ")[0]) else values.get("members", ())
    for part in parts:
        digests |= own_code(part.method, part.options)
    return digests


def uses_checkpoint(stack: MethodOptions) -> bool:
    """Whether a member at any depth has one. A stack itself only hands its checkpoint on."""
    return any(hasattr(part, "model") and not hasattr(part, "members") for part in all_options(stack))
