"""`nativelang compare`."""

import argparse
import json

import nativelang


def add_arguments(parser: argparse.ArgumentParser) -> None:
    help = "a results folder, its score file, or a table of scores or of labels (id, prediction)"
    parser.add_argument("scores", nargs=2, metavar="SCORES", help=help)
    parser.add_argument("more", nargs="*", default=[], metavar="MORE", help="any number of other systems")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")


def run(args: argparse.Namespace) -> None:
    from nativelang.metrics.comparison import comparison_report

    metrics = nativelang.compare(*args.scores, *args.more).metrics
    print(json.dumps(metrics, indent=1) if args.json else comparison_report(metrics))
