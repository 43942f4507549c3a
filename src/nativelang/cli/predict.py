"""`nativelang predict`, and how its answers are shown at a terminal."""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from nativelang.answers.explanation import layered
from nativelang.answers.verdict import FIELDS, Prediction, PredictSettings, say
from nativelang.cli import flags
from nativelang.core import log, track
from nativelang.core.display import macros, printable_lines, table_lines
from nativelang.core.options import describe_options
from nativelang.core.progress import world_size
from nativelang.dataset_scripts.options import ReadingOptions, SplittingOptions
from nativelang.identifier import Identifier
from nativelang.llm.method import say_cost
from nativelang.prediction.columns import OutputColumns
from nativelang.prediction.job import BatchOptions, PredictJob, load_model
from nativelang.prediction.outputs import write_json_lines, write_predictions
from nativelang.prediction.report import Reporter
from nativelang.prediction.stream import PredictedRow, first_rows
from nativelang.readers import Record

_ROWS_FOR_WIDTH = 200
_ROWS_FOR_COLUMNS = 20_000
_OWN_WIDTH = 24  # of the input's own cells
_WIDEST = 120  # of an explanation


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


def _cells(record: Record, prediction: Prediction, columns: OutputColumns) -> list[str]:
    own = (" ".join(record.cells.get(name, "")[:200].split()) for name in columns.own or ())
    cells = [cell if len(cell) <= _OWN_WIDTH else f"{cell[:_OWN_WIDTH]}…" for cell in own]
    likeliest = say("likeliest", prediction, columns.top)
    cells += [prediction.id, prediction.status, prediction.label or "-", likeliest]
    return [*cells, *(say(name, prediction) or "-" for name in columns.extras), say("remarks", prediction)]


def _print_table(rows: Iterable[PredictedRow], columns: OutputColumns) -> None:
    """Rows are printed as they come, so the first ones set the columns and their widths."""
    if columns.keep:
        first, rows = first_rows(rows, _ROWS_FOR_COLUMNS)
        columns = columns.fitted([record for record, _ in first])
    header = [*(columns.own or {}).values(), "id", "status", "label", "likeliest L1s"]
    header += [*columns.extras, "doubt"]
    for line in table_lines(header, (_cells(*row, columns) for row in rows), measured=_ROWS_FOR_WIDTH):
        print(line)


def print_verdicts(identifier: Identifier, predictions: Sequence[Prediction]) -> None:
    """Each answer in words, and then the first sentence of the model's caution."""
    print(printable_lines("\n\n".join(say("verdict", one) for one in predictions)))
    if identifier.caution:
        print(printable_lines("".join(identifier.caution.partition(". ")[:2]).strip()))


def _print_explanations(rows: Iterable[PredictedRow], columns: OutputColumns) -> None:
    """Rich wraps the lines, and suits the template's colours to the terminal."""
    from rich.console import Console  # other commands need not wait for it
    from rich.text import Text

    console, kind = Console(), None
    shown = macros("cli", "explained.txt.jinja", say=say, layered=layered)
    for record, prediction in rows:
        lines = shown.explained(record.document["text"] or "", prediction, columns.extras)
        console.print(Text.from_ansi(lines.rstrip("\n")), width=_WIDEST, end="\n\n")
        kind = prediction.explanation.kind if prediction.explanation else kind
    if kind:
        console.print(Text.from_ansi(shown.legend(kind)), width=_WIDEST)


def _report(job: PredictJob, statuses: Counter[str]) -> None:
    unfamiliar = statuses.pop("unfamiliar", 0)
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
    rows = job.predict(job.records(), statuses)
    if job.out:
        name, paths = Path(job.model).name, [job.file] if job.file else []
        reporter = Reporter(job.identifier, job.settings, job.by_author, name, paths)
        write_predictions(
            track(rows, "Predicting"), replace(columns, reporter=reporter), job.out, job.overwrite
        )
    elif not sys.stdout.isatty():
        write_json_lines(rows, columns, sys.stdout)
    elif job.settings.explain:
        _print_explanations(rows, columns)
    elif job.input or job.keep_columns or job.top or columns.fields != FIELDS:
        _print_table(rows, columns)
    else:
        print_verdicts(job.identifier, [prediction for _, prediction in rows])
        return replace(columns, notes=say("vital_notes", job.identifier).splitlines())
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
        data=flags.data_options(args),
    )
    job.check()
    load_model.cache_clear()  # an earlier command of this process may have had another model there
    flags.build_if_needed(args)
    if job.file and not job.file.is_fifo() and world_size() == 1:  # a pipe can be read only once
        model = job.identifier.with_candidates(job.settings.candidates)
        lengths = (len(row.document["text"] or "") for row in job.records())
        say_cost(model.method.options, lengths, model.labels)
    if job.in_shards:
        from nativelang.prediction.batch import predict_batch

        columns, statuses = predict_batch(job)
        _report(job, statuses)
    else:
        columns = _predict_in_one_go(job)
    for note in columns.notes:
        log.info(note)
