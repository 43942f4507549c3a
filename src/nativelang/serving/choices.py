"""The drop-downs that say how a table is read: what they offer, and what a choice in them means."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from nativelang.core.errors import InputError
from nativelang.core.readers import Columns
from nativelang.core.readers.preview import Preview

# By the fields of `Columns`, in the order that the route /identify_files takes them.
CAPTIONS = {
    "text": "Essay column",
    "id": "Id column",
    "author": "Student column",
    "sheet": "Sheet",
    "label": "First language column",
    "header_row": "Header row",
}

NONE, EACH = "(none)", "(guess for each file)"
_AND = "  +  "  # between first and last names; no header has two spaces in a row
_ROWS_OFFERED = 10


def offers(seen: Preview, paths: Sequence[Path]) -> dict[str, tuple[list[str], str]]:
    """The entries of each drop-down that applies to these files, and the entry that is our guess."""
    if seen.of_files:
        return {}
    found = {}
    for field in ("text", "id", "author", "label"):
        guess = _AND.join(seen.chosen.get(field, ())) or NONE
        found[field] = list(dict.fromkeys([*seen.header, guess if field == "text" else NONE, guess])), guess
    if seen.sheet:
        found["sheet"] = seen.sheets, seen.sheet
    if seen.header_row:
        found["header_row"] = [*map(str, range(1, seen.header_row + _ROWS_OFFERED))], str(seen.header_row)
    # The other tables need not be laid out as the first is.
    if (len(paths) > 1 or paths[0].suffix.lower() == ".zip") and not seen.unsure:
        return {field: ([EACH, *entries], EACH) for field, (entries, _) in found.items()}
    return found


def chosen_columns(**entries: str | None) -> Columns:
    """What the drop-downs say. A blank one is guessed."""
    named: dict[str, Any] = {}
    for field, given in entries.items():
        if (entry := (given or "").strip()) in ("", EACH) or (field, entry) == ("text", NONE):
            continue
        if field == "header_row":
            if not entry.isdecimal() or not int(entry):
                raise InputError(f"“{CAPTIONS[field]}” cannot be {entry}. Give a row's number, such as 1.")
            named[field] = int(entry)
        elif entry == NONE:
            named[field] = ""
        else:
            named[field] = tuple(entry.split(_AND)) if field in ("text", "author") else entry
    return Columns(**named)
