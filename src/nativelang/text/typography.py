"""One typography for all texts, so that a label depends on the writer and not on the software.

`neutral` follows the cleaning. `sentence_case` comes after masking, which has its own rule for words in
capitals and would miss names in small letters.

Every pattern is possessive, bounded or sure to match, so time is linear. Most begin with a mark and look
behind it, which `re` scans for much faster.
"""

import re
from collections.abc import Iterator
from itertools import islice

from nativelang.text.cleaning import ENTITY, clean, clean_given, decode_entities, strip_tags
from nativelang.text.english import ALWAYS_MASKED, function_words
from nativelang.text.language import COMMON_WORDS

MONTHS = "january|february|march|april|june|july|august|september|october|november|december"

_MOST_LINES = 10
_LONGEST_LINE = 150  # characters
_LONGEST_TITLE = 50  # characters; a longer line may have been wrapped
_LINES_AFTER = 2  # past the last date, number or label, such as a name and a subject
_FILLED_LINE = re.compile(r"\S.*")
_LABEL = re.compile(r"(?i)\b(?:name|class|course|date|student|teacher|instructor|professor|id) ?:")
_DATE = re.compile(rf"(?i)(?:19|20)\d\d\b|\d ?[-/.] ?\d|\d (?:{MONTHS}|may)|(?:{MONTHS}|may) \d")
_NUMBERED = re.compile(r"[^\W\d][ .#-]{0,2}\d")  # "English 101", "Oct. 3", "S1"
_MARKS = (_LABEL, _DATE, _NUMBERED)
_POSTCODE = re.compile(r"(?!19\d\d |20\d\d )\d{4,5} [^\W\d]")  # "53119 Bonn"
_GREETING = re.compile(r"(?i)(?:dear|hi|hello)\b")
_SENTENCE_END = re.compile(r"(?:[?!,]|[^\W\d]{5}\.)[\"') ]*$")  # a shorter word may be an abbreviation
_HEADING_WORD = re.compile(r"[^\W\d_]{2,}|\bI\b(?!\.)")  # any other single letter may be an initial
# These are in names and dates too, so they do not show a line to be a sentence.
_NEUTRAL_WORDS = frozenset(
    f"of|van|von|de|da|del|bin|al|an|do|he|so|will|may|st|nd|rd|th|{MONTHS}".split("|")
)
_COMMON_ANYWHERE = frozenset().union(*COMMON_WORDS.values())


def is_heading_line(line: str) -> bool:
    """Whether a line holds only names, numbers and labels, with nothing that could be a sentence."""
    if len(line) > _LONGEST_LINE or _GREETING.match(line) or _SENTENCE_END.search(line):
        return False
    words = [word for word in _HEADING_WORD.findall(line) if word.lower() not in _NEUTRAL_WORDS]
    if any(word.lower() in function_words() for word in words):
        return False
    if _LABEL.match(line):  # a form may be filled in with small letters
        return all(len(answer.split()) <= 4 for answer in _LABEL.split(line))
    if line.isupper():  # capitals do not tell names from other words
        return not any(word.lower() in _COMMON_ANYWHERE for word in words)
    return all(word[0].isupper() for word in words)


def headings(text: str) -> Iterator[tuple[int, int]]:
    """The starts and ends of a heading's lines. A letter's postal address is the writer's work, and stays."""
    found = [*islice(_FILLED_LINE.finditer(text), _MOST_LINES + 1)]
    lines: list[str] = []
    own: list[int] = []
    for number, line in enumerate(found[:-1]):
        lines.append(_plain_marks(clean_given(decode_entities(line[0][: 2 * _LONGEST_LINE]), "default")))
        own += [] if is_heading_line(lines[-1]) else [number]
        # One line of the writer's, such as a title, may stand above or inside it. A second ends it.
        if len(own) == 2:
            break
    if len(own) == len(lines):
        return
    first_own, second_own = [*own, len(lines), len(lines)][:2]
    heading = [number for number in range(second_own) if number != first_own]
    if len(heading) < 2 or (own and len(lines[first_own]) > _LONGEST_TITLE):  # "I was born on" runs on
        heading = list(range(first_own))
    # Only a date, a number or a label tells a heading from a list of words.
    marked = [number for number in heading if any(mark.search(lines[number]) for mark in _MARKS)]
    if not marked or any(_POSTCODE.match(lines[number]) for number in heading):
        return
    last = marked[-1] + _LINES_AFTER
    if marked[-1] < first_own:
        last = min(last, first_own)
    yield from (found[number].span() for number in heading if number <= last)


