"""The command line of `trainers/train_mlm.py`."""

import argparse
import shlex
import sys
from collections.abc import Sequence

from nativelang.cli.data_flags import add_data_flags, data_options
from nativelang.cli.main import guarded
from nativelang.cli.method_flags import option_values
from nativelang.cli.trainer_script import options_help, script_parser, training_flags
from nativelang.core.method import Context
from nativelang.core.options import build_options
from nativelang.core.processes import is_main_process
from nativelang.core.storage import check_new_folder
from nativelang.trainers.masked_lm import MaskedLMOptions


def _run(args: argparse.Namespace, other_words: Sequence[str]) -> None:
    from nativelang.workflows.data import load_documents
    from nativelang.workflows.masked_lm import RECORD, train_masked_lm

    context = Context(args.seed, training_arguments=training_flags(args, other_words))
    options = build_options(MaskedLMOptions, option_values(args), "Masked-LM training")
    check_new_folder(args.out, args.overwrite, RECORD)
    documents = load_documents(args.data, data_options(args), "target")
    result = train_masked_lm(documents, options, context, args.out, args.resume, args.overwrite)
    if is_main_process():
        if result.loss_before is not None:
            print(
                f"Held-out loss per masked token: {result.loss_before:.3f} before, {result.loss_after:.3f} after."
            )
        print(f"The checkpoint is in {args.out}.")
        print(
            f"Try: nativelang train DATA --method classifier --model {shlex.quote(str(args.out))} --out DIR"
        )


def main(argv: Sequence[str] | None = None) -> int:
    parser = script_parser("Go on training a masked LM on learner text. Labels are not needed.")
    parser.add_argument("--model", metavar="CHECKPOINT", help="the masked LM to start from")
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="an option, see below"
    )
    parser.add_argument("--seed", type=int, default=0, help="for the split and the masks (default: 0)")
    add_data_flags(parser)
    # --model is checked against a method, and this checkpoint is meant for the classifier.
    parser.set_defaults(method="classifier")
    parser.epilog = options_help(MaskedLMOptions)
    args, other_words = parser.parse_known_args([*map(str, sys.argv[1:] if argv is None else argv)])
    return guarded(lambda: _run(args, other_words))
