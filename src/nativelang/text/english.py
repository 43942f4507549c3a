"""What is known of English words without a download: function words, parts of speech and spellings."""

import re
from collections.abc import Mapping, Sequence
from functools import cache

from nativelang.core.word_lists import read_list, read_sections
from nativelang.text.language import COMMON_WORDS

# The tagger's lexicon splits contractions as the Penn Treebank does: do|n't, I|'m.
TREEBANK_TOKEN = re.compile(r"\w+(?=n't)|n't|'(?:s|m|d|re|ve|ll)\b|\w+|\S")


@cache
def function_words() -> frozenset[str]:
    """In small letters, and with contractions cut at the apostrophe. Saved models depend on this list."""
    return frozenset(read_list("function_words").split())


def parts_of_speech(tokens: Sequence[str]) -> list[str]:
    """Each token's commonest Penn Treebank tag. That of an unknown word is guessed from its form."""
    from textblob.en import parser

    return [tag for _, tag in parser.find_tags(tokens)]


@cache
def dictionary() -> Mapping[str, str]:
    """Each known word form, with its lemma."""
    from simplemma.strategies.dictionaries import DefaultDictionaryFactory

    return DefaultDictionaryFactory().get_dictionary("en")


_LISTS = read_sections("masking")
_NAMED = {*_LISTS["countries"].split(), *_LISTS["cities"].split()}
_PLURALISED = {*_LISTS["peoples"].split(), *_LISTS["languages"].split()}

ALWAYS_MASKED = frozenset(_NAMED | _PLURALISED | {f"{word}s" for word in _PLURALISED})
MASKED_PHRASES = tuple(" ".join(phrase.split()) for phrase in _LISTS["phrases"].split(","))
NEVER_MASKED = COMMON_WORDS["English"] | frozenset(_LISTS["capitalised"].split())
