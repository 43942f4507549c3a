"""How much running text a cell or a column holds, which tells essays from names and marks."""

from collections.abc import Sequence

PROSE_WORDS = 8
_MOST_COUNTED = 2000


def count_words(cell: str) -> int:
    return len(cell.split(None, _MOST_COUNTED))


def mean_words(cells: Sequence[str]) -> float:
    """Per filled cell. A cell that is repeated counts once, so a task or a stock remark weighs little."""
    filled = [cell for cell in cells if cell.strip()]
    return sum(map(count_words, set(filled))) / max(1, len(filled))
