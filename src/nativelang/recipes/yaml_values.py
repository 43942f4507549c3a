"""A recipe's YAML, in which every value stays text until the key that it belongs to gives it a type."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

import yaml

from nativelang.core.errors import InputError, first_line, suggest
from nativelang.core.limits import MAX_NESTING

_MOST_VALUES = 10_000
_MOST_CHARACTERS = 200_000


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


def _check_size(root: yaml.Node | None) -> None:
    """Aliases of aliases can make a short file stand for millions of values."""
    level: list[Any] = [root] if root else []
    for _ in range(2 * MAX_NESTING):  # a mapping takes two levels: its pairs, and their parts
        inside = (getattr(node, "value", node) for node in level if not isinstance(node, yaml.ScalarNode))
        level = [*islice(chain.from_iterable(inside), _MOST_VALUES)]
        size = sum(len(node.value) for node in level if isinstance(node, yaml.ScalarNode))
        if len(level) == _MOST_VALUES or size > _MOST_CHARACTERS:
            break
    if level:
        raise InputError(
            f"It has over {_MOST_VALUES:,} values or {_MOST_CHARACTERS:,} characters, or nests too deeply. "
            "Give a smaller recipe."
        )


def _text(source: Path | Mapping[str, Any]) -> str:
    if isinstance(source, Mapping):
        return yaml.safe_dump(dict(source), sort_keys=False, allow_unicode=True)
    if not source.is_file():
        raise InputError(
            "There is no such file. The recipes are in the recipes/ folder of nativelang's source, "
            "which an installed wheel does not include."
        )
    if source.stat().st_size > _MOST_CHARACTERS:
        raise InputError(f"It has over {_MOST_CHARACTERS:,} bytes. Give the recipe first, and then the data.")
    return source.read_text(encoding="utf-8-sig")


def read_yaml(source: Path | Mapping[str, Any], name: object) -> tuple[str, Any]:
    """The recipe's text, and its content as mappings, lists and strings."""
    try:
        with located(name):
            _check_size(yaml.compose(text := _text(source), _Loader))
            return text, yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{name}{line}: {error.problem}. Mend the YAML there.") from None
    except yaml.representer.RepresenterError as error:
        raise InputError(
            f"{name} cannot hold a {type(error.args[1]).__name__}. Give text, numbers, lists and dicts, "
            "and name an estimator as module:name."
        ) from None
    except (yaml.YAMLError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{name} is not plain YAML in UTF-8 ({first_line(error)}). Give a recipe.") from None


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
