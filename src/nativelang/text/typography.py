"""One typography for all texts, so that a label depends on the writer and not on the software.

`neutral` follows the cleaning. `sentence_case` comes after masking, which has its own rule for words in
capitals and would miss names in small letters.

Every pattern is possessive, bounded or sure to match, so time is linear. Most begin with a mark and look
behind it, which `re` scans for much faster.
"""

import re

from nativelang.text.cleaning import clean, decode_entities, strip_tags
from nativelang.text.english import ALWAYS_MASKED

# "a<b and c>d" looks like a tag, so tags are removed only where one of these shows the text to be HTML.
_SURE_TAG = re.compile(r"(?i)<(?:/[a-z][\w:]*+\s*+|(?:[bh]r|p|div)(?:\s[^<>=]*+=[^<>]*+|\s*+/?))>")
_ENTITY = re.compile(r"&#?\w{1,24};")

# Marks inside a word or between spaces, as in "f**k", "2 * 3" and "I`m", are the writer's.
_MARKDOWN = re.compile(
    r"""(?mx) (?<![\w*~`\\])(\*{1,3}+|_{1,3}+|~~|`)(?![\s`])
      (?P<words>(?:(?!\ \1\w).){1,600}?)(?<![\s\\])\1(?![\w`])
    | !?\[(?P<link>[^\[\]\n]{1,200}+)\]\([^\s()]{1,500}+\)
    | ^(?:\#{1,6}\ |\*\ |(?:\*{3,}|_{3,}|```\w*)$)"""
)

_DASH = re.compile("--+")
_OTHER_DASH = re.compile("[‐‑–—―]")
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

_MONTHS = "january|february|march|april|june|july|august|september|october|november|december"
_DAYS = "monday|tuesday|wednesday|thursday|friday|saturday|sunday"
_CAPITALISED = frozenset(f"i|x|mr|mrs|ms|dr|{_MONTHS}|{_DAYS}".split("|")).union(ALWAYS_MASKED)  # x: the mask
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
        text = _ENTITY.sub(lambda it: it[0] if decode_entities(it[0]) == it[0] else f"& {it[0][1:]}", text)
    return text


def plain_marks(text: str) -> str:
    """Without what autocorrection puts in. ` and ´ stay, since they come from the writer's keyboard."""
    if not text.isascii():
        from ftfy.fixes import uncurl_quotes

        text = (
            _OTHER_DASH.sub("-", uncurl_quotes(text)).replace("…", "...").replace("′", "'").replace("″", '"')
        )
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
    return plain_marks(_LOOSE.sub("", _QUOTED.sub(_tight, text)))


def neutral(text: str) -> str:
    """The text on one line, with plain marks, and without HTML, Markdown or a tokeniser's spaces."""
    # Twice, for a page that was escaped once more.
    text = plain_marks(_without_markdown(clean(_without_html(_without_html(text)), "default")))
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
