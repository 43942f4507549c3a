"""What `errors` finds once the L1s are dealt out to the writers at random, so that every true ratio is 1.

python benchmarks/errors.py fce:PATH [--shuffles 40]
"""

import argparse

import numpy as np

from nativelang.analysis.error_annotations import read_annotated
from nativelang.analysis.error_profiles import find_profiles
from nativelang.analysis.options import MarkerOptions
from nativelang.cli.flags import add_data_flags, add_options, data_options, read_options
from nativelang.core.documents import column


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", nargs="+", metavar="DATA", help="with one text a writer")
    parser.add_argument("--shuffles", type=int, default=40)
    add_options(parser, MarkerOptions)
    add_data_flags(parser)
    args, chance = parser.parse_args(), np.random.default_rng(0)
    options, annotated = read_options(args, MarkerOptions), read_annotated(args.data, data_options(args))
    labels, unlabelled = column(annotated.documents, "label"), annotated.documents.remove_columns("label")
    discoveries, covered = [], []
    for _ in range(args.shuffles):
        dealt = unlabelled.add_column("label", chance.permutation(labels).tolist())
        found = find_profiles(annotated._replace(documents=dealt), options).found
        discoveries.append(sum(bool(error.direction) for error in found))
        covered += [
            one.ratio_interval[0] <= 1 <= one.ratio_interval[1] for one in found if one.ratio_interval
        ]
    print(f"{np.count_nonzero(discoveries)} of {args.shuffles} shuffles gave any, at most {max(discoveries)}")
    print(f"{np.mean(covered):.1%} of {len(covered):,} intervals of a ratio hold 1")


if __name__ == "__main__":
    main()
