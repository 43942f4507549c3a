"""Find quotations, quoted e-mail, signatures and references by their form.

Each finder takes a text that begins with a line break, and yields the starts and ends of what it finds.
Patterns begin with a mark, which `re` scans for quickly. They look a bounded way ahead, so time is linear.
"""

import re
from collections.abc import Callable, Iterator

from nativelang.core.documents import count_words
from nativelang.core.word_lists import read_sections
from nativelang.text.typography import is_heading_line

Spans = Iterator[tuple[int, int]]
Finder = Callable[[str], Spans]

_LONG = 40  # words, from which style guides set a quotation apart
_LONGEST_SPEECH = 100  # words
_LONGEST_TITLE = 200  # characters, of what is quoted within a sentence
_SIGNATURE_LINES = 10

_CUES = {name: "|".join(cues.split()).replace("~", " ") for name, cues in read_sections("borrowed").items()}
_LINE = r"\n[^\S\n]*+"
_NEXT_LINE = r"\n\s*+"
_END = r"[^\S\n]*+(?=\n|\Z)"

_MARKED = re.compile(rf"{_LINE}>.*(?:{_LINE}>.*)*+")
_MARKED_BELOW = re.compile(rf"\s*?{_MARKED.pattern}")
_LINE_WITH_COLON = re.compile(rf"[:：]{_END}")
_WROTE = re.compile(rf"(?i){_CUES['wrote']}")
_SENT_AT = re.compile(r"\d:\d\d|\w@\w")
_DAY = re.compile(r"(?i)\b\d\d?(?:st|nd|rd|th)?\b.{1,15}\b20\d\d\b")
_ADDRESS = re.compile(r"\d.*<\s?[\w.+-]++@[\w.-]++\s?>")
_HEADER = re.compile(
    rf"(?i){_LINE}(?:(?:[-_]{{2}}[-_ ]*+|Begin )[\w' ]{{0,30}}?(?:{_CUES['message']})[\w' ]{{0,20}}+[-_:]++{_END}"
    rf"|(?:[-_]{{5,}}+\s{{1,20}}+)?(?P<fields>\**+(?:{_CUES['from']}) ?[:：].*(?:{_LINE}[\w *-]{{1,20}}+[:：].*){{2,8}}))"
)
_FOOTER = re.compile(
    rf"(?i){_LINE}(?:--{_END}(?:\n\r?)?(?:\n[^\n>]{{1,80}}+(?=\n|\Z)){{1,{_SIGNATURE_LINES}}}+(?=(?s:.){{0,80}}+\s*+\Z)"
    rf"|(?=.{{0,70}}+(?:\n|\Z))(?:{_CUES['sent']}).{{0,30}}(?:{_CUES['device']}).*"
    rf"|(?:{_CUES['disclaimer']})(?=(?s:.){{0,200}}(?:intended|privileged|addressee)).*(?:\n.*\w.*){{0,10}})"
)
_CONTACT = re.compile(r"(?i)\w@\w|www\.|https?:|\+\d[\d ().-]{7}|\b(?:tel|phone|mobile|fax)\b[.: ]+[\d+(]")

