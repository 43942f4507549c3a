"""The flags that adapt a model to unlabelled texts."""

from __future__ import annotations

import argparse
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING

from nativelang.core.answers.shift import MODES, Adaptation
from nativelang.core.errors import InputError

if TYPE_CHECKING:
    from datasets import Dataset

    from nativelang.dataset_scripts.load import DataOptions
    from nativelang.identifier import Identifier


def _mix(text: str) -> dict[str, float]:
    parts = [part.partition("=") for part in text.split(",") if part.strip()]
    try:
        mix = {name.strip(): float(share) if equals else 1.0 for name, equals, share in parts}
    except ValueError:
        mix = {}
    if not mix or len(mix) < len(parts):
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of L1s such as German=0.7,French=0.3")
    return mix


def add_target_flags(parser: argparse.ArgumentParser, saved_model: bool = False) -> None:
    group = parser.add_argument_group("adaptation")
    group.add_argument("--target", metavar="DATA", help="unlabelled texts to adapt to")
    if saved_model:
        help = "shift without --target adapts to DATA's own texts; none drops the model's shift"
    else:
        help = "how scores are corrected for the target (default: shift; none for adversarial)"
    modes = [mode for mode in MODES if not (saved_model and mode == "self-train")]
    group.add_argument("--adapt", choices=modes, help=help)
    group.add_argument(
        "--target-mix", type=_mix, metavar="A=N,B=N", help="the L1s' shares or counts in it (default: equal)"
    )


def chosen_adaptation(args: argparse.Namespace) -> Adaptation:
    if args.target is None and (args.target_mix or args.adapt not in (None, "none")):
        raise InputError("There is nothing to adapt to. Add --target DATA, or drop --adapt and --target-mix.")
    return Adaptation(args.adapt, args.target_mix)


def load_target(args: argparse.Namespace, data: DataOptions) -> Dataset | None:
    from nativelang.dataset_scripts.load import DataOptions, load_documents

    if args.target is None:
        return None
    # What was named for DATA serves for the target too, as far as it fits.
    plain = DataOptions(cleaning=data.cleaning, accept_licence=data.accept_licence)
    parts = (replace(plain, sheet=data.sheet, data_config=data.data_config), plain)
    attempts = product((data.text_column, plain.text_column), parts, (data.author_column, None))
    for options in dict.fromkeys(
        replace(part, text_column=text, author_column=author) for text, part, author in attempts
    ):
        if options != plain:
            with suppress(InputError):
                return load_documents([args.target], options, "target")
    return load_documents([args.target], plain, "target")


def adapt_saved_model(
    args: argparse.Namespace, data: DataOptions, identifier: Identifier, documents: Dataset
) -> None:
    """Adapt a loaded model for this command only, to the target or else to the documents' texts."""
    from nativelang.training.adapt import adapt

    if args.target or args.adapt or args.target_mix:
        target = load_target(args, data)
        adapt(
            identifier,
            documents if target is None else target,
            Adaptation(args.adapt or "shift", args.target_mix),
        )
