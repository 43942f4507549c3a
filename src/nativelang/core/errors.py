"""The one exception for mistakes that the user can mend."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """A bad file, option or data set. The message is one line: the cause, then the remedy."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A remedy for a mistyped name: the closest known one, or else all of them."""
    choices = list(known)
    close = difflib.get_close_matches(name, choices, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(choices)}."


def first_line(error: BaseException) -> str:
    """A library's error, short enough to quote in one of ours."""
    lines = str(error).strip().splitlines()
    return lines[0].rstrip(".") if lines else type(error).__name__
