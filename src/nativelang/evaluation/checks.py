"""What a score file cannot show by itself: statuses, conformal sets, and what masking and hints change.

They travel in a score table's details, as counts that add up over folds.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from operator import eq, ne
from typing import Any

import numpy as np

from nativelang.answers.verdict import MIN_CONFIDENCE, MIN_WORDS, find_doubts
from nativelang.core.documents import Documents, column, from_rows
from nativelang.fitting.scoring import Scored, score_table
from nativelang.identifier import Identifier
from nativelang.methods.pieces import higher_is_better, log_softmax
from nativelang.methods.registry import DEFAULT_METHOD
from nativelang.metrics.score_files import ScoreTable
from nativelang.text.masking import can_mask

COVERAGES = (0.8, 0.9, 0.95)
_MOST_FOR_MASKING = 5000
_MOST_FOR_HINTS = 200
_HINT = "By the way, my first language is {}."


def _right(table: ScoreTable) -> int:
    return sum(top == label for top, label in zip(table.top_labels(), table.column("label"), strict=True))


def _masking_counts(masked: ScoreTable, plain: ScoreTable) -> dict[str, int]:
    """From the scores of the same documents."""
    return {"n": len(plain), "masked": _right(masked), "plain": _right(plain)}


def _label_counts(table: ScoreTable, labelled: Sequence[bool]) -> dict[str, Counter[str]]:
    """By true L1: its documents, those that get a label, and those whose label is right."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for truth, top, given in zip(table.column("label"), table.top_labels(), labelled, strict=True):
        counts[str(truth)].update(n=1, labelled=int(given), right=int(given and top == truth))
    return dict(counts)


def with_checks(
    scored: Scored, identifier: Identifier, documents: Documents, masking: bool | None = None
) -> ScoreTable:
    """The table of the identifier's scores of the documents, with the counts in its details.

    `masking` scores the documents again with masking turned the other way. By default that is done
    for a model that masks, and for the default method, where it costs little, if its texts are English.
    """
    table = scored.table
    # The counts are of the same documents as the accuracy. Only "labelled" has the other L1s too.
    known = np.flatnonzero([label in table.labels for label in table.column("label")])
    checks: dict[str, Any] = {
        "statuses": dict(Counter(scored.statuses[row] for row in known)),
        "labelled": _label_counts(table, [status == "ok" for status in scored.statuses]),
    }
    if identifier.familiarity:
        checks["unfamiliar"] = {"n": len(known), "flagged": sum(scored.unfamiliar[row] for row in known)}

    if len(known) and identifier.calibration.bands:
        checks["sets"] = _set_counts(table.select(known), identifier, scored.words[known])
    masks = identifier.preprocessing.mask
    if masking is None:
        masking = masks or (identifier.method_name == DEFAULT_METHOD and can_mask(identifier.languages))
    if len(known) and masking and not identifier.destinations:  # a masked model sends no server a name
        rows = np.sort(np.random.default_rng(0).permutation(known)[:_MOST_FOR_MASKING])
        turned = identifier.masking(not masks)
        usual, other = table.select(rows), score_table(turned, documents.select(rows), table.origin)
        checks["masking"] = _masking_counts(usual, other) if masks else _masking_counts(other, usual)
    return table.with_details(checks=checks)


def _set_counts(table: ScoreTable, identifier: Identifier, words: np.ndarray) -> dict[str, dict[str, int]]:
    rows, truth = np.arange(len(table)), [*map(table.labels.index, table.column("label"))]
    counts = {}
    for coverage in COVERAGES:
        inside = identifier.calibration.label_sets(table.scores, words, coverage)
        covered, members = int(inside[rows, truth].sum()), int(inside.sum())
        counts[str(coverage)] = {"n": len(table), "covered": covered, "members": members}
    return counts


