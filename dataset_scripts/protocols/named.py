"""The named ways to split data. This module is light; the splitting itself is imported on use."""

from dataclasses import dataclass, field
from typing import Any

from nativelang.core.errors import InputError, suggest

# The side that a row is on. WHOLE marks the rows of a source that has no splits.
UNUSED, TRAIN, VALIDATION, TEST, WHOLE = -1, 0, 1, 2, 3
SIDES = {"train": TRAIN, "validation": VALIDATION, "test": TEST}


@dataclass(frozen=True)
class Protocol:
    name: str
    summary: str
    function: str  # "module:function" in this package; it maps a `SplitRequest` to a side per row
    corpus: str | None = None  # the one corpus that it is for
    folds: int = 1  # the folds or draws that make up one result
    leak: str | None = None  # what is wrong with it; results must be marked with this
    official: bool = False  # whether it stays as it is, even with a text on both sides
    settings: dict[str, Any] = field(default_factory=dict)


def _reddit(
    name: str, summary: str, function: str, folds: int = 1, leak: str | None = None, **settings: Any
) -> list[Protocol]:
    return [
        Protocol(
            name + suffix, summary + words, f"reddit:{function}", "reddit-l2", folds, leak,
            official=leak is not None, settings={"english": not suffix, **settings},
        )
        for suffix, words in (("", ""), ("-no-english", ", without native speakers"))
    ]  # fmt: skip


_SAME_AUTHORS = "the test authors' other posts are in the training set"
_PROTOCOLS = (
    Protocol("official", "the release's own splits", "splitting:official", official=True),
    Protocol("by-author", "80%, 10% and 10% of each L1's authors", "splitting:by_author"),
    Protocol("cross-prompt", "test on prompts that training lacks", "splitting:cross_prompt", folds=8),
    Protocol("cross-corpus", "test on the last DATA, on the shared L1s", "splitting:cross_corpus"),
    Protocol("paper", "test on the exam of June 2001", "splitting:fce_paper", "fce", official=True),
    *_reddit("in-domain", "European forums, on other users", "in_domain", folds=10),
    *_reddit("out-of-domain", "from the European forums to other users elsewhere", "out_of_domain", folds=10),
    *_reddit("more-data", "from all other users elsewhere to the in-domain sample", "more_data"),
    *_reddit(
        "more-data-published", "from everyone elsewhere to the in-domain sample", "more_data",
        leak=_SAME_AUTHORS, same_authors=True,
    ),
    *_reddit(
        "more-data-all-published", "from everyone elsewhere to every European chunk", "more_data",
        leak=_SAME_AUTHORS, same_authors=True, test_all=True,
    ),
)  # fmt: skip
PROTOCOLS = {protocol.name: protocol for protocol in _PROTOCOLS}


def find_protocol(name: str) -> Protocol:
    """The protocol with this name, or the one that replays the split list at this path."""
    if name.endswith(".json"):
        return Protocol(
            name, "a saved split list", "split_lists:replay", official=True, settings={"path": name}
        )
    if name not in PROTOCOLS:
        raise InputError(f"There is no protocol {name!r}. {suggest(name, PROTOCOLS)}")
    return PROTOCOLS[name]
