"""Files that hold one text: Word, OpenDocument, PDF, RTF, HTML and plain text."""

import email.policy
import io
import posixpath
import re
import time
from collections.abc import Iterator
from urllib.parse import unquote
from xml.etree.ElementTree import Element
from xml.parsers import expat

from nativelang.core import InputError, log
from nativelang.core.limits import MAX_DOCUMENT_BYTES, MAX_PART_BYTES, MAX_ROW_CHARACTERS
from nativelang.core.word_lists import read_list
from nativelang.readers import streams
from nativelang.readers.columns import is_feedback, rough_word_count
from nativelang.readers.office_xml import SPACES, OpenDocument, Word, parse_xml
from nativelang.readers.pdf import running_text
from nativelang.readers.streams import File, parse_isolated, plain_suffix, read_whole, without_surrogates
from nativelang.text.cleaning import decode_entities, strip_tags

DOCUMENT_SUFFIXES = (".docx", ".odt", ".html", ".htm", ".pdf", ".rtf")
OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_MARK = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:(?P<pdf>%PDF-)|(?P<rtf>\{\\rtf))")
_UNREAD = (line.split(": ") for line in read_list("unread_formats").splitlines())
UNREAD_FORMATS = {suffix: what for suffixes, what in _UNREAD for suffix in suffixes.split()}
_UNREAD_CONTENT = {
    b"\xff\xd8\xff": UNREAD_FORMATS[".jpg"],
    b"\x89PNG": UNREAD_FORMATS[".png"],
    b"version https://git-lfs": "a Git LFS pointer, not the data. Run `git lfs pull` in its repository",
}
_FEWEST_LETTERS = 30  # beside a picture; a scanner's app may add its name
_LONGEST_TASK, _LONGEST_REMARK = 150, 30  # words


def is_document(path: File, start: bytes) -> bool:
    """Whether a file that starts so is one formatted text. A format that cannot be read is refused."""
    if _MARK.match(start):  # whatever it is called
        return True
    by_content = (what for mark, what in _UNREAD_CONTENT.items() if start.startswith(mark))
    if what := next(by_content, UNREAD_FORMATS.get(plain_suffix(path))):
        raise InputError(f"{path} is {what}.")
    return plain_suffix(path) in DOCUMENT_SUFFIXES


def _html_text(source: str) -> str:
    page = SPACES.sub(" ", source)
    lines = list(filter(None, map(str.strip, decode_entities(strip_tags(page)).split("\n"))))
    # Canvas heads a typed answer with the page's title, "Assignment: Student".
    title = re.search(r"(?i)<title>([^<]*+)", page)
    if title and lines and ": " in lines[0] and lines[0] == decode_entities(title[1]).strip():
        del lines[0]
    return "\n".join(lines)


def _decoded(content: bytes, path: File, encoding: str | None = None) -> str:
    return streams.decode(io.BufferedReader(io.BytesIO(content), streams.HEAD_BYTES), path, encoding).read()


def _unnamed_text(content: bytes, path: File) -> str:
    """RTF, a web archive, a web page or plain text. Word opens each of them, whatever it is called."""
    if _MARK.match(content):
        if re.search(rb"\\(?:revised|deleted)\b", content):
            raise InputError(f"{path} has tracked changes, which RTF mixes into the text. Save it as .docx.")
        return _filled(parse_isolated("rtf", content, path).strip("\n"), path, rb"\pict" in content)
    if re.match(rb"(?i)\s*(?:MIME-Version|Content-Type|From):", content):
        page = email.message_from_bytes(content.lstrip(), policy=email.policy.default).get_body(["html"])
        return _html_text(page.get_content() if page else "")
    text = _decoded(content, path)
    return _html_text(text) if text.lstrip().startswith("<") else text


