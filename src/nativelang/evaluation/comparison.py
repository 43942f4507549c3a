"""Is one system better than another on the same documents? The unit of every test is the author."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from nativelang.core.display.text_table import text_table
from nativelang.core.scores.matching import match_scores
from nativelang.core.scores.table import ScoreTable, recorded_leaks
from nativelang.evaluation.metrics import FIGURES, by_author, interval, measure
from nativelang.evaluation.summary import count_authors, known_rows, outcomes

FORMAT_VERSION = 1

_TITLES = {"accuracy": "accuracy", "macro_f1": "macro F1"}
_SWAPS = 4999
_LEVEL = 0.05


def _swaps(
    truth: np.ndarray, first: np.ndarray, second: np.ndarray, groups: np.ndarray, classes: int
) -> Iterator[np.ndarray]:
    """What the first system's tallies gain when random authors exchange their two answers."""
    differ = first != second
    kept, authors = np.unique(groups[differ], return_inverse=True)
    gained, lost = (by_author(truth[differ], side[differ], authors, classes) for side in (second, first))
    change, random = gained - lost, np.random.default_rng(0)
    for _ in range(_SWAPS):
        yield (change @ random.integers(2, size=len(kept))).reshape(3, classes)


def _leak_warnings(table: ScoreTable, name: str) -> Iterator[str]:
    leaks = recorded_leaks([table])
    if table.origin == "in-sample":
        yield f"{name} scores texts that its model was trained on, so its figures are too high."
    elif overlap := leaks.get("overlap"):
        yield (
            f"{name} was trained on {overlap['authors']:,} of its test author(s) and "
            f"{overlap['texts']:,} of its text(s), so its figures are too high."
        )
    if splits := leaks.get("splits"):
        yield f"{name} leaks, so its figures are too high: {splits['leak']}."


def compare(
    first: ScoreTable, second: ScoreTable, names: Sequence[str] = ("first", "second")
) -> dict[str, Any]:
    """Accuracy and macro F1 of both, and the first's lead with its 95% interval and two-sided p-value.

    The interval comes from a paired bootstrap, and the p-value from a paired permutation test.
    """
    first, second = match_scores([first, second], names)
    total, known = len(first), known_rows(first)
    truth, one, groups = outcomes(known)
    other, classes = outcomes(known_rows(second))[1], len(first.labels)
    measured = (measure(truth, answers, groups, classes) for answers in (one, other))
    observed, resampled = zip(*measured, strict=True)
    swaps = np.stack([*_swaps(truth, one, other, groups, classes)])
    result: dict[str, Any] = {"names": list(names), "n": len(truth), "authors": count_authors(known)}
    result["same_label"] = float(np.mean(one == other))
    for name, figure in FIGURES.items():
        lead = float(figure(observed[0]) - figure(observed[1]))
        by_chance = figure(observed[0] + swaps) - figure(observed[1] - swaps)
        result[name] = {
            "first": float(figure(observed[0])),
            "second": float(figure(observed[1])),
            "difference": lead,
            "interval": interval(figure(resampled[0]) - figure(resampled[1])),
            "p_value": (1 + int(np.sum(np.abs(by_chance) >= abs(lead) - 1e-12))) / (1 + _SWAPS),
        }
    warnings = [*_leak_warnings(first, names[0]), *_leak_warnings(second, names[1])]
    if result["authors"] is None:
        warnings.append("Some documents have no author id, so each counts as a writer and p may be too low.")
    if total > len(truth):
        warnings.append(f"{total - len(truth):,} document(s) of L1s that neither system knows are left out.")
    return result | {"warnings": warnings}


def comparison_report(result: Mapping[str, Any]) -> str:
    rows, verdicts = [], []
    for name, title in _TITLES.items():
        row = result[name]
        lead = f"{row['difference']:+.3f}", "{:+.3f} to {:+.3f}".format(*row["interval"])
        rows.append([title, f"{row['first']:.3f}", f"{row['second']:.3f}", *lead, f"{row['p_value']:.4f}"])
        if row["p_value"] < _LEVEL:
            verdicts.append(f"{'A' if row['difference'] > 0 else 'B'} is better in {title}.")
        else:
            verdicts.append(f"The difference in {title} could be chance.")
    authors = f" by {result['authors']:,} authors" if result["authors"] else ""
    table = text_table(["", "A", "B", "A - B", "95% interval", "p"], rows, "lrrrlr")
    lines = [f"A: {result['names'][0]}", f"B: {result['names'][1]}", "", table]
    lines += ["", f"{result['n']:,} documents{authors}. {' '.join(verdicts)}"]
    return "\n".join([*lines, *(f"Note: {warning}" for warning in result["warnings"])])
