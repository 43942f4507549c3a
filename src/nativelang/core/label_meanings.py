"""Which languages a label speaks of, so that labels can be judged. Nothing here changes a label."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from nativelang.core.labels import LANGUAGES, normalise_label
from nativelang.core.text.lists import read_sections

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