_SOURCE = r"(?:\b(?:1[5-9]|20)\d\d[a-z]?\b|\bn\.d\.|https?:|www\.|\bdoi\b|\bpp?\. ?\d)"
_NAME = r"[A-ZÀ-Þ][\w'’-]{1,30}+"
_AUTHOR = (
    rf"(?:\[\d+\]|(?:\d+[.)]?|[-•*]) )? ?(?:(?:{_NAME} )?{_NAME}(?:, (?:[A-Z]\.|{_NAME}(?: [A-Z])?(?:\.|, and))"
    rf"| [A-Z]{{1,2}}[,.] |\.? \(\d{{4}}\)[.,])|(?:[A-Z]\. ?){{1,3}} {_NAME},|{_NAME} {_NAME}, .{{1,150}}\(.*: )"
)
_ENTRY = rf"(?={_AUTHOR}|\[\d+\] )(?!.*\b(?:I [a-z]|my ))(?=(?s:.){{0,300}}{_SOURCE}).*"
_FITS = r"(?=.{0,400}+(?:\n|\Z))"
_OTHER_LINES = rf"(?:{_NEXT_LINE}.{{1,160}}+(?=\n|\Z)){{0,3}}?"
_REFERENCES = re.compile(
    rf"{_LINE}(?:[#*_\d. ]{{0,6}}+(?i:{_CUES['references']})[*_: ]{{0,4}}+{_END}"
    rf"(?:{_OTHER_LINES}{_NEXT_LINE}{_FITS}(?=.*{_SOURCE}|{_AUTHOR}).*)++(?:{_OTHER_LINES}\s{{0,200}}+\Z)?"
    rf"|{_FITS}{_ENTRY}(?:{_OTHER_LINES}{_NEXT_LINE}{_FITS}{_ENTRY})++(?:{_NEXT_LINE}{_FITS}.*{_SOURCE}.*)?)"
)
_RUN_IN_REFERENCES = re.compile(
    rf"[.\n] ?(?=[A-Z])((?i:{_CUES['references']}):? (?=(?:{_AUTHOR}).{{0,300}}{_SOURCE}|https?:|www\.).*)"
)

_QUOTE_MARKS = {  # by a character that every pair has. A single mark is mostly an apostrophe.
    '"': re.compile('"'),
    "“": re.compile("[“”„]"),
    "«": re.compile("[«»]"),
    "‘": re.compile(r"[‘’](?:(?<=‘)|(?<=[.!?].)(?!\w))"),
    ".'": re.compile(r"'(?:(?<=\s.)(?=[A-Z])|(?<=[.!?].)(?!\w))"),
}
_INTRODUCED = re.compile(r"(?:[\n:,.]|\bthat|s)\s*\Z")
_CONCLUDED = re.compile(r"(?<=[.!?…].)|(?<=[.!?…]\s.)|\.?[^\S\n]*+(?:[\n(\[]|\Z)|\.")
_ONE_PARAGRAPH = re.compile(r".*+\s++")
_SPEECH = re.compile(r"(?i)\b(?:said|told|asked|answered|replied|shouted|cried|whispered|screamed)\b")
_INDENTED_LINE = r"(?:\t| {2})[^\S\n]*+\S.*"
_INDENTED = re.compile(rf"\n{_INDENTED_LINE}(?:\n(?:[^\S\n]*+\n)?{_INDENTED_LINE})*+")
_ITEM = re.compile(r"\s*+(?:[-•*]|\w{1,2}[.)] )")
_WRAPPED = re.compile(r"[a-z,]\r?\n[ \t]+[a-z]")
_PROSE_AFTER_GAP = re.compile(r"\n\s*\n\S.{40}")
_ANNOUNCING = re.compile(r"(?im)^(?!\s*(?:dear|to whom|hello|hi)\b).*:\Z")
_BLOCKQUOTE = re.compile(r"(?is)<blockquote\b[^<>]*+>(.*?)(?:</blockquote>|\Z)")


def _attribution(text: str, colon: int) -> tuple[int, bool] | None:
    """Where a line such as "On Monday, Kim wrote:" starts, and whether only a mail program would write it."""
    start = text.rfind("\n", max(colon - 250, 0), colon)
    if start < 0:
        return None
    above = text.rfind("\n", max(start - 150, 0), start)
    if above >= 0 and colon - start < 60 and re.search(r"\d:\d\d.*[^\s.!?]\s?$", text[above:start]):
        start = above  # the line was wrapped
    line = " ".join(text[start:colon].split())
    if _WROTE.search(line):
        return start, bool(_SENT_AT.search(line) or (line.startswith("On ") and _DAY.search(line)))
    return (start, True) if _ADDRESS.search(line) else None


