"""Find headings, quotations, quoted e-mail, signatures and references by their form.

Each finder takes a text that begins with a line break, and yields the starts and ends of what it finds.
The patterns are in core/word_lists/borrowed.txt.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import filterfalse, islice

from nativelang.core.documents import count_words
from nativelang.core.word_lists import read_list
from nativelang.text.cleaning import clean_given, decode_entities
from nativelang.text.english import function_words
from nativelang.text.language import COMMON_WORDS
from nativelang.text.typography import plain_marks

Spans = Iterator[tuple[int, int]]

_LONG = 40  # words, from which style guides set a quotation apart
_LONGEST_SPEECH = 100  # words
_NEAR = 200  # characters
_MOST_LINES = 10  # of a heading or a signature
_LONGEST_LINE = 150  # characters
_LONGEST_TITLE = 50  # characters; a longer line may have been wrapped
_LINES_AFTER = 2  # past a heading's last date, number or label, such as a name and a subject
_COMMON_ANYWHERE = frozenset().union(*COMMON_WORDS.values())
_SOURCES = dict(re.findall(r"(?m)^(\w+) = (.*)", read_list("borrowed").replace("\n    ", "")))
# By what a text must have, to be worth searching for them.
_MARKS = {'"': "straight", "“": "curly", "«": "angled", "‘": "single_curly", ".'": "single_straight"}


def _source(name: str) -> str:
    return re.sub(r"\$\{(\w+)\}", lambda other: _source(other[1]), _SOURCES[name])


@cache
def pattern(name: str) -> re.Pattern[str]:
    return re.compile(_source(name))


def spans(name: str, text: str, group: int = 0) -> list[tuple[int, int]]:
    return [found.span(group) for found in pattern(name).finditer(text)]


def _is_heading_line(line: str) -> bool:
    """Whether a line holds only names, numbers and labels, with nothing that could be a sentence."""
    if len(line) > _LONGEST_LINE or pattern("greeting").match(line) or pattern("sentence_end").search(line):
        return False
    words = [*filterfalse(pattern("in_names").fullmatch, pattern("heading_word").findall(line))]
    if not function_words().isdisjoint(map(str.lower, words)):
        return False
    if pattern("label").match(line):  # a form may be filled in with small letters
        return all(count_words(answer) <= 4 for answer in pattern("label").split(line))
    if line.isupper():  # capitals do not tell names from other words
        return _COMMON_ANYWHERE.isdisjoint(map(str.lower, words))
    return all(word[0].isupper() for word in words)


def headings(text: str) -> Spans:
    """The lines of a heading. A letter's greeting and postal address are the writer's work, and stay."""
    if pattern("opens_with_prose").match(text):
        return
    found = [*islice(pattern("filled_line").finditer(text), _MOST_LINES + 1)][:-1]
    lines = [
        plain_marks(clean_given(decode_entities(one[0][: 2 * _LONGEST_LINE]), "default")) for one in found
    ]
    # One line of the writer's, such as a title, may stand above or inside it. A second ends it.
    own = (number for number, line in enumerate(lines) if not _is_heading_line(line))
    first_own, second_own = next(own, len(lines)), next(own, len(lines))
    heading = [number for number in range(second_own) if number != first_own]
    runs_on = first_own < len(lines) and len(lines[first_own]) > _LONGEST_TITLE  # as "I was born on" may
    if len(heading) < 2 or runs_on:
        heading = list(range(first_own))
    # Only a date, a number or a label tells a heading from a list of words.
    marked = [number for number in heading if pattern("heading_mark").search(lines[number])]
    if not marked or any(pattern("postcode").match(lines[number]) for number in heading):
        return
    last = marked[-1] + _LINES_AFTER
    if marked[-1] < first_own:
        last = min(last, first_own)
    yield from (found[number].span() for number in heading if number <= last)


def emails(text: str) -> Spans:
    """Quoted messages. One whose lines are not marked with ">" runs to the end of the text."""
    text, done = text.replace("：", ":"), 0
    for colon, end in spans("last_colon", text):  # as in "On Monday, Kim wrote:"
        start = text.rfind("\n", max(colon - _NEAR, done), colon)
        above = text.rfind("\n", max(start - _NEAR, done), max(start, 0))
        if above >= 0 and colon - start < 60 and pattern("wrapped_date").search(text, above, start):
            start = above
        line = " ".join(text[start:colon].split()) if start >= 0 else ""
        has_verb, has_sender = pattern("wrote").search(line), pattern("date_and_sender").search(line)
        is_dated = pattern("time_or_address").search(line) or pattern("on_a_day").match(line)
        if (has_verb or has_sender) and (marked := pattern("marked_below").match(text, end)):
            yield start, (done := marked.end())
        elif has_sender or (has_verb and is_dated):
            yield start, len(text)
    for header in pattern("header").finditer(text) if ":" in text or "--" in text else ():
        # Learners head their own reports with To, From and Subject too, but give no address or time.
        if not header["fields"] or pattern("time_or_address").search(header["fields"]):
            is_first = not text[max(header.start() - _NEAR, 0) : header.start()].strip()
            yield header.start(), header.end() if is_first else len(text)


def signatures(text: str) -> Spans:
    """What a mail program adds, and contact details at the end. A letter's closing stays."""
    footers = spans("footer", text)
    yield from footers
    if footers and footers[-1][1] == len(text):
        text = text[: footers[-1][0]]
    start, has_contact = len(text), False
    for line in reversed(text.rsplit("\n", _MOST_LINES)[1:]):
        is_contact = len(line) < 100 and bool(pattern("contact").match(line))
        if not (is_contact or _is_heading_line(line)):
            break
        start, has_contact = start - len(line) - 1, has_contact or is_contact
    if has_contact:
        yield start, len(text)


