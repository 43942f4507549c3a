"""Hide names, places, nationalities and language names, so that a model cannot read the L1 off the topic.

The rules are for English. They go by lists, capital letters and simplemma's dictionary.
"""

import re
import unicodedata
from functools import lru_cache
from itertools import groupby
from operator import itemgetter

from nativelang.text.english import ALWAYS_MASKED, MASKED_PHRASES, NEVER_MASKED, dictionary
from nativelang.text.word_hashes import MASK

# The phrases are grouped by their first letter, so that most words are tried against few of them.
_BY_LETTER = (
    f"{letter}(?:{'|'.join(phrase[1:] for phrase in phrases)})"
    for letter, phrases in groupby(sorted(MASKED_PHRASES, key=lambda p: (p[0], -len(p))), itemgetter(0))
)
_PHRASE = re.compile(rf"\b(?=\w)(?:{'|'.join(_BY_LETTER)})\b".replace("'", "['’]"), re.IGNORECASE)
# Word by word these would pass for "us" and "a". A last full stop stays if it may end the sentence.
_INITIALS = re.compile(r"(?<=\b[Tt]he )US\b|\b(?i:u\.(?:s(?:\.a|\.s\.r)?|k|a\.e))\b(?:\.(?=,| [a-z]))?")
# Where writers say where they are from, even "the" or "New" before the name would narrow it down.
_ORIGIN = re.compile(
    r"""(?P<opening>\bI(?:\ am|['’]?m|\ come)\ from\ )
    (?P<before>(?:(?:the|new|great|saint|st?\.?|(?:north|south|east|west)(?:ern)?)\ )*)
    (?:(?P<initials>[a-z](?:\.[a-z]\b)+(?:\.(?=,|\ (?-i:[a-z])))?)
      |(?P<name>[^\W\d_]+)(?-i:\ (?:of\ the|of|de|am)\ [A-Z]\w*)*)""",
    re.IGNORECASE | re.VERBOSE,
)
# In these places a name is sure to stand, even in small letters.
_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]++@[\w-]++(?:\.[\w-]++)+")
_OWN_NAME = re.compile(r"(?i)(?<=\bmy name is )[^\W\d_]+")
# Words in other scripts than the Latin, most of which have no capitals to go by, and flags.
_OTHER_SCRIPT = re.compile(
    "(?<!\\w)[\u0370-\u1dff\u1f00-\u1fff\u3040-\u9fff\uac00-\ud7af\U0001f1e6-\U0001f1ff]++(?!\\w)"
)
# What opens a sentence, a word, and a contraction's ending. The full stop of a title opens nothing.
_WORD = re.compile(
    r"""((?:^|[\n!?:"“]|(?<!\bMr)(?<!\bMrs)(?<!\bMs)(?<!\bDr)\.)[^\w\n]*)?([^\W\d_]+)(['’](?i:[tmsd]|ve|ll|re)\b)?"""
)
# "New Delhi" and "Spain" must leave the same trace, and so must "an Italian" and "a German".
_RUN = re.compile(rf"\b{MASK}(?:(?:[ '’-]|\. ?(?={MASK}\.)){MASK}\b|-[^\W\d_]+)+")
_ARTICLE = re.compile(rf"\b([Aa])[Nn](?= {MASK}\b)")


def _without_accents(word: str) -> str:
    return "".join(
        letter for letter in unicodedata.normalize("NFKD", word) if not unicodedata.combining(letter)
    )


_ALWAYS = frozenset(map(_without_accents, ALWAYS_MASKED))


@lru_cache(maxsize=200_000)
def _is_masked(word: str, opens_sentence: bool) -> bool:
    small = word.lower()
    if _without_accents(small) in _ALWAYS:
        return True
    if small in NEVER_MASKED or not word[0].isupper():
        return False
    if opens_sentence or (word.isupper() and len(word) > 1):
        # Here a capital proves nothing, so the word must be unknown, or known as a name too.
        return small not in dictionary() or word.title() in dictionary()
    return True


def _replace(match: re.Match[str]) -> str:
    opening, word, ending = match.groups()
    is_negation = ending is not None and ending[1:] in ("t", "T")
    if is_negation or not _is_masked(word, opening is not None):
        return match[0]
    return f"{opening or ''}{MASK}{ending or ''}"


def _replace_origin(match: re.Match[str]) -> str:
    name = match["name"]
    is_place = (
        name is None
        or name.istitle()
        or name == "US"
        or (name == "us" and match["before"])
        or name.lower() not in dictionary()
        or _is_masked(name, False)
    )
    return match["opening"] + MASK if is_place else match[0]


def _hide_other_scripts(text: str) -> str:
    hidden = _OTHER_SCRIPT.sub(MASK, text)
    # A text that is written in such a script would have nothing left.
    return hidden if 2 * sum(map(len, _OTHER_SCRIPT.findall(text))) < len(text) else text


def can_mask(languages: list[str]) -> bool:
    """Whether the rules suit a model that reads these languages. In German they would hide every noun."""
    return languages in ([], ["English"])


def mask(text: str) -> str:
    """The text with one MASK in the place of each name, however many words it has."""
    if not text.isascii():
        text = _hide_other_scripts(text)
    text = _OWN_NAME.sub(lambda name: name[0] if name[0].lower() in NEVER_MASKED else MASK, text)
    text = _EMAIL.sub(MASK, text) if "@" in text else text
    text = _INITIALS.sub(MASK, _PHRASE.sub(MASK, text))
    if " from " in text.lower():
        text = _ORIGIN.sub(_replace_origin, text)
    text = _WORD.sub(_replace, text)
    return _ARTICLE.sub(r"\1", _RUN.sub(MASK, text))
