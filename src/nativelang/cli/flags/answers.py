"""The flags that say how predictions are made, and when to abstain."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from nativelang.cli.flags.common import positive

if TYPE_CHECKING:
    from nativelang.core.answers.decisions import PredictSettings


def _names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(",") if name.strip())


def _share(text: str) -> float:
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number such as 0.9 or 90%") from None


def _shares(text: str) -> dict[str, float]:
    pairs = [entry.rpartition("=") for entry in _names(text)]
    shares = {name.strip(): _share(share) for name, _, share in pairs if name}
    if not pairs or len(shares) < len(pairs):
        raise argparse.ArgumentTypeError("give each L1 once with its share, as in Spanish=0.6,French=0.3")
    return shares


def add_answer_flags(parser: argparse.ArgumentParser) -> None:
    flag = parser.add_argument_group("answers").add_argument
    flag("--candidates", type=_names, metavar="A,B", help="choose among these L1s only")
    flag(
        "--prior", type=_shares, metavar="A=P,B=P", help="the L1s' shares among your writers (default: equal)"
    )
    flag("--by-author", action="store_true", help="answer each row from all of its author's texts")
    flag("--coverage", type=_share, metavar="P", help="add the set of L1s that holds the truth this often")
    flag("--likelihood-ratio", type=_names, metavar="A,B", help="add how much the text favours A over B")
    flag("--explain", action="store_true", help="show the spans that speak for and against the top L1s")
    flag("--min-confidence", type=_share, default=0.0, metavar="P", help="less likely answers are uncertain")
    flag("--min-words", type=positive, metavar="N", help="shorter texts get no label (default: 10)")
    flag("--any-language", action="store_true", help="label texts that are not in the model's language too")


def predict_settings(args: argparse.Namespace) -> PredictSettings:
    from dataclasses import fields

    from nativelang.core.answers.decisions import PredictSettings

    given = {field.name: getattr(args, field.name, None) for field in fields(PredictSettings)}
    return PredictSettings(**{name: value for name, value in given.items() if value is not None})
