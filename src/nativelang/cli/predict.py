"""`nativelang predict`."""

import argparse
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from nativelang.cli.data_flags import add_data_flags, data_options
from nativelang.cli.flags import positive, user_path
from nativelang.core.errors import InputError
from nativelang.core.progress import log, track

if TYPE_CHECKING:
    from nativelang.identifier import Prediction


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a saved model")
    parser.add_argument("input", nargs="?", metavar="INPUT", help="a table, text file, folder or corpus:PATH")
    parser.add_argument("--text", action="append", help="a text to label; may be repeated")
    parser.add_argument("--out", type=user_path, metavar="FILE", help=".csv, .tsv, .jsonl, .json or .parquet")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier result")
    parser.add_argument(
        "--min-words", type=positive, default=10, metavar="N", help="shorter texts get no label"
    )
    add_data_flags(parser)


def _counted(predictions: "Iterable[Prediction]", statuses: Counter[str]) -> "Iterator[Prediction]":
    for prediction in predictions:
        statuses[prediction.status] += 1
        yield prediction


def run(args: argparse.Namespace) -> None:
    from nativelang.cli.terminal import print_table
    from nativelang.identifier import Identifier
    from nativelang.workflows.outputs import check_output, write_json_lines, write_predictions
    from nativelang.workflows.prediction import input_records, predict_records

    if (args.input is None) == (args.text is None):
        raise InputError('There must be one source of texts. Give either a file, or --text "...".')
    if args.out:
        check_output(args.out, args.overwrite)
    identifier = Identifier.from_pretrained(args.model)
    predictions: Iterable[Prediction]
    if args.text is not None:
        predictions = identifier.predict(args.text, min_words=args.min_words)
    else:
        records = input_records(args.input, data_options(args))
        predictions = (pair[1] for pair in predict_records(identifier, records, min_words=args.min_words))
    if args.out:
        statuses: Counter[str] = Counter()
        counted = _counted(track(predictions, "Predicting"), statuses)
        write_predictions(counted, identifier.labels, args.out, args.overwrite)
        tally = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
        log.info("Wrote %s row(s) to %s (%s).", f"{statuses.total():,}", args.out, tally or "no rows")
    elif sys.stdout.isatty():
        print_table(predictions, identifier.labels)
    else:
        write_json_lines(predictions, sys.stdout)
