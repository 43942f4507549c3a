"""Remove the name, class and date above an essay. In doubt a line stays, since it may be the writer's."""

import re

from nativelang.text.english import function_words
from nativelang.text.language import COMMON_WORDS

MONTHS = "january|february|march|april|june|july|august|september|october|november|december"

_MOST_LINES = 10
_LONGEST_LINE = 150  # characters
_LONGEST_TITLE = 50  # characters; a longer line may have been wrapped
_LINES_AFTER = 2  # past the last date, number or label, such as a name and a subject
_LABEL = re.compile(r"(?i)\b(?:name|class|course|date|student|teacher|instructor|professor|id) ?:")
_DATE = re.compile(rf"(?i)(?:19|20)\d\d\b|\d ?[-/.] ?\d|\d (?:{MONTHS}|may)|(?:{MONTHS}|may) \d")
_NUMBERED = re.compile(r"[^\W\d][ .#-]{0,2}\d")  # "English 101", "Oct. 3", "S1"
_MARKS = (_LABEL, _DATE, _NUMBERED)
_POSTCODE = re.compile(r"(?!19\d\d |20\d\d )\d{4,5} [^\W\d]")  # "53119 Bonn"
_GREETING = re.compile(r"(?i)(?:dear|hi|hello)\b")
_SENTENCE_END = re.compile(r"(?:[?!,]|[^\W\d]{5}\.)[\"') ]*$")  # a shorter word may be an abbreviation
_WORD = re.compile(r"[^\W\d_]{2,}|\bI\b(?!\.)")  # any other single letter may be an initial
# These are in names and dates too, so they do not show a line to be a sentence.
_NEUTRAL_WORDS = frozenset(
    f"of|van|von|de|da|del|bin|al|an|do|he|so|will|may|st|nd|rd|th|{MONTHS}".split("|")
)
_COMMON_ANYWHERE = frozenset().union(*COMMON_WORDS.values())


def _is_heading_line(line: str) -> bool:
    """Whether a line holds only names, numbers and labels, with nothing that could be a sentence."""
    if len(line) > _LONGEST_LINE or _GREETING.match(line) or _SENTENCE_END.search(line):
        return False
    words = [word for word in _WORD.findall(line) if word.lower() not in _NEUTRAL_WORDS]
    if any(word.lower() in function_words() for word in words):
        return False
    if _LABEL.match(line):  # a form may be filled in with small letters
        return all(len(answer.split()) <= 4 for answer in _LABEL.split(line))
    if line.isupper():  # capitals do not tell names from other words
        return not any(word.lower() in _COMMON_ANYWHERE for word in words)
    return all(word[0].isupper() for word in words)


def without_heading(text: str) -> str:
    """The text without its heading. A letter's postal address is the writer's work, and stays."""
    lines = text.split("\n")
    opening = lines[:-1][:_MOST_LINES]
    # One line of the writer's, such as a title, may stand above the heading or inside it. A second ends it.
    own = [number for number, line in enumerate(opening) if not _is_heading_line(line)]
    first_own, second_own = [*own, len(opening), len(opening)][:2]
    heading = [number for number in range(second_own) if number != first_own]
    if len(heading) < 2 or len(lines[first_own]) > _LONGEST_TITLE:  # "I was born on" runs on into a date
        heading = list(range(first_own))
    # Only a date, a number or a label tells a heading from a list of words.
    marked = [number for number in heading if any(mark.search(lines[number]) for mark in _MARKS)]
    if not marked or any(_POSTCODE.match(lines[number]) for number in heading):
        return text
    last = marked[-1] + _LINES_AFTER
    if marked[-1] < first_own:
        last = min(last, first_own)
    return "\n".join(line for number, line in enumerate(lines) if number > last or number not in heading)
