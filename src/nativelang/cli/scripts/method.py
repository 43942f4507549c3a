"""The command line of the `trainers/train_*.py` scripts: ours, plus any TrainingArguments flag."""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any

from nativelang.cli.flags import add_data_flags, data_options, options_help, user_path
from nativelang.cli.launch import quieten_torch
from nativelang.cli.main import guarded
from nativelang.cli.publishing import add_publishing_flags
from nativelang.cli.scripts.push import ScriptPush
from nativelang.cli.training import add_extra_flag, add_method_flags, plan_of
from nativelang.core.errors import InputError, suggest
from nativelang.core.progress import is_main_process
from nativelang.methods.registry import method_class
from nativelang.storage.cache import caching_texts
from nativelang.storage.files import work_folder
from nativelang.storage.resuming import check_run

# These flags have an option of the same meaning, which is what a saved model records.
_AS_OPTIONS = {"learning_rate": "learning_rate", "num_train_epochs": "epochs"}


def script_parser(description: str, name: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=f"{description}\nAny flag of transformers' TrainingArguments is accepted too.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    flag = parser.add_argument
    flag("--data", nargs="+", required=True, help="a table, folder, Hub dataset or corpus:PATH")
    out, help = f"runs/{name}", "a new folder (default: %(default)s)"
    flag("--output_dir", "--out", dest="out", default=out, type=user_path, metavar="DIR", help=help)
    flag("--overwrite", "--overwrite_output_dir", action="store_true", help="replace a result")
    flag("--resume", action="store_true", help="go on with an interrupted run")
    add_publishing_flags(parser.add_argument_group("with --push_to_hub [--hub_model_id REPO_ID]"))
    return parser


def _parse_training_flags(words: Sequence[str]) -> dict[str, Any]:
    """Only the flags that were given, so that the rest keep our defaults and not the library's."""
    from transformers import HfArgumentParser

    from nativelang.trainers.common.arguments import BaseArguments

    parser = HfArgumentParser(BaseArguments, allow_abbrev=False, add_help=False, exit_on_error=False)
    unset = object()
    names = vars(parser.parse_args([]))
    try:
        given, unknown = parser.parse_known_args(words, argparse.Namespace(**dict.fromkeys(names, unset)))
    except argparse.ArgumentError as error:
        raise InputError(f"Bad {error}. Correct that flag.") from None
    if unknown:
        remedy = suggest(unknown[0].partition("=")[0], [f"--{name}" for name in names])
        remedy = remedy if remedy.startswith("Did") else "See --help, and transformers' TrainingArguments."
        raise InputError(f"There is no flag {unknown[0]}. {remedy}")
    return {name: value for name, value in vars(given).items() if value is not unset}


def training_flags(args: argparse.Namespace, words: Sequence[str]) -> dict[str, Any]:
    """The TrainingArguments among `words`. Those that have a flag of ours are moved into `args`."""
    quieten_torch()
    flags = _parse_training_flags(words)
    if "ddp_timeout" in flags:
        from nativelang.trainers.common.hardware import process_state

        process_state(timeout=timedelta(seconds=flags["ddp_timeout"]))
    args.set += [f"{option}={flags.pop(name)}" for name, option in _AS_OPTIONS.items() if name in flags]
    if (checkpoint := flags.pop("resume_from_checkpoint", "false")).lower() != "false":
        if checkpoint.lower() != "true" and work_folder(args.out) not in Path(checkpoint).resolve().parents:
            raise InputError(
                f"{checkpoint} is not a checkpoint of {args.out}. Pass --resume with the --output_dir of "
                "the interrupted run, or start from those weights with --model."
            )
        args.resume = True
    return flags


@caching_texts(keep=True)
def _run(args: argparse.Namespace, other_words: Sequence[str]) -> None:
    from nativelang.evaluation.cross_validate import FOLD_SCORES, train_on_fold
    from nativelang.fitting.adapt import load_target
    from nativelang.fitting.extra import load_with_extra
    from nativelang.fitting.train import train
    from nativelang.metrics.text_report import text_report
    from nativelang.splits.folds import read_folds
    from nativelang.storage.manifest import MANIFEST

    if (args.folds_file is None) != (args.fold is None):
        raise InputError("--folds-file and --fold go together. Give both; `nativelang cv` writes folds.json.")
    flags = training_flags(args, other_words)
    push = ScriptPush.from_flags(args, flags)
    data = data_options(args)
    plan = replace(plan_of(args, data), training_arguments=flags)
    args.overwrite = check_run(args.out, MANIFEST, args.resume, args.overwrite)
    documents, extra = load_with_extra(
        args.data, args.extra, args.calibrate_on, data, "cv" if args.folds_file else "train", plan
    )
    shared = {"target": load_target(args.target, data), "resume": args.resume, "overwrite": args.overwrite}
    push.check_writers(documents)
    push.check_rights([documents, shared["target"], extra and extra.documents], plan.options)
    if args.folds_file:
        documents, folds = read_folds(documents, args.folds_file)
        metrics = train_on_fold(documents, folds, args.fold, plan, args.out, extra=extra, **shared).metrics
        report = f"{text_report(metrics)}\nThe fold's scores are in {work_folder(args.out) / FOLD_SCORES}."
    else:
        train(documents, plan, args.out, extra=extra, **shared)
        report = f"Trained {plan.method} on {len(documents):,} documents."
    if is_main_process():
        print(f"{report}\nThe model is in {args.out}.")
    push.run()


def main(method: str, argv: Sequence[str] | None = None) -> int:
    """Train `method` as `nativelang train` would, on all the data or on all but one fold."""
    parser = script_parser(f"Train the {method} method, alone or under `accelerate launch`.", method)
    parser.add_argument("--folds-file", type=user_path, metavar="F", help="the folds.json that cv wrote")
    parser.add_argument("--fold", type=int, metavar="K", help="the fold to leave out and score, from 0")
    add_extra_flag(parser)
    add_method_flags(parser, default=method)
    add_data_flags(parser)
    parser.epilog = options_help({method: method_class(method).options_class})
    args, other_words = parser.parse_known_args([*map(str, sys.argv[1:] if argv is None else argv)])
    return guarded(lambda: _run(args, other_words))
