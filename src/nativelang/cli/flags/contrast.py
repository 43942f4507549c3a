"""The flags of `markers` and `errors`, which both compare each L1's writers with the rest."""

import argparse
from typing import TYPE_CHECKING

from nativelang.cli.flags.common import positive
from nativelang.cli.flags.data import add_data_flags, data_options
from nativelang.dataset_scripts.options import DataOptions

if TYPE_CHECKING:
    from nativelang.analysis.writers import MarkerOptions


def add_contrast_flags(parser: argparse.ArgumentParser, counted: str) -> None:
    flag = parser.add_argument
    flag("--fdr", type=float, default=0.05, metavar="P", help="the false discovery rate (default: 0.05)")
    help = f"writers that {counted} or an L1 needs in order to be tested (default: 5)"
    flag("--min-writers", type=positive, default=5, metavar="N", help=help)
    help = "compare only writers who share this: prompt, proficiency, corpus or any column; may be repeated"
    flag("--within", action="append", metavar="COLUMN", help=help)
    add_data_flags(parser)


def contrast_options(args: argparse.Namespace) -> tuple["MarkerOptions", DataOptions]:
    from nativelang.analysis.writers import MarkerOptions

    reading, within = data_options(args).controlling_for(args.within or ())
    return MarkerOptions(args.fdr, args.min_writers, within, reading.domain_column), reading
