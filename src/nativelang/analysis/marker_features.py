"""The things that `markers` counts, and where each occurs in a text.

A feature's name is the words themselves in small letters, with any class or description in [brackets].
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Literal, NamedTuple

from nativelang.analysis.spelling import Speller, is_misspelt
from nativelang.core.labels import LANGUAGES
from nativelang.text.english import TREEBANK_TOKEN, dictionary, function_words, parts_of_speech
from nativelang.text.language import COMMON_WORDS

Kind = Literal["grammar", "spelling", "punctuation", "topic"]

_CLOSED_CLASSES = {
    "articles": "a an the",
    "demonstratives": "this these those",
    "possessives": "my your his its our their",
    "subject pronouns": "I he she we they",
    "reflexives": "myself yourself himself herself itself ourselves yourselves themselves",
    "modal verbs": "can cannot could may might must shall should will would ca wo 'll",
    "forms of be": "am is are was were be been being 'm 're",
    "forms of have": "have has had having 've",
    "forms of do": "do does did",
    "negations": "not n't never no cannot",
    "contractions": "n't 'm 're 've 'll 'd",
    "prepositions": "about at by during for from in into of on through with without",
    "subordinators": "although because if though unless whereas whether while",
    "linking adverbs": "furthermore hence however indeed moreover nevertheless nonetheless therefore thus",
    "intensifiers": "very really quite extremely absolutely totally",
}
_CLASSES_OF = {
    word: [f"[{name}]" for name, members in _CLOSED_CLASSES.items() if word in members.split()]
    for words in _CLOSED_CLASSES.values()
    for word in words.split()
}
# The list of function words holds these as halves of contractions, which are cut elsewhere here.
_NOT_FUNCTION = {"d", "m", "n", "s", "t", "re", "don", "won", "haven"}
_UNCOUNTABLE = "advice baggage equipment furniture homework information knowledge luggage money scenery"
_WRONG_PLURALS = {f"{noun}s" for noun in _UNCOUNTABLE.split()}
_OPEN_CLASSES = {
    "NN": "[singular noun]",
    "NNS": "[plural noun]",
    "JJ": "[adjective]",
    "JJR": "[comparative]",
    "JJS": "[superlative]",
    "RB": "[adverb]",
    "VB": "[plain verb]",
    "VBP": "[plain verb]",
    "VBZ": "[verb in -s]",
    "VBG": "[verb in -ing]",
    "VBD": "[past verb]",
    "VBN": "[past verb]",
}
# The tagger knows no context. These mend its commonest mistakes, as in "I hope" and "a visit".
_RETAGGED = {
    ("[subject pronouns]", "NN"): "VB",
    ("[subject pronouns]", "NNS"): "VBZ",
    ("[modal verbs]", "NN"): "VB",
    **{(before, verb): "NN" for before in ("[articles]", "[possessives]") for verb in ("VB", "VBP")},
}
_MARKS = {
    ".": "[full stop]",
    ",": "[comma]",
    ";": "[semicolon]",
    ":": "[colon]",
    "!": "[exclamation mark]",
    "?": "[question mark]",
    "(": "[brackets]",
    "/": "[slash]",
    "'": "[single quotation mark]",
    **dict.fromkeys('"“”', "[quotation mark]"),
}
_PUNCTUATION = {
    "[space before a comma or full stop]": r"(?<=\w) [,.](?!\.)",
    "[space before ! ? : or ;]": r"(?<=\w) [!?:;]",
    "[no space after a comma or full stop]": r"(?<=[^\W\d]{2})[,.](?=[^\W\d])",
    "[space inside brackets]": r"\( | \)",
    "[ellipsis]": r"\.{2,}|…",
    "[repeated ! or ?]": r"[!?]{2,}",
    "[dash]": r"(?<= )-+(?= )|[–—]",
    "[hyphen]": r"(?<=\w)-(?=\w)",
    "[line break]": r"\n",
}
_PATTERNS = {name: re.compile(pattern) for name, pattern in _PUNCTUATION.items()}
# The patterns above say more about these marks than their bare counts would.
_BY_PATTERN = "-–—…)"
_SENTENCE_ENDS = ".!?"
# March and May are words in small letters too.
_DATES = """monday tuesday wednesday thursday friday saturday sunday
january february april june july august september october november december"""
_CAPITALISED = {*_DATES.split(), *map(str.lower, LANGUAGES)}
_WORD = re.compile(r"\w+")
_LEAST_FUNCTION_SHARE = 0.2  # a text has about a half in its own language, and under a tenth in most others
# The lists of other languages' commonest words hold these too.
_COMMON_CONTENT = "ahoj bitte ciao cosa gibt goed grazie gusta gut liebe quiero"
_ELIDING_TOKEN = re.compile(r"\b\w{1,4}'(?=\w)|\w+|\S")  # l'|homme, dell'|arte
# What stands for a name that was taken out, or for a word that could not be read.
PLACEHOLDER = re.compile(
    r"""\*[A-Z][A-Z\d_ ]{1,30}\*                        # *FIRST_NAME*
    | [<\[{]{1,2}[A-Za-z][\w -]{1,30}[>\]}]{1,2}        # <name>, [Last Name]
    | \b[A-Z]+(?:_[A-Z\d]+)+\b | @[A-Z]+\d+\b           # ANON_NAME_0, @PERSON1
    | \b[Xx]{3,}\b | \b\w*[a-zà-ž]\ [XYZ]\b             # XXX, and MERLIN's Stadt X
    | -(?:unreadable|ambiguous|symbol|image|hidden)-""",
    re.VERBOSE,
)


class Feature(NamedTuple):
    kind: Kind
    name: str
    parts: tuple[str, ...] = ()  # the names of the simpler features that every occurrence holds


Occurrence = tuple[Feature, int, int]


class _Token(NamedTuple):
    word: str  # in small letters
    role: Literal["function", "content", "name", "misspelt", "mark", "number"]
    open_class: str | None
    opens_sentence: bool
    start: int
    end: int


def _function_words(language: str) -> frozenset[str]:
    if language == "English":
        return function_words()
    return COMMON_WORDS[language].difference(_COMMON_CONTENT.split())


def language_of(texts: Iterable[str]) -> str | None:
    """The language whose function words the texts are full of, if there is one."""
    words = Counter(word for text in texts for word in islice(_WORD.findall(text.lower()), 200))
    count, language = max((sum(words[word] for word in _function_words(name)), name) for name in COMMON_WORDS)
    return language if count >= _LEAST_FUNCTION_SHARE * words.total() else None


class FeatureFinder:
    """Spelling and word classes are found only in English, and function words only in a known `language`."""

    def __init__(self, texts: Sequence[str], language: str | None) -> None:
        self._english = language == "English"
        self._speller = Speller(texts if self._english else [])
        self._function_words = _function_words(language) if language else frozenset()

    def __call__(self, text: str) -> Iterator[Occurrence]:
        # As a number of the same length, a placeholder keeps its place and is no feature.
        text = PLACEHOLDER.sub(lambda match: "0" * len(match[0]), text.replace("’", "'"))
        for name, pattern in _PATTERNS.items():
            yield from ((Feature("punctuation", name), *match.span()) for match in pattern.finditer(text))
        # In a script that is all in capitals, a capital says nothing about its word.
        shouted = self._english and sum(map(str.isupper, text)) > sum(map(str.islower, text))
        tokens = self._tokens(text, shouted)
        for at, token in enumerate(tokens):
            features = self._alone(token, text[token.start : token.end], shouted)
            yield from ((feature, token.start, token.end) for feature in features)
            if at >= 1 and not token.opens_sentence:
                yield from (
                    (feature, tokens[at - 1].start, token.end) for feature in _pair(tokens[at - 1], token)
                )
                run = tokens[max(at - 2, 0) : at + 1]
                if len(run) == 3 and not run[1].opens_sentence and all(t.role == "function" for t in run):
                    first, second, third = (t.word for t in run)
                    parts = (first, second, third, _joined(first, second), _joined(second, third))
                    yield Feature("grammar", _joined(parts[3], third), parts), run[0].start, token.end

    def _tokens(self, text: str, shouted: bool) -> list[_Token]:
        # Letter by letter, because a whole string can change its length with its case.
        plain = "".join(letter.lower()[0] for letter in text)
        spans = [
            match.span() for match in (TREEBANK_TOKEN if self._english else _ELIDING_TOKEN).finditer(plain)
        ]
        words = [plain[start:end] for start, end in spans]
        tags = parts_of_speech(words) if self._english else [""] * len(words)
        tokens: list[_Token] = []
        opens, last = True, 0
        for word, tag, (start, end) in zip(words, tags, spans, strict=True):
            opens = opens or "\n" in text[last:start]
            capital = text[start].isupper() and not shouted
            token = _Token(word, "content", None, opens, start, end)
            if not _WORD.search(word):
                token = token._replace(role="mark", opens_sentence=False)
            elif any(map(str.isdigit, word)):
                token = token._replace(role="number")
            elif not self._english:
                if word in self._function_words or (self._function_words and word.endswith("'")):
                    token = token._replace(role="function")
            elif _is_function_word(word):
                token = token._replace(word="I" if word == "i" else word, role="function")
            elif capital and (not opens or word not in dictionary()):
                token = token._replace(role="name")
            elif is_misspelt(word):
                token = token._replace(role="misspelt")
            else:
                before = _CLASSES_OF.get(tokens[-1].word, [""])[0] if tokens else ""
                token = token._replace(open_class=_OPEN_CLASSES.get(_RETAGGED.get((before, tag), tag)))
            tokens.append(token)
            opens, last = word in _SENTENCE_ENDS or (opens and token.role == "mark"), end
        return tokens

    def _alone(self, token: _Token, written: str, shouted: bool) -> Iterator[Feature]:
        word = token.word
        if token.role == "mark":
            if word not in _BY_PATTERN:
                yield Feature("punctuation", _MARKS.get(word, word))
        elif token.role == "function":
            yield Feature("grammar", word)
            if self._english:
                yield from (Feature("grammar", name) for name in _CLASSES_OF.get(word, ()))
            if token.opens_sentence:
                yield Feature("grammar", f"[sentence start] {word}", (word,))
        elif token.role == "misspelt":
            yield Feature("spelling", word)
            yield Feature("spelling", "[any misspelt word]")
            if slip := self._speller.slip(word):
                yield Feature("spelling", f"[{slip}]")
        elif token.role != "number":
            yield Feature("topic", word)
            if self._english and word in _WRONG_PLURALS:
                yield Feature("grammar", "[uncountable noun in the plural]")
            if token.open_class:
                yield Feature("grammar", token.open_class)
        if self._english and written.islower() and not shouted:
            if token.opens_sentence:
                yield Feature("spelling", "[sentence starts with a small letter]")
            if word == "I":
                yield Feature("spelling", "[small i for I]")
            elif word in _CAPITALISED:
                yield Feature("spelling", "[day, month or language with a small letter]")


def _is_function_word(word: str) -> bool:
    return word in _CLASSES_OF or (word not in _NOT_FUNCTION and word.lstrip("'") in function_words())


def _joined(first: str, second: str) -> str:
    return first + second if second.startswith(("'", "n't")) or first.endswith("'") else f"{first} {second}"


def _pair(first: _Token, second: _Token) -> Iterator[Feature]:
    roles, words = {first.role, second.role}, (first.word, second.word)
    if roles == {"function"}:
        yield Feature("grammar", _joined(*words), words)
    elif roles == {"function", "mark"}:
        if "," in words:
            yield Feature("punctuation", " ".join(words), (*words, _MARKS[","]))
    elif roles == {"function", "content"}:
        yield Feature("topic", _joined(*words), words)
        pattern = (first.open_class or first.word, second.open_class or second.word)
        if pattern != words:
            yield Feature("grammar", " ".join(pattern), pattern)
