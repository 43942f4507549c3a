"""Labels are English language names. Codes and letter case are normalised once, on the way in."""

import unicodedata

from nativelang.core.text.accents import composed
from nativelang.core.text.lists import read_list

_ENTRIES = [line.split() for line in read_list("languages").splitlines()]
SPELLINGS = {spelling.casefold(): entry[0] for entry in _ENTRIES for spelling in entry}
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff"))
_LONGEST_NAME = 200

LANGUAGES = frozenset(SPELLINGS.values())


def tidy(cell: str) -> str:
    """A name or id without the stray spaces and invisible marks that spreadsheets collect."""
    if not cell.isascii():
        cell = composed(cell.translate(_INVISIBLE))
    return " ".join(cell.split())


def normalise_label(raw: str) -> str:
    """The English name for a language's code or name, in any case. An unknown label stays as typed."""
    label = tidy(raw)
    # NFKC undoes the full-width letters of East Asian keyboards.
    return SPELLINGS.get(unicodedata.normalize("NFKC", label[:_LONGEST_NAME]).casefold().rstrip("."), label)
