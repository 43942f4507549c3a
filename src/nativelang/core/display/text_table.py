"""Tables in plain text, for a terminal."""

from collections.abc import Iterable, Sequence

from nativelang.core.display.printable import printable

_ALIGNMENTS = {"l": "left", "r": "right"}


def text_table(header: Sequence[str], rows: Iterable[Sequence[object]], align: str = "") -> str:
    """Aligned columns. `align` has an "l" or an "r" for each, and those that it leaves out go left.

    Every cell is shown as its text, so an id such as 007 stays as it is, and none can steer the terminal.
    """
    from tabulate import tabulate  # `--help` need not wait for it

    # The header goes in as a row, because tabulate would widen each column around a real one.
    cells = [[printable(str(cell)) for cell in row] for row in (header, *rows)]
    return tabulate(
        cells, tablefmt="plain", colalign=[_ALIGNMENTS[side] for side in align], disable_numparse=True
    )
