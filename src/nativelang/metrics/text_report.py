"""Results in words: the report for a terminal, and the warnings that a reader must know of."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from nativelang.core.display import render, text_table
from nativelang.core.documents import SYNTHETIC
from nativelang.core.labels import measure_name

if TYPE_CHECKING:
    from nativelang.metrics.score_files import ScoreTable

_LEAST_LEAD = 0.05  # over guessing, as a share of the lead that a perfect model has
_COLLAPSE_SHARE = 0.95
_FEWEST_FOR_INTERVALS = 20  # a bootstrap over fewer writers is too narrow, and over one it has no width


def with_interval(metrics: Mapping[str, Any], name: str) -> str:
    low, high = metrics[f"{name}_interval"]
    return f"{metrics[name]:.3f} ({low:.3f} to {high:.3f})"


def headline(metrics: Mapping[str, Any]) -> str:
    measure = metrics.get("measure", "accuracy")
    return f"{measure} {with_interval(metrics, 'accuracy')}, macro F1 {with_interval(metrics, 'macro_f1')}"


def text_report(metrics: Mapping[str, Any]) -> str:
    rows = []
    for label, row in metrics["per_label"].items():
        figures = (f"{row[name]:.3f}" if row["n"] else "-" for name in ("precision", "recall", "f1"))
        rows.append([label, f"{row['n']:,}", *figures])
    table = text_table(["L1", "documents", "precision", "recall", "F1"], rows, "lrrrr")
    parts = {"per_label_table": table, "headline": headline(metrics)}
    return render("metrics", "report.txt.jinja", **metrics, **parts).rstrip()


def chance_warning(predicted: Sequence[str | None], truth: Sequence[str]) -> str | None:
    """A warning if the answers are not clearly better than the same answers in a random order."""
    answers, labels, count = Counter(predicted), Counter(truth), len(truth)
    if len(labels) < 2:  # every order is then as good as any other
        return None
    accuracy = sum(answer == label for answer, label in zip(predicted, truth, strict=True)) / count
    chance = sum(answers[label] * labels[label] for label in labels) / count**2
    noise = 2 * math.sqrt(chance * (1 - chance) / count)
    if accuracy > chance + max(noise, _LEAST_LEAD * (1 - chance)):
        return None
    found = (
        f"The model is near or below chance: it is right for {accuracy:.0%} of {count:,} held-out "
        f"texts, where guessing gets {chance:.0%}."
    )
    commonest, times = answers.most_common(1)[0]
    if commonest and times >= _COLLAPSE_SHARE * count:
        found += f" Its answers have collapsed to {commonest}, which --set offsets=true may mend."
    return (
        f"{found} Train on more writers, with texts like these. To fine-tune a transformer, "
        "try more epochs, another learning_rate, or --method distilled."
    )


def leak_warnings(table: "ScoreTable") -> list[str]:
    from nativelang.metrics.score_files import recorded_leaks  # `--help` must not load pyarrow

    return render("metrics", "leaks.txt.jinja", origin=table.origin, **recorded_leaks([table])).splitlines()


def result_warnings(table: "ScoreTable") -> list[str]:
    truth, answers, known = table.column("label"), table.top_labels(), table.known_positions()
    near_chance = chance_warning([answers[row] for row in known], [truth[row] for row in known])
    others = render(
        "metrics",
        "warnings.txt.jinja",
        details=table.details,
        unanswered=answers.count(None),
        anonymous=table.rows["author"].null_count,
        writers=len(set(table.writers()[known])),
        fewest_writers=_FEWEST_FOR_INTERVALS,
        unknown_labels=table.unknown_labels().most_common(),
        is_synthetic=SYNTHETIC.intersection(table.column("corpus")),
        measure=measure_name(table.column("corpus")),
        leaks=leak_warnings(table),
    )
    return [*filter(None, [table.details.get("caution"), near_chance]), *others.splitlines()]
