"""What each batch of imitated learners is worth: the accuracy on real text that is lost without it.

The model is a quick stand-in for learner: ridge regression on whole texts, among all the L1s. Its kernel is
computed once, so a batch costs one more solve. A worth under about two standard errors may be chance.
"""

import argparse

import numpy as np
from real_texts import add_corpus_arguments, learners
from scipy.linalg import solve
from tabulate import tabulate

from nativelang import load_corpus
from nativelang.stacking.features.hashing import Block
from nativelang.stacking.features.vocabulary import Features, fit_vocabulary, sparse_kernel
from nativelang.text.preprocessing import Preprocessing

FEATURES = Features((Block("word", 1, 3), Block("char", 3, 6), Block("pair", 1, 4)), "binary", 2)
MIN_WRITERS, PENALTY = 2, 0.5


def masked(rows):
    steps = Preprocessing(mask=True)
    return [steps(row["text"]) for row in rows]


def kernels(imitations, corpora):
    """The imitations against themselves, and each corpus against them. The 1 stands for an intercept."""
    texts = masked(imitations)
    vocabulary, _ = fit_vocabulary(FEATURES, texts, np.arange(len(texts)), MIN_WRITERS, None)
    matrix = vocabulary.matrix(texts)
    real = [sparse_kernel(vocabulary.matrix(masked(rows)), matrix) + 1 for rows in corpora]
    return sparse_kernel(matrix, matrix) + 1, real


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_corpus_arguments(parser)
    parser.add_argument("--data", default="imitated:", help="imitated:FOLDER measures batches of your own")
    parser.add_argument("--batch", action="append", help="only this batch; may be repeated")
    args = parser.parse_args()
    imitations = [row for part in load_corpus(args.data).values() for row in part]
    batches = np.array([row["domain"] for row in imitations])
    if unknown := set(args.batch or []).difference(batches):
        parser.error(f"There is no batch {min(unknown)}. Choose from {', '.join(np.unique(batches))}.")
    labels, truth = np.unique([row["label"] for row in imitations], return_inverse=True)
    corpora = {name: [row for row in rows if row["label"] in labels] for name, rows in learners(args).items()}
    own, real = kernels(imitations, corpora.values())

    def right_with(kept):
        """For each corpus, 1 for every text that a model of the kept imitations gets right, and else 0."""
        gram = own[np.ix_(kept, kept)]
        gram[np.diag_indices_from(gram)] += PENALTY
        dual = solve(gram, np.eye(len(labels), dtype=gram.dtype)[truth[kept]], assume_a="pos")
        return [
            (labels[(kernel[:, kept] @ dual).argmax(axis=1)] == [row["label"] for row in rows]).astype(int)
            for kernel, rows in zip(real, corpora.values(), strict=True)
        ]

    with_all = right_with(np.ones(len(imitations), dtype=bool))
    accuracies = [right.mean() for right in with_all]
    table = [["accuracy with all", len(imitations), *accuracies, np.mean(accuracies), None]]
    for batch in args.batch or np.unique(batches):
        lost = [
            right - without for right, without in zip(with_all, right_with(batches != batch), strict=True)
        ]
        worths = [one.mean() for one in lost]
        error = np.sqrt(sum(one.var() / len(one) for one in lost)) / len(lost)
        table.append([f"worth of {batch}", np.sum(batches == batch), *worths, np.mean(worths), error])
    print(tabulate(table, ["", "texts", *corpora, "mean", "its standard error"], "github", floatfmt=".3f"))


if __name__ == "__main__":
    main()
