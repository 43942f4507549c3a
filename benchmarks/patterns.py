"""Tests the transfer patterns on real text. Half of the writers prune them, and the others measure them.

With --prune it rewrites the patterns file: it drops the patterns that natives match and the L1s for
which a pattern does not lean the right way, and marks the patterns that a corpus confirms.
"""

import argparse
import zlib
from dataclasses import astuple, dataclass, replace

import numpy as np
from real_texts import add_corpus_arguments, fluent_writers, learners
from scipy.stats import poisson
from tabulate import tabulate

from nativelang.answers.reasons import COLUMNS, SHIPPED, Pattern, find_matches, shipped_patterns

# The share of natives' passages of 400 words that may match.
NATIVE_LIMITS = {"error": 0.003, "overuse": 0.018}
# A pattern starts as 2.5 times as common for its L1s, with the weight of one expected match.
PRIOR_RATIO, LEAST_RATIO = 2.5, 1.5
# For an L1 with no real texts, the share of other learners' texts that may match.
UNTESTED_LIMIT = 0.03


@dataclass
class Counts:
    labels: np.ndarray
    words: int
    matches: np.ndarray  # [texts, patterns]

    def observed_and_expected(self, number: int, labels: list[str], against: list[str]) -> np.ndarray:
        """Texts of `labels` that match, and how many would at the rate of all L1s but `against`."""
        hit, own = self.matches[:, number] > 0, np.isin(self.labels, labels)
        others = hit[~np.isin(self.labels, against)]
        return np.array([hit[own].sum(), own.sum() * others.mean() if len(others) else 0])


def half(rows: list[dict], number: int) -> list[dict]:
    return [row for row in rows if zlib.crc32((row["author"] or row["text"]).encode()) % 2 == number]


def count(rows: list[dict], patterns: list[Pattern]) -> Counts:
    places = {id(pattern): number for number, pattern in enumerate(patterns)}
    matches = np.zeros((len(rows), len(patterns)), dtype=int)
    for number, row in enumerate(rows):
        for pattern, _, _ in find_matches(row["text"], patterns):
            matches[number, places[id(pattern)]] += 1
    words = sum(len(row["text"].split()) for row in rows)
    return Counts(np.array([row["label"] for row in rows]), words, matches)


def leans_right(number: int, label: str, labels: list[str], corpora: dict[str, Counts]) -> bool:
    """Most patterns are rare, so an L1's ratio is drawn towards that of the pattern's other L1s."""
    fce = corpora["FCE"]
    if not any(label in counts.labels for counts in corpora.values()):
        return (fce.matches[~np.isin(fce.labels, labels), number] > 0).mean() < UNTESTED_LIMIT
    seen, expected = fce.observed_and_expected(number, [one for one in labels if one != label], [label])
    start = (seen + PRIOR_RATIO) / (expected + 1)
    seen, expected = sum(one.observed_and_expected(number, [label], [label]) for one in corpora.values())
    return (seen + start) / (expected + 1) >= LEAST_RATIO


def confirms(counts: Counts, number: int, labels: list[str]) -> bool:
    seen, expected = counts.observed_and_expected(number, labels, labels)
    return seen >= 3 and poisson.sf(seen - 1, expected + 0.5) < 0.05


def pruned(patterns: list[Pattern], corpora: dict[str, Counts], natives: Counts) -> list[Pattern]:
    kept = []
    for number, pattern in enumerate(patterns):
        native_rate = 400 * np.count_nonzero(natives.matches[:, number]) / natives.words
        labels = [one for one in pattern.labels if leans_right(number, one, list(pattern.labels), corpora)]
        if labels and native_rate <= NATIVE_LIMITS[pattern.kind]:
            confirmed = [name for name, counts in corpora.items() if confirms(counts, number, labels)]
            kept.append(replace(pattern, labels=tuple(labels), confirmed=",".join(confirmed)))
    return kept


def write(patterns: list[Pattern]) -> None:
    comments = [line for line in SHIPPED.read_text("utf-8").splitlines() if line.startswith("#")]
    rows = ["\t".join([",".join(pattern.labels), *astuple(pattern)[1:]]) for pattern in patterns]
    SHIPPED.write_text("\n".join([*comments, "\t".join(COLUMNS), *rows, ""]), "utf-8")


def figures(counts: Counts, patterns: list[Pattern], labels: list[str]) -> dict[str, float]:
    names = np.array([[label in pattern.labels for label in labels] for pattern in patterns])
    reasons, own = counts.matches @ names, counts.labels[:, None] == np.array(labels)
    return {
        "texts": len(reasons),
        "show one for their L1": np.mean(reasons[own] > 0),
        "for another L1": np.mean(reasons[~own] > 0),
        "reasons for their L1": reasons[own].mean(),
        "reasons for another": reasons[~own].mean(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_corpus_arguments(parser)
    parser.add_argument("--prune", action="store_true", help="rewrite the patterns file first")
    args = parser.parse_args()
    patterns, real = shipped_patterns(), learners(args)
    fluent = fluent_writers(args)
    natives = {name: [row for row in rows if row["label"] == "English"] for name, rows in fluent.items()}
    if args.prune:
        corpora = {"FCE": count(half(real["FCE-14"], 0), patterns), "PELIC": count(real["PELIC"], patterns)}
        patterns = pruned(
            patterns, corpora, count(half(natives["MICUSP"] + natives["Europarl"], 0), patterns)
        )
        write(patterns)
    print(
        f"{len(patterns):,} patterns, of which {sum(bool(one.confirmed) for one in patterns)} are confirmed."
    )

    labels = sorted({row["label"] for row in real["FCE-14"]})
    unseen = {"FCE-14": half(real["FCE-14"], 1), "REALEC": real["REALEC"], "NICT JLE": real["NICT JLE"]}
    table = [{"": name} | figures(count(rows, patterns), patterns, labels) for name, rows in unseen.items()]
    print(tabulate(table, "keys", floatfmt=".3f"))
    errors = [pattern for pattern in patterns if pattern.kind == "error"]
    for name in ("MICUSP", "Europarl"):
        counts = count(half(natives[name], 1), errors)
        print(f"Natives of {name}: {400 * counts.matches.sum() / counts.words:.2f} errors in 400 words.")


if __name__ == "__main__":
    main()
