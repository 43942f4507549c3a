"""Find the column of a table's writers by its cells, where no header gives it away."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from nativelang.core.documents import CONTEXT_FIELDS
from nativelang.core.labels import tidy
from nativelang.core.readers import Record

_LEAST_AGREEING = 0.9  # of the rows that repeat a value; a writer has one L1, apart from slips
_FEWEST_PER_L1 = 5  # a column with fewer values is more likely one of classes or countries
_LEAST_REPEATING = 0.2  # of the rows; a date or a mark repeats now and then by chance


def _writers_shown(name: str, records: Sequence[Record], known: Collection[str]) -> int:
    """How many writers a column shows, either as the `known` names or by repeating with one L1."""
    labels_of = defaultdict(list)
    for record in records:
        if cell := tidy(record.cells.get(name, "")).casefold():
            labels_of[cell].append(record.document["label"])
    repeats = sum(len(labels) - 1 for labels in labels_of.values())
    agreeing = sum(max(map(labels.count, set(labels))) - 1 for labels in labels_of.values())
    if agreeing < _LEAST_AGREEING * repeats:
        return 0
    if named := len(labels_of.keys() & known):
        return len(records) + named  # which outweighs any guess
    l1s = len({record.document["label"] for record in records})
    if _is_read_as("id", name, records):
        return len(labels_of) if repeats and l1s > 1 else 0
    is_likely = (
        l1s > 1 and len(labels_of) >= _FEWEST_PER_L1 * l1s and repeats >= _LEAST_REPEATING * len(records)
    )
    return len(labels_of) if is_likely else 0


def _is_read_as(field: str, name: str, records: Iterable[Record]) -> bool:
    return all(tidy(record.cells.get(name, "")) == record.document[field] for record in records)


def find_writer_column(records: Sequence[Record], known: Collection[str]) -> str | None:
    """The header of the writers among some first rows, if any. `known` are names in small letters."""
    if any(record.document["author"] for record in records):
        return None
    # A row that was pasted twice repeats all its cells, and shows nothing.
    distinct = [*{record.document["text"]: record for record in records if not record.problem}.values()]
    headers = dict.fromkeys(name for record in distinct for name in record.cells)
    free = [
        name for name in headers if not any(_is_read_as(field, name, distinct) for field in CONTEXT_FIELDS)
    ]
    shown = {name: _writers_shown(name, distinct, known) for name in free}
    return max(shown, key=shown.__getitem__) if any(shown.values()) else None
