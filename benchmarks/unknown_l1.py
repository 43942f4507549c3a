"""How well low confidence marks an L1 that the model does not know, by leaving whole L1s out of FCE-14.

python benchmarks/unknown_l1.py fce:PATH

Each L1 is left out in one of five rounds. A round also holds out a fifth of the other L1s' writers.
"""

import argparse
from collections import Counter, defaultdict

import numpy as np
from sklearn.metrics import roc_auc_score

from nativelang import load_corpus
from nativelang.core.documents import column
from nativelang.fitting.plan import Plan
from nativelang.fitting.train import fit
from nativelang.metrics.bootstrap import RESAMPLES, interval
from nativelang.splits.folds import make_folds

ROUNDS = 5
LIMITS = (0.3, 0.5, 0.7, 0.9)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fce", help="fce:PATH")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    random = np.random.default_rng(args.seed)
    documents, folds = make_folds(load_corpus(args.fce, min_authors=60)["train"], ROUNDS, args.seed)
    truth = np.array(column(documents, "label"))
    confidences: dict[bool, list[float]] = defaultdict(list)
    taken_for: dict[str, Counter[str | None]] = defaultdict(Counter)
    for fold, left_out in enumerate(np.array_split(random.permutation(np.unique(truth)), ROUNDS)):
        unknown = np.isin(truth, left_out)
        train = documents.select(np.flatnonzero(~unknown & (folds != fold)))
        rows = np.flatnonzero(unknown | (folds == fold))
        model = fit(train, Plan(seed=args.seed))
        answers = model.predict(column(documents.select(rows), "text"), min_confidence=0)
        for row, answer in zip(rows, answers, strict=True):
            confidences[bool(unknown[row])].append(max((answer.probabilities or {"": 0.0}).values()))
            if unknown[row]:
                taken_for[truth[row]][answer.label] += 1

    known, strangers = np.array(confidences[False]), np.array(confidences[True])
    is_known = np.arange(len(known) + len(strangers)) < len(known)
    draws = (
        np.concatenate([random.choice(part, len(part)) for part in (known, strangers)])
        for _ in range(RESAMPLES)
    )
    low, high = interval(np.array([roc_auc_score(is_known, draw) for draw in draws]))
    area = roc_auc_score(is_known, np.concatenate([known, strangers]))
    print(f"{len(known)} texts of known L1s, {len(strangers)} of unknown ones.")
    print(f"Area under the ROC curve: {area:.3f} ({low:.3f} to {high:.3f})")
    print("\n| Top probability under | Unknown L1s | Known L1s |")
    for limit in LIMITS:
        print(f"| {limit} | {np.mean(strangers < limit):.0%} | {np.mean(known < limit):.0%} |")
    print("\n| Unknown L1 | Most often taken for |")
    for label, answers in sorted(taken_for.items()):
        favourite, count = answers.most_common(1)[0]
        print(f"| {label} | {favourite} ({count / answers.total():.0%}) |")


if __name__ == "__main__":
    main()
