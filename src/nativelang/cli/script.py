"""The steps that the `trainers/train_*.py` scripts share: their flags, their data, and the push."""

import argparse
import shlex
import sys
from argparse import Namespace
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any

from transformers import HfArgumentParser

from nativelang.cli.flags import add_data_flags, data_options, options_help, user_path
from nativelang.cli.publishing import add_publishing_flags, ask_rights, send
from nativelang.cli.training import add_extra_flag, add_method_flags, plan_of
from nativelang.core import Documents, InputError, column, is_main_process, suggest
from nativelang.core.progress import world_size
from nativelang.evaluation.cross_validate import FOLD_SCORES, train_on_fold
from nativelang.fitting.adapt import load_target
from nativelang.fitting.extra import Extra, load_with_extra
from nativelang.fitting.plan import Plan
from nativelang.fitting.teacher import inherited_corpora
from nativelang.fitting.train import train
from nativelang.methods.contract import Method, MethodOptions
from nativelang.methods.registry import METHODS
from nativelang.metrics.text_report import text_report
from nativelang.model_cards import push
from nativelang.splits.folds import read_folds
from nativelang.storage.cache import caching_texts
from nativelang.storage.files import work_folder
from nativelang.storage.manifest import MANIFEST
from nativelang.storage.resuming import check_run
from nativelang.trainers.arguments import BaseArguments
from nativelang.trainers.hardware import process_state

# These flags have an option of the same meaning, which is what a saved model records.
_AS_OPTIONS = {"learning_rate": "learning_rate", "num_train_epochs": "epochs"}


def new_parser(description: str, name: str) -> argparse.ArgumentParser:
    """The flags of every script. Its result goes to `runs/name` by default."""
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
    add_data_flags(parser)
    return parser


def parse_flags(parser: argparse.ArgumentParser, argv: Sequence[str] | None, marker: str) -> Namespace:
    """The parser's flags, with `training_arguments` and the push's `destination`, if any.

    `marker` is the file by which the output folder is known to hold an earlier result.
    """
    args, other_words = parser.parse_known_args([*map(str, sys.argv[1:] if argv is None else argv)])
    args.training_arguments = flags = _parse_training_arguments(other_words)
    if "ddp_timeout" in flags:
        process_state(timeout=timedelta(seconds=flags["ddp_timeout"]))
    args.set += [f"{option}={flags.pop(name)}" for name, option in _AS_OPTIONS.items() if name in flags]
    if (checkpoint := flags.pop("resume_from_checkpoint", "false")).lower() != "false":
        if checkpoint.lower() != "true" and work_folder(args.out) not in Path(checkpoint).resolve().parents:
            raise InputError(
                f"{checkpoint} is not a checkpoint of {args.out}. Pass --resume with the --output_dir of "
                "the interrupted run, or start from those weights with --model."
            )
        args.resume = True
    # The training arguments are stored with the run, and a token must not be.
    hub = {name: flags.pop(name) for name in list(flags) if name.startswith("hub_")}
    args.destination = _destination(args, hub) if flags.pop("push_to_hub", False) else None
    args.overwrite = check_run(args.out, marker, args.resume, args.overwrite)
    return args


def _parse_training_arguments(words: Sequence[str]) -> dict[str, Any]:
    """Only the flags that were given, so that the rest keep our defaults and not the library's."""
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


def _destination(args: Namespace, hub: dict[str, Any]) -> push.Destination:
    if hub.get("hub_revision", "main") != "main":
        raise InputError("A push goes to the main branch. Drop --hub_revision.")
    if hub.get("hub_strategy", "end") != "end" or hub.get("hub_always_push"):
        raise InputError("Only the finished model is pushed. Drop --hub_strategy and --hub_always_push.")
    push.check_licence(args.licence)
    name = hub.get("hub_model_id") or args.out.resolve().name
    destination = push.Destination(name, hub.get("hub_private_repo") is False, token=hub.get("hub_token"))
    return replace(destination, repo_id=push.full_id(destination))


def parse_arguments(name: str, method: type[Method], argv: Sequence[str] | None) -> tuple[Namespace, Plan]:
    """The flags of the script for the method `name`, and a plan that trains the class `method`."""
    # So that an edited copy of a script trains its own class, and not the installed one.
    METHODS[name] = f"{method.__module__}:{method.__name__}"
    parser = new_parser(f"Train the {name} method, alone or under `accelerate launch`.", name)
    parser.add_argument("--folds-file", type=user_path, metavar="F", help="the folds.json that cv wrote")
    parser.add_argument("--fold", type=int, metavar="K", help="the fold to leave out and score, from 0")
    add_extra_flag(parser)
    add_method_flags(parser, default=name)
    parser.epilog = options_help({name: method.options_class})
    args = parse_flags(parser, argv, MANIFEST)
    if (args.folds_file is None) != (args.fold is None):
        raise InputError("--folds-file and --fold go together. Give both; `nativelang cv` writes folds.json.")
    return args, replace(plan_of(args, data_options(args)), training_arguments=args.training_arguments)


@caching_texts(keep=True)
def load_data(args: Namespace, plan: Plan) -> tuple[Documents, Extra | None, Documents | None]:
    """The labelled documents, any extra ones, and any unlabelled target."""
    data = data_options(args)
    documents, extra, _ = load_with_extra(
        args.data, args.extra, args.calibrate_on, data, "cv" if args.folds_file else "train", plan
    )
    target = load_target(args.target, data)
    push.check_writers_known(args.destination is None or all(column(documents, "author")))
    check_rights(args, [documents, target, extra and extra.documents], plan.method_options)
    return documents, extra, target


def check_rights(args: Namespace, data: Iterable[Documents | None], options: MethodOptions) -> None:
    """Refuse now, and not after hours of training, if the terms of the data would stop the push."""
    if args.destination is None:
        return
    corpora = {name for documents in data if documents for name in column(documents, "corpus")}
    corpora.update(inherited_corpora(options))
    # The processes of a launch cannot all read the answer.
    args.confirm_rights = ask_rights(corpora, args.confirm_rights, may_ask=world_size() == 1)
    push.require_rights(corpora, args.confirm_rights)


def train_and_save(
    args: Namespace, plan: Plan, documents: Documents, extra: Extra | None, target: Documents | None
) -> None:
    """Train as `nativelang train` does. With `--fold`, leave that fold out and write its logits too."""
    settings = {"target": target, "extra": extra, "resume": args.resume, "overwrite": args.overwrite}
    if args.folds_file:
        documents, folds = read_folds(documents, args.folds_file)
        metrics = train_on_fold(documents, folds, args.fold, plan, args.out, **settings).metrics
        report = f"{text_report(metrics)}\nThe fold's scores are in {work_folder(args.out) / FOLD_SCORES}."
    else:
        train(documents, plan, args.out, **settings)
        report = f"Trained {plan.method} on {len(documents):,} documents."
    if is_main_process():
        print(f"{report}\nThe model is in {args.out}.")


def push_to_hub(args: Namespace) -> None:
    """With `--push_to_hub`, upload the saved folder. The Trainer's own push would upload a pickle."""
    destination = args.destination
    if destination is None or not is_main_process():
        return
    try:
        send(push.pack(args.out, destination.repo_id, licence=args.licence), destination, args.confirm_rights)
    except InputError as error:
        command = ["nativelang", "push", str(args.out), destination.repo_id]
        command += ["--public"] if destination.public else []
        command += ["--license", args.licence] if args.licence else []
        raise InputError(f"{error} The model is saved; to push it, run: {shlex.join(command)}") from error
