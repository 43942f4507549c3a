"""The things that `markers` counts, and where each occurs in a text.

A feature's name is the words themselves in small letters, with any class or description in [brackets].
"""

import re
import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA, Prefix

from nativelang.core.labels import LANGUAGES
from nativelang.text.english import TREEBANK_TOKEN, dictionary, function_words, parts_of_speech
from nativelang.text.language import COMMON_WORDS

Kind = Literal["pattern", "grammar", "spelling", "punctuation", "topic"]
_Role = Literal["function", "content", "name", "misspelt", "mark", "number"]

_LISTS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


def _classes(section: str) -> dict[str, list[str]]:
    """The classes that each word, tag or mark of a section belongs to."""
    classes = defaultdict(list)
    for name, members in _LISTS[section].items():
        for member in members.split():
            classes[member].append(f"[{name}]")
    return dict(classes)


_CLOSED_CLASSES, _OPEN_CLASSES, _MARKS = map(_classes, ("closed_classes", "open_classes", "marks"))
_WORDS = {name: frozenset(words.split()) for name, words in _LISTS["words"].items()}
_CAPITALISED = {*_WORDS["dates"], *map(str.lower, LANGUAGES)}
PLACEHOLDER = re.compile(_LISTS["placeholder"])
_WORD = re.compile(r"\w+")
_ELIDING_TOKEN = re.compile(r"\b\w{1,4}'(?=\w)|\w+|\S")  # l'|homme, dell'|arte
_LEAST_FUNCTION_SHARE = 0.2  # a text has about a half in its own language, and under a tenth in most others
_SLIP_LENGTHS = range(4, 25)  # a shorter word is one slip from too many others


class Feature(NamedTuple):
    kind: Kind
    name: str
    parts: tuple[str, ...] = ()  # the names of the simpler features that every occurrence holds


class _Token(NamedTuple):
    word: str  # in small letters
    role: _Role
    open_class: str | None
    opens_sentence: bool
    start: int
    end: int


