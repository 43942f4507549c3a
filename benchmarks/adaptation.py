"""What a shift gains on an even target, and what it costs on one where 70% of the writers share an L1.

    python benchmarks/adaptation.py fce:PATH --test voice:PATH --join-authors --min-words 200 ...

The data flags apply to the test data. The model learns the FCE scripts of the test data's L1s.
"""

import argparse
from dataclasses import replace

import numpy as np

import nativelang
from nativelang.answers.shift import fit_shift, match_shares
from nativelang.cli.flags import add_data_flags, data_options
from nativelang.core.documents import column
from nativelang.dataset_scripts.load import load_documents
from nativelang.metrics.summary import quick_metrics
from nativelang.stacking.ensemble.held_out import score_texts

DRAWS, TEXTS = 20, 100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fce")
    parser.add_argument("--test", nargs="+", required=True)
    add_data_flags(parser)
    args = parser.parse_args()
    test = load_documents(args.test, replace(data_options(args), split="all"), "evaluate")
    model = nativelang.train(args.fce, split="all", labels=sorted(set(column(test, "label"))))
    calibration, truth = model.calibration, model.method.label_numbers(test)
    scores = calibration.corrected(
        score_texts(model.method, [*map(model.preprocessing, column(test, "text"))])
    )
    temperature = float(np.median(calibration.temperatures(model.preprocessing.words(column(test, "text")))))
    classes, random = len(model.labels), np.random.default_rng(0)
    even = np.full(classes, 1 / classes)

    def gains(shares: np.ndarray, metric: str) -> np.ndarray:
        """Over no adaptation: of a shift, of a shift that is told the mix, and of matching an even mix."""
        found = []
        for _ in range(DRAWS):
            weights = (shares / np.bincount(truth))[truth]
            rows = random.choice(len(truth), TEXTS, p=weights / weights.sum())
            drawn = scores[rows]
            shifts = [fit_shift(drawn, calibration, temperature, told)[0] for told in (None, shares)]
            tables = [drawn, *(shift(drawn) for shift in (*shifts, match_shares(drawn, even, temperature)))]
            found.append([quick_metrics(truth[rows], table.argmax(axis=1))[metric] for table in tables])
        means = np.mean(found, axis=0)
        return 100 * (means[1:] - means[0])

    led = np.array([gains(np.where(one, 0.7, 0.3 / (classes - 1)), "accuracy") for one in np.eye(classes)])
    print("points over no adaptation: shift, shift with the true mix, match")
    print("even, macro F1:        ", gains(even, "macro_f1").round(1))
    print("70%, mean accuracy:    ", led.mean(axis=0).round(1))
    print("70%, the worst leader: ", led.min(axis=0).round(1))


if __name__ == "__main__":
    main()
