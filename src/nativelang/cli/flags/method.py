"""The flags that choose a method and its options."""

from __future__ import annotations

import argparse
import textwrap
from typing import TYPE_CHECKING

from nativelang.cli.flags.target import add_target_flags, chosen_adaptation
from nativelang.cli.flags.target import load_target as load_target
from nativelang.core.errors import InputError
from nativelang.core.options import describe_options
from nativelang.core.registry import DEFAULT_METHOD, METHODS, method_class

if TYPE_CHECKING:
    from nativelang.dataset_scripts.load import DataOptions
    from nativelang.training.fit import Plan


def add_method_flags(parser: argparse.ArgumentParser, default: str = DEFAULT_METHOD) -> None:
    group = parser.add_argument_group("method")
    group.add_argument(
        "--method", default=default, metavar="M", help=f"{', '.join(METHODS)} (default: {default})"
    )
    group.add_argument("--model", metavar="CHECKPOINT", help="the pretrained model of a transformer method")
    group.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="an option, listed below"
    )
    group.add_argument("--mask", action="store_true", help="hide names, places, nationalities and languages")
    group.add_argument("--seed", type=int, default=0, help="for splits and training (default: 0)")
    add_target_flags(parser)
    parser.epilog = _options_help()


def _options_help() -> str:
    """Every method's options. One that an earlier method has already explained shows only its default."""
    sections, explained = [], set()
    for name in METHODS:
        lines, repeated = [f"--set options of {name}:"], []
        for key, (default, help) in describe_options(method_class(name).options_class).items():
            if (key, help) in explained:
                repeated.append(f"{key}={default}")
            else:
                lines.append(f"  {f'{key}={default}':<28} {help}")
            explained.add((key, help))
        lines += textwrap.wrap("  ".join(repeated), 100, initial_indent="  ", subsequent_indent="  ")
        sections.append("\n".join(lines))
    return "\n\n".join(sections).replace("%(", "%%(")


def set_values(settings: list[str]) -> dict[str, str]:
    values = {}
    for setting in settings:
        key, equals, value = setting.partition("=")
        if not equals:
            raise InputError(f"--set {setting} has no value. Write it as --set {key}=VALUE.")
        values[key.strip()] = value
    return values


def option_values(args: argparse.Namespace) -> dict[str, str]:
    """The method's options, from --set and --model."""
    values = set_values(args.set)
    if args.model is not None:
        if "model" not in describe_options(method_class(args.method).options_class):
            raise InputError(
                f"Method {args.method} uses no checkpoint. Drop --model, or add --method classifier."
            )
        values["model"] = args.model
    return values


def make_plan(args: argparse.Namespace, data: DataOptions) -> Plan:
    from nativelang.identifier import Preprocessing
    from nativelang.training.fit import Plan

    preprocessing = Preprocessing(data.cleaning, args.mask)
    return Plan(
        args.method, option_values(args), args.seed, preprocessing, adaptation=chosen_adaptation(args)
    )
