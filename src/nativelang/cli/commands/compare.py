"""`nativelang compare`."""

import argparse
import json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "scores", nargs=2, metavar="SCORES", help="a results folder, its score file, or a table of scores"
    )
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")


def run(args: argparse.Namespace) -> None:
    from nativelang.core.scores.loading import load_scores
    from nativelang.evaluation.comparison import FORMAT_VERSION, compare, comparison_report

    first, second = map(load_scores, args.scores)
    result = compare(first, second, args.scores)
    stored = {"format_version": FORMAT_VERSION, **result}
    print(json.dumps(stored, indent=1) if args.json else comparison_report(result))
