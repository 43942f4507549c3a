"""Predictions with their explanations, for a person at a terminal."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from nativelang.answers.explanation import CLAIMS, MEANINGS, Evidence, Span
from nativelang.answers.verdict import Prediction, doubt_sentence
from nativelang.core.display import printable, printable_lines
from nativelang.prediction.columns import OutputColumns
from nativelang.prediction.stream import PredictedRow

_LISTED = 4
_WIDEST = 120
# Blue and orange stay apart for colour-blind readers, and bold and underline where there is no colour.
# These two shades also stay apart, as cyan and yellow, on a terminal with 16 colours.
_FOR, _AGAINST = "bold grey0 on #5fd7ff", "underline grey0 on #ffd75f"


def _highlighted(text: str, evidence: Evidence) -> Text:
    shown = Text()
    for part, weight in evidence.segments(text):
        shown.append(printable_lines(part), _FOR if weight > 0 else _AGAINST if weight < 0 else None)
    return shown


def _listed(spans: Sequence[Span], style: str) -> Text:
    parts = (Text.assemble(f"{span.weight:+.2f} ", (printable(span.text), style)) for span in spans[:_LISTED])
    return Text("\n").join(parts)


def _heading(prediction: Prediction, columns: OutputColumns) -> Text:
    parts = [f"{prediction.id}: {prediction.label or prediction.status}"]
    parts += [f"{name} {shown}" for name, shown in columns.extra_cells(prediction).items() if shown]
    return Text(printable("; ".join(parts)), "bold")


def print_explanations(rows: Iterable[PredictedRow], columns: OutputColumns) -> None:
    console, kind = Console(highlight=False), None
    console.width = min(console.width, _WIDEST)
    for record, prediction in rows:
        console.print(_heading(prediction, columns))
        if doubt := doubt_sentence(prediction):
            console.print(Text(printable(doubt)))
        if prediction.explanation and prediction.probabilities:
            kind, evidence = prediction.explanation.kind, prediction.explanation.evidence
            text = _highlighted(record.document["text"] or "", evidence[0])
            console.print(Padding(text, (0, 0, 1, 2), expand=False))
            table = Table("", box=None, padding=(0, 1, 0, 2))
            for one in evidence:
                heading = Text(f"{printable(one.label)} {prediction.probabilities[one.label]:.2f}")
                table.add_column(heading, overflow="fold")
            table.add_row("for", *(_listed(one.supporting, _FOR) for one in evidence))
            table.add_row("against", *(_listed(one.opposing, _AGAINST) for one in evidence))
            console.print(table)
        if prediction.claimed_reasons:
            claims = Text.assemble((CLAIMS, "italic"), "\n", printable_lines(prediction.claimed_reasons))
            console.print(Padding.indent(claims, 2))
        console.print()
    if kind:
        legend = ("Each text shows what speaks ", ("for", _FOR), " and ", ("against", _AGAINST))
        console.print(Text.assemble(*legend, f" its likeliest L1. {MEANINGS[kind]}"))
