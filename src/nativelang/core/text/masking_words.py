"""The words that masking hides in any letter case, and the capitalised words that it leaves alone."""

from nativelang.core.text.language_check import COMMON_WORDS
from nativelang.core.text.lists import read_sections

_LISTS = read_sections("masking")
_NAMED = {*_LISTS["countries"].split(), *_LISTS["cities"].split()}
_PLURALISED = {*_LISTS["peoples"].split(), *_LISTS["languages"].split()}

ALWAYS_MASKED = frozenset(_NAMED | _PLURALISED | {f"{word}s" for word in _PLURALISED})
MASKED_PHRASES = tuple(" ".join(phrase.split()) for phrase in _LISTS["phrases"].split(","))
NEVER_MASKED = COMMON_WORDS["English"] | frozenset(_LISTS["capitalised"].split())
