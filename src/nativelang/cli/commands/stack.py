"""`nativelang stack`."""

import argparse

from nativelang.cli.flags.common import add_out_flags
from nativelang.cli.flags.method import set_values
from nativelang.core.options import build_options, describe_options
from nativelang.stacking.ensemble.meta import MetaOptions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "scores",
        nargs="+",
        metavar="SCORES",
        help="per member: a results folder, score file or table of scores",
    )
    add_out_flags(parser, "the folder for the results")
    parser.add_argument(
        "--test",
        nargs="+",
        default=[],
        metavar="SCORES",
        help="learn from SCORES and measure on these, in order",
    )
    parser.add_argument(
        "--folds", type=int, default=5, metavar="N", help="if the scores have none (default: 5)"
    )
    parser.add_argument("--seed", type=int, default=0, help="for folds and training (default: 0)")
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="an option, listed below"
    )
    options = describe_options(MetaOptions).items()
    parser.epilog = "\n".join(["--set options:", *(f"  {f'{k}={v}':<20} {help}" for k, (v, help) in options)])


def run(args: argparse.Namespace) -> None:
    from nativelang.evaluation.text_report import text_report
    from nativelang.experiments.stack_scores import stack_files

    options = build_options(MetaOptions, set_values(args.set), "The stack")
    metrics = stack_files(
        args.scores,
        args.out,
        options,
        test=args.test,
        folds=args.folds,
        seed=args.seed,
        overwrite=args.overwrite,
    )
    print(text_report(metrics))
    print(f"The results are in {args.out}.")
    print("A stack of score files cannot label new text. For that, use train --method stack.")
