"""`nativelang tune`."""

import argparse
import shlex
from typing import Any

from nativelang.cli.flags.common import positive
from nativelang.cli.flags.data import data_options
from nativelang.cli.flags.method import add_training_arguments, plan_of
from nativelang.core.display.text_table import text_table
from nativelang.core.processes import is_main_process
from nativelang.core.storage.cache import caching_texts


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_training_arguments(parser, "the folder for the result", default="classifier")
    parser.add_argument("--trials", type=positive, default=20, metavar="N", help="how many (default: 20)")
    parser.add_argument(
        "--range",
        action="append",
        default=[],
        metavar="KEY=LOW:HIGH",
        help="search an option in this range, or among A,B,C. Rate, epochs and batch size are searched "
        "unless --set fixes them",
    )


def _report(result: dict[str, Any]) -> str:
    from nativelang.experiments.search_space import describe_values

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
    from nativelang.core.storage.resuming import check_run
    from nativelang.dataset_scripts.load import load_documents
    from nativelang.experiments.search_space import search_space
    from nativelang.experiments.tune import RESULT, tune
    from nativelang.training.adapt import load_target

    data = data_options(args)
    plan = plan_of(args, data)
    space = search_space(plan, args.range)
    args.overwrite = check_run(args.out, RESULT, args.resume, args.overwrite)
    documents = load_documents(args.data, data, "train")
    target = load_target(args.target, data)
    result = tune(
        documents, plan, space, args.trials, args.out, target, resume=args.resume, overwrite=args.overwrite
    )
    if is_main_process():
        print(_report(result))
        print(f"The trials are in {args.out / RESULT}.")
