"""The commands that train and measure: train, cv, tune, evaluate, compare, stack and run."""

import json
import shlex
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import nativelang
from nativelang.answers.shift import MODES
from nativelang.cli import flags
from nativelang.core import InputError, is_main_process
from nativelang.core.display import printable, text_table
from nativelang.core.options import build_options, describe_options
from nativelang.dataset_scripts.corpora.catalog import IMITATED
from nativelang.dataset_scripts.options import DataOptions
from nativelang.fitting.plan import PLAN_KEYS, Plan, make_plan
from nativelang.methods.registry import (
    DEFAULT_METHOD,
    METHODS,
    method_class,
    method_names,
    options_class,
)
from nativelang.metrics.text_report import text_report
from nativelang.prediction.job import PredictJob
from nativelang.ready.catalog import is_built, place_of
from nativelang.stacking.ensemble.meta import MetaOptions
from nativelang.storage.manifest import read_manifest

_FEW_TEXTS = 5000
_ADAPTING = ("adapt", "target_mix")


def _add_target_flags(parser: ArgumentParser, **adapt: Any) -> None:
    group = parser.add_argument_group("adaptation")
    group.add_argument("--target", metavar="DATA", help="unlabelled texts to adapt to")
    mix = {"type": partial(flags.shares, unstated="1")}
    flags.add_options(group, Plan, _ADAPTING, adapt=adapt, target_mix=mix)


def add_method_flags(parser: ArgumentParser, default: str | None = DEFAULT_METHOD) -> None:
    """The flags that fill a Plan."""
    group = parser.add_argument_group("method")
    help = f"{', '.join(method_names())}, or module:name of your own"
    flags.add_options(
        group,
        Plan,
        [key for key in PLAN_KEYS if key not in ("options", *_ADAPTING)],
        method={"default": default, "help": f"{help} (default: {default or DEFAULT_METHOD})"},
        mask={"action": BooleanOptionalAction, "default": None},
    )
    group.add_argument("--model", metavar="CHECKPOINT", help="the pretrained model, or the name of an llm")
    flags.add_set_flag(group)
    _add_target_flags(parser)
    parser.epilog = flags.options_help({name: options_class(name) for name in METHODS})


def add_extra_flag(parser: ArgumentParser) -> None:
    help = "more training data, never tested on, of any L1s; may be repeated; try imitated:, or none"
    parser.add_argument("--extra", action="append", metavar="DATA", help=help)
    help = "labelled real texts by other writers, to set the probabilities on; may be repeated"
    parser.add_argument("--calibrate-on", action="append", metavar="DATA", help=help)


def _add_training_flags(parser: ArgumentParser, out: str, method: str | None = DEFAULT_METHOD) -> None:
    flags.add_out_flags(parser, out, resumable=True)
    flags.add_devices_flag(parser)
    add_method_flags(parser, method)
    flags.add_data(parser)


def _method_options(args: Namespace) -> dict[str, str]:
    options, method = flags.set_values(args), args.method
    if not (args.model and method):
        return options
    if method == "llm":  # the name of a server's model is no checkpoint
        options["name"] = options.pop("model")
    elif "model" not in describe_options(method_class(method).options_class):
        raise InputError(f"Method {method} uses no checkpoint. Drop --model, or add --method classifier.")
    return options


def plan_of(args: Namespace, data: DataOptions) -> Plan:
    settings = flags.given(args, PLAN_KEYS)
    return make_plan(data, args.target is not None, options=_method_options(args), **settings)


def _training_keywords(args: Namespace) -> dict[str, Any]:
    return flags.keywords(args, without="model") | {"options": _method_options(args)}


def _print_metrics(metrics: Mapping[str, Any], out: Path) -> None:
    if is_main_process():
        print(text_report(metrics))
        print(f"The results are in {out}. Open report.html there in a browser.")


def train_flags(parser: ArgumentParser) -> None:
    _add_training_flags(parser, "the folder of the new model")
    add_extra_flag(parser)


def _imitations_would_help(model: "nativelang.Identifier") -> bool:
    # The model learner has their L1s. The wheel that `push` builds has neither it nor them.
    imitated = read_manifest(place_of("learner")).labels if is_built("learner") else []
    return len(set(model.labels).intersection(imitated)) > 1 and IMITATED not in model.training["corpora"]


def train(args: Namespace) -> None:
    model = nativelang.train(**_training_keywords(args))
    if is_main_process():
        count = sum(model.training["documents"].values())
        print(f"Trained {args.method} on {count:,} documents, and saved it in {args.out}.")
        print(printable(f"It knows {', '.join(model.labels)}."))
        if model.languages == ["English"] and count < _FEW_TEXTS and _imitations_would_help(model):
            print("With so few texts, --extra imitated: is likely to make it more accurate.")
        print(f'Try: nativelang predict {shlex.quote(str(args.out))} --text "..."')


def cv_flags(parser: ArgumentParser) -> None:
    _add_training_flags(parser, "the folder for the results")
    parser.add_argument("--folds", type=int, metavar="N", help="how many folds (default: 5)")
    parser.add_argument("--folds-file", metavar="FILE", help="use the folds.json of another run")
    parser.add_argument("--fold", type=int, action="append", metavar="K", help="run only this fold, from 0")
    add_extra_flag(parser)


def cv(args: Namespace) -> None:
    _print_metrics(nativelang.cross_validate(**_training_keywords(args)).metrics, args.out)


