"""Predictions, for a person at a terminal."""

from collections.abc import Iterable, Sequence
from itertools import chain, islice

from nativelang.answers.verdict import Prediction, doubt_sentence, likeliest, verdict
from nativelang.core.display import printable
from nativelang.identifier import Identifier
from nativelang.prediction.columns import OutputColumns
from nativelang.prediction.stream import PredictedRow, first_rows
from nativelang.readers import Record

_ROWS_FOR_WIDTH = 200
_ROWS_FOR_COLUMNS = 20_000
_OWN_WIDTH = 24  # of the input's own cells


def _cells(record: Record, prediction: Prediction, columns: OutputColumns) -> list[str]:
    own = (" ".join(record.cells.get(name, "")[:200].split()) for name in columns.own or ())
    cells = [cell if len(cell) <= _OWN_WIDTH else f"{cell[:_OWN_WIDTH]}…" for cell in own]
    cells += [prediction.id, prediction.status, prediction.label or "-", likeliest(prediction, columns.top)]
    cells += [shown or "-" for shown in columns.extra_cells(prediction).values()]
    return [*cells, doubt_sentence(prediction, leading=False)]


def print_table(rows: Iterable[PredictedRow], columns: OutputColumns) -> None:
    """Rows are printed as they come, so the first ones set the columns and their widths."""
    if columns.keep:
        first, rows = first_rows(rows, _ROWS_FOR_COLUMNS)
        columns = columns.fitted([record for record, _ in first])
    lines = (_cells(*row, columns) for row in rows)
    own = (columns.own or {}).values()
    head = [[*own, "id", "status", "label", "likeliest L1s", *columns.extras, "doubt"]]
    head += islice(lines, _ROWS_FOR_WIDTH)
    widths = [max(map(len, cells)) for cells in zip(*head, strict=True)]
    for cells in chain(head, lines):
        print(printable("  ".join(map(str.ljust, cells, widths))).rstrip())


def print_verdicts(identifier: Identifier, predictions: Sequence[Prediction]) -> None:
    """Each answer in words, and then the first sentence of the model's caution."""
    lines = "\n\n".join(map(verdict, predictions)).split("\n")
    if identifier.caution:
        lines.append("".join(identifier.caution.partition(". ")[:2]).strip())
    print(*map(printable, lines), sep="\n")
