"""Remove what a text repeats, so that pasting it again adds no evidence."""

import re

_PROBE = 28  # characters
_LONG = 300  # characters
_RUN = 8  # words; shorter runs recur in ordinary writing
_LEAST_SHARE = 1 / 3
_TRIES = 50
_WORD = re.compile(r"\S+\s*")


def without_repeats(text: str) -> str:
    """The text with each passage once, if much of it is repetition, and otherwise as it is."""
    # A repetition that fills most of a text covers these places, so a search or two clears nearly every
    # text. They are off the middle, where two copies would meet.
    size = len(text)
    if text.count(text[(at := size * 57 // 100) : at + _PROBE]) < 2 and (
        size < _LONG or text.count(text[(at := size * 31 // 100) : at + _PROBE]) < 2
    ):
        return text
    if size < _PROBE:
        return text
    if (once := _one_copy(text)) != text:
        return without_repeats(once)
    return _first_occurrences(text)


def _one_copy(text: str) -> str:
    """Exactly what was pasted, if the text is nothing but copies of it."""
    opening, again = text[: min(_PROBE, len(text) // 3)], 0
    for _ in range(_TRIES):
        again = text.find(opening, again + 1, len(text) // 2 + _PROBE + 4)
        if again < 0:
            break
        if text.startswith(text[again:].rstrip()):
            return text[:again].rstrip()
    return text


def _first_occurrences(text: str) -> str:
    """The text without the words that lie in a run of words that came before."""
    spaced = _WORD.findall(text)
    words = text.casefold().split()
    seen = set()
    repeated = bytearray(len(words))
    for start, run in enumerate(zip(*(words[offset:] for offset in range(_RUN)), strict=False)):
        if run in seen:
            repeated[start : start + _RUN] = b"\1" * _RUN
        seen.add(run)
    if sum(repeated) < _LEAST_SHARE * len(words):
        return text
    return "".join(word for word, dropped in zip(spaced, repeated, strict=True) if not dropped).rstrip()
