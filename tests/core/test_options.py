from dataclasses import dataclass
from typing import Literal

import pytest

from nativelang import InputError
from nativelang.core.options import build_options, describe_options, option


@dataclass(frozen=True)
class Parent:
    rate: float = option(0.5, "how fast", low=0, high=1)
    cap: int | None = option(3, "how many")
    kind: Literal["a", "b"] = "a"
    flag: bool = False
    names: tuple[str, ...] = ()


@dataclass(frozen=True)
class Child(Parent):
    rate: float = 0.1


def test_strings_become_the_declared_types():
    values = {"rate": "2e-5", "cap": "none", "kind": "b", "flag": "True", "names": "x, y"}
    assert build_options(Parent, values, "it") == Parent(2e-5, None, "b", True, ("x", "y"))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"rat": "1"}, "Did you mean 'rate'"),
        ({"rate": "fast"}, "Give a number"),
        ({"rate": "nan"}, "Give a number"),
        ({"rate": "2"}, "at most 1"),
        ({"cap": 1.5}, "whole number"),
        ({"kind": "c"}, "one of a, b"),
        ({"names": ["de", False]}, "Give text"),  # YAML's reading of Norwegian "no"
    ],
)
def test_a_bad_value_is_named_with_what_is_expected(values, message):
    with pytest.raises(InputError, match=message):
        build_options(Child, values, "it")


def test_a_changed_default_keeps_its_help():
    rate = describe_options(Child)["rate"]
    assert (rate.typed_default, rate.help, rate.high) == ("0.1", "how fast", 1)
