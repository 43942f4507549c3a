"""How often `markers` finds anything once the L1s are dealt out to the writers at random.

python benchmarks/markers.py fce:PATH --min-authors 60 [--shuffles 20]
"""

import argparse

import numpy as np

from nativelang.analysis.marker_features import FeatureFinder, language_of
from nativelang.analysis.markers import count_features
from nativelang.analysis.statistics import q_values, rank_tests
from nativelang.analysis.writers import MarkerOptions, contrast_writers, rates_of
from nativelang.cli.flags import add_data_flags, data_options
from nativelang.dataset_scripts.load import load_documents


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", metavar="DATA")
    parser.add_argument("--shuffles", type=int, default=20)
    add_data_flags(parser)
    args, options = parser.parse_args(), MarkerOptions()
    contrast = contrast_writers(load_documents([args.data], data_options(args), "cv"), options)
    writers = contrast.writers
    texts = [text for writer in writers for text in writer.texts.values()]
    finder = FeatureFinder(texts, language_of(texts))
    _, rates = rates_of((count_features(writer, finder) for writer in writers), writers, options.min_writers)
    labels, chance = np.array([writer.label for writer in writers]), np.random.default_rng(0)
    dealings = [labels, *(chance.permutation(labels) for _ in range(args.shuffles))]
    groups = [dealt == label for dealt in dealings for label in np.unique(labels)]
    p, _ = rank_tests(rates, contrast.strata, groups)
    users = rates.getnnz(axis=0)
    true, *shuffled = (
        int((q_values(part, users) <= options.fdr).sum()) for part in np.split(p, len(dealings))
    )
    print(f"{len(writers):,} writers and {rates.shape[1]:,} features; {true:,} discoveries with the true L1s")
    print(
        f"{np.count_nonzero(shuffled)} of {args.shuffles} shuffles gave any, and the most was {max(shuffled)}"
    )


if __name__ == "__main__":
    main()
