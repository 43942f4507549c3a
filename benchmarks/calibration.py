"""Calibration, conformal sets, likelihood ratios and the language check, on held-out FCE-14 authors.

python benchmarks/calibration.py fce:PATH merlin:PATH
"""

import argparse
import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from nativelang import Identifier, Prediction, load_corpus
from nativelang.core.documents import column, count_words
from nativelang.fitting.plan import Plan
from nativelang.fitting.train import fit
from nativelang.metrics.bootstrap import RESAMPLES, interval
from nativelang.metrics.breakdowns import calibration_error, share_interval
from nativelang.splits.folds import make_folds, split_fold

LENGTHS = (None, 200, 100, 50, 25, 10)
PAIRS = (("Spanish", "Catalan"), ("Japanese", "Korean"), ("Spanish", "French"), ("Russian", "Chinese"))

Answers = list[tuple[str, Prediction]]  # with each text's true L1


def opening(text: str, words: int | None) -> str:
    return text if words is None else "".join(re.findall(r"\S+\s*", text)[:words]).rstrip()


def share(hits: Sequence[bool]) -> str:
    low, high = share_interval(np.array(hits, dtype=float), np.arange(len(hits)))
    return f"{np.mean(hits):.3f} ({low:.3f} to {high:.3f})"


def length_row(words: int | None, answers: Answers) -> str:
    scored = [(truth, answer) for truth, answer in answers if answer.probabilities]
    confidence = np.array([max(answer.probabilities.values()) for _, answer in scored])
    right = np.array([answer.label == truth for truth, answer in scored])
    draws = np.random.default_rng(0).integers(len(right), size=(RESAMPLES, len(right)))
    low, high = interval(np.array([calibration_error(confidence[draw], right[draw]) for draw in draws]))
    cells = [
        f"first {words} words" if words else "whole",
        share(right),
        f"{calibration_error(confidence, right):.3f} ({low:.3f} to {high:.3f})",
        share([truth in answer.label_set for truth, answer in scored]),
        f"{np.mean([len(answer.label_set) for _, answer in scored]):.1f}",
        f"{sum(answer.status == 'wrong_language' for _, answer in answers)} of {len(answers)}",
    ]
    return f"| {' | '.join(cells)} |"


def ratio_row(pair: tuple[str, str], answers: Answers) -> str:
    ratios = [np.array([answer.likelihood_ratio for truth, answer in answers if truth == l1]) for l1 in pair]
    for_truth = [ratios[0], 1 / ratios[1]]
    cost = np.mean([np.log2(1 + 1 / own).mean() for own in for_truth])
    misleading = np.concatenate(for_truth) <= 0.1
    return f"| {' and '.join(pair)} | {cost:.2f} | {misleading.sum()} of {len(misleading)} |"


def refused(identifier: Identifier, texts: Sequence[str]) -> str:
    statuses = [answer.status for answer in identifier.predict(texts)]
    return f"{statuses.count('wrong_language')} of {len(statuses)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fce", help="fce:PATH")
    parser.add_argument("merlin", help="merlin:PATH")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    documents, folds = make_folds(load_corpus(args.fce, min_authors=60)["train"], 5, args.seed)
    by_length, by_pair = defaultdict(list), defaultdict(list)
    for fold in range(5):
        train, test, _ = split_fold(documents, folds, fold)
        identifier = fit(train, Plan(seed=args.seed))
        texts, truth = column(test, "text"), column(test, "label")
        for words in LENGTHS:
            answers = identifier.predict(
                [opening(text, words) for text in texts], coverage=0.9, min_confidence=0
            )
            by_length[words] += zip(truth, answers, strict=True)
        for pair in PAIRS:
            rows = [row for row, label in enumerate(truth) if label in pair]
            answers = identifier.predict([texts[row] for row in rows], likelihood_ratio=pair)
            by_pair[pair] += zip((truth[row] for row in rows), answers, strict=True)
    print("| Text | Accuracy | Calibration error | 90% sets cover | L1s a set | Wrong language |")
    print(*(length_row(words, answers) for words, answers in by_length.items()), sep="\n")
    print("\n| L1s | Cllr | Tenfold or more for the wrong L1 |")
    print(*(ratio_row(pair, answers) for pair, answers in by_pair.items()), sep="\n")

    names = ("german", "italian", "czech")
    merlin = {name: load_corpus(args.merlin, data_config=name)["train"] for name in names}
    german = merlin.pop("german")
    half = np.arange(len(german)) % 2 == 0
    in_german = fit(german.select(np.flatnonzero(half)), Plan(seed=args.seed))
    print("\n| Texts of 50 words or more | Refused by the English model | By a German model |")
    for name, corpus in {"fce": documents, "german": german, **merlin}.items():
        texts = column(corpus, "text")
        unseen = column(german.select(np.flatnonzero(~half)), "text") if name == "german" else texts
        long = [[text for text in part if count_words(text) >= 50] for part in (texts, unseen)]
        print(f"| {name} | {refused(identifier, long[0])} | {refused(in_german, long[1])} |")


if __name__ == "__main__":
    main()
