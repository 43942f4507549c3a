"""`nativelang train`."""

import argparse
import shlex

import nativelang
from nativelang.cli.flags.common import keywords
from nativelang.cli.flags.data import data_keywords
from nativelang.cli.flags.method import add_extra_flag, add_training_arguments, plan_keywords
from nativelang.core.display import printable
from nativelang.core.progress import is_main_process
from nativelang.dataset_scripts.corpora.catalog import IMITATED
from nativelang.ready.catalog import is_built, place_of
from nativelang.storage.manifest import read_manifest

_FEW_TEXTS = 5000


def _imitations_would_help(model: "nativelang.Identifier") -> bool:
    # The model learner has their L1s. The wheel that `push` builds has neither it nor them.
    imitated = read_manifest(place_of("learner")).labels if is_built("learner") else []
    return len(set(model.labels).intersection(imitated)) > 1 and IMITATED not in model.training["corpora"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_training_arguments(parser, "the folder of the new model")
    add_extra_flag(parser)


def run(args: argparse.Namespace) -> None:
    own = keywords(args, "extra", "calibrate_on", "target", "out", "resume", "overwrite")
    model = nativelang.train(args.data, **own, **plan_keywords(args), **data_keywords(args))
    if is_main_process():
        count = sum(model.training["documents"].values())
        print(f"Trained {args.method} on {count:,} documents, and saved it in {args.out}.")
        print(printable(f"It knows {', '.join(model.labels)}."))
        if model.languages == ["English"] and count < _FEW_TEXTS and _imitations_would_help(model):
            print("With so few texts, --extra imitated: is likely to make it more accurate.")
        print(f'Try: nativelang predict {shlex.quote(str(args.out))} --text "..."')
