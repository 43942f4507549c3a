"""`nativelang predict`."""

from __future__ import annotations

import argparse
import sys
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from nativelang.cli.flags.answers import add_answer_flags, predict_settings
from nativelang.cli.flags.batch import FileOrFolder, add_batch_flags, batch_for
from nativelang.cli.flags.common import add_model_argument, build_if_needed, positive, user_path
from nativelang.cli.flags.data import add_data_flags, data_options
from nativelang.core.errors import InputError
from nativelang.core.progress import log, track

if TYPE_CHECKING:
    from nativelang.answers.verdict import PredictSettings
    from nativelang.prediction.columns import OutputColumns
    from nativelang.prediction.stream import Result
    from nativelang.readers import Record


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument(
        "input",
        nargs="?",
        metavar="INPUT",
        help="a table, document, folder, zip or corpus:PATH, or - for standard input",
    )
    parser.add_argument("--text", action="append", help="a text to label; may be repeated")
    parser.add_argument(
        "--out",
        action=FileOrFolder,
        metavar="FILE",
        help=".xlsx (keeps the input's columns), .csv, .tsv, .jsonl, .json, .parquet, .html, or a folder/",
    )
    parser.add_argument("--keep-columns", action="store_true", help="write the input's own columns too")
    parser.add_argument("--top", type=positive, metavar="N", help="give only the N likeliest L1s, in order")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier result")
    parser.add_argument("--int8", action="store_true", help="run a transformer classifier faster, on the CPU")
    add_answer_flags(parser)
    add_batch_flags(parser)
    add_data_flags(parser, filters=False)


def _records(args: argparse.Namespace) -> Iterable[Record]:
    from nativelang.prediction.stream import input_records, text_records

    if args.text:
        return text_records(args.text)
    # The model cleans the texts itself, and --min-words is its limit here, not a filter on rows.
    return input_records(args.input, replace(data_options(args), min_words=1, cleaning="none"))


def _report(statuses: Counter[str], out: Path | None) -> None:
    from nativelang.prediction.stream import UNFAMILIAR

    unfamiliar = statuses.pop(UNFAMILIAR, 0)
    if out:
        tally = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
        log.info("Wrote %s row(s) to %s (%s).", f"{statuses.total():,}", out, tally or "no rows")
    if unfamiliar:
        log.warning(f"{unfamiliar:,} of {statuses.total():,} text(s) are unlike the training data.")
    if statuses["uncertain"]:
        log.info("To have the likeliest L1 of an uncertain text as its label, add --min-confidence 0.")


def _predict_in_one_go(args: argparse.Namespace, settings: PredictSettings) -> OutputColumns:
    from nativelang.answers.verdict import FIELDS
    from nativelang.cli.terminal import print_table, print_verdicts
    from nativelang.identifier import Identifier
    from nativelang.prediction.columns import NOT_CALIBRATED, fit_columns, output_columns
    from nativelang.prediction.outputs import write_json_lines, write_predictions
    from nativelang.prediction.stream import counting_statuses, predict_records

    identifier = Identifier.from_pretrained(args.model, int8=args.int8)
    identifier = identifier.masking() if args.mask else identifier
    statuses: Counter[str] = Counter()
    results: Iterable[Result] = predict_records(identifier, _records(args), settings, args.by_author)
    results = counting_statuses(results, statuses)
    columns = output_columns(identifier, settings, args.by_author, args.keep_columns, args.top)
    needs_columns = args.out or args.keep_columns or args.top or columns.fields != FIELDS
    if args.text and sys.stdout.isatty() and not needs_columns:
        print_verdicts(identifier, [prediction for _, prediction in results])
        vital = (*identifier.destinations, NOT_CALIBRATED)
        return replace(columns, notes=[note for note in columns.notes if note in vital])
    if args.keep_columns and not args.out:
        results, columns = fit_columns(results, columns)
    if args.out:
        write_predictions(track(results, "Predicting"), columns, args.out, args.overwrite)
    elif sys.stdout.isatty() and settings.explain:
        from nativelang.cli.highlights import print_explanations

        print_explanations(results)
    elif sys.stdout.isatty():
        print_table(results, columns)
    else:
        write_json_lines(results, columns, sys.stdout)
    _report(statuses, args.out)
    return columns


def run(args: argparse.Namespace) -> None:
    from nativelang.prediction.outputs import check_output

    if (args.input is None) == (args.text is None):
        raise InputError('There must be one source of texts. Give either a file, or --text "...".')
    settings = predict_settings(args)
    batch = batch_for(args, settings, row_by_row=not args.by_author)
    if args.out and not args.to_folder:
        check_output(args.out, args.overwrite or args.resume, None if args.text else user_path(args.input))
    build_if_needed(args)
    if batch:
        from nativelang.prediction.batch import predict_batch

        columns, statuses = predict_batch(batch, _records(args))
        _report(statuses, args.out)
    else:
        columns = _predict_in_one_go(args, settings)
    for note in columns.notes:
        log.info(note)