# "a<b and c>d" looks like a tag, so tags are removed only where one of these shows the text to be HTML.
_SURE_TAG = re.compile(r"(?i)<(?:/[a-z][\w:]*+\s*+|(?:[bh]r|p|div)(?:\s[^<>=]*+=[^<>]*+|\s*+/?))>")

# Marks inside a word or between spaces, as in "f**k", "2 * 3" and "I`m", are the writer's.
_MARKDOWN = re.compile(
    r"""(?mx) (?<![\w*~`\\])(\*{1,3}+|_{1,3}+|~~|`)(?![\s`])
      (?P<words>(?:(?!\ \1\w).){1,600}?)(?<![\s\\])\1(?![\w`])
    | !?\[(?P<link>[^\[\]\n]{1,200}+)\]\([^\s()]{1,500}+\)
    | ^(?:\#{1,6}\ |\*\ |(?:\*{3,}|_{3,}|```\w*)$)"""
)

# What autocorrection puts in. ` and ´ as apostrophes stay, since they come from the writer's keyboard.
_PLAIN = {"'": "‘’‚‛ʼ′", '"': "“”„‟″", "-": "‐‑–—―", "...": "…"}
_DASH = re.compile("--+")
_BROKEN_AT_HYPHEN = re.compile(r"-\n(?<=\w-\n)(?=\w)")

_LEAST_SPLIT = 3  # marks; a space before one or two is as likely to be the writer's
_ATTACHED_MARK = re.compile(r"[,;?!](?<=[^\W\d].)(?:(?<=,)(?!\d)|(?!\S))")
_ATTACHED_STOP = re.compile(r"\.(?<=[^\W\d]{5}\.)(?!\S)")
_SPLIT_ENDING = re.compile(r"'(?i:(?<= ') ?(?:[stmd]|re|ve|ll)|(?<= n')t)\b")
_ESCAPES = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}", " @-@ ": "-"}
_PIECES = re.compile(  # each is put together again without its spaces
    r"""(?ix) \ (?:n\ ?'\ ?t|['`´]\ ?(?:[stmd]|re|ve|ll))\b | \ /\ (?=\w)
    | \b(?:can\ not|(?:gon|wan)\ na|got\ ta|i\ m|(?:do|does|did|ca|is|was|wo)\ nt)\b
    | \ '\ (?<=\b[dlo]\ '\ )  # o'clock
    | \ (?<=\d\ )(?:[.:]\ (?=\d)|,\ (?=\d{3}\b))  # 7.30 and 1,000
    | \ \.\ (?<=\b\w\ \.\ )(?=\w\ \.)  # p.m."""
)
_QUOTED = re.compile(r""""([^"]*+)"|(?<!\S)(?:`|(?<!s )') ((?:[^']|\b'\b){1,200}+)'""")
_LOOSE = re.compile(r" (?:(?=[,.;:!?%)\]}]|'(?!\w))|(?<=[(\[{$£] ))")
_HYPHEN = re.compile(r"-(?<=\w-)\w")
_SPLIT_HYPHEN = re.compile(r" - (?<=\w - )(?=\w)")

