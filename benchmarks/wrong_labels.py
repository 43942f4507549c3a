"""What wrong training labels cost. The noise is simulated: no large language model is asked.

python benchmarks/wrong_labels.py fce:PATH --min-authors 60 [--method M]

A share of the texts gets another L1: a random one, or the wrong L1 that a model of the true labels finds
likeliest, as a labeller's mistakes go by the text. Accuracy is against the true labels, and agreement
against the changed ones. All runs have the same folds.
"""

import argparse

import numpy as np

from nativelang.cli.flags import add_data_flags, data_options
from nativelang.cli.training import add_method_flags, plan_of
from nativelang.core.documents import column, with_column
from nativelang.dataset_scripts.load import load_documents
from nativelang.evaluation.cross_validate import out_of_fold
from nativelang.metrics.summary import measure_accuracy
from nativelang.metrics.text_report import with_interval
from nativelang.splits.folds import make_folds

SHARES = (0.1, 0.2)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", nargs="+", metavar="DATA")
    add_method_flags(parser)
    add_data_flags(parser)
    parser.set_defaults(seed=0)
    args = parser.parse_args()
    options, random = data_options(args), np.random.default_rng(args.seed)
    plan = plan_of(args, options)
    documents, folds = make_folds(load_documents(args.data, options, "cv"), 5, args.seed)
    documents = plan.preprocessing.with_neutral_texts(documents)
    clean = out_of_fold(documents, folds, plan)
    print(f"{len(clean):,} texts, true labels: accuracy {with_interval(measure_accuracy(clean), 'accuracy')}")

    names, truth = np.array(clean.labels), column(documents, "label")
    is_true, order = np.equal.outer(truth, names), random.permutation(len(truth))
    for kind, liking in {"random": random.random(is_true.shape), "likeliest": clean.logits()}.items():
        wrong = names[np.where(is_true, -np.inf, liking).argmax(axis=1)]
        for share in SHARES:
            labels = np.where(order < share * len(truth), wrong, truth).tolist()
            table = out_of_fold(with_column(documents, "label", labels), folds, plan)
            accuracy = with_interval(measure_accuracy(table.with_columns(label=truth)), "accuracy")
            agreement = table.count_right() / len(table)
            print(f"{share:.0%} wrong, {kind} L1: accuracy {accuracy}, agreement {agreement:.3f}", flush=True)


if __name__ == "__main__":
    main()
