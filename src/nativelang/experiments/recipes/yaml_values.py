"""A recipe's YAML, in which every value stays text until the key that it belongs to gives it a type."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from nativelang.core.errors import InputError, first_line, suggest


class _Loader(yaml.BaseLoader):
    """The usual loaders read Norwegian's `no` as False, and let a repeated key replace the first."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        own = super().construct_mapping(node, deep)
        merged: dict[Any, Any] = {}
        for anchor in listed(own.pop("<<", None)):  # of several, the first wins
            merged = mapping(anchor, "<<") | merged
        return merged | own


def read_yaml(path: Path) -> tuple[str, Any]:
    """The file's text, and its content as mappings, lists and strings."""
    if not path.is_file():
        raise InputError(
            f"{path} is not a file. The recipes are in the recipes/ folder of nativelang's source, "
            "which an installed wheel does not include."
        )
    try:
        text = path.read_text(encoding="utf-8-sig")
        with located(path):
            return text, yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{line}: {error.problem}. Mend the YAML there.") from None
    except (yaml.YAMLError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not YAML in UTF-8 ({first_line(error)}). Give a recipe.") from None


@contextmanager
def located(place: object) -> Iterator[None]:
    """Start the message of any InputError in the block with where it arose."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def is_none(value: Any) -> bool:
    return value in (None, "", "none", "null")


def mapping(value: Any, name: str, keys: Collection[str] | None = None) -> dict[str, Any]:
    if is_none(value):
        return {}
    if not isinstance(value, dict):
        raise InputError(f"{name} cannot be {value!r}. Write it as keys with values.")
    for key in value:
        if keys is not None and key not in keys:
            raise InputError(f"{name} has no key {key!r}. {suggest(key, keys)}")
    return dict(value)


def listed(value: Any) -> list[Any]:
    """A list, where a single item may stand without brackets."""
    return [] if is_none(value) else value if isinstance(value, list) else [value]


def text(value: Any, name: str) -> str:
    if not isinstance(value, str) or not value.strip():
        found = "is missing" if is_none(value) else f"cannot be {value!r}"
        raise InputError(f"{name} {found}. Give text, in quotation marks if it holds a colon or a bracket.")
    return " ".join(value.split())


def texts(value: Any, name: str) -> tuple[str, ...]:
    return tuple(text(item, name) for item in listed(value))
