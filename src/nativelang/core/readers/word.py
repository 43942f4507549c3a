"""The writer's own text in a .docx file: as it stood before any tracked corrections."""

import zipfile
import zlib
from pathlib import Path
from xml.parsers import expat

from nativelang.core.display.progress import log
from nativelang.core.errors import InputError
from nativelang.core.limits import MAX_DOCUMENT_BYTES
from nativelang.core.readers.streams import check_zip, damaged

# Insertions are the teacher's. A fallback repeats a text box, and properties hold tab stops.
_SKIPPED = {"ins", "moveTo", "Fallback", "pPr"}
_TEXT = {"t", "delText"}
_CHANGES = {"ins", "del", "moveTo", "moveFrom"}
_CHARACTERS = {"p": "\n", "br": "\n", "cr": "\n", "tab": "\t", "noBreakHyphen": "-"}


class _Collector:
    def __init__(self) -> None:
        self.parts: list[str] = []
        self.seen: set[str] = set()
        self.skipping = 0
        self.in_text = False

    def start(self, name: str, _attributes: object) -> None:
        tag = name.rpartition(":")[2]
        self.seen.add(tag)
        self.skipping += tag in _SKIPPED
        self.in_text = tag in _TEXT

    def end(self, name: str) -> None:
        tag = name.rpartition(":")[2]
        self.skipping -= tag in _SKIPPED
        self.in_text = False
        if tag in _CHARACTERS and not self.skipping:
            self.parts.append(_CHARACTERS[tag])

    def text(self, data: str) -> None:
        if self.in_text and not self.skipping:
            self.parts.append(data)


def read_docx(path: Path) -> str:
    """The text of the body and its tables."""
    collector, parser = _Collector(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = collector.start, collector.end
    parser.CharacterDataHandler = collector.text
    try:
        with zipfile.ZipFile(path) as archive:
            check_zip(archive, path, MAX_DOCUMENT_BYTES)
            bodies = sorted(name for name in archive.namelist() if name.startswith("word/document"))
            if not bodies:
                raise InputError(f"{path} is not a Word document. Save it again as .docx.")
            with archive.open(bodies[0]) as body:
                parser.ParseFile(body)
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error, expat.ExpatError) as error:
        raise damaged(path, error) from error
    text = "".join(collector.parts).rstrip("\n")
    if not text.strip() and "ins" in collector.seen:
        raise InputError(
            f"{path} holds nothing but tracked insertions. Accept the writer's own, and save it."
        )
    if collector.seen & _CHANGES:
        log.info("%s has tracked changes. Read the text as it was before them.", path)
    return text
