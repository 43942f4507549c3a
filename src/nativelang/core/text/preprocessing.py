"""What is done to every text before a method sees it, and how much evidence is then left."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nativelang.core.text.cleaning import clean
from nativelang.core.text.repeats import without_repeats

# Thai, Lao, Burmese, Khmer, Japanese and Chinese put no spaces between words.
_UNSPACED_WORD = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]{4}|[\u3040-\u30ff\u3400-\u9fff]{2}")
_LONGEST_MEAN_WORD = 12


@dataclass(frozen=True)
class Preprocessing:
    """Saved with a model, so that prediction repeats what training did."""

    cleaning: str = "default"
    mask: bool = False

    def __call__(self, text: str) -> str:
        return self.masked(self.cleaned([text]))[0]

    def cleaned(self, texts: Sequence[str]) -> list[str]:
        """The first step, which leaves the texts fit for the check of their language."""
        preset = self.cleaning
        return [without_repeats(clean(text, preset)) for text in texts]

    def masked(self, cleaned: list[str]) -> list[str]:
        """The second step."""
        if not self.mask:
            return cleaned
        from nativelang.core.text.masking import mask

        return [*map(mask, cleaned)]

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
