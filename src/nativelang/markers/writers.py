"""Documents regrouped by writer, who is the unit of every figure in `markers`."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from nativelang.core.author_splits import author_groups
from nativelang.core.documents import Documents, column, count_words, text_key
from nativelang.core.errors import InputError


@dataclass(frozen=True)
class Writer:
    label: str
    texts: dict[int, str]  # by row
    words: int
    setting: tuple[str | None, ...]  # their commonest value of each field that is held constant


def _commonest(cells: Sequence[str], rows: Sequence[int]) -> str:
    return Counter(cells[row] for row in rows).most_common(1)[0][0]


def gather_writers(documents: Documents, within: Sequence[str]) -> tuple[list[Writer], list[str]]:
    """The writers, and warnings about what had to be assumed or left out."""
    texts, labels = column(documents, "text"), column(documents, "label")
    fields = [column(documents, name) for name in within]
    for name, cells in zip(within, fields, strict=True):
        if not any(cells):
            raise InputError(f"The data gives no {name}. Add a column of that name, or drop --within {name}.")
    # Copies of one text would count as several writers who agree.
    first_rows = {text_key(texts[row]): row for row in reversed(range(len(texts))) if texts[row].strip()}
    groups, written = author_groups(documents), defaultdict(list)
    for row in sorted(first_rows.values()):
        written[groups[row]].append(row)
    writers = [
        Writer(
            _commonest(labels, rows),
            {row: texts[row] for row in rows},
            sum(count_words(texts[row]) for row in rows),
            tuple(_commonest(cells, rows) for cells in fields),
        )
        for rows in written.values()
    ]
    counted = {
        "text(s) were empty or copies of others, and were left out.": len(texts) - len(first_rows),
        "text(s) name no author, so each counts as a writer. One person's habit can then pass for an L1's.": (
            sum(not author for author in column(documents, "author"))
        ),
        "writer(s) have texts under several L1s, and count under their commonest.": (
            sum(len({labels[row] for row in rows}) > 1 for rows in written.values())
        ),
    }
    return writers, [f"{count:,} {what}" for what, count in counted.items() if count]
