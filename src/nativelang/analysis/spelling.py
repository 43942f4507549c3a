"""Tell misspelt English words from right ones, and name the kind of slip."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from string import ascii_lowercase

from nativelang.text.english import dictionary, function_words

_VOWELS = "aeiouy"
_WORD = re.compile(r"[a-z]+")
_LENGTHS = range(4, 25)  # a shorter word is one slip from too many others
# The dictionary knows these, as variants or as rare words.
_NO_APOSTROPHE = re.compile(
    r"(?:do|does|did|is|was|are|were|have|has|could|would|should)nt|im|ive|thats|youre"
)


def is_misspelt(word: str) -> bool:
    """Whether a word in small letters is unknown, as it stands and as a name."""
    if _NO_APOSTROPHE.fullmatch(word):
        return True
    known = dictionary()
    return not (word in known or word in function_words() or word.title() in known or word.upper() in known)


def _repairs(word: str) -> Iterator[tuple[str, str]]:
    """Each string that is one slip away from the word, with the name of that slip."""
    for at in range(len(word) + 1):
        head, letter, tail = word[:at], word[at : at + 1], word[at + 1 :]
        for other in ascii_lowercase:
            if other in (head[-1:], letter):
                yield head + other + letter + tail, "double letter written single"
            else:
                yield head + other + letter + tail, f"{_sort(other)} left out"
            if letter and other != letter:
                yield head + other + tail, f"{letter} written for {other}"
        if letter:
            doubled = letter in (head[-1:], tail[:1])
            yield head + tail, "single letter written double" if doubled else f"{_sort(letter)} added"
        if tail:
            yield head + tail[0] + letter + tail[1:], "two letters swapped"


def _sort(letter: str) -> str:
    return "vowel" if letter in _VOWELS else "consonant"


class Speller:
    """Guesses what a misspelt word stands for: the corpus's commonest word that is one slip away."""

    def __init__(self, texts: Iterable[str]) -> None:
        counts = Counter(word for text in texts for word in _WORD.findall(text.lower()))
        self._counts = {word: count for word, count in counts.items() if not is_misspelt(word)}
        self._slips: dict[str, str | None] = {}

    def slip(self, word: str) -> str | None:
        """The kind of slip in a misspelt word, if a single one accounts for it."""
        if word not in self._slips:
            self._slips[word] = self._guess(word)
        return self._slips[word]

    def _guess(self, word: str) -> str | None:
        if _NO_APOSTROPHE.fullmatch(word):
            return "apostrophe left out"
        if len(word) not in _LENGTHS:
            return None
        counts = self._counts
        # Learners seldom get the first letter wrong, so "wich" is "which" and not "rich".
        found = [
            (right[0] == word[0], counts[right], slip) for right, slip in _repairs(word) if right in counts
        ]
        if found:
            return max(found)[2]
        halves = ((word[:at], word[at:]) for at in range(2, len(word) - 1))
        joined = any(first in counts and second in counts for first, second in halves)
        return "two words written as one" if joined else None
