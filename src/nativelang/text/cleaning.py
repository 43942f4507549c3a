"""Cleaning presets, and the removal of HTML. A model stores its preset's name, and repeats the cleaning.

Every preset is idempotent. What a preset does is part of the saved format: to clean in another
way, add a preset.
"""

import re
from collections.abc import Callable

from nativelang.core import InputError, suggest
from nativelang.core.documents import composed
from nativelang.text.characters import repaired

# Terminal colours, controls that are not white space, soft hyphens, zero-width and
# direction marks, and lone surrogates. The joiners U+200C and U+200D stay: they are spelling in Persian.
_INVISIBLE = re.compile(
    "\x1b\\[[0-9;]*m|"
    "[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff\ud800-\udfff]"
)
_PLAIN_ASCII = bytes([ord("\n"), *range(ord(" "), ord("~") + 1)])
_LINK = re.compile(r"(?:https?://|\bwww\.)\S+", re.IGNORECASE)
# Handles that are joined, as in "@a@b", go at once, since a pass for each would be quadratic.
# A run of "RT" with no handle is matched and put back, or the search would begin again at each one.
_HANDLES = re.compile(
    r"(?:\bRT )*+(?:(?<![\w/])(?:/?u/[\w-]++)++|(?<!\w))@\w++:?(?:@\w++:?|/u/[\w-]++)*+"
    r"|((?:\bRT )+)|(?<![\w/])(?:/?u/[\w-]++)++"
)
_APOSTROPHE = re.compile("['’‘`´ʼ]")
_NOT_LATIN = re.compile("[^0-9A-Za-zÀ-ÖØ-öø-ɏḀ-ỿ]+")

_UNSEEN = re.compile(
    r"""(?isx) <!--.*?(?:-->|\Z)
    | <(style|script|title|template|xml)(?:\s[^<>]*+)?>.*?(?:</\1\s*+>|\Z)
    # A hidden element need not be closed, so it ends at the next tag of its name.
    | <(p|div|span|section|li|table|h[1-6])(?=\s[^<>]*+>)(?:"[^"<>]*+"|[^"<>])*?
      \s(?:hidden(?=[\s=>])|style="[^"<>]{0,200}?display:\s?none)[^<>]*+>.*?(?=</?\2\b|\Z)"""
)
_BREAK = re.compile(r"(?i)</?(?:p|[bh]r|div|h[1-6]|li|t[rdh]|d[td]|pre|blockquote|section|header)\b[^<>]*+>")
_TAG = re.compile(r"(?i)<[a-z/!?][^<>]*+>")


def strip_tags(page: str) -> str:
    """The visible text of HTML, with a line break for each block. Entities are left as they are."""
    return _TAG.sub("", _BREAK.sub("\n", _UNSEEN.sub("", page)))


def blank_tags(page: str) -> str:
    """What `strip_tags` leaves, each character at its own offset. Carriage returns fill the rest."""
    page = _UNSEEN.sub(lambda found: "\r" * len(found[0]), page)
    page = _BREAK.sub(lambda found: "\n".rjust(len(found[0]), "\r"), page)
    return _TAG.sub(lambda found: "\r" * len(found[0]), page)


def decode_entities(text: str) -> str:
    """Those with a semicolon only: `html.unescape` would read "this&nothing" as "this¬hing"."""
    if "&" not in text:
        return text
    from ftfy.fixes import unescape_html

    return unescape_html(text)


def _collapse(text: str) -> str:
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.splitlines())))


def _is_printable(text: str) -> bool:
    """`str.isprintable`, but several times quicker, and newlines count as printable."""
    rest = text.encode("utf-8", "surrogatepass").translate(None, _PLAIN_ASCII)
    return rest.decode("utf-8", "surrogatepass").isprintable()


def _default(text: str) -> str:
    # Most texts need nothing, and these scans find that out several times faster than a rewrite.
    if not _is_printable(text) or "  " in text.replace("\n", " "):
        text = _collapse(text)
        if not _is_printable(text):
            text = _collapse(_INVISIBLE.sub("", text))
    text = text.strip()
    return text if text.isascii() else composed(text)


def _social(text: str) -> str:
    text = _default(text)
    if not any(mark in text for mark in ("@", "/", "ww.", "WW.")):
        return text
    # A removal can uncover another handle.
    while (shorter := _default(_HANDLES.sub(lambda found: found[1] or " ", _LINK.sub(" ", text)))) != text:
        text = shorter
    return text


def _vian(text: str) -> str:
    return _NOT_LATIN.sub(" ", _APOSTROPHE.sub("", _LINK.sub(" ", _default(text)))).strip()


_CLEANERS: dict[str, Callable[[str], str]] = {
    "default": _default,
    "social": _social,
    "vian": _vian,
    "none": str,
}
PRESETS = tuple(_CLEANERS)


def clean(text: str, preset: str) -> str:
    """`text` as the named preset leaves it."""
    if preset not in _CLEANERS:
        raise InputError(f"There is no cleaning preset {preset!r}. {suggest(preset, PRESETS)}")
    return _CLEANERS[preset](text)


def clean_given(text: str, preset: str) -> str:
    """The same for a text as its user gave it, whose characters may need repair first."""
    return clean(text if preset == "none" else repaired(text), preset)
