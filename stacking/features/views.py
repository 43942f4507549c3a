"""Forms of a text to take n-grams from: its lemmas, tags or function words. Nothing is downloaded."""

import re

from nativelang.core import InputError
from nativelang.methods.pieces import window_bounds
from nativelang.readers.streams import without_surrogates
from nativelang.text import english

_WORD = re.compile(r"\w+")
_THESIS_WORD = re.compile(r"\w\w+")
_TOKEN = re.compile(r"\w+|\S")
_SPACED_WORD = re.compile(r"\S+\s*")
PASSAGE_WORDS = 30


def thesis_words(text: str) -> str:
    """The text as scikit-learn's default tokeniser sees it: no case, punctuation, "a" or "I"."""
    return " ".join(_THESIS_WORD.findall(text.lower()))


def function_words(text: str) -> str:
    """Only the English function words and the punctuation."""
    tokens = _TOKEN.findall(text.lower())
    return " ".join(token for token in tokens if token in english.function_words() or not _WORD.match(token))


def lemmas(text: str, language: str) -> str:
    from simplemma import lemmatize

    try:
        return _WORD.sub(lambda word: lemmatize(word[0], language), text)
    except ValueError:
        raise InputError(f"There are no lemmas for language {language!r}. Give a code such as de.") from None


def tags(text: str, skeleton: bool = False) -> str:
    """Each word's English part of speech, and the punctuation. A `skeleton` keeps the function words too."""
    tokens = english.TREEBANK_TOKEN.findall(text.replace("’", "'"))
    kept = english.function_words() if skeleton else ()
    # The underscore keeps the tags IN and TO apart from the words, and "$" would be a token of its own.
    return " ".join(
        word
        if word.lower().replace("'", "") in kept or not _WORD.search(word)
        else "_" + re.sub(r"\W", "S", tag)
        for word, tag in zip(tokens, english.parts_of_speech(tokens), strict=True)
    )


def passages(text: str) -> list[str]:
    """The text in equal runs of at most PASSAGE_WORDS words. An empty text has one."""
    words = _SPACED_WORD.findall(text)
    return ["".join(words[start:end]).rstrip() for start, end in window_bounds(len(words), PASSAGE_WORDS)]


def sentences(text: str, language: str) -> list[str]:
    """At least one, even of an empty text."""
    from sentencex import segment

    found = segment(language, without_surrogates(text))
    return [sentence for sentence in found if sentence.strip()] or [text]
