"""How often `markers` finds anything once the L1s are dealt out to the writers at random.

python benchmarks/markers.py fce:PATH --min-authors 60 [--shuffles 20]
"""

import argparse
from collections import Counter

import numpy as np

from nativelang.analysis.context import with_all_columns
from nativelang.analysis.marker_features import FeatureFinder, language_of
from nativelang.analysis.options import MarkerOptions
from nativelang.analysis.writers import contrast_writers, rates_of
from nativelang.cli.flags import add_data_flags, data_options
from nativelang.core.documents import with_column
from nativelang.dataset_scripts.load import load_documents


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", metavar="DATA")
    parser.add_argument("--shuffles", type=int, default=20)
    add_data_flags(parser)
    args, options = parser.parse_args(), MarkerOptions()
    documents = load_documents([args.data], with_all_columns(data_options(args)), "cv")
    writers = contrast_writers(documents, options).writers
    texts = [text for writer in writers for text in writer.texts.values()]
    finder = FeatureFinder(texts, language_of(texts))
    counts = (Counter(found[0] for text in one.texts.values() for found in finder(text)) for one in writers)
    _, rates = rates_of(counts, writers, options.min_writers)
    print(f"{len(writers):,} writers and {rates.shape[1]:,} features")
    chance, found = np.random.default_rng(0), []
    for _ in range(args.shuffles):
        dealt = zip(writers, chance.permutation([writer.label for writer in writers]).tolist(), strict=True)
        labels = {row: label for writer, label in dealt for row in writer.texts}
        shuffled = with_column(documents, "label", [labels.get(row) for row in range(len(documents))])
        differences = contrast_writers(shuffled, options).differences(
            rates, ("more", "less"), lambda *_: False
        )
        found.append(len(list(differences)))
        print(f"Shuffle {len(found)}: {found[-1]} marker(s)", flush=True)
    print(f"{np.count_nonzero(found)} of {args.shuffles} shuffles gave any, and the most was {max(found)}")


if __name__ == "__main__":
    main()
