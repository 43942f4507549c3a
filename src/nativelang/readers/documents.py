"""Files that hold one text: Word, OpenDocument, PDF, RTF, HTML and plain text."""

import io
import re
from collections import Counter, defaultdict
from typing import IO, ClassVar
from xml.parsers import expat

from nativelang.core.errors import InputError
from nativelang.core.limits import MAX_DOCUMENT_BYTES, MAX_ROW_CHARACTERS
from nativelang.core.progress import log
from nativelang.readers.streams import (
    File,
    damaged,
    decode,
    open_bytes,
    open_zip,
    parse_isolated,
    plain_suffix,
    read_whole,
    without_surrogates,
)
from nativelang.text.cleaning import decode_entities, strip_tags

_SPACES = re.compile(r"[ \t\r\n]+")


class Markup:
    """Collects the text of a document's XML as it was before any tracked changes."""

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
        raise NotImplementedError

    def add(self, text: str) -> None:
        if not any(map(self.inside.get, self.skipped)):
            self.keep(text)

    def keep(self, text: str) -> None:
        raise NotImplementedError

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
            self.add(_SPACES.sub(" ", data))

    def keep(self, text: str) -> None:
        if self.inside["deletion"]:
            self._deletions[self._region].append(text)
        elif self._open:
            self.inserted += len(text)
        else:
            self.parts.append(text)


def html_text(source: str) -> str:
    page = _SPACES.sub(" ", source)
    lines = list(filter(None, map(str.strip, decode_entities(strip_tags(page)).split("\n"))))
    # Canvas heads a typed answer with the page's title, "Assignment: Student".
    title = re.search(r"(?i)<title>([^<]*+)", page)
    if title and lines and ": " in lines[0] and lines[0] == decode_entities(title[1]).strip():
        del lines[0]
    return "\n".join(lines)


_ZIPPED = (".docx", ".odt")
_HTML = (".html", ".htm")
DOCUMENT_SUFFIXES = (*_ZIPPED, *_HTML, ".pdf", ".rtf")
_PDF, _RTF = b"%PDF-", b"{\\rtf"
OLD_OFFICE = b"\xd0\xcf\x11\xe0"

_RETYPE = "Have it typed, or run it through text recognition (OCR)"
_PICTURE = f"a picture or a scan. {_RETYPE}"
_UNREAD = {
    ".jpg .jpeg .png .gif .heic .heif .tif .tiff .bmp .webp": _PICTURE,
    ".doc": "an old Word file. Save it as .docx",
    ".pages": "an Apple Pages file. Export it as Word or PDF",
    ".numbers": "an Apple Numbers file. Export it as Excel or CSV",
    ".ppt .pptx .odp .key": "a presentation. Save it as PDF",
    ".gdoc .gsheet": "only a link to Google Drive. Download the file itself from there",
    ".rar .7z": "an archive that is not a zip. Unpack it",
}
UNREAD_FORMATS = {suffix: what for suffixes, what in _UNREAD.items() for suffix in suffixes.split()}
_UNREAD_CONTENT = {
    b"\xff\xd8\xff": _PICTURE,
    b"\x89PNG": _PICTURE,
    b"version https://git-lfs": "a Git LFS pointer, not the data. Run `git lfs pull` in its repository",
}
_FEWEST_LETTERS = 30  # on a page with a text layer; a scanner's app may add its name


def is_document(path: File, start: bytes) -> bool:
    """Whether a file that starts so is one formatted text. A format that cannot be read is refused."""
    if start.startswith((_PDF, _RTF)):  # whatever it is called
        return True
    by_content = (what for mark, what in _UNREAD_CONTENT.items() if start.startswith(mark))
    if what := next(by_content, UNREAD_FORMATS.get(plain_suffix(path))):
        raise InputError(f"{path} is {what}.")
    return plain_suffix(path) in DOCUMENT_SUFFIXES


def zipped_text(content: bytes, path: File) -> str:
    """The body and its tables, from Word or OpenDocument."""
    if content.startswith(OLD_OFFICE):
        raise InputError(f"{path} is an old or password-protected Word file. Save it as plain .docx.")
    with open_zip(io.BytesIO(content), path, MAX_DOCUMENT_BYTES) as archive:
        bodies = [name for name in archive.namelist() if re.match(r"word/document|content\.xml$", name)]
        if not bodies:
            raise InputError(f"{path} is not a Word or OpenDocument text. Save it again as .docx.")
        markup = Word() if min(bodies).startswith("word") else OpenDocument()
        with archive.open(min(bodies)) as body:
            try:
                text = markup.parse_xml(body)
            except (expat.ExpatError, LookupError, ValueError) as error:  # or its encoding is unknown
                raise damaged(path, error) from error
    # Corrections take out about as much as they put in. More is a writer who typed with tracking on.
    if markup.inserted - markup.deleted > len(text) / 2:
        raise InputError(f"{path} is largely tracked insertions. Accept the writer's own, and save it.")
    if markup.inserted or markup.deleted:
        log.info("%s has tracked changes. Read the text as it was before them.", path)
    return text


def _pdf_text(content: bytes, path: File) -> str:
    pages = parse_isolated("pdf", content, path)
    blank = sum(len(re.findall(r"[^\W\d]", page[:10_000])) < _FEWEST_LETTERS for page in pages)
    if blank == len(pages):
        raise InputError(f"{path} is a scan or a picture: the PDF holds next to no text. {_RETYPE}.")
    if blank:
        log.warning(
            "%s has next to no text on %d of its %d pages. Scans are not read.", path, blank, len(pages)
        )
    # A page's number stands alone on its first or last line.
    return "\n".join(re.sub(r"\A\d+\n|\n\d+\Z", "", page.strip()) for page in pages)


def document_text(stream: io.BufferedReader, path: File, encoding: str | None) -> str:
    start, suffix = stream.peek(64), plain_suffix(path)
    is_html = suffix in _HTML and not start.startswith((_PDF, _RTF))
    if not is_document(path, start) or is_html:
        text = decode(stream, path, encoding).read(MAX_ROW_CHARACTERS)
        return html_text(text) if is_html else text
    content = read_whole(stream, path, MAX_DOCUMENT_BYTES)
    if start.startswith(_RTF):
        if re.search(rb"\\(?:revised|deleted)\b", content):
            raise InputError(f"{path} has tracked changes, which RTF mixes into the text. Save it as .docx.")
        return parse_isolated("rtf", content, path).rstrip("\n")
    if start.startswith(_PDF) or suffix == ".pdf":
        return without_surrogates(_pdf_text(content, path))
    return zipped_text(content, path)


def read_document(path: File, encoding: str | None = None) -> str:
    """A text file's or a formatted document's text, cut off far beyond the longest that is accepted."""
    with open_bytes(path) as stream:
        return document_text(stream, path, encoding)[:MAX_ROW_CHARACTERS]
