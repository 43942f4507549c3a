"""A stack's members as users write them: a method's name and its options, or a score file."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any, Literal, get_args

from nativelang.core.errors import InputError, suggest
from nativelang.core.method import MethodOptions
from nativelang.core.registry import METHODS, method_class, method_options

Input = Literal["calibrated", "probability", "raw"]

FILE, STACK = "file", "stack"

THESIS_FEATURES = (
    *("char2", "char3", "char4"),
    *("word1", "word2", "word3"),
    *("lemma1", "lemma2", "function1", "function2"),
)

# Names that stand for other members. Options written after one reach all that it stands for.
SETS = {
    "linear": [
        "ngram",
        "ridge features=skeleton1-4",
        # One member listens to rare spellings, and one to how often the common words come.
        "ridge features=char4-6 counting=binary idf_power=2",
        "ridge features=word1-2+char3-5 idf_power=0 penalty=0.1",
    ],
    "sentences": ["ridge features=word1-2 unit=sentence penalty=2"],
    "thesis-svm": [
        f"svm features={features} max_features=30000 probabilities=true input=probability"
        for features in THESIS_FEATURES
    ],
    "thesis-mlp": [
        f"mlp features={features} max_features=none tokens=thesis input=probability"
        for features in THESIS_FEATURES
    ],
}


@dataclass(frozen=True)
class FileOptions(MethodOptions):
    path: str = ""


@dataclass(frozen=True)
class Member:
    method: str  # a registered method, or FILE
    options: MethodOptions
    input: Input = "calibrated"  # the form in which the meta-classifier sees its scores

    def __str__(self) -> str:
        """The member with every option spelt out, so that a later change of defaults cannot alter it."""
        values = (
            {"path": self.options.path} if isinstance(self.options, FileOptions) else asdict(self.options)
        )
        settings = (f"{key}={_spell(value)}" for key, value in {**values, "input": self.input}.items())
        return " ".join([self.method, *settings])

    @property
    def name(self) -> str:
        """Short, for messages and tables."""
        details = (getattr(self.options, key, None) for key in ("features", "model", "path"))
        return " ".join([self.method, *filter(None, details)])


def _spell(value: Any) -> str:
    if isinstance(value, tuple | list):
        value = ",".join(map(str, value))
    return shlex.quote(str(value).lower() if value is None or isinstance(value, bool) else str(value))


def _words(written: str) -> list[str]:
    words = shlex.shlex(written, posix=True)
    words.whitespace_split, words.commenters, words.escape = (
        True,
        "",
        "",
    )  # a Windows path keeps its backslashes
    try:
        return list(words)
    except ValueError:
        raise InputError(f"The member {written!r} has an open quotation mark. Close it.") from None


def _parse(written: str, shared: Mapping[str, Any]) -> Iterator[Member]:
    name, *settings = _words(written) or [""]
    if name in SETS:
        for member in SETS[name]:
            yield from _parse(f"{member} {shlex.join(settings)}", shared)
        return
    if loose := [setting for setting in settings if "=" not in setting]:
        raise InputError(
            f"{loose[0]!r} in the member {written!r} has no value. "
            "Write options as key=value, and put commas between members."
        )
    values = {key.replace("-", "_"): value for key, _, value in (part.partition("=") for part in settings)}
    form: Any = values.pop("input", shared.get("input", "calibrated"))
    if form not in get_args(Input):
        raise InputError(f"The member {written!r} has no input {form!r}. {suggest(form, get_args(Input))}")
    if name == FILE or (name not in METHODS and ("." in name or "/" in name)):
        path = values.pop("path", "") if name == FILE else name
        if values or not path:
            raise InputError(f"The member {written!r} is a score file. Give only its path, and input=.")
        yield Member(FILE, FileOptions(path=path), form)
        return
    if name not in METHODS:
        raise InputError(f"There is no member {name!r}. {suggest(name, [*METHODS, *SETS])}")
    known = {field.name for field in fields(method_class(name).options_class)}
    handed_down = {key: value for key, value in shared.items() if key in known and value is not None}
    if name == STACK:
        own = {"members": _own_members(values.pop("members"))} if "members" in values else {}
        handed_down |= own
        # A stack refuses a checkpoint that none of its members would use.
        if not any(map(uses_checkpoint, all_members([Member(name, method_options(name, own))]))):
            handed_down.pop("model", None)
    yield Member(name, method_options(name, handed_down | values), form)


def _own_members(written: str) -> list[str]:
    """The members of a stack within a stack, parted by commas outside quotation marks, or by plus signs.

    On the command line the outer stack takes the commas. A plus sign may also join feature types.
    """
    joint = rf"(?:,|\+(?=(?:{'|'.join([*METHODS, *SETS])})(?:[\s+,]|$)))"
    found = re.findall(rf"""((?:'[^']*'|"[^"]*"|(?!{joint}).)+)(?:{joint}|$)""", written, re.DOTALL)
    return [member for member in found if member.strip()]


def parse_members(written: Sequence[str], **shared: Any) -> list[Member]:
    """`shared` options reach each member that has them and does not set them itself."""
    if not written:
        raise InputError("A stack needs members. Name them, as in --set members=ngram,svm.")
    return [member for entry in written for member in _parse(entry, shared)]


def all_members(members: Sequence[Member]) -> Iterator[Member]:
    """Each member, followed by its own members if it is a stack."""
    for member in members:
        yield member
        if own := getattr(member.options, "members", None):
            yield from all_members(parse_members(own))


def uses_checkpoint(member: Member) -> bool:
    """A stack only hands its checkpoint on."""
    return member.method != STACK and hasattr(member.options, "model")