_DAYS = "monday|tuesday|wednesday|thursday|friday|saturday|sunday"
_CAPITALISED = frozenset(f"i|x|mr|mrs|ms|dr|{MONTHS}|{_DAYS}".split("|")).union(ALWAYS_MASKED)  # x: the mask
_OPENING_AND_WORD = re.compile(r"""((?:^|[.!?])[ "'(]{0,3})?(\w+)""")


def is_html(text: str) -> bool:
    return "<" in text and bool(_SURE_TAG.search(text))


def _without_html(text: str) -> str:
    return decode_entities(strip_tags(text) if is_html(text) else text)


def _without_markdown(text: str) -> str:
    if not any(mark in text for mark in "*_#~`]"):
        return text
    for _ in range(2):  # emphasis may be nested
        text = _MARKDOWN.sub(lambda found: found["words"] or found["link"] or "", text)
    return clean(text, "default")


def _break_markup(text: str) -> str:
    """Break what still looks like HTML, so that cleaning again changes nothing. A loop would be quadratic."""
    if "<" in text:
        text = _SURE_TAG.sub(lambda tag: f"< {tag[0][1:]}", text)
    if "&" in text:
        text = ENTITY.sub(lambda it: it[0] if decode_entities(it[0]) == it[0] else f"& {it[0][1:]}", text)
    return text


def _plain_marks(text: str) -> str:
    if not text.isascii():
        for plain, fancy in _PLAIN.items():
            for mark in fancy:
                text = text.replace(mark, plain)
    text = text.replace("``", '"') if "`" in text else text
    text = text.replace("''", '"') if "'" in text else text
    return _DASH.sub("-", text) if "-" in text else text


def _is_tokenised(text: str) -> bool:
    """Only if it is so throughout. A space before some of the marks is the writer's own habit."""
    if _ATTACHED_MARK.search(text):
        return False
    # Some tokenisers leave full stops alone, but then a comma or a contraction gives them away.
    marks = sum(text.count(f" {mark}") for mark in ",.?!")
    is_spaced = marks >= _LEAST_SPLIT and (" , " in text or not _ATTACHED_STOP.search(text))
    return is_spaced or bool(_SPLIT_ENDING.search(text))


def _tight(quoted: re.Match[str]) -> str:
    return f'"{quoted[1].strip()}"' if quoted[2] is None else f"'{quoted[2].strip()}'"


def _detokenised(text: str) -> str:
    for escape, mark in _ESCAPES.items():
        text = text.replace(escape, mark)
    text = _PIECES.sub(lambda pieces: pieces[0].replace(" ", ""), text)
    if not _HYPHEN.search(text):  # otherwise this tokeniser spares hyphens, and " - " is a dash
        text = _SPLIT_HYPHEN.sub("-", text)
    return _plain_marks(_LOOSE.sub("", _QUOTED.sub(_tight, text)))


def neutral(text: str) -> str:
    """The text on one line, with plain marks, and without HTML, Markdown or a tokeniser's spaces."""
    # Twice, for a page that was escaped once more.
    text = _plain_marks(_without_markdown(clean(_without_html(_without_html(text)), "default")))
    if "\n" in text:  # wrapping hides where paragraphs end, so no line break can count as evidence
        text = _BROKEN_AT_HYPHEN.sub("-", text).replace("\n", " ")
    return _break_markup(_detokenised(text) if _is_tokenised(text) else text)


def _is_in_capitals(text: str) -> bool:
    has_few_small = text[:400].count("e") <= text[:400].count("E")
    return has_few_small and sum(map(str.isupper, text)) > 4 * sum(map(str.islower, text))


def _recased(match: re.Match[str]) -> str:
    opening, word = match.groups()
    return match[0] if opening is None and word not in _CAPITALISED else (opening or "") + word.capitalize()


def sentence_case(text: str) -> str:
    """A text in capitals with the case that most writers would give it. Any other keeps its own."""
    return _OPENING_AND_WORD.sub(_recased, text.lower()) if _is_in_capitals(text) else text
