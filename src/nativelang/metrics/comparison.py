"""Which systems are better on the same documents? The unit of every test is the author."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from xlsxwriter.utility import xl_col_to_name as letter_of  # A to Z, and then AA

from nativelang.core.display import printable, text_table
from nativelang.core.labels import measure_name
from nativelang.metrics.accuracy import FIGURES, NO_ANSWER, majority
from nativelang.metrics.bootstrap import Measurement, interval, measure
from nativelang.metrics.score_files import ScoreTable
from nativelang.metrics.score_loading import match_scores
from nativelang.metrics.summary import count_authors, known_rows, outcomes
from nativelang.metrics.text_report import leak_warnings, with_interval

FORMAT_VERSION = 1
TITLES = {"accuracy": "accuracy", "macro_f1": "macro F1"}

_SWAPS = 4999
_LEVEL = 0.05


def _leads(first: Measurement, second: Measurement, swaps: int) -> dict[str, dict[str, Any]]:
    """The first system's lead in each figure. For its p, random authors exchange their two answers."""
    change = second.by_author - first.by_author
    change, random = change[:, np.flatnonzero(abs(change).sum(axis=0))], np.random.default_rng(0)
    gains = np.stack([change @ random.integers(2, size=change.shape[1]) for _ in range(swaps)])
    gains, leads = gains.reshape(swaps, *first.counts.shape), {}
    for name, figure in FIGURES.items():
        one, other = float(figure(first.counts)), float(figure(second.counts))
        by_chance = figure(first.counts + gains) - figure(second.counts - gains)
        as_large = int(np.sum(np.abs(by_chance) >= abs(one - other) - 1e-12))
        ends = interval(figure(first.resampled) - figure(second.resampled))
        lead = {"first": one, "second": other, "difference": one - other, "interval": ends}
        leads[name] = lead | {"p_value": (1 + as_large) / (1 + swaps)}
    return leads


def correct(tests: Sequence[dict[str, Any]]) -> None:
    """Give each test its `p_corrected` by Holm's method, which bounds the chance of any false finding."""
    highest = 0.0
    for rank, test in enumerate(sorted(tests, key=lambda test: test["p_value"])):
        test["p_corrected"] = highest = max(highest, min(1.0, (len(tests) - rank) * test["p_value"]))


def _warnings(table: ScoreTable, name: str, unanswered: int) -> Iterator[str]:
    yield from (f"{name}: {warning}" for warning in leak_warnings(table))
    if unanswered:
        others = ", ".join(repr(answer[:30]) for answer in table.details.get("other_answers", [])[:3])
        yield f"{name} names none of the L1s for {unanswered:,} document(s), which count as wrong." + (
            f" Its other answers include {others}." if others else ""
        )


def compare(*tables: ScoreTable, names: Sequence[str] = ("first", "second")) -> dict[str, Any]:
    """Each system's accuracy and macro F1, and in each pair the first's lead, with its interval and p-value.

    The 95% interval comes from a paired bootstrap, and the two-sided p from a paired permutation test.
    """
    matched = match_scores(tables, names)
    known, classes = [*map(known_rows, matched)], len(matched[0].labels)
    (truth, _, groups), answers = outcomes(known[0]), [outcomes(table)[1] for table in known]
    measured = [measure(truth, own, groups, classes) for own in answers]
    places = list(combinations(range(len(tables)), 2))
    pairs: list[dict[str, Any]] = []
    swaps = max(_SWAPS, round(2 * (len(places) - 1) / _LEVEL))  # so that a corrected p can be low enough
    for one, other in places:
        pair = {"systems": [one, other], "same_label": float(np.mean(answers[one] == answers[other]))}
        pairs.append(pair | _leads(measured[one], measured[other], swaps))
    for name in FIGURES:
        correct([pair[name] for pair in pairs])
    systems, warnings = [], list[str]()
    for name, table, own, figures in zip(names, known, answers, measured, strict=True):
        systems.append(figures.figures() | {"unanswered": int(np.sum(own == NO_ANSWER))})
        warnings.extend(_warnings(table, name, systems[-1]["unanswered"]))
    if (authors := count_authors(known[0])) is None:
        warnings.append("Some documents have no author id, so each counts as a writer and p may be too low.")
    if left_out := len(matched[0]) - len(truth):
        warnings.append(f"{left_out:,} document(s) of L1s that the scores do not cover are left out.")
    titles = TITLES | {"accuracy": measure_name(known[0].column("corpus"))}
    result = {"names": list(names), "titles": titles, "n": len(truth), "authors": authors, "l1s": classes}
    result |= {"majority": majority(truth), "systems": systems, "pairs": pairs, "warnings": warnings}
    return result | {key: pairs[0][key] for key in ("same_label", *FIGURES) if len(pairs) == 1}


def _wins(result: Mapping[str, Any], name: str) -> list[list[int]]:
    """The winner and the loser of each pair whose difference in this figure is unlikely to be chance."""
    clear = (pair for pair in result["pairs"] if pair[name]["p_corrected"] < _LEVEL)
    return [sorted(pair["systems"], reverse=pair[name]["difference"] < 0) for pair in clear]


def comparison_tables(result: Mapping[str, Any]) -> list[list[list[str]]]:
    """The systems and the pairs, each with its header as the first row."""
    titles = result["titles"].values()
    systems = [["", "system", *(part for title in titles for part in (title, "beats")), "no answer"]]
    for number, system in enumerate(result["systems"]):
        row = [letter_of(number), result["names"][number]]
        for name in TITLES:
            beaten = (letter_of(loser) for winner, loser in _wins(result, name) if winner == number)
            row += [with_interval(system, name), " ".join(beaten) or "-"]
        systems.append([*row, f"{system['unanswered']:,}"])
    pairs = [["", *(part for title in titles for part in (f"lead in {title}", "p"))]]
    for pair in result["pairs"]:
        pairs.append([" - ".join(map(letter_of, pair["systems"]))])
        for test in map(pair.get, TITLES):
            pairs[-1] += [lead_with_interval(test), f"{test['p_corrected']:.4f}"]
    return [systems, pairs]


def lead_with_interval(test: Mapping[str, Any]) -> str:
    return "{:+.3f} ({:+.3f} to {:+.3f})".format(test["difference"], *test["interval"])


def comparison_summary(result: Mapping[str, Any]) -> Iterator[str]:
    authors = f" by {result['authors']:,} authors" if result["authors"] else ""
    baseline = f"majority baseline {result['majority']:.3f}"
    yield f"{result['n']:,} documents{authors}, {result['l1s']} L1s, {baseline}."
    yield f"Brackets hold 95% intervals, and a system beats another if p is under {_LEVEL}."
    if (count := len(result["pairs"])) > 1:
        yield f"Each p is corrected for the {count} pairs by Holm's method."
        return
    for name, title in result["titles"].items():
        winner = "".join(letter_of(winner) for winner, _ in _wins(result, name))
        yield f"{winner} is better in {title}." if winner else f"The difference in {title} could be chance."


def comparison_report(result: Mapping[str, Any]) -> str:
    tables = (text_table(header, rows) for header, *rows in comparison_tables(result))
    lines = [*comparison_summary(result), *(f"Note: {warning}" for warning in result["warnings"])]
    return "\n\n".join([*tables, "\n".join(map(printable, lines))])