def tune_flags(parser: ArgumentParser) -> None:
    _add_training_flags(parser, "the folder for the result", method=None)
    parser.add_argument("--trials", type=flags.positive, metavar="N", help="how many (default: 20)")
    help = "search an option in this range, or among A,B,C (default: rate, epochs and batch size, unless set)"
    parser.add_argument("--range", dest="ranges", action="append", metavar="KEY=LOW:HIGH", help=help)


def tune(args: Namespace) -> None:
    from nativelang.evaluation.tune import RESULT, describe_values

    study = nativelang.tune(**_training_keywords(args))
    if not is_main_process():
        return
    rows = []
    for number, trial in enumerate(study["trials"], 1):
        figure = trial["outcome"] if trial["macro_f1"] is None else f"{trial['macro_f1']:.3f}"
        rows.append((number, figure, describe_values(trial["values"])))
    best = [word for key, value in study["best_options"].items() for word in ("--set", f"{key}={value}")]
    print(text_table(("trial", "macro F1", "options"), rows, "rr"), end="\n\n")
    print(f"The best has macro F1 {study['best_macro_f1']:.3f} on the authors who chose it. Expect less.")
    print(f"Use it in train or cv with: {shlex.join(['--method', study['method'], *best])}")
    print(f"The trials are in {args.out / RESULT}.")


def evaluate_flags(parser: ArgumentParser) -> None:
    flags.add_model_argument(parser)
    flags.add_out_flags(parser, "the folder for the results")
    help = "also measure with names and places masked (an LLM: only so)"
    parser.add_argument("--mask", action="store_true", help=help)
    flags.add_options(parser, PredictJob, ["allow_code"])
    help = "shift without --target adapts to DATA's own texts; none drops the model's shift"
    _add_target_flags(parser, choices=[mode for mode in MODES if mode != "self-train"], help=help)
    flags.add_data(parser)


def evaluate(args: Namespace) -> None:
    flags.build_if_needed(args)
    _print_metrics(nativelang.evaluate(**flags.keywords(args)).metrics, args.out)


def compare_flags(parser: ArgumentParser) -> None:
    help = "a results folder, its score file, or a table of scores or of labels (id, prediction)"
    parser.add_argument("scores", nargs=2, metavar="SCORES", help=help)
    parser.add_argument("more", nargs="*", default=[], metavar="MORE", help="any number of other systems")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")


def compare(args: Namespace) -> None:
    from nativelang.metrics.comparison import comparison_report

    metrics = nativelang.compare(*args.scores, *args.more).metrics
    print(json.dumps(metrics, indent=1) if args.json else comparison_report(metrics))


def stack_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("scores", nargs="+", metavar="SCORES", help="per member: a results folder, or a table of scores")
    flags.add_out_flags(parser, "the folder for the results")
    add("--test", nargs="+", default=[], metavar="SCORES", help="measure on these, one per member, in order")
    add("--folds", type=int, default=5, metavar="N", help="if the scores have none (default: 5)")
    add("--seed", type=int, default=0, help="for folds and training (default: 0)")
    flags.add_set_flag(parser)
    parser.epilog = flags.options_help({"the stack": MetaOptions})


def stack(args: Namespace) -> None:
    from nativelang.evaluation.stack_scores import stack_files

    options = build_options(MetaOptions, flags.set_values(args), "The stack")
    result = stack_files(args.scores, options=options, **flags.keywords(args, without="scores"))
    _print_metrics(result.metrics, args.out)
    print("A stack of score files cannot label new text. For that, use train --method stack.")


def _replacement(text: str) -> tuple[str, str]:
    old, _, new = text.partition("=")
    if not (old and new):
        raise ArgumentTypeError(f"{text!r} is not of the form OLD=NEW")
    return old, new


def run_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    help = "a YAML file that describes one table, such as recipes/fce/best.yaml in nativelang's source"
    add("recipe", type=flags.user_path, metavar="RECIPE", help=help)
    add("data", nargs="*", metavar="DATA", help="its corpora, each as corpus:PATH or NAME=DATA")
    flags.add_out_flags(parser, "the folder for the results (default: under runs/)", required=False)
    add("--work", metavar="DIR", help="where fits are kept, so that a run goes on (default: OUT.work)")
    add("--check", action="store_true", help="check the recipe and the corpora, list the cells, and stop")
    add("--smoke", action="store_true", help="try every step on a sliver of the data")
    add("--seed", type=int, help="for splits and training, in place of the recipe's")
    help = "use another checkpoint, such as a local copy"
    add("--checkpoint", type=_replacement, action="append", metavar="OLD=NEW", help=help)
    add("--row", action="append", metavar="NAME", help="only this row; * matches all")
    add("--column", action="append", metavar="NAME", help="only this column; * matches all")
    help = "which to run where the two differ (default: both)"
    add("--protocol", choices=("published", "leak-free", "both"), help=help)
    flags.add_options(parser, DataOptions, ["accept_licence"])
    flags.add_devices_flag(parser)


def run(args: Namespace) -> None:
    # Recipes in different folders share names, such as best.yaml.
    name = f"{args.recipe.resolve().parent.name}-{args.recipe.stem}{'-smoke' if args.smoke else ''}"
    args.out = args.out or Path("runs") / name
    nativelang.run(**flags.keywords(args), show=print if is_main_process() else None)
