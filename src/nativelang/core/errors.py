"""The one exception for mistakes that the user can mend, and the reading of libraries' errors."""

import difflib
import errno
import re
from collections.abc import Iterable, Iterator

# safetensors, tokenizers and SQLite give the cause only in words. torch.save says only that it fell short.
_FULL_DISK = re.compile(
    "No space left on device|Disk quota exceeded|not enough space on the disk|database or disk is full"
    "|PytorchStreamWriter failed writing|inline_container.* unexpected pos|File too large"
)
FULL_DISK = "The disk is full, or a file has reached the limit on its size (ulimit -f)"


class InputError(ValueError):
    """A bad file, option or data set. The message is one line: the cause, then the remedy."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        """A remedy is given apart where a caller may know a better one to put after `cause`."""
        super().__init__(f"{cause} {remedy}" if remedy else cause)
        self.cause = cause


class Diverged(InputError):
    def __init__(self) -> None:
        super().__init__("Training diverged: the weights are no longer numbers. Lower learning_rate.")


class ModelCaution(UserWarning):
    """What a model is not for. Commands silence this, and say it beside their answers instead."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A remedy for a mistyped name: the closest known one, or else all of them."""
    choices = list(known)
    close = difflib.get_close_matches(name, choices, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(choices)}."


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """An error, and each earlier one that led to it."""
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def is_full_disk(error: BaseException) -> bool:
    return any(
        getattr(cause, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        or _FULL_DISK.search(str(cause))
        for cause in causes(error)
    )


def first_line(error: BaseException) -> str:
    """A library's error, short enough to quote in one of ours."""
    lines = str(error).strip().splitlines()
    return lines[0].rstrip(".") if lines else type(error).__name__
