"""`nativelang stack`."""

import argparse

from nativelang.cli.flags.common import add_out_flags, keywords
from nativelang.cli.flags.method import add_set_flag, options_help, set_values
from nativelang.core.options import build_options
from nativelang.stacking.ensemble.meta import MetaOptions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flag = parser.add_argument
    flag("scores", nargs="+", metavar="SCORES", help="per member: a results folder, or a table of scores")
    add_out_flags(parser, "the folder for the results")
    flag("--test", nargs="+", default=[], metavar="SCORES", help="measure on these, one per member, in order")
    flag("--folds", type=int, default=5, metavar="N", help="if the scores have none (default: 5)")
    flag("--seed", type=int, default=0, help="for folds and training (default: 0)")
    add_set_flag(parser)
    parser.epilog = options_help({"the stack": MetaOptions})


def run(args: argparse.Namespace) -> None:
    from nativelang.cli.terminal import print_result
    from nativelang.evaluation.stack_scores import stack_files

    options = build_options(MetaOptions, set_values(args), "The stack")
    own = keywords(args, "test", "folds", "seed", "overwrite")
    result = stack_files(args.scores, args.out, options, **own)
    print_result(result.metrics, args.out)
    print("A stack of score files cannot label new text. For that, use train --method stack.")
