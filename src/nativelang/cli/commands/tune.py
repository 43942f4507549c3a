"""`nativelang tune`."""

import argparse
import shlex
from typing import Any

from nativelang.cli.flags.common import positive
from nativelang.cli.flags.data import data_options
from nativelang.cli.flags.method import add_training_arguments, plan_of, set_values
from nativelang.core.display import text_table
from nativelang.core.errors import InputError
from nativelang.core.progress import is_main_process
from nativelang.methods.registry import DEFAULT_METHOD
from nativelang.storage.cache import caching_texts
from nativelang.trainers.common.options import NeuralOptions

_TRIALS = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_training_arguments(parser, "the folder for the result")
    parser.set_defaults(method=None)
    parser.add_argument("--trials", type=positive, metavar="N", help=f"how many (default: {_TRIALS})")
    parser.add_argument(
        "--range",
        action="append",
        default=[],
        metavar="KEY=LOW:HIGH",
        help="search an option in this range, or among A,B,C. Rate, epochs and batch size are searched "
        "unless --set fixes them",
    )


def chosen_method(args: argparse.Namespace) -> str:
    """Naming a checkpoint asks for the classifier."""
    return args.method or ("classifier" if "model" in set_values(args) else DEFAULT_METHOD)


def _report(result: dict[str, Any]) -> str:
    from nativelang.evaluation.tune import describe_values

    rows = []
    for number, trial in enumerate(result["trials"], 1):
        figure = trial["outcome"] if trial["macro_f1"] is None else f"{trial['macro_f1']:.3f}"
        rows.append((number, figure, describe_values(trial["values"])))
    flags = [word for item in result["best_options"].items() for word in ("--set", "{}={}".format(*item))]
    return "\n".join(
        [
            text_table(("trial", "macro F1", "options"), rows, "rr"),
            "",
            f"The best has macro F1 {result['best_macro_f1']:.3f} on the authors who chose it. Expect less.",
            f"Use it in train or cv with: {shlex.join(['--method', result['method'], *flags])}",
        ]
    )


@caching_texts(keep=True)
def run(args: argparse.Namespace) -> None:
    from nativelang.dataset_scripts.load import load_documents
    from nativelang.evaluation.tune import RESULT, search_space, tune
    from nativelang.fitting.adapt import load_target
    from nativelang.storage.resuming import check_run

    data = data_options(args)
    args.method = chosen_method(args)
    plan, trials = plan_of(args, data), args.trials or _TRIALS
    if isinstance(plan.method_options, NeuralOptions) and not (args.trials or "model" in plan.options):
        raise InputError(
            f"Each of {trials} trials would fine-tune {plan.method_options.model}, which can take hours. "
            "Choose a checkpoint with --model, or the number of trials with --trials."
        )
    space = search_space(plan, args.range)
    args.overwrite = check_run(args.out, RESULT, args.resume, args.overwrite)
    documents = load_documents(args.data, data, "train")
    target = load_target(args.target, data)
    result = tune(
        documents, plan, space, trials, args.out, target, resume=args.resume, overwrite=args.overwrite
    )
    if is_main_process():
        print(_report(result))
        print(f"The trials are in {args.out / RESULT}.")
