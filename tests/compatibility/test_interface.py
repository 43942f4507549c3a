"""A program written against a release keeps working: nothing that it could use is gone or has changed."""

import json
from pathlib import Path

import pytest
from support.interface import interface

RECORDS = sorted(Path(__file__).parent.glob("format-*/interface.json"))


@pytest.fixture(scope="module")
def current():
    return interface()


@pytest.fixture(params=RECORDS, ids=lambda record: record.parent.name)
def released(request):
    return json.loads(request.param.read_text(encoding="utf-8"))


@pytest.mark.parametrize("kind", ["commands", "scripts"])
def test_every_flag_takes_what_it_took(kind, released, current):
    for command, flags in released[kind].items():
        for name, was in flags.items():
            now, place = current[kind][command].get(name), f"{command} {name}"
            assert now, f"{place} is gone"
            made_optional = was["values"] is None and now["values"] == "?"
            assert made_optional or now["values"] == was["values"], place
            assert (now["repeats"], now["default"]) == (was["repeats"], was["default"]), place
            assert now["choices"] is None or set(was["choices"] or ["anything"]) <= set(now["choices"]), place
        required = {name for name, flag in current[kind][command].items() if flag["required"]}
        assert required <= {name for name, flag in flags.items() if flag["required"]}, command


def test_every_method_keeps_its_options(released, current):
    for method, options in released["methods"].items():
        assert set(options) <= set(current["methods"][method]), method


def test_every_public_name_keeps_its_parameters(released, current):
    for name, parameters in released["python"].items():
        now = current["python"][name]
        assert {key: now.get(key) for key in parameters} == parameters, name
        assert [key for key in now.keys() - parameters if now[key]["default"] == "required"] == [], name
