"""Go on pretraining a masked language model on unlabelled text, as a checkpoint to fine-tune later.

    accelerate launch trainers/train_mlm.py --data essays.csv --target posts.csv --output_dir learner-bert

The model and its Trainer are made in `fitting/masked_lm.py`, which recipes use too.
"""

if __name__ == "__main__":
    from nativelang.cli.main import run_script

    run_script(__file__)  # runs `main` below, and reports a mistake or a missing library in one line

import shlex
from collections.abc import Sequence
from dataclasses import replace

from nativelang.cli import script
from nativelang.cli.flags import add_set_flag, data_options, options_help, set_values
from nativelang.core import InputError, is_main_process
from nativelang.core.documents import joined
from nativelang.core.options import build_options
from nativelang.dataset_scripts.load import load_documents
from nativelang.fitting.adapt import load_target
from nativelang.fitting.masked_lm import train_masked_lm
from nativelang.methods.contract import Context, check_seed
from nativelang.storage.cache import caching_texts
from nativelang.storage.manifest import CHECKPOINT_RECORD
from nativelang.trainers.options import MaskedLMOptions


def main(argv: Sequence[str] | None = None) -> None:
    parser = script.new_parser("Go on training a masked LM on learner text, without labels.", "masked-lm")
    parser.add_argument("--model", metavar="CHECKPOINT", help="the masked LM to start from")
    parser.add_argument("--seed", type=int, default=0, help="for the split and the masks (default: 0)")
    parser.add_argument("--target", metavar="DATA", help="more texts, from the domain to adapt to")
    add_set_flag(parser)
    parser.epilog = options_help({"masked-LM training": MaskedLMOptions})
    args = script.parse_flags(parser, argv, CHECKPOINT_RECORD)
    check_seed(args.seed)
    options = build_options(MaskedLMOptions, set_values(args), "Masked-LM training")

    data = data_options(args)
    if data.labels or data.shared_labels or data.min_authors or data.max_per_label:
        raise InputError("Masked-LM training reads no labels, so it cannot choose by L1. Drop that flag.")
    with caching_texts(keep=True):
        # Loaded as a target is, with no labels, but from the training split.
        documents = load_documents(args.data, replace(data, split=data.split or "train"), "target")
        documents = joined(documents, load_target(args.target, data))
    script.check_rights(args, [documents], options)

    context = Context(args.seed, training_arguments=args.training_arguments)
    losses = train_masked_lm(documents, options, context, args.out, args.resume, args.overwrite)
    if is_main_process():
        if losses["before"] is not None:
            print(f"Held-out masked-LM loss: {losses['before']:.3f} before, {losses['after']:.3f} after.")
        folder = shlex.quote(str(args.out))
        print(f"The checkpoint is in {args.out}.")
        print(f"Try: nativelang train DATA --method classifier --model {folder} --out DIR")
    script.push_to_hub(args)
