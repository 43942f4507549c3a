"""`nativelang predict`."""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from dataclasses import replace

from nativelang.answers.verdict import FIELDS, PredictSettings
from nativelang.cli import flags
from nativelang.cli.terminal import print_table, print_verdicts
from nativelang.core.options import describe_options
from nativelang.core.progress import log, track
from nativelang.dataset_scripts.options import ReadingOptions, SplittingOptions
from nativelang.prediction.columns import NOT_CALIBRATED, OutputColumns
from nativelang.prediction.job import BatchOptions, PredictJob, load_model
from nativelang.prediction.outputs import write_json_lines, write_predictions
from nativelang.prediction.stream import UNFAMILIAR, counting_statuses, predict_records


def predict_flags(parser: ArgumentParser) -> None:
    flags.add_model_argument(parser)
    help = "a table, document, folder, zip or corpus:PATH, or - for standard input"
    parser.add_argument("input", nargs="?", metavar="INPUT", help=help)
    parser.add_argument("--text", action="append", help="a text to label; may be repeated")
    help = ".xlsx (keeps the input's columns), .csv, .tsv, .jsonl, .json, .parquet, .html, or a folder/"
    parser.add_argument("--out", metavar="FILE", help=help)
    flags.add_options(parser, PredictJob)
    flags.add_options(parser.add_argument_group("answers"), PredictSettings)
    flags.add_options(large := parser.add_argument_group("large inputs"), BatchOptions)
    flags.add_devices_flag(large)
    flags.add_options(parser.add_argument_group("reading the data"), ReadingOptions)
    splitting = [name for name in describe_options(SplittingOptions) if name != "save_splits"]
    flags.add_options(parser.add_argument_group("splitting the data"), SplittingOptions, splitting)


def _report(job: PredictJob, statuses: Counter[str]) -> None:
    unfamiliar = statuses.pop(UNFAMILIAR, 0)
    if job.out:
        counts = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
        log.info("Wrote %s row(s) to %s (%s).", f"{statuses.total():,}", job.out, counts or "no rows")
    if unfamiliar:
        log.warning(f"{unfamiliar:,} of {statuses.total():,} text(s) are unlike the training data.")
    if statuses["uncertain"]:
        log.info("To have the likeliest L1 of an uncertain text as its label, add --min-confidence 0.")


def _predict_in_one_go(job: PredictJob) -> OutputColumns:
    columns = job.columns()
    statuses: Counter[str] = Counter()
    rows = predict_records(job.identifier, job.records(), job.settings, job.by_author)
    rows = counting_statuses(rows, statuses)
    if job.out:
        write_predictions(track(rows, "Predicting"), columns, job.out, job.overwrite)
    elif not sys.stdout.isatty():
        write_json_lines(rows, columns, sys.stdout)
    elif job.settings.explain:
        from nativelang.cli.highlights import print_explanations

        print_explanations(rows, columns)
    elif job.input or job.keep_columns or job.top or columns.fields != FIELDS:
        print_table(rows, columns)
    else:
        print_verdicts(job.identifier, [prediction for _, prediction in rows])
        vital = (*job.identifier.destinations, NOT_CALIBRATED)
        return replace(columns, notes=[note for note in columns.notes if note in vital])
    _report(job, statuses)
    return columns


def predict(args: Namespace) -> None:
    out = flags.user_path(args.out) if args.out else None
    job = flags.read_options(
        args,
        PredictJob,
        out=out,
        to_folder=out is not None and (args.out.endswith(("/", os.sep)) or not out.suffix),
        settings=flags.read_options(args, PredictSettings),
        batch=flags.read_options(args, BatchOptions),
        reading=flags.data_options(args),
    )
    job.check()
    load_model.cache_clear()  # an earlier command of this process may have had another model there
    flags.build_if_needed(args)
    if job.in_shards:
        from nativelang.prediction.batch import predict_batch

        columns, statuses = predict_batch(job)
        _report(job, statuses)
    else:
        columns = _predict_in_one_go(job)
    for note in columns.notes:
        log.info(note)