def language_of(texts: Sequence[str]) -> str | None:
    """The language whose function words the texts are full of, if there is one."""
    sample = texts[:: len(texts) // 1000 + 1]
    words = Counter(word for text in sample for word in _WORD.findall(text.lower())[:200])
    count, language = max((sum(words[word] for word in _function_words(name)), name) for name in COMMON_WORDS)
    return language if count >= _LEAST_FUNCTION_SHARE * words.total() else None


def _function_words(language: str) -> frozenset[str]:
    return function_words() if language == "English" else COMMON_WORDS[language] - _WORDS["common content"]


class FeatureFinder:
    """Spelling and word classes are found only in English, and function words only in a known `language`."""

    def __init__(self, texts: Sequence[str], language: str | None) -> None:
        self._english = language == "English"
        self._speller = Speller(texts if self._english else [])
        self._function_words = _function_words(language) if language else frozenset()
        testable: dict[Kind, bool] = {"grammar": bool(language), "spelling": self._english}
        self.untested = [kind for kind in testable if not testable[kind]]

    def __call__(self, text: str) -> Iterator[tuple[Feature, int, int]]:
        """Each occurrence of a feature, with its start and end."""
        # As a number of the same length, a placeholder keeps its place and is no feature.
        text = PLACEHOLDER.sub(lambda match: "0" * len(match[0]), text.replace("’", "'"))
        for name, pattern in _LISTS["punctuation"].items():
            for match in re.finditer(pattern, text):
                yield Feature("punctuation", f"[{name}]"), match.start(), match.end()
        # In a text that is all in capitals, a capital says nothing about its word.
        all_capitals = sum(map(str.isupper, text)) > sum(map(str.islower, text))
        phrase: list[_Token] = []  # the sentence's last three tokens
        for token in self._tokens(text, all_capitals):
            for feature in self._word_features(token):
                yield feature, token.start, token.end
            if self._english and not all_capitals and text[token.start : token.end].islower():
                for name in _missing_capitals(token):
                    yield Feature("spelling", name), token.start, token.end
            phrase = [token] if token.opens_sentence else [*phrase[-2:], token]
            for length in range(2, len(phrase) + 1):
                for feature in _phrase_features(phrase[-length:]):
                    yield feature, phrase[-length].start, token.end

    def _tokens(self, text: str, all_capitals: bool) -> Iterator[_Token]:
        # Letter by letter, because a whole string can change its length with its case.
        lowered = "".join(letter.lower()[0] for letter in text)
        matches = list((TREEBANK_TOKEN if self._english else _ELIDING_TOKEN).finditer(lowered))
        tags = parts_of_speech([match[0] for match in matches]) if self._english else [""] * len(matches)
        opens, previous, previous_end = True, "", 0
        for match, tag in zip(matches, tags, strict=True):
            word, (start, end) = match[0], match.span()
            opens = opens or "\n" in text[previous_end:start]
            role = self._role(word, text[start].isupper() and not all_capitals, opens)
            if self._english and word == "i":
                word = "I"
            tag = _LISTS["retagged"].get(f"{_CLOSED_CLASSES.get(previous, [''])[0]} {tag}", tag)
            open_class = _OPEN_CLASSES[tag][0] if role == "content" and tag in _OPEN_CLASSES else None
            yield _Token(word, role, open_class, opens and role != "mark", start, end)
            opens = word in ".!?" or (opens and role == "mark")
            previous, previous_end = word, end

    def _role(self, word: str, capitalised: bool, opens_sentence: bool) -> _Role:
        if not _WORD.search(word):
            return "mark"
        if any(map(str.isdigit, word)):
            return "number"
        if not self._english:
            elided = self._function_words and word.endswith("'")
            return "function" if word in self._function_words or elided else "content"
        is_listed = word.lstrip("'") in function_words() and word not in _WORDS["not function"]
        if is_listed or word in _CLOSED_CLASSES:
            return "function"
        if capitalised and (not opens_sentence or word not in dictionary()):
            return "name"
        return "misspelt" if is_misspelt(word) else "content"

    def _word_features(self, token: _Token) -> Iterator[Feature]:
        word = token.word
        if token.role == "mark" and word not in _WORDS["uncounted marks"]:
            yield Feature("punctuation", _MARKS.get(word, [word])[0])
        elif token.role == "function":
            classes = _CLOSED_CLASSES.get(word, []) if self._english else []
            yield from (Feature("grammar", name) for name in [word, *classes])
            if token.opens_sentence:
                yield Feature("grammar", f"[sentence start] {word}", (word,))
        elif token.role == "misspelt":
            yield Feature("spelling", word)
            yield Feature("spelling", "[any misspelt word]")
            if slip := self._speller.slip(word):
                yield Feature("spelling", f"[{slip}]")
        elif token.role in ("content", "name"):
            yield Feature("topic", word)
            if self._english and word in _WORDS["wrong plurals"]:
                yield Feature("grammar", "[uncountable noun in the plural]")
            if token.open_class:
                yield Feature("grammar", token.open_class)


def _missing_capitals(token: _Token) -> Iterator[str]:
    if token.opens_sentence:
        yield "[sentence starts with a small letter]"
    if token.word == "I":
        yield "[small i for I]"
    elif token.word in _CAPITALISED:
        yield "[day, month or language with a small letter]"


def _joined(first: str, second: str) -> str:
    return first + second if second.startswith(("'", "n't")) or first.endswith("'") else f"{first} {second}"


def _phrase_features(tokens: Sequence[_Token]) -> Iterator[Feature]:
    """The features of two or three tokens in a row."""
    roles, words = {token.role for token in tokens}, tuple(token.word for token in tokens)
    if len(tokens) == 3:
        if roles == {"function"}:
            pairs = _joined(*words[:2]), _joined(*words[1:])
            yield Feature("grammar", _joined(pairs[0], words[2]), words + pairs)
    elif roles == {"function"}:
        yield Feature("grammar", _joined(*words), words)
    elif roles == {"function", "mark"} and "," in words:
        yield Feature("punctuation", " ".join(words), (*words, *_MARKS[","]))
    elif roles == {"function", "content"}:
        yield Feature("topic", _joined(*words), words)
        pattern = tuple(token.open_class or token.word for token in tokens)
        if pattern != words:
            yield Feature("grammar", " ".join(pattern), pattern)


def is_misspelt(word: str) -> bool:
    """Whether a word in small letters is unknown, as it stands and as a name."""
    known = dictionary()
    is_known = word in known or word in function_words() or word.title() in known or word.upper() in known
    return not is_known or word in _WORDS["no apostrophe"]


def _slip_between(word: str, right: str) -> str:
    """The name of the one slip that makes `word` of `right`."""
    at, is_shorter = Prefix.similarity(word, right), len(word) < len(right)
    if len(word) == len(right):
        is_swap = word[at + 1 :] != right[at + 1 :]
        return "two letters swapped" if is_swap else f"{word[at]} written for {right[at]}"
    letter = right[at] if is_shorter else word[at]
    if word[:at].endswith(letter):
        return "double letter written single" if is_shorter else "single letter written double"
    return f"{'vowel' if letter in 'aeiouy' else 'consonant'} {'left out' if is_shorter else 'added'}"


class Speller:
    """Guesses what a misspelt word stands for: the corpus's commonest word that is one slip away."""

    def __init__(self, texts: Iterable[str]) -> None:
        counts = Counter(word for text in texts for word in re.findall("[a-z]+", text.lower()))
        self._counts = {word: count for word, count in counts.items() if not is_misspelt(word)}
        self.slip = cache(self._slip)

    def _slip(self, word: str) -> str | None:
        """The kind of slip in a misspelt word, if a single one accounts for it."""
        if word in _WORDS["no apostrophe"]:
            return "apostrophe left out"
        if len(word) not in _SLIP_LENGTHS:
            return None
        counts = self._counts
        if near := process.extract(word, counts.keys(), scorer=OSA.distance, score_cutoff=1, limit=None):
            # Learners seldom get the first letter wrong, so "wich" is "which" and not "rich".
            return max((one[0] == word[0], counts[one], _slip_between(word, one)) for one, _, _ in near)[2]
        halves = ((word[:at], word[at:]) for at in range(2, len(word) - 1))
        joined = any(first in counts and second in counts for first, second in halves)
        return "two words written as one" if joined else None