def zipped_text(content: bytes, path: File, outer_deadline: float = 0) -> str:
    """The body and its tables, from Word or OpenDocument."""
    deadline = outer_deadline or time.monotonic() + streams.parsing_seconds(content)
    archive = streams.open_zip(io.BytesIO(content), path, MAX_DOCUMENT_BYTES)
    unread = set(archive.namelist())

    def blocks(name: str) -> Iterator[bytes]:
        unread.remove(name)  # a part that is merged in over and over would have no limit on its size
        part = read_whole(archive.open(name), path, MAX_PART_BYTES)
        for at in range(0, len(part), 2**16):
            if time.monotonic() > deadline:
                raise streams.too_costly(path, content)
            yield part[at : at + 2**16]

    def tree(name: str, needed_for: bytes) -> Element:
        """Styles and links are often far longer than the body, and seldom matter."""
        return parse_xml(blocks(name) if name in unread and needed_for in archive.read(name) else [b"<a/>"])

    def merged(link: str | None) -> str:
        part = b"".join(blocks(posixpath.normpath(posixpath.join("/word", unquote(targets[link])))[1:]))
        is_word = part.startswith(b"PK\x03") and not outer_deadline
        return zipped_text(part, path, deadline) if is_word else _unnamed_text(part, path)

    if not (name := min(filter(re.compile(r"word/document|content\.xml$").match, unread), default="")):
        raise InputError(f"{path} is not a Word or OpenDocument text. Save it again as .docx.")
    try:
        body = parse_xml(blocks(name))
        links = tree(f"word/_rels/{name[5:]}.rels", b"aFChunk")
        targets = {link.get("Id"): link.attrib["Target"] for link in links}
        styles = tree("word/styles.xml", b"vanish") if "/" in name else tree("styles.xml", b'display="none"')
        markup = Word(styles, merged) if "/" in name else OpenDocument(styles, body)
        text = markup.text(body).strip("\n")
    except (expat.ExpatError, LookupError, ValueError, RecursionError) as error:  # or its encoding is unknown
        raise error if isinstance(error, InputError) else streams.damaged(path, error) from None
    # Corrections take out about as much as they put in. More is a writer who typed with tracking on.
    if markup.inserted - markup.deleted > len(text) / 2:
        raise InputError(f"{path} is largely tracked insertions. Accept the writer's own, and save it.")
    if markup.inserted or markup.deleted:
        log.info("%s has tracked changes. Read the text as it was before them.", path)
    return _filled(text, path, any(re.search("media/|Pictures/", name) for name in unread))


def _filled(text: str, path: File, has_pictures: bool) -> str:
    if has_pictures and len(re.findall(r"[^\W\d]", text[:10_000])) < _FEWEST_LETTERS:
        raise InputError(f"{path} holds next to no text, and may be {UNREAD_FORMATS['.png']}.")
    if not text.strip():
        raise InputError(f"{path} shows no text in its body. Check that the essay was saved in it.")
    return without_surrogates(text)


def _pdf_text(content: bytes, path: File) -> str:
    """What was typed into the PDF, if that is an essay, and otherwise what is printed on its pages."""
    drawn, scans, fields, notes = parse_isolated("pdf", content, path)
    printed = running_text(drawn)
    # A form may have a field for each line of the essay. Fields for a name or a date hold no sentence.
    answers = [
        text
        for name, text, is_box in fields
        if not is_feedback(name) and (is_box or rough_word_count(text) > 4 or text.endswith((".", "!", "?")))
    ]
    # Notes on an essay are its teacher's, but those that outweigh a worksheet were typed as its answer.
    typed = "\n".join(answers + (notes if sum(map(len, notes)) > len(printed) else [])).strip()
    if typed and rough_word_count(typed) >= min(rough_word_count(printed) / 5, _LONGEST_REMARK):
        log.info("%s: read what was typed into its form, and not the printed text.", path)
        return without_surrogates(typed)
    if answers and rough_word_count(printed) < _LONGEST_TASK:
        raise InputError(f"{path} is a form with no essay in its box. Check that it was saved filled in.")
    text = _filled(printed, path, any(scans) or not printed)
    if any(scans):
        log.warning("%s has a scan or a picture on %d page(s), which is not read.", path, sum(scans))
    return text


def document_text(stream: io.BufferedReader, path: File, encoding: str | None) -> str:
    start, suffix = stream.peek(64), plain_suffix(path)
    if not is_document(path, start):
        return streams.decode(stream, path, encoding).read(MAX_ROW_CHARACTERS)
    kind = mark.lastgroup if (mark := _MARK.match(start)) else suffix[1:]
    if kind in ("html", "htm"):  # it takes linear time, so its size limits that
        return _html_text(_decoded(read_whole(stream, path, MAX_PART_BYTES), path, encoding))
    if start.startswith(OLD_OFFICE):
        raise InputError(f"{path} is an old or password-protected Word file. Save it as plain .docx.")
    is_zip = kind in ("docx", "odt") or start.startswith(b"PK")
    read = zipped_text if is_zip else _pdf_text if kind == "pdf" else _unnamed_text
    return read(read_whole(stream, path, MAX_DOCUMENT_BYTES), path)


def read_document(path: File, encoding: str | None = None) -> str:
    """A text file's or a formatted document's text, cut off far beyond the longest that is accepted."""
    with streams.open_bytes(path) as stream:
        return document_text(stream, path, encoding)[:MAX_ROW_CHARACTERS]
