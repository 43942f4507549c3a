"""Predictions and results, for a person at a terminal."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from nativelang.answers.verdict import Prediction, doubt_sentence, likeliest, ratio_in_words, verdict
from nativelang.core.display import printable
from nativelang.identifier import Identifier
from nativelang.metrics.text_report import text_report
from nativelang.prediction.columns import OutputColumns
from nativelang.prediction.stream import Result
from nativelang.readers import Record

_ROWS_FOR_WIDTH = 200
_OWN_WIDTH = 24  # of the input's own cells
_EXTRAS = ("family", "likelihood_ratio", "strangeness", "label_set")


def _cells(record: Record, prediction: Prediction, columns: OutputColumns) -> list[str]:
    own = (" ".join(record.cells.get(name, "")[:200].split()) for name in columns.own or ())
    cells = [cell[:_OWN_WIDTH] + "…" * (len(cell) > _OWN_WIDTH) for cell in own]
    cells += [prediction.id, prediction.status, prediction.label or "-", likeliest(prediction, columns.top)]
    if "family" in columns.fields:
        cells.append(prediction.family or "-")
    if "likelihood_ratio" in columns.fields:
        cells.append(ratio_in_words(prediction))
    if "strangeness" in columns.fields:
        cells.append("" if prediction.strangeness is None else f"{prediction.strangeness:.1f}")
    if "label_set" in columns.fields:
        cells.append(", ".join(prediction.label_set or []))
    return [*cells, doubt_sentence(prediction, leading=False)]


def print_table(results: Iterable[Result], columns: OutputColumns) -> None:
    """Rows are printed as they come, so the first ones set the widths."""
    extras = [name for name in _EXTRAS if name in columns.fields]
    rows = (_cells(*result, columns) for result in results)
    head = [
        [*(columns.own or {}).values(), "id", "status", "label", "likeliest L1s", *extras, "doubt"],
        *islice(rows, _ROWS_FOR_WIDTH),
    ]
    widths = [max(map(len, cells)) for cells in zip(*head, strict=True)]
    for cells in chain(head, rows):
        print(printable("  ".join(map(str.ljust, cells, widths))).rstrip())


def print_verdicts(identifier: Identifier, predictions: Sequence[Prediction]) -> None:
    """Each answer in words, and then the first sentence of the model's caution."""
    lines = "\n\n".join(map(verdict, predictions)).split("\n")
    if identifier.caution:
        lines.append("".join(identifier.caution.partition(". ")[:2]).strip())
    print(*map(printable, lines), sep="\n")


def print_result(metrics: Mapping[str, Any], out: Path) -> None:
    print(text_report(metrics))
    print(f"The results are in {out}. Open report.html there in a browser.")
