"""Unicode's composed form, NFC, in linear time."""

import re
import unicodedata
from itertools import groupby

_LONG_RUN = re.compile(r"[^\w\s\x00-\x7f]{32,}")  # accents count as no part of a word


def _in_order(run: re.Match[str]) -> str:
    apart = "".join(unicodedata.normalize("NFD", character) for character in run[0])
    groups = groupby(apart, lambda character: unicodedata.combining(character) > 0)
    return "".join("".join(sorted(group, key=unicodedata.combining)) for _, group in groups)


def composed(text: str) -> str:
    """Python sorts a run of accents by insertion, which is quadratic unless they come in order."""
    if unicodedata.is_normalized("NFC", text):
        return text
    return unicodedata.normalize("NFC", _LONG_RUN.sub(_in_order, text))
