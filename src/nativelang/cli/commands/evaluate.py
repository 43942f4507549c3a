"""`nativelang evaluate`."""

import argparse

import nativelang
from nativelang.cli.flags.common import (
    add_data_argument,
    add_model_argument,
    add_out_flags,
    build_if_needed,
    keywords,
)
from nativelang.cli.flags.data import add_data_flags, data_keywords
from nativelang.cli.flags.method import add_target_flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    add_data_argument(parser)
    add_out_flags(parser, "the folder for the results")
    parser.add_argument(
        "--mask", action="store_true", help="also measure with names and places masked (an LLM: only so)"
    )
    add_target_flags(parser, saved_model=True)
    add_data_flags(parser)


def run(args: argparse.Namespace) -> None:
    from nativelang.cli.terminal import print_result

    build_if_needed(args)
    own = keywords(args, "mask", "target", "adapt", "target_mix", "out", "overwrite")
    print_result(nativelang.evaluate(args.model, args.data, **own, **data_keywords(args)).metrics, args.out)
