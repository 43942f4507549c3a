"""Labels are English language names. Codes and letter case are normalised once, on the way in."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from nativelang.core.documents import composed
from nativelang.core.word_lists import read_list, read_sections

_ENTRIES = [line.split() for line in read_list("languages").splitlines()]
SPELLINGS = {spelling.casefold(): entry[0] for entry in _ENTRIES for spelling in entry}
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff"))
_LONGEST_NAME = 200

LANGUAGES = frozenset(SPELLINGS.values())
MODEL_LABELLED = " (model-labelled)"  # ends the corpus name of rows whose labels come from `predict`


def measure_name(corpora: Iterable[str | None]) -> str:
    """What the share of answers that match these corpora's labels may be called."""
    return "agreement" if any(name and name.endswith(MODEL_LABELLED) for name in corpora) else "accuracy"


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


NATIVE, NON_NATIVE = "Native", "Non-native"
NATIVE_CAUTION = (
    "This model guesses whether a writer is a native speaker, and is often wrong. "
    "It is for research on groups of texts. Do not use it to decide anything about a person."
)

_LISTS = read_sections("language_names")
_OTHERS = map(str.strip, _LISTS["others"].split(","))
# Each name in small letters, with the language that it is, or is a variety of.
LANGUAGE_OF = {name.casefold(): name for name in sorted([*LANGUAGES, *_OTHERS])} | {
    variety.casefold(): language
    for language, varieties in re.findall(r"(\w+): (.+)", _LISTS["varieties"])
    for variety in varieties.split(", ")
}
_NAME = re.compile(rf"\b(?:{'|'.join(sorted(LANGUAGE_OF, key=len, reverse=True))})\b")
_SEPARATOR = re.compile(r"[,;/&+|]| and | or ")
_LOCALE = re.compile(r"([a-z]{2,3})[-_](?:[A-Za-z]{2}|[A-Z][a-z]{3})")
_DENIAL = re.compile(r"\b(?:non|not|other)\b", re.IGNORECASE)
_MOST_WORDS = 6  # more make a sentence, which may well mention a language


def languages_in(label: str) -> list[str]:
    """One for "Mandarin", "Swiss German" or "pt-BR", two for "de/French", and none for "Other" or "23"."""
    if len(label.split()) > _MOST_WORDS or _DENIAL.search(label):
        return []
    locale = _LOCALE.fullmatch(label)
    parts = [locale[1]] if locale else _SEPARATOR.split(label.replace("_", " "))
    names = (name for part in parts for name in _NAME.findall(normalise_label(part).casefold()))
    return list(dict.fromkeys(LANGUAGE_OF[name] for name in names))


def as_known(label: str | None, known: Collection[str]) -> str | None:
    """The label as a model of the `known` L1s has it: Mandarin is Chinese, unless Mandarin is known too."""
    found = languages_in(label) if label and label not in known else []
    return found[0] if len(found) == 1 and found[0] in known else label


def varieties(labels: Iterable[str]) -> dict[str, list[str]]:
    """Each language that stands under several of these labels, with those labels."""
    groups = defaultdict(list)
    for label in sorted(set(labels)):
        if len(found := languages_in(label)) == 1:
            groups[found[0]].append(label)
    return {language: group for language, group in groups.items() if len(group) > 1}


class Country(NamedTuple):
    code: str  # ISO 3166, in lower case
    language: str
    names: tuple[str, ...]  # the English one first


def _country(entry: str) -> Country:
    code, language, names = entry.split(maxsplit=2)
    return Country(code, language, tuple(map(str.strip, names.split(","))))


COUNTRIES = tuple(map(_country, read_list("countries").splitlines()))
_BY_NAME = {name.casefold().replace(" ", ""): country for country in COUNTRIES for name in country.names}


def find_country(name: str) -> Country | None:
    """The country with this whole name, in any case and spacing."""
    return _BY_NAME.get("".join(name.casefold().strip().removeprefix("the ").split()))
