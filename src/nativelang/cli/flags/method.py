"""The flags that choose a method, its options and its adaptation. They fill the fields of a Plan."""

from __future__ import annotations

import argparse
import textwrap
from functools import partial
from typing import TYPE_CHECKING, Any

from nativelang.answers.shift import MODES
from nativelang.cli.flags.common import add_data_argument, add_devices_flag, add_out_flags, shares
from nativelang.cli.flags.data import add_data_flags
from nativelang.core.errors import InputError
from nativelang.core.options import describe_options
from nativelang.fitting.plan import PLAN_KEYS, Plan, make_plan
from nativelang.methods.registry import (
    DEFAULT_METHOD,
    METHODS,
    chosen_method_class,
    method_class,
    method_names,
)

if TYPE_CHECKING:
    from nativelang.dataset_scripts.options import DataOptions


def add_set_flag(parser: argparse.ArgumentParser | argparse._ArgumentGroup) -> None:
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="an option, listed below"
    )


def add_target_flags(parser: argparse.ArgumentParser, saved_model: bool = False) -> None:
    flag = parser.add_argument_group("adaptation").add_argument
    flag("--target", metavar="DATA", help="unlabelled texts to adapt to")
    if saved_model:
        help = "shift without --target adapts to DATA's own texts; none drops the model's shift"
    else:
        help = "how scores are corrected for the target (default: shift; none for adversarial and distilled)"
    flag("--adapt", choices=[mode for mode in MODES if not (saved_model and mode == "self-train")], help=help)
    help = "the L1s' shares or counts in it (default: estimated)"
    flag("--target-mix", type=partial(shares, unstated="1"), metavar="A=N,B=N", help=help)


def add_extra_flag(parser: argparse.ArgumentParser) -> None:
    help = "more training data, never tested on, of any L1s; may be repeated; try imitated:, or none"
    parser.add_argument("--extra", action="append", metavar="DATA", help=help)
    help = "labelled real texts by other writers, to set the probabilities on; may be repeated"
    parser.add_argument("--calibrate-on", action="append", metavar="DATA", help=help)


def add_method_flags(parser: argparse.ArgumentParser, default: str = DEFAULT_METHOD) -> None:
    group = parser.add_argument_group("method")
    help = f"{', '.join(method_names())}, or module:name of a scikit-learn estimator (default: {default})"
    group.add_argument("--method", default=default, metavar="M", help=help)
    group.add_argument("--model", metavar="CHECKPOINT", help="the pretrained model, or the name of an llm")
    add_set_flag(group)
    help = "hide names, places, nationalities and languages (default: only with --native)"
    group.add_argument("--mask", action=argparse.BooleanOptionalAction, help=help)
    help = "neutral reads curly quotes, line breaks, HTML, capitals and headings as plain text (the default)"
    group.add_argument("--typography", choices=("neutral", "kept"), help=help)
    help = "train on several corpora as on one, though a genre or task may then stand for an L1"
    group.add_argument("--pool-corpora", action="store_true", help=help)
    group.add_argument("--seed", type=int, default=0, help="for splits and training (default: 0)")
    add_target_flags(parser)
    parser.epilog = options_help({name: method_class(name).options_class for name in METHODS})


def add_training_arguments(parser: argparse.ArgumentParser, out: str, default: str = DEFAULT_METHOD) -> None:
    """What train, cv and tune share. `out` describes the folder that the command writes."""
    add_data_argument(parser)
    add_out_flags(parser, out, resumable=True)
    add_devices_flag(parser)
    add_method_flags(parser, default)
    add_data_flags(parser)


def options_help(classes: dict[str, type]) -> str:
    """The options of each. One that an earlier section has already explained shows only its default."""
    sections, explained = [], set()
    for name, options_class in classes.items():
        lines, repeated = [f"--set options of {name}:"], []
        for key, (default, help) in describe_options(options_class).items():
            if (key, help) in explained:
                repeated.append(f"{key}={default}")
            else:
                lines.append(f"  {f'{key}={default}':<28} {help}")
            explained.add((key, help))
        lines += textwrap.wrap("  ".join(repeated), 100, initial_indent="  ", subsequent_indent="  ")
        sections.append("\n".join(lines))
    return "\n\n".join(sections).replace("%(", "%%(")


def set_values(args: argparse.Namespace) -> dict[str, str]:
    """The options from --set and --model."""
    values = {}
    for setting in args.set:
        key, equals, value = setting.partition("=")
        if not equals:
            raise InputError(f"--set {setting} has no value. Write it as --set {key}=VALUE.")
        values[key.strip()] = value
    return values if getattr(args, "model", None) is None else values | {"model": args.model}


def plan_keywords(args: argparse.Namespace) -> dict[str, Any]:
    if args.model and args.method == "llm":  # the name of a server's model is no checkpoint
        args.set, args.model = [*args.set, f"name={args.model}"], None
    if args.model and "model" not in describe_options(chosen_method_class(args.method).options_class):
        raise InputError(
            f"Method {args.method} uses no checkpoint. Drop --model, or add --method classifier."
        )
    return {key: set_values(args) if key == "options" else getattr(args, key) for key in PLAN_KEYS}


def plan_of(args: argparse.Namespace, data: DataOptions) -> Plan:
    return make_plan(data, args.target is not None, **plan_keywords(args))
