"""`nativelang compare`."""

import argparse
import json

import nativelang


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "scores", nargs=2, metavar="SCORES", help="a results folder, its score file, or a table of scores"
    )
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")


def run(args: argparse.Namespace) -> None:
    from nativelang.evaluation.comparison import comparison_report

    metrics = nativelang.compare(*args.scores).metrics
    print(json.dumps(metrics, indent=1) if args.json else comparison_report(metrics))
