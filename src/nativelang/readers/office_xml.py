"""The visible text in the XML of Word and OpenDocument, as it stood before any tracked changes."""

import re
from collections.abc import Callable, Iterable
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

SPACES = re.compile(r"[ \t\r\n]+")
# What each element ends in.
_WORD_ENDS = {"p": "\n", "br": "\n", "cr": "\n", "tab": "\t", "noBreakHyphen": "-"}
_OPEN_ENDS = {"p": "\n", "h": "\n", "line-break": "\n", "tab": "\t", "s": " "}
# A fallback repeats a text box, properties hold tab stops, and "rt" is a reading aid above a word.
_WORD_SKIPPED = {"Fallback", "pPr", "rPr", "rt"}
_OPEN_SKIPPED = {"annotation", "note", "tracked-changes", "title", "desc", "placeholder", "ruby-text"}


def parse_xml(blocks: Iterable[bytes]) -> Element:
    """A tree whose names have no prefix, since programs differ in their namespaces."""
    tree, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler = lambda name, attributes: tree.start(
        name.rpartition(":")[2], {key.rpartition(":")[2]: value for key, value in attributes.items()}
    )
    parser.EndElementHandler, parser.CharacterDataHandler = tree.end, tree.data
    for block in blocks:
        parser.Parse(block)
    parser.Parse(b"", True)
    return tree.close()


def _is_on(node: Element, path: str) -> bool:
    return any(one.get("val") not in ("0", "false", "off") for one in node.findall(path))


class Word:
    def __init__(self, styles: Element, read_part: Callable[[str | None], str]) -> None:
        self.inserted = self.deleted = 0  # characters of tracked changes
        self._hidden = {style.get("styleId") for style in styles if _is_on(style, "rPr/vanish")}
        self._read_part = read_part

    def _is_hidden(self, node: Element) -> bool:
        if node.tag not in ("r", "p"):
            return node.tag in _WORD_SKIPPED or (node.tag == "sdt" and _is_on(node, "sdtPr/showingPlcHdr"))
        styles = {style.get("val") for style in node.findall(f"*/{node.tag}Style")}
        return _is_on(node, "rPr/vanish") or bool(styles & self._hidden)

    def text(self, node: Element) -> str:
        if self._is_hidden(node):
            return ""
        if node.tag == "altChunk":  # a file that Word merges in when it opens the document
            return self._read_part(node.get("id")) + "\n"
        text = (node.text or "") if node.tag in ("t", "delText") else "".join(map(self.text, node))
        if node.tag in ("ins", "moveTo"):
            self.inserted += len(text)
            return ""
        if node.tag == "p" and (_is_on(node, "pPr/rPr/ins") or _is_on(node, "pPr/rPr/moveTo")):
            self.inserted += 1
            return text
        self.deleted += len(text) if node.tag in ("del", "moveFrom") else 0
        return text + _WORD_ENDS.get(node.tag, "")


class OpenDocument:
    """Changes are listed before the body, and marks in the body say where each belongs."""

    def __init__(self, styles: Element, body: Element) -> None:
        self.inserted = self.deleted = 0
        self._changes = {region.get("id"): region for region in body.iter("changed-region")}
        self._open: set[str | None] = set()  # insertions that have begun
        self._hidden: set[str | None] = set()
        for style in (*styles.iter("style"), *body.iter("style")):
            if style.get("parent-style-name") in self._hidden or style.findall("*[@display='none']"):
                self._hidden.add(style.get("name", ""))

    def _kept(self, text: str) -> str:
        self.inserted += len(text) if self._open else 0
        return "" if self._open else text

    def text(self, node: Element, in_paragraph: bool = False) -> str:
        is_hidden = node.get("display") == "none" or node.get("is-hidden") == "true"
        if is_hidden or node.tag in _OPEN_SKIPPED or node.get("style-name") in self._hidden:
            return ""
        if node.tag == "change-end":
            self._open.discard(node.get("change-id"))
        elif (change := self._changes.pop(node.get("change-id", ""), None)) is not None:
            self._open.update(node.get("change-id") for _ in change.findall("insertion"))
            paragraphs = [one for one in change.findall("deletion/*") if one.tag != "change-info"]
            deleted = "".join(map(self.text, paragraphs)).removesuffix("\n")
            self.deleted += len(deleted)
            return deleted
        in_paragraph = in_paragraph or node.tag in ("p", "h")
        parts = [self._kept(SPACES.sub(" ", node.text or "") if in_paragraph else "")]
        for child in node:
            parts.append(self.text(child, in_paragraph))
            parts.append(self._kept(SPACES.sub(" ", child.tail or "") if in_paragraph else ""))
        return "".join(parts) + self._kept(_OPEN_ENDS.get(node.tag, ""))
