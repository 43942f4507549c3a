"""What `errors` finds once the L1s are dealt out to the writers at random, so that every true ratio is 1.

python benchmarks/errors.py fce:PATH [--shuffles 20]
"""

import argparse
from collections import Counter
from dataclasses import replace

import numpy as np

from nativelang.analysis.error_annotations import read_annotated
from nativelang.analysis.options import MarkerOptions
from nativelang.analysis.writers import contrast_writers, rates_of
from nativelang.cli.flags import add_data_flags, add_options, data_options, read_options
from nativelang.core.documents import column, with_column


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", nargs="+", metavar="DATA", help="with one text a writer")
    parser.add_argument("--shuffles", type=int, default=20)
    add_options(parser, MarkerOptions)
    add_data_flags(parser)
    args, chance = parser.parse_args(), np.random.default_rng(0)
    options, annotated = read_options(args, MarkerOptions), read_annotated(args.data, data_options(args))
    documents, options = annotated.documents, replace(options, within=("proficiency", *options.within))
    ids, labels = column(documents, "id"), column(documents, "label")
    writers = contrast_writers(documents, options).writers
    counts = (
        Counter(edit.code for row in one.texts for edit in annotated.edits[ids[row]]) for one in writers
    )
    _, rates = rates_of(counts, writers, options.min_writers)
    discoveries, covered = [], []
    for _ in range(args.shuffles):
        contrast = contrast_writers(
            with_column(documents, "label", chance.permutation(labels).tolist()), options
        )
        found = [one for _, one in contrast.differences(rates, ("more", "less"), lambda *_: True)]
        discoveries.append(sum(bool(one.direction) for one in found))
        covered += [low <= 1 <= high for low, high in filter(None, (one.ratio_interval for one in found))]
    print(f"{np.count_nonzero(discoveries)} of {args.shuffles} shuffles gave any, at most {max(discoveries)}")
    print(f"{np.mean(covered):.1%} of {len(covered):,} intervals of a ratio hold 1")


if __name__ == "__main__":
    main()
