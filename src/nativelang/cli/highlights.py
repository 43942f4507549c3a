"""Predictions with their explanations, for a person at a terminal."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from nativelang.answers.explanation import CLAIMS, MEANINGS, Span
from nativelang.answers.verdict import Prediction, doubt_sentence, reasons_in_words
from nativelang.core.display import printable, printable_lines
from nativelang.prediction.columns import OutputColumns
from nativelang.prediction.stream import PredictedRow

_LISTED = 4
_WIDEST = 120
# Blue and orange stay apart for colour-blind readers, and bold and underline where there is no colour.
# These two shades also stay apart, as cyan and yellow, on a terminal with 16 colours.
_FOR, _AGAINST = "bold grey0 on #5fd7ff", "underline grey0 on #ffd75f"
_ASIDE = "dim italic"


def _highlighted(text: str, prediction: Prediction) -> Text:
    shown = Text(printable_lines(text))
    for passage in prediction.set_aside or []:
        shown.stylize(_ASIDE, passage.start, passage.end)
    for span in prediction.explanation.evidence[0].spans if prediction.explanation else []:
        shown.stylize(_FOR if span.weight > 0 else _AGAINST, span.start, span.end)
    return shown


def _listed(spans: Sequence[Span], style: str) -> Text:
    parts = (Text.assemble(f"{span.weight:+.2f} ", (printable(span.text), style)) for span in spans[:_LISTED])
    return Text("\n").join(parts)


def _heading(prediction: Prediction, columns: OutputColumns) -> Text:
    parts = [f"{prediction.id}: {prediction.label or prediction.status}"]
    parts += [f"{name} {shown}" for name, shown in columns.extra_cells(prediction).items() if shown]
    parts += (
        [f"{prediction.words_set_aside:,} words set aside, in grey"] if prediction.words_set_aside else []
    )
    return Text(printable("; ".join(parts)), "bold")


def print_explanations(rows: Iterable[PredictedRow], columns: OutputColumns) -> None:
    console, kind = Console(highlight=False), None
    console.width = min(console.width, _WIDEST)
    for record, prediction in rows:
        console.print(_heading(prediction, columns))
        if doubt := doubt_sentence(prediction):
            console.print(Text(printable(doubt)))
        for side, lines in reasons_in_words(prediction).items():
            console.print(Text(printable(f"Reasons {side}:")))
            console.print(Padding(Text("\n".join(map(printable, lines))), (0, 0, 0, 2), expand=False))
        if prediction.explanation or prediction.set_aside:
            text = _highlighted(record.document["text"] or "", prediction)
            console.print(Padding(text, (1, 0, 1, 2), expand=False))
        if prediction.explanation and prediction.probabilities:
            kind, evidence = prediction.explanation.kind, prediction.explanation.evidence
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
        aside = (" its likeliest L1, and what was ", ("set aside", _ASIDE))
        console.print(Text.assemble(*legend, *aside, f". {MEANINGS[kind]}"))
