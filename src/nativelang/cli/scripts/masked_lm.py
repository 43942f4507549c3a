"""The command line of `trainers/train_mlm.py`."""

import argparse
import shlex
import sys
from collections.abc import Sequence
from dataclasses import replace

from nativelang.cli.flags import add_data_flags, add_set_flag, data_options, options_help, set_values
from nativelang.cli.main import guarded
from nativelang.cli.scripts.method import script_parser, training_flags
from nativelang.cli.scripts.push import ScriptPush
from nativelang.core.errors import InputError
from nativelang.core.options import build_options
from nativelang.core.progress import is_main_process
from nativelang.methods.contract import Context, check_seed
from nativelang.storage.cache import caching_texts
from nativelang.storage.resuming import check_run
from nativelang.trainers.masked_lm.training import MaskedLMOptions


@caching_texts(keep=True)
def _run(args: argparse.Namespace, other_words: Sequence[str]) -> None:
    from nativelang.core.documents import joined
    from nativelang.dataset_scripts.load import load_documents
    from nativelang.fitting.adapt import load_target
    from nativelang.fitting.masked_lm import RECORD, train_masked_lm

    flags = training_flags(args, other_words)
    push = ScriptPush.from_flags(args, flags)
    check_seed(args.seed)
    context = Context(args.seed, training_arguments=flags)
    options = build_options(MaskedLMOptions, set_values(args), "Masked-LM training")
    args.overwrite = check_run(args.out, RECORD, args.resume, args.overwrite)
    data = data_options(args)
    if data.labels or data.shared_labels or data.min_authors or data.max_per_label:
        raise InputError(
            "Masked-LM training reads no labels, so it cannot choose texts by L1. Drop that flag."
        )
    # Loaded as a target is, with no labels, but from the training split.
    documents = load_documents(args.data, replace(data, split=data.split or "train"), "target")
    documents = joined(documents, load_target(args.target, data))
    push.check_rights([documents], {"model": options.model})
    result = train_masked_lm(documents, options, context, args.out, args.resume, args.overwrite)
    if is_main_process():
        if result.loss_before is not None:
            print(f"Held-out masked-LM loss: {result.loss_before:.3f} before, {result.loss_after:.3f} after.")
        print(f"The checkpoint is in {args.out}.")
        print(
            f"Try: nativelang train DATA --method classifier --model {shlex.quote(str(args.out))} --out DIR"
        )
    push.run()


def main(argv: Sequence[str] | None = None) -> int:
    parser = script_parser("Go on training a masked LM on learner text. Labels are not needed.", "masked-lm")
    parser.add_argument("--model", metavar="CHECKPOINT", help="the masked LM to start from")
    add_set_flag(parser)
    parser.add_argument("--seed", type=int, default=0, help="for the split and the masks (default: 0)")
    parser.add_argument("--target", metavar="DATA", help="more texts, from the domain to adapt to")
    add_data_flags(parser)
    parser.epilog = options_help({"masked-LM training": MaskedLMOptions})
    args, other_words = parser.parse_known_args([*map(str, sys.argv[1:] if argv is None else argv)])
    return guarded(lambda: _run(args, other_words))
