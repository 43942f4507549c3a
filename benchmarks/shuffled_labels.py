"""The control for leaks: cross-validate with the L1s dealt out to the authors at random.

python benchmarks/shuffled_labels.py fce:PATH --min-authors 60 [--method M]
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from nativelang.cli.flags import add_data_flags, data_options
from nativelang.cli.training import add_method_flags, plan_of
from nativelang.core.documents import column
from nativelang.dataset_scripts.load import load_documents
from nativelang.evaluation.cross_validate import out_of_fold
from nativelang.metrics.summary import summarise
from nativelang.metrics.text_report import headline
from nativelang.splits.authors import author_groups
from nativelang.splits.folds import make_folds


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", metavar="DATA")
    add_method_flags(parser)
    add_data_flags(parser)
    parser.set_defaults(seed=0)
    args = parser.parse_args()
    options = data_options(args)
    documents = load_documents([args.data], options, "cv")
    groups = author_groups(documents)
    per_author = np.array(column(documents, "label"))[np.unique(groups, return_index=True)[1]]
    labels = np.random.default_rng(args.seed).permutation(per_author)[groups].tolist()
    documents, folds = make_folds(documents.remove_columns("label").add_column("label", labels), 5, args.seed)
    with tempfile.TemporaryDirectory() as scratch:
        table = out_of_fold(documents, folds, plan_of(args, options), Path(scratch))
    true, answered = Counter(table.column("label")), Counter(table.top_labels())
    chance = sum(true[label] * answered[label] for label in true) / len(table) ** 2
    print(f"{headline(summarise(table))}; the same answers in a random order would get {chance:.3f}")


if __name__ == "__main__":
    main()
