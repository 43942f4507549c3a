"""Notice texts that are not in a model's own language, at a small fraction of the cost of asking py3langid.

A text passes if enough of a short sample is the language's commonest words. Only the rest go to py3langid.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from nativelang.core.labels import normalise_label
from nativelang.core.word_lists import read_sections
from nativelang.text.word_hashes import middles, slots, word_hashes

_DETECTION_SAMPLE = 2000  # characters; more adds time and no accuracy


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def detect_language(text: str) -> tuple[str, float]:
    """The likeliest language, named as labels are ("English"), and its probability."""
    code, probability = _identifier().classify(middles([text], _DETECTION_SAMPLE)[0])
    return normalise_label(code), float(probability)


COMMON_WORDS = {name: frozenset(words.split()) for name, words in read_sections("common_words").items()}

_SAMPLE = 400  # characters
_SECOND_SAMPLE = 1000
_ENOUGH = 0.2  # running text scores about 0.45 in its own language, and under 0.1 in another
_SHARED_WEIGHT = 0.3  # of a word that is common in another language too
_HARDLY_ANY = 0.05
_SURE = 0.5
_MAIN_SHARE = 0.1

_TABLE_BITS = 17


@cache
def _word_weights(language: str) -> np.ndarray:
    """A hash table of the language's common words, with the weight of each."""
    own = COMMON_WORDS[language]
    shared = own & frozenset().union(*(words for words in COMMON_WORDS.values() if words is not own))
    table = np.zeros(2**_TABLE_BITS, dtype=np.float32)
    table[slots(word_hashes([" ".join(own)])[0], _TABLE_BITS)] = 1
    table[slots(word_hashes([" ".join(shared)])[0], _TABLE_BITS)] = _SHARED_WEIGHT
    return table


def _common_share(texts: Sequence[str], languages: Sequence[str], size: int) -> np.ndarray:
    """The share of common words in the middle of each text, in whichever language it is highest."""
    shares = np.zeros(len(texts))
    hashes, firsts = word_hashes(middles(texts, size))
    counts = np.diff(firsts)
    worded = np.flatnonzero(counts)
    for language in COMMON_WORDS.keys() & languages:
        found = np.add.reduceat(_word_weights(language).take(slots(hashes, _TABLE_BITS)), firsts[worded])
        shares[worded] = np.maximum(shares[worded], found / counts[worded])
    return shares


def wrong_language(texts: Sequence[str], languages: Sequence[str]) -> np.ndarray:
    """For each text, whether it is in none of `languages`. With no languages, every text passes."""
    wrong = np.zeros(len(texts), dtype=bool)
    if not languages or not texts:
        return wrong
    doubted = np.flatnonzero(_common_share(texts, languages, _SAMPLE) < _ENOUGH).tolist()
    listed = COMMON_WORDS.keys() >= set(languages)
    shares = _common_share([texts[row] for row in doubted], languages, _SECOND_SAMPLE)
    for row, share in zip(doubted, shares.tolist(), strict=True):
        if share < _ENOUGH:
            language, probability = detect_language(texts[row].lower())  # capitals mislead it
            # A learner's short text can look faintly foreign, so a weak guess needs the words' support.
            wrong[row] = language not in languages and (
                probability >= _SURE or (listed and share < _HARDLY_ANY)
            )
    return wrong


def main_languages(texts: Sequence[str]) -> list[str]:
    """The languages of a sample of training texts. Empty if they are in no language that can be told."""
    for language in COMMON_WORDS:
        if np.mean(_common_share(texts, [language], _SECOND_SAMPLE) >= _ENOUGH) > 1 - _MAIN_SHARE:
            return [language]
    found = Counter(language for language, probability in map(detect_language, texts) if probability >= _SURE)
    # "zxx" is py3langid's code for what is no language at all.
    main = [
        name for name, count in found.most_common() if count >= _MAIN_SHARE * len(texts) and name != "zxx"
    ]
    # Tags or invented words can resemble some rare language, but seldom one language throughout.
    tolerated = 0.25 if COMMON_WORDS.keys() >= set(main) else _MAIN_SHARE
    return main if wrong_language(texts, main).mean() < tolerated else []
