"""The writer's own text in Word, OpenDocument and HTML markup: as it stood before any tracked corrections."""

import re
from collections import Counter, defaultdict
from html.parser import HTMLParser
from typing import IO, ClassVar
from xml.parsers import expat

_SPACES = re.compile(r"[ \t\r\n]+")


class Markup:
    """Collects text from a parser's events. Tags come without their namespace."""

    skipped: ClassVar[set[str]]
    characters: ClassVar[dict[str, str]]  # what the end of each element stands for

    def __init__(self) -> None:
        self.parts: list[str] = []
        self.inside: Counter[str] = Counter()
        self.inserted = self.deleted = 0  # characters of tracked changes

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self.inside[tag] += 1

    def end(self, tag: str) -> None:
        self.inside[tag] = max(0, self.inside[tag] - 1)
        if tag in self.characters:
            self.add(self.characters[tag])

    def text(self, data: str) -> None:
        self.add(_SPACES.sub(" ", data))

    def add(self, text: str) -> None:
        if not any(map(self.inside.get, self.skipped)):
            self.keep(text)

    def keep(self, text: str) -> None:
        self.parts.append(text)

    def parse_xml(self, body: IO[bytes]) -> str:
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler = lambda name, attributes: self.start(name.rpartition(":")[2], attributes)
        parser.EndElementHandler = lambda name: self.end(name.rpartition(":")[2])
        parser.CharacterDataHandler = self.text
        parser.ParseFile(body)
        return "".join(self.parts).rstrip("\n")


class Word(Markup):
    # A fallback repeats a text box, and properties hold tab stops.
    skipped: ClassVar = {"Fallback", "pPr"}
    characters: ClassVar = {"p": "\n", "br": "\n", "cr": "\n", "tab": "\t", "noBreakHyphen": "-"}
    _break_is_inserted = False

    def end(self, tag: str) -> None:
        if tag in ("ins", "moveTo") and self.inside["pPr"]:
            self._break_is_inserted = True
        if tag == "p" and self._break_is_inserted:
            self._break_is_inserted = False
            self.inserted += 1
        else:
            super().end(tag)

    def text(self, data: str) -> None:
        if self.inside["t"] or self.inside["delText"]:
            self.add(data)

    def keep(self, text: str) -> None:
        if self.inside["ins"] or self.inside["moveTo"]:
            self.inserted += len(text)
        else:
            self.deleted += len(text) if self.inside["del"] or self.inside["moveFrom"] else 0
            self.parts.append(text)


class OpenDocument(Markup):
    """Deleted text is listed before the body, and marks in the body say where each change belongs."""

    skipped: ClassVar = {"annotation", "note", "change-info", "title", "desc"}
    characters: ClassVar = {"p": "\n", "h": "\n", "line-break": "\n", "tab": "\t", "s": " "}

    def __init__(self) -> None:
        super().__init__()
        self._region = ""
        self._deletions: defaultdict[str, list[str]] = defaultdict(list)
        self._insertions: set[str] = set()
        self._open: set[str] = set()

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        super().start(tag, attributes)
        change = attributes.get("text:change-id", "")
        if tag == "changed-region":
            self._region = attributes.get("text:id") or attributes.get("xml:id", "")
        elif tag == "insertion":
            self._insertions.add(self._region)
        elif tag == "change-start" and change in self._insertions:
            self._open.add(change)
        elif tag == "change-end":
            self._open.discard(change)
        elif tag == "change":
            text = "".join(self._deletions.pop(change, ())).removesuffix("\n")
            self.deleted += len(text)
            self.add(text)

    def text(self, data: str) -> None:
        if self.inside["p"] or self.inside["h"]:
            super().text(data)

    def keep(self, text: str) -> None:
        if self.inside["deletion"]:
            self._deletions[self._region].append(text)
        elif self._open:
            self.inserted += len(text)
        else:
            self.parts.append(text)


class _Html(Markup):
    skipped: ClassVar = {"script", "style", "template", "xml"}
    characters: ClassVar = dict.fromkeys(
        "p br hr div h1 h2 h3 h4 h5 h6 li tr td th dt dd pre blockquote section header title".split(),  # noqa: SIM905
        "\n",
    )
    title = ""

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self.add(self.characters.get(tag, ""))  # these need not be closed
        super().start(tag, attributes)

    def keep(self, text: str) -> None:
        if self.inside["title"]:
            self.title += text
        else:
            self.parts.append(text)


def html_text(source: str) -> str:
    page, parser = _Html(), HTMLParser()
    vars(parser).update(
        handle_starttag=lambda tag, _: page.start(tag, {}), handle_endtag=page.end, handle_data=page.text
    )
    # A last tag ends the text, since `close` is quadratic in unclosed tags. "<![" can fail an assertion.
    parser.feed(source.replace("<![", "<!") + "<p>")
    lines = list(filter(None, map(str.strip, "".join(page.parts).split("\n"))))
    # Canvas heads a typed answer with the page's title, "Assignment: Student".
    return "\n".join(lines[1:] if ": " in page.title and lines[:1] == [page.title.strip()] else lines)
