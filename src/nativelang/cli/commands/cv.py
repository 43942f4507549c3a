"""`nativelang cv`."""

import argparse

import nativelang
from nativelang.cli.flags.common import keywords, user_path
from nativelang.cli.flags.data import data_keywords
from nativelang.cli.flags.method import add_extra_flag, add_training_arguments, plan_keywords
from nativelang.core.progress import is_main_process


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_training_arguments(parser, "the folder for the results")
    parser.add_argument("--folds", type=int, default=5, metavar="N", help="how many folds (default: 5)")
    parser.add_argument("--folds-file", type=user_path, metavar="F", help="use the folds.json of another run")
    parser.add_argument(
        "--fold", type=int, action="append", default=[], metavar="K", help="run only this fold, from 0"
    )
    add_extra_flag(parser)


def run(args: argparse.Namespace) -> None:
    from nativelang.cli.terminal import print_result

    own = keywords(
        args, "folds", "folds_file", "fold", "extra", "calibrate_on", "target", "out", "resume", "overwrite"
    )
    result = nativelang.cross_validate(args.data, **own, **plan_keywords(args), **data_keywords(args))
    if is_main_process():
        print_result(result.metrics, args.out)