def references(text: str) -> Spans:
    yield from spans("references", text)
    if any(title in text for title in ("References", "Bibliography", "Cited", "Source")):
        yield from spans("run_in_references", text, 1)


def _quoted(text: str, marks: str) -> Spans:
    """Pairs of quotation marks. Learners leave many unpaired, so a pair must stand where sentences do."""
    opened: list[int] = []
    last_opening = inner = 0  # `inner` is where a quotation within a sentence began
    for at, end in spans(f"{marks}_marks", text):
        leads, trails = text[at - 1].isspace() or text[at - 1] in "(:", not text[end : end + 1].strip()
        if leads and not trails and pattern("introducing").search(text, max(at - 8, 0), at):
            # Each paragraph of a quotation may open with a mark, and only the last one close.
            goes_on = last_opening and pattern("one_paragraph").fullmatch(text, last_opening, at)
            opened.append(opened[-1] if goes_on else at)
            last_opening, inner = at, 0
            continue
        is_inside, last_opening = inner and at - inner < _NEAR, 0
        closes = opened and not is_inside and (trails or not leads)
        if closes and (pattern("concluding").match(text, end) or at - opened[-1] < _NEAR):
            yield opened.pop(), end
        else:
            inner = at if not is_inside and (leads or not trails) else 0


def quotations(text: str) -> Spans:
    """Each with a short lead-in such as "She writes:", and a citation after it."""
    for start, end in _quotations(text):
        lead_in = pattern("lead_in").search(text, max(start - 70, 0), start)
        citation = pattern("citation").match(text, end)
        yield lead_in.start() if lead_in else start, citation.end() if citation else end


def _quotations(text: str) -> Spans:
    """Long passages in quotation marks, and blocks. What someone says in a story stays."""
    yield from spans("marked", text) if ">" in text else ()
    for start, end in (span for sign in _MARKS if sign in text for span in _quoted(text, _MARKS[sign])):
        is_speech = pattern("speech").search(f"{text[max(start - 40, 0) : start]} {text[end : end + 30]}")
        if count_words(text[start : min(end, start + 1500)]) >= (_LONGEST_SPEECH if is_speech else _LONG):
            yield start, end
    for start, end in spans("indented", text):
        block, before = text[start:end], text[max(start - 1000, 0) : start].rstrip()
        if count_words(block) < _LONG // 2 or pattern("list_item").match(block):
            continue
        # Many writers indent every paragraph but the first, so an indent alone is no sign.
        is_set_off = pattern("prose_after_gap").match(text, end) and not pattern("indented").search(before)
        stands_out = count_words(before) >= _LONG // 2 and (is_set_off or pattern("wrapped").search(block))
        if stands_out or pattern("announcing").search(before[-50:]):
            yield start, end
