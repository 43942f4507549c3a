"""`nativelang predict`."""

from __future__ import annotations

import argparse
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from nativelang.cli.answer_flags import add_answer_flags, predict_settings
from nativelang.cli.data_flags import add_data_flags, data_options
from nativelang.cli.flags import user_path
from nativelang.core.errors import InputError
from nativelang.core.progress import log, track

if TYPE_CHECKING:
    from nativelang.workflows.prediction import Result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", metavar="MODEL", help="a saved model's folder, or a Hub id: owner/name@revision"
    )
    parser.add_argument("input", nargs="?", metavar="INPUT", help="a table, text file, folder or corpus:PATH")
    parser.add_argument("--text", action="append", help="a text to label; may be repeated")
    parser.add_argument(
        "--out",
        type=user_path,
        metavar="FILE",
        help=".xlsx (which keeps the input's columns), .csv, .tsv, .jsonl, .json or .parquet",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier result")
    add_answer_flags(parser)
    add_data_flags(parser, filters=False)


def _counted(results: Iterable[Result], statuses: Counter[str]) -> Iterator[Result]:
    for result in results:
        statuses[result[1].status] += 1
        yield result


def run(args: argparse.Namespace) -> None:
    from dataclasses import replace

    from nativelang.cli.terminal import print_table, printable
    from nativelang.identifier import Identifier
    from nativelang.workflows.layout import layout_for
    from nativelang.workflows.outputs import check_output, write_json_lines, write_predictions
    from nativelang.workflows.prediction import input_records, predict_records, text_records

    if (args.input is None) == (args.text is None):
        raise InputError('There must be one source of texts. Give either a file, or --text "...".')
    if args.out:
        check_output(args.out, args.overwrite, None if args.text else user_path(args.input))
    settings = predict_settings(args)
    identifier = Identifier.from_pretrained(args.model)
    data = replace(data_options(args), min_words=1, cleaning=identifier.preprocessing.cleaning)
    records = text_records(args.text) if args.text else input_records(args.input, data)
    results = predict_records(identifier, records, settings, args.by_author)
    layout = layout_for(identifier, settings, args.by_author)
    if args.out:
        statuses: Counter[str] = Counter()
        write_predictions(_counted(track(results, "Predicting"), statuses), layout, args.out, args.overwrite)
        tally = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
        log.info("Wrote %s row(s) to %s (%s).", f"{statuses.total():,}", args.out, tally or "no rows")
    elif sys.stdout.isatty():
        print_table((prediction for _, prediction in results), layout)
    else:
        write_json_lines(results, layout, sys.stdout)
    for note in layout.notes:
        log.info(printable(note))
