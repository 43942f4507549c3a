"""What programs are written against: the commands' flags, the methods' options and the public signatures."""

import argparse
import dataclasses
import inspect
import json
import runpy
from contextlib import suppress
from importlib import import_module
from unittest import mock

import nativelang
from nativelang.cli.main import COMMANDS, main
from nativelang.core.registry import METHODS, method_options

SCRIPTS = ("train_cls", "train_dann", "train_lm", "train_mlm")


class _Captured(Exception):
    pass


def _parser(start):
    """The parser that `start` builds, caught as it is about to parse."""
    found = []

    def capture(parser, *_):
        found.append(parser)
        raise _Captured

    with mock.patch.object(argparse.ArgumentParser, "parse_known_args", capture), suppress(_Captured):
        start()
    return found[0]


def _command(name):
    (commands,) = (action for action in _parser(lambda: main([name]))._actions if action.dest == "command")
    return commands.choices[name]


def _script(name):
    path = import_module("nativelang.trainers").__path__[0]
    return _parser(lambda: runpy.run_path(f"{path}/{name}.py", run_name="__main__"))


def _flags(parser):
    positional = [action for action in parser._actions if not action.option_strings]
    return {
        name: {
            "values": action.nargs,
            "required": action.required,
            "repeats": isinstance(action, argparse._AppendAction),
            "choices": action.choices and list(action.choices),
            "default": action.default,
        }
        for action in parser._actions
        for name in action.option_strings or [f"argument {positional.index(action) + 1}"]
        if action.dest != "help"
    }


def _parameters(function):
    return {
        name: {
            "position": None if one.kind in (one.KEYWORD_ONLY, one.VAR_KEYWORD) else position,
            "default": "required" if one.default is one.empty else repr(one.default),
        }
        for position, (name, one) in enumerate(inspect.signature(function).parameters.items())
        if one.kind != one.VAR_POSITIONAL  # no caller has to give any
    }


def _python():
    found = {}
    for name in nativelang.__all__:
        value = getattr(nativelang, name)
        found[name] = (
            _parameters(value) if inspect.isfunction(value) or dataclasses.is_dataclass(value) else {}
        )
        for attribute in vars(value) if inspect.isclass(value) else ():
            if not attribute.startswith("_"):
                member = getattr(value, attribute)
                found[f"{name}.{attribute}"] = _parameters(member) if callable(member) else {}
    return found


def interface():
    """As JSON, by the kind of thing and then by its name."""
    described = {
        "commands": {name: _flags(_command(name)) for name in COMMANDS},
        "scripts": {name: _flags(_script(name)) for name in SCRIPTS},
        "methods": {name: sorted(dataclasses.asdict(method_options(name, {}))) for name in METHODS},
        "python": _python(),
    }
    return json.loads(json.dumps(described, default=str))
