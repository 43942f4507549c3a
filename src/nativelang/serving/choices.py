"""The drop-downs that say how uploads are read, and messages that name them in place of flags."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from nativelang.core import InputError
from nativelang.core.word_lists import read_list
from nativelang.readers import Columns
from nativelang.readers.records import Preview

# By the fields of `Columns`. A choice among the first three changes the entries of those after it.
CAPTIONS = {
    "encoding": "Encoding",
    "sheet": "Sheet",
    "header_row": "Header row",
    "text": "Essay column",
    "author": "Student column",
    "label": "First language column",
    "id": "Id column",
}
NONE, EACH = "(none)", "(guess for each file)"
POOLED = "Judge each student on all of their essays together"
ALONE = "Upload that file on its own, to choose how it is read."

_AND = "  +  "  # between first and last names; no header has two spaces in a row
_ROWS_OFFERED = 10
_OWN_ENCODING = (".pdf", ".docx", ".odt", ".rtf", ".xlsx", ".xls", ".ods", ".parquet")
_FLAG = re.compile(r"(?<= )--([a-z]+(?:-[a-z]+)*?)(?:-column)?(?![a-z-])")
_REMEDIES = dict.fromkeys(CAPTIONS, ALONE) | {
    "author": f"Untick “{POOLED}”, add a class list, or upload a zip with a folder for each student."
}


def offers(seen: Preview | None, paths: Sequence[Path]) -> dict[str, tuple[list[str], str]]:
    """The entries of each drop-down that applies to these files, and the entry that is our guess."""
    found = {}
    if seen and not seen.of_files:
        for field in ("text", "id", "author", "label"):
            guess = _AND.join(seen.chosen.get(field, ())) or NONE
            entries = [*seen.header, guess if field == "text" else NONE, guess]
            found[field] = list(dict.fromkeys(entries)), guess
        if seen.sheet:
            found["sheet"] = seen.sheets, seen.sheet
        if seen.header_row is not None:
            found["header_row"] = [*map(str, range(seen.header_row + _ROWS_OFFERED))], str(seen.header_row)
        # The other tables need not be laid out as the first is.
        if (len(paths) > 1 or paths[0].suffix.lower() == ".zip") and not seen.unsure:
            found = {field: ([EACH, *entries], EACH) for field, (entries, _) in found.items()}
    if any(path.suffix.lower() not in _OWN_ENCODING for path in paths):
        found["encoding"] = [EACH, *read_list("encodings").splitlines()], EACH
    return found


def chosen_columns(**entries: str | None) -> Columns:
    """What the drop-downs say. A blank one is guessed."""
    named: dict[str, Any] = {}
    for field, given in entries.items():
        if (entry := (given or "").strip()) in ("", EACH) or (field, entry) == ("text", NONE):
            continue
        if field == "header_row":
            if not entry.isdecimal():
                raise InputError(f"“Header row” cannot be {entry}. Give a row's number, or 0 for none.")
            named[field] = int(entry)
        elif field == "encoding":
            named[field] = entry.partition(" (")[0]
        elif entry == NONE:
            named[field] = ""
        else:
            named[field] = tuple(entry.split(_AND)) if field in ("text", "author") else entry
    return Columns(**named)


def for_the_page(message: str, shown: Collection[str] = ()) -> str:
    """A message with the `shown` drop-downs in place of flags. Advice on any other flag is replaced."""
    sentences = []
    for sentence in re.split(r"(?<=\.) (?=[A-Z])", message):
        fields = [flag.replace("-", "_") for flag in _FLAG.findall(sentence)]
        if "nativelang " in sentence:  # a whole command, for whoever runs the server
            sentences.append(sentence)
        elif missing := [field for field in fields if field not in shown]:
            sentences += [_REMEDIES[field] for field in missing if field in _REMEDIES]
        else:
            sentences.append(_FLAG.sub(lambda flag: f"“{CAPTIONS[flag[1].replace('-', '_')]}”", sentence))
    return " ".join(dict.fromkeys(sentences))
