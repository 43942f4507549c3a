"""What is done to every text before a method sees it, and how much evidence is then left."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from nativelang.core import Documents
from nativelang.core.documents import FIELDS, batches, map_texts
from nativelang.text.cleaning import clean_given
from nativelang.text.typography import neutral, sentence_case

_PROBE = 28  # characters
_LONG = 300  # characters
_RUN = 8  # words; shorter runs recur in ordinary writing
_LEAST_SHARE = 1 / 3
_TRIES = 50
_WORD = re.compile(r"\S+\s*")


def without_repeats(text: str) -> str:
    """The text with each passage once, if much of it is repetition, and otherwise as it is."""
    # A repetition that fills most of a text covers these places, so a search or two clears nearly every
    # text. They are off the middle, where two copies would meet.
    places = [len(text) * percent // 100 for percent in ((57,) if len(text) < _LONG else (57, 31))]
    if len(text) < _PROBE or all(text.count(text[at : at + _PROBE]) < 2 for at in places):
        return text
    if (once := _one_copy(text)) != text:
        return without_repeats(once)
    return _first_occurrences(text)


def _one_copy(text: str) -> str:
    """Exactly what was pasted, if the text is nothing but copies of it."""
    opening, again = text[: min(_PROBE, len(text) // 3)], 0
    for _ in range(_TRIES):
        again = text.find(opening, again + 1, len(text) // 2 + _PROBE + 4)
        if again < 0:
            break
        if text.startswith(text[again:].rstrip()):
            return text[:again].rstrip()
    return text


def _first_occurrences(text: str) -> str:
    """The text without the words that lie in a run of words that came before."""
    spaced = _WORD.findall(text)
    words = text.casefold().split()
    seen = set()
    repeated = bytearray(len(words))
    for start, run in enumerate(zip(*(words[offset:] for offset in range(_RUN)), strict=False)):
        if run in seen:
            repeated[start : start + _RUN] = b"\1" * _RUN
        seen.add(run)
    if sum(repeated) < _LEAST_SHARE * len(words):
        return text
    return "".join(word for word, dropped in zip(spaced, repeated, strict=True) if not dropped).rstrip()


# Thai, Lao, Burmese, Khmer, Japanese and Chinese put no spaces between words.
_UNSPACED_WORD = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]{4}|[\u3040-\u30ff\u3400-\u9fff]{2}")
_LONGEST_MEAN_WORD = 12

Typography = Literal["neutral", "kept"]
_NEUTRAL = "neutral_text"  # the column that `with_neutral_texts` adds


@dataclass(frozen=True)
class Preprocessing:
    """Saved with a model, so that prediction repeats what training did."""

    cleaning: str = "default"
    mask: bool = False
    typography: Typography = "neutral"

    def to_json(self) -> dict[str, Any]:
        return dict(vars(self))

    def __call__(self, text: str) -> str:
        return self.masked(self.cleaned([text]))[0]

    def cleaned(self, texts: Sequence[str]) -> list[str]:
        """The first step, which leaves the texts fit for the check of their language."""
        texts = [clean_given(text, self.cleaning) for text in texts]
        return [*map(without_repeats, self._neutral(texts))]

    def _neutral(self, texts: list[str]) -> list[str]:
        return [*map(neutral, texts)] if self.typography == "neutral" else texts

    def masked(self, cleaned: list[str]) -> list[str]:
        """The second step."""
        if self.mask:
            from nativelang.text.masking import mask

            cleaned = [*map(mask, cleaned)]
        return [*map(sentence_case, cleaned)] if self.typography == "neutral" else cleaned

    def with_neutral_texts(self, documents: Documents) -> Documents:
        """Loaded documents, with the costly step done once for all the fits and tests that will use them."""
        if self.typography == "kept" or _NEUTRAL in documents.column_names:
            return documents
        return map_texts(documents, self._neutral, "Preparing texts", into=_NEUTRAL)

    def cleaned_batches(self, documents: Documents, size: int) -> Iterator[list[str]]:
        """What `cleaned` gives for the documents' texts, a batch at a time."""
        if _NEUTRAL not in documents.column_names:
            return map(self.cleaned, batches(documents, size=size))
        return ([*map(without_repeats, texts)] for texts in batches(documents, _NEUTRAL, size))

    def for_training(self, documents: Documents) -> Documents:
        """Documents are cleaned when they are loaded. This does the rest, and leaves their repeats."""
        if _NEUTRAL in documents.column_names:
            documents = documents.remove_columns("text").rename_column(_NEUTRAL, "text")
            return map_texts(documents.select_columns(list(FIELDS)), self.masked, "Preparing texts")
        if not self.mask and self.typography == "kept":
            return documents
        return map_texts(documents, lambda texts: self.masked(self._neutral(texts)), "Preparing texts")

    @staticmethod
    def words(prepared: Sequence[str]) -> np.ndarray:
        """The length in words of texts that have been through either step."""
        characters = np.fromiter(map(len, prepared), np.int64, len(prepared))
        # One byte per character, whatever the script, so that the whole batch is counted at once.
        inside = np.frombuffer(" ".join(["", *prepared, ""]).encode("ascii", "replace"), np.uint8) > ord(" ")
        starts = np.append(inside[1:] > inside[:-1], False).view(np.uint8)
        words = np.add.reduceat(starts, np.cumsum(characters + 1) - characters - 1, dtype=np.int32)
        for row in np.flatnonzero(characters > _LONGEST_MEAN_WORD * words).tolist():
            words[row] = max(words[row], len(_UNSPACED_WORD.findall(prepared[row])))
        return words
