"""The flags that say how predictions are made, and when to abstain."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from nativelang.cli.flags.common import names, positive, share, shares

if TYPE_CHECKING:
    from nativelang.answers.verdict import PredictSettings


def add_answer_flags(parser: argparse.ArgumentParser) -> None:
    flag = parser.add_argument_group("answers").add_argument
    flag("--candidates", type=names, metavar="A,B", help="choose among these L1s only")
    flag(
        "--prior", type=shares, metavar="A=P,B=P", help="the L1s' shares among your writers (default: equal)"
    )
    flag("--mask", action="store_true", help="hide names, places, nationalities and languages from the model")
    flag("--by-author", action="store_true", help="answer each row from all of its author's texts")
    flag("--coverage", type=share, metavar="P", help="add the set of L1s that holds the truth this often")
    flag("--likelihood-ratio", type=names, metavar="A,B", help="add how much the text favours A over B")
    flag("--explain", action="store_true", help="show the spans that speak for and against the top L1s")
    flag("--strangeness", action="store_true", help="add how unlike the training data each text is")
    help = "the least probability of a label (default: 0.5); 0 always names the likeliest L1"
    flag("--min-confidence", type=share, metavar="P", help=help)
    flag("--family", action="store_true", help="add the language family, also where only it is sure")
    flag("--min-words", type=positive, metavar="N", help="shorter texts get no label (default: 10)")
    flag("--any-language", action="store_true", help="label texts that are not in the model's language too")


def predict_settings(args: argparse.Namespace) -> PredictSettings:
    from dataclasses import fields

    from nativelang.answers.verdict import PredictSettings

    given = {field.name: getattr(args, field.name, None) for field in fields(PredictSettings)}
    return PredictSettings(**{name: value for name, value in given.items() if value is not None})
