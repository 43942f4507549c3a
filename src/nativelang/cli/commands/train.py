"""`nativelang train`."""

import argparse
import shlex

import nativelang
from nativelang.cli.flags.common import (
    add_data_argument,
    add_devices_flag,
    add_out_flags,
    keywords,
)
from nativelang.cli.flags.data import add_data_flags, data_keywords
from nativelang.cli.flags.method import add_extra_flag, add_method_flags, plan_keywords
from nativelang.core.display.printable import printable
from nativelang.core.processes import is_main_process


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data_argument(parser)
    add_out_flags(parser, "the folder of the new model", resumable=True)
    add_devices_flag(parser)
    add_extra_flag(parser)
    add_method_flags(parser)
    add_data_flags(parser)


def run(args: argparse.Namespace) -> None:
    own = keywords(args, "extra", "target", "out", "resume", "overwrite")
    model = nativelang.train(args.data, **own, **plan_keywords(args), **data_keywords(args))
    if is_main_process():
        count = sum(model.training["documents"].values())
        print(f"Trained {args.method} on {count:,} documents, and saved it in {args.out}.")
        print(printable(f"It knows {', '.join(model.labels)}."))
        print(f'Try: nativelang predict {shlex.quote(str(args.out))} --text "..."')