def emails(text: str) -> Spans:
    """Quoted messages. One whose lines are not marked with ">" runs to the end of the text."""
    if ":" not in text and "：" not in text and "--" not in text:
        return
    done = 0
    for colon in _LINE_WITH_COLON.finditer(text):
        if colon.start() > done and (found := _attribution(text, colon.start())):
            if marked := _MARKED_BELOW.match(text, colon.end()):
                yield found[0], (done := marked.end())
            elif found[1]:
                yield found[0], len(text)
    for header in _HEADER.finditer(text):
        # Learners head their own reports with To, From and Subject too, but give no address or time.
        if not header["fields"] or _SENT_AT.search(header["fields"]):
            is_first = not text[max(header.start() - 200, 0) : header.start()].strip()
            yield header.start(), header.end() if is_first else len(text)


def signatures(text: str) -> Spans:
    """What a mail program adds, and contact details at the end. A letter's closing stays."""
    yield from (footer.span() for footer in _FOOTER.finditer(text))
    start = end = len(text := text.rstrip())
    for line in reversed(text.rsplit("\n", _SIGNATURE_LINES)[1:]):
        if len(line) > 100 or not (is_heading_line(line) or (_CONTACT.search(line) and _is_bare(line))):
            break
        start -= len(line) + 1
    if _CONTACT.search(text, start):
        yield start, end


def _is_bare(line: str) -> bool:
    return sum(word.isalpha() and word.islower() for word in line.split()) < 2


def references(text: str) -> Spans:
    """A list under a title such as "Works Cited", or two entries or more without one."""
    yield from (found.span() for found in _REFERENCES.finditer(text))
    if "eference" in text or "ibliogra" in text or "Cited" in text or "Source" in text:
        yield from (found.span(1) for found in _RUN_IN_REFERENCES.finditer(text))


def _quoted(text: str, marks: re.Pattern[str]) -> Spans:
    """Pairs of quotation marks. Learners leave many unpaired, so a pair must stand where sentences do."""
    opened: list[int] = []
    last_opening = inner = 0
    for at, end in (mark.span() for mark in marks.finditer(text)):
        leads, trails = text[at - 1].isspace() or text[at - 1] in "(:", not text[end : end + 1].strip()
        if leads and not trails and _INTRODUCED.search(text, max(at - 8, 0), at):
            # Each paragraph of a quotation may open with a mark, and only the last one close.
            goes_on = last_opening and _ONE_PARAGRAPH.fullmatch(text, last_opening, at)
            opened.append(opened[-1] if goes_on else at)
            last_opening, inner = at, 0
            continue
        is_inside = bool(inner) and at - inner < _LONGEST_TITLE
        closes = opened and not is_inside and (not leads or trails)
        if closes and _CONCLUDED.match(text, end):
            yield opened.pop(), end
        elif closes and at - opened[-1] < _LONGEST_TITLE:
            opened.pop()
        elif not is_inside and (leads or not trails):
            inner = at
        last_opening, inner = 0, 0 if is_inside else inner


def blockquotes(page: str) -> Spans:
    return (block.span(1) for block in _BLOCKQUOTE.finditer(page))


def quotations(text: str) -> Spans:
    """Long passages in quotation marks, and blocks. What someone says in a story stays."""
    if ">" in text:
        yield from (block.span() for block in _MARKED.finditer(text))
    kinds = (marks for sign, marks in _QUOTE_MARKS.items() if sign in text)
    for start, end in (span for marks in kinds for span in _quoted(text, marks)):
        words = count_words(text[start : min(end, start + 10 * _LONGEST_SPEECH)])
        around = text[max(start - 40, 0) : start] + " " + text[end : end + 30]
        if words >= (_LONGEST_SPEECH if _SPEECH.search(around) else _LONG):
            yield start, end
    for block in _INDENTED.finditer(text):
        start, end = block.span()
        before, after = text[max(start - 1000, 0) : start].rstrip(), text[end : end + 100]
        # Many writers indent every paragraph but the first, so an indent alone is no sign.
        is_announced = _ANNOUNCING.search(before[-50:])
        is_set_off = _PROSE_AFTER_GAP.match(after) and not _INDENTED.search(before) and len(before) > 100
        is_narrower = _WRAPPED.search(block[0]) and count_words(before) >= _LONG
        is_list = _ITEM.match(block[0])
        if count_words(block[0]) >= _LONG // 2 and not is_list and (is_announced or is_set_off or is_narrower):
            yield start, end
