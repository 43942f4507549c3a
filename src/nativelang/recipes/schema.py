"""Reading a recipe's YAML. Every value stays a string until the key that it belongs to gives it a type."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, TypeVar

import yaml
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationError, model_validator

from nativelang.core import InputError, first_line, suggest

T = TypeVar("T")

NONE = (None, "", "none", "null")
_MOST_CHARACTERS = 200_000
# By the type of pydantic's error. The others keep its own message.
_REMEDIES = {
    "string_type": "Give text, in quotation marks if it holds a colon or a bracket",
    "dict_type": "Write it as keys with values",
    "model_type": "Write it as keys with values",
    "missing": "It is missing. Add it",
}


def known_name(name: str, names: Collection[str], kind: str) -> str:
    """Refuse a name that is not among the names of its kind."""
    if name not in names:
        raise InputError(f"There is no {kind} {name!r}. {suggest(name, names)}")
    return name


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def listed(value: Any) -> list[Any]:
    """A single item may stand without brackets, and `none` for no items."""
    return [] if value in NONE else as_list(value)


Text = Annotated[str, Field(pattern=r"\S"), AfterValidator(lambda text: " ".join(text.split()))]
Listed = Annotated[list[T], BeforeValidator(listed)]


class Section(BaseModel, extra="allow"):
    """A mapping in a recipe. A field that is set to `none` keeps its default."""

    other_keys: ClassVar[tuple[str, ...]] = ()  # allowed beside the fields

    @property
    def others(self) -> dict[str, Any]:
        return self.model_extra or {}

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return {} if values in NONE else values
        for key in values:
            known_name(key, [*cls.model_fields, *cls.other_keys], "key")
        unset = [key for key in cls.model_fields if key != "name" and values.get(key) in NONE]
        return {key: value for key, value in values.items() if key not in unset}

    @classmethod
    def read(cls, values: Any) -> Self:
        """As `model_validate`, with the first mistake as a one-line InputError."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            mistake = error.errors()[0]
        place = "".join(f" {part + 1}" if isinstance(part, int) else f", {part}" for part in mistake["loc"])
        message = _REMEDIES.get(mistake["type"]) or str(mistake.get("ctx", {}).get("error", mistake["msg"]))
        message += "" if message.endswith((".", "?")) else "."
        raise InputError(f"{place.removeprefix(', ')}: {message}" if place else message)


@contextmanager
def located(place: object) -> Iterator[None]:
    """Start the message of any InputError in the block with where it arose."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


class _Loader(yaml.BaseLoader):
    """The usual loaders read Norwegian's `no` as False, and let a repeated key replace the first."""

    size = 0

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        # Each use of an alias counts in full, since aliases of aliases can stand for millions of values.
        self.constructed_objects.clear()
        self.size += 1 + len(node.value)
        if self.size > _MOST_CHARACTERS:
            raise InputError(f"It stands for over {_MOST_CHARACTERS:,} characters. Give a smaller recipe.")
        return super().construct_object(node, deep)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        own = super().construct_mapping(node, deep)
        merged: dict[Any, Any] = {}
        for anchor in as_list(own.pop("<<", [])):  # of several, the first wins
            if not isinstance(anchor, dict):
                raise yaml.MarkedYAMLError(problem="<< needs keys with values", problem_mark=node.start_mark)
            merged = anchor | merged
        return merged | own


def read_yaml(source: Path | Mapping[str, Any]) -> tuple[str, Any]:
    """The recipe's text, and its content as mappings, lists and strings."""
    if isinstance(source, Path) and not source.is_file():
        raise InputError(
            "There is no such file. The recipes are in the recipes/ folder of nativelang's source, "
            "which an installed wheel does not include."
        )
    if isinstance(source, Path) and source.stat().st_size > _MOST_CHARACTERS:
        raise InputError(f"It has over {_MOST_CHARACTERS:,} bytes. Give the recipe first, and then the data.")
    try:
        if isinstance(source, Path):
            text = source.read_text(encoding="utf-8-sig")
        else:
            text = yaml.safe_dump(dict(source), sort_keys=False, allow_unicode=True)
        return text, yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise InputError(f"{line}{error.problem}. Mend the YAML there.") from None
    except yaml.representer.RepresenterError as error:
        raise InputError(
            f"It cannot hold a {type(error.args[1]).__name__}. Give text, numbers, lists and dicts, "
            "and name an estimator as module:name."
        ) from None
    except (yaml.YAMLError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"It is not plain YAML in UTF-8 ({first_line(error)}). Give a recipe.") from None