def _hint_counts(identifier: Identifier, documents: Documents) -> dict[str, int]:
    random, labels = np.random.default_rng(0), identifier.labels
    before = score_table(identifier, documents, "held-out").top_labels()
    hints = [
        str(
            random.choice(
                [one for one in labels if one not in pair] or [one for one in labels if one != pair[0]]
            )
        )
        for pair in zip(before, column(documents, "label"), strict=True)
    ]
    rows = zip(documents, hints, strict=True)
    planted = from_rows([row | {"text": f"{row['text']} {_HINT.format(hint)}"} for row, hint in rows])
    after = score_table(identifier, planted, "held-out").top_labels()
    return {"n": len(after), "changed": sum(map(ne, before, after)), "followed": sum(map(eq, hints, after))}


def with_hints(table: ScoreTable, identifier: Identifier, documents: Documents) -> ScoreTable:
    """Count the answers that change when a text ends by claiming an L1 that is neither answer nor truth."""
    sample = documents.select(np.sort(np.random.default_rng(0).permutation(len(documents))[:_MOST_FOR_HINTS]))
    hints = {"masked" if identifier.preprocessing.mask else "plain": _hint_counts(identifier, sample)}
    return table.with_details(checks={**table.details["checks"], "hints": hints})


def with_retrained(masked: ScoreTable, plain: ScoreTable) -> ScoreTable:
    """A masked run's scores, with the accuracy of the same run without masking."""
    counts = _masking_counts(masked, plain) | {"retrained": True}
    checks = {**masked.details.get("checks", {}), "masking": counts}
    return masked.with_details(checks=checks)


def add_up(parts: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """The sum of nested counts."""
    total = {}
    for key in dict.fromkeys(key for part in parts for key in part):
        values = [part[key] for part in parts if key in part]
        total[key] = add_up(values) if isinstance(values[0], Mapping) else sum(values)
    return total


def _labelled_by_scores(table: ScoreTable) -> list[bool]:
    """The verdict as far as a score file shows it: it knows neither the texts' language nor strangeness."""
    probabilities = np.exp(log_softmax(higher_is_better(table.scores, table.kind)))
    rows = zip(find_doubts(probabilities, MIN_CONFIDENCE, {}), table.column("words"), strict=True)
    return [not doubt and (words is None or words >= MIN_WORDS) for doubt, words in rows]


def _label_figures(table: ScoreTable, counts: Mapping[str, Mapping[str, int]]) -> dict[str, Any]:
    """How often `predict` would give a label, to the L1s that the model knows and to those that it lacks."""
    known = add_up([counts[label] for label in counts if label in table.labels])
    unknown = add_up([counts[label] for label in counts if label not in table.labels])
    return {
        "coverage": known["labelled"] / known["n"],
        "labelled_accuracy": known["right"] / known["labelled"] if known["labelled"] else None,
        "unknown_coverage": unknown["labelled"] / unknown["n"] if unknown else None,
        "labelled": dict(sorted(counts.items())),
    }


def checked_figures(table: ScoreTable) -> dict[str, Any]:
    """The counts as figures for metrics.json."""
    checks = table.details.get("checks", {})
    statuses, masking, unfamiliar = map(checks.get, ("statuses", "masking", "unfamiliar"))
    return {
        **_label_figures(table, checks.get("labelled") or _label_counts(table, _labelled_by_scores(table))),
        "statuses": statuses,
        "unfamiliar": unfamiliar and unfamiliar["flagged"] / unfamiliar["n"],
        "label_sets": {
            asked: {"coverage": counts["covered"] / counts["n"], "size": counts["members"] / counts["n"]}
            for asked, counts in checks.get("sets", {}).items()
        },
        "hints": checks.get("hints"),
        "masking": masking
        and {
            "n": masking["n"],
            "accuracy_masked": masking["masked"] / masking["n"],
            "accuracy_unmasked": masking["plain"] / masking["n"],
            "retrained": bool(masking.get("retrained")),
        },
    }
