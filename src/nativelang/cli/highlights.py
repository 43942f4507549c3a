"""Predictions with their explanations, for a person at a terminal."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from nativelang.answers.explanation import CLAIMS, MEANINGS, Evidence, Span
from nativelang.answers.verdict import Prediction, doubt_sentence, ratio_in_words
from nativelang.core.display import printable
from nativelang.prediction.stream import Result

_LISTED = 4
_WIDEST = 120
# Blue and orange stay apart for colour-blind readers, and bold and underline where there is no colour.
# These two shades also stay apart, as cyan and yellow, on a terminal with 16 colours.
_FOR, _AGAINST = "bold grey0 on #5fd7ff", "underline grey0 on #ffd75f"


def _highlighted(text: str, evidence: Evidence) -> Text:
    shown = Text()
    for part, weight in evidence.segments(text):
        lines = "\n".join(map(printable, part.split("\n")))
        shown.append(lines, _FOR if weight > 0 else _AGAINST if weight < 0 else None)
    return shown


def _listed(spans: Sequence[Span], style: str) -> Text:
    parts = (Text.assemble(f"{span.weight:+.2f} ", (printable(span.text), style)) for span in spans[:_LISTED])
    return Text("\n").join(parts)


def _heading(prediction: Prediction) -> Text:
    parts = [f"{prediction.id}: {prediction.label or prediction.status}"]
    if prediction.label and prediction.family:
        parts.append(f"family {prediction.family}")
    if prediction.label_set:
        parts.append(f"label_set {', '.join(prediction.label_set)}")
    if prediction.likelihood_ratio:
        parts.append(f"likelihood_ratio {ratio_in_words(prediction)}")
    return Text(printable("; ".join(parts)), "bold")


def print_explanations(results: Iterable[Result]) -> None:
    console, kind = Console(highlight=False), None
    console.width = min(console.width, _WIDEST)
    for record, prediction in results:
        console.print(_heading(prediction))
        if doubt := doubt_sentence(prediction):
            console.print(Text(printable(doubt)))
        if prediction.explanation and prediction.probabilities:
            kind, evidence = prediction.explanation.kind, prediction.explanation.evidence
            console.print(
                Padding(_highlighted(record.document["text"] or "", evidence[0]), (0, 0, 1, 2), expand=False)
            )
            table = Table("", box=None, padding=(0, 1, 0, 2))
            for one in evidence:
                table.add_column(
                    Text(f"{printable(one.label)} {prediction.probabilities[one.label]:.2f}"), overflow="fold"
                )
            table.add_row("for", *(_listed(one.supporting, _FOR) for one in evidence))
            table.add_row("against", *(_listed(one.opposing, _AGAINST) for one in evidence))
            console.print(table)
        if prediction.claimed_reasons:
            lines = "\n".join(map(printable, prediction.claimed_reasons.splitlines()))
            console.print(
                Padding(Text.assemble((CLAIMS, "italic"), f"\n{lines}"), (0, 0, 0, 2), expand=False)
            )
        console.print()
    if kind:
        legend = ("Each text shows what speaks ", ("for", _FOR), " and ", ("against", _AGAINST))
        console.print(Text.assemble(*legend, f" its likeliest L1. {MEANINGS[kind]}"))
