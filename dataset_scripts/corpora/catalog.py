"""The corpora that have a builder: their terms, where to get them and their files, from catalog.toml."""

import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from nativelang.core.labels import MODEL_LABELLED

IMITATED = "imitated"


@dataclass(frozen=True, eq=False)
class Corpus:
    name: str  # before the colon in `name:PATH`, and in each row's `corpus`
    builder: str  # "module:Class" in this package, imported on use
    title: str
    credit: str
    licence: str
    # Whether its terms forbid, or do not clearly allow, publishing its texts or models trained on them.
    restricted: bool
    source: str  # completes "Get it ..."
    layouts: dict[str, str]  # each packaging, by a pattern that the paths of its telltale files end with
    expected: str  # the layouts in words, for the user who points elsewhere
    licence_id: str = "other"  # as the Hub names it
    url: str | None = None
    sha256: str | None = None
    folder: Path | None = None  # where it lies, if it ships with the package
    companions: str | None = None  # the pattern of files that are read too, but prove nothing
    table: str | None = None  # the pattern of a file of it that a user could also give as a plain table
    variants: Sequence[str] = ()  # the words of --data-config, besides the layouts
    takes_any_file: bool = False  # whether a file that is named outright may have any name
    has_columns: bool = False  # whether it is a table, whose columns the user may name
    author_prefix: str | None = None  # keeps corpora's writers apart; by default the corpus's name

    def open(self, path: Path, *options: Any) -> Any:
        """Its `CorpusBuilder` for the release at this path."""
        module, _, name = self.builder.partition(":")
        return getattr(import_module(f"{__package__}.{module}"), name)(self, path, *options)


_ENTRIES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
_ENTRIES[IMITATED]["folder"] = Path(__file__).parents[1] / IMITATED
CORPORA = {name: Corpus(name, **entry) for name, entry in _ENTRIES.items()}


def find_corpus(name: str) -> Corpus | None:
    """The corpus with this name, however it is punctuated. None for a user's own data."""
    by_letters = {"".join(filter(str.isalnum, known)): corpus for known, corpus in CORPORA.items()}
    return by_letters.get("".join(filter(str.isalnum, name.removesuffix(MODEL_LABELLED).lower())))


def known_corpora(names: Iterable[str]) -> list[Corpus]:
    """The corpora behind some rows' `corpus` values, each once."""
    return list(dict.fromkeys(filter(None, map(find_corpus, sorted(set(names))))))
