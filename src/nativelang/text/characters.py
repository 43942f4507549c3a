"""Undo what programs and keyboard layouts do to characters. A writer's habits, such as ´ for ', stay."""

import re

_ODD = re.compile("[\u0370-\u052f\u200c\u200d\u3000-\u3002\ufb00-\ufb06\uff01-\uff5e]")
# The spelling of Persian and of Indian languages needs joiners, and so do some emoji.
_JOINER = re.compile("(?<![\u0600-\u0dff\u2600-\u27bf\ufe0f\U0001f000-\U0001faff])[\u200c\u200d]")
# A full-width mark includes the space beside it.
_WIDE_GAP = re.compile(
    r"(?<=[，。、？！：；）])(?=[^\W\d]|[“‘(（])|(?<=\D[，。、？！：；])(?=\d)|(?<=\w)(?=（)"
)
_LOOK_ALIKES = str.maketrans(
    "асеорхуіјѕԁһԛԝАВСЕНІЈКМОРЅТХУ" + "ονΑΒΕΖΗΙΚΜΝΟΡΤΥΧ", "aceopxyijsdhqwABCEHIJKMOPSTXY" + "ovABEZHIKMNOPTYX"
)
_GREEK_OR_CYRILLIC_WORD = re.compile("\\b\\w*?[\u0370-\u052f]\\w*")


def _in_latin(word: re.Match[str]) -> str:
    latin = word[0].translate(_LOOK_ALIKES)
    return word[0] if _ODD.search(latin) else latin


def repaired(text: str) -> str:
    """The text without mojibake. If it is in Latin script, also without the characters that only look so.

    This comes before any cleaning, since mojibake holds control characters and no-break spaces.
    """
    if text.isascii():
        return text
    from ftfy import fix_encoding, fixes  # here, since most commands need not wait for it

    # One character that was misread becomes several. Few texts have such a run, and ftfy is slow.
    if b"??" in text.encode("ascii", "replace") or "Ã" in text or "Â" in text:
        text = fix_encoding(text)
    if not _ODD.search(text):
        return text
    spaced = _WIDE_GAP.sub(" ", _JOINER.sub("", text)).replace("。", ".").replace("、", ",")
    plain = fixes.fix_character_width(fixes.fix_latin_ligatures(spaced))
    is_latin = 2 * len(plain.encode("ascii", "ignore")) > len(plain)
    return _GREEK_OR_CYRILLIC_WORD.sub(_in_latin, plain) if is_latin else text
