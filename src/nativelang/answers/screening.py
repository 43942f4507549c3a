"""Decide which texts are fit to be scored, and pool the texts of one author."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from nativelang.answers.verdict import MIN_WORDS, Status
from nativelang.core import Documents, InputError, column, track
from nativelang.core.documents import text_key, text_lengths
from nativelang.core.limits import MAX_CHARACTERS
from nativelang.text.language import wrong_language
from nativelang.text.own_words import Passage, without
from nativelang.text.preprocessing import Preprocessing, without_repeats

_LEAST_TO_JUDGE = 5  # words; the language of less is a guess
_BATCH = 2000


@dataclass(frozen=True)
class Screened:
    texts: list[str]  # as the method is to see them
    words: np.ndarray
    refused: dict[int, Status]  # by row, the texts that are not to be scored


def _is_blank(cell: object) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or str(cell) in ("nan", "<NA>")  # what pandas gives for a blank cell


def _too_few(words: np.ndarray, min_words: int) -> dict[int, Status]:
    rows = np.flatnonzero(words < max(min_words, 1)).tolist()
    return {row: "too_short" if words[row] else "empty" for row in rows}


def readable(given: Iterable[object]) -> list[str]:
    """Whatever a user gave. A text that is missing or too long is left empty."""
    return [text if isinstance(text, str) and len(text) <= MAX_CHARACTERS else "" for text in given]


def screen(
    given: Sequence[object],
    set_aside: Sequence[Sequence[Passage]],
    preprocessing: Preprocessing,
    languages: Sequence[str],
    min_words: int,
) -> Screened:
    """Whatever a user gave, without the passages that are set aside."""
    texts = readable(given)
    own = preprocessing.cleaned([*map(without, texts, set_aside)])
    screened = _screen_cleaned(own, preprocessing, languages, min_words)
    for row, status in screened.refused.items():
        if set_aside[row] and status == "empty":
            screened.refused[row] = "too_short"
        elif not (texts[row] or _is_blank(cell := given[row])):
            if not isinstance(cell, str):
                raise InputError(f"A text must be a string, not {type(cell).__name__}. Convert it first.")
            screened.refused[row] = "too_long"
    return screened


def screen_documents(documents: Documents, steps: Preprocessing, languages: list[str]) -> Iterator[Screened]:
    """Loaded documents in batches, under the default settings. A refused text is kept, to be measured."""
    lengths, count = iter(text_lengths(documents)), math.ceil(len(documents) / _BATCH)
    for cleaned in track(steps.cleaned_batches(documents, _BATCH), "Scoring", count):
        screened = _screen_cleaned(cleaned, steps, languages, MIN_WORDS)
        for row in range(len(cleaned)):
            if next(lengths) > MAX_CHARACTERS:
                screened.refused[row] = "too_long"
        yield screened


def _screen_cleaned(
    cleaned: list[str], preprocessing: Preprocessing, languages: Sequence[str], min_words: int
) -> Screened:
    prepared = preprocessing.masked(cleaned)
    words = preprocessing.words(prepared)
    refused = _too_few(words, min_words)
    # Masking can leave little of a text in another language, so the language goes by the cleaned one.
    unmasked = preprocessing.words(cleaned) if preprocessing.mask else words
    judged = np.flatnonzero(unmasked >= max(min_words, _LEAST_TO_JUDGE))
    samples = cleaned if len(judged) == len(cleaned) else [cleaned[row] for row in judged.tolist()]
    refused.update(dict.fromkeys(judged[wrong_language(samples, languages)].tolist(), "wrong_language"))
    return Screened(prepared, words, refused)


def texts_to_score(prepared: Documents) -> list[str]:
    """Of documents that were prepared for training, which keeps the repeats that prediction drops."""
    return [without_repeats(text) for text in column(prepared, "text")]


def join_texts(texts: Sequence[str]) -> str:
    """One author's texts as one, with each counted once, up to the longest text that is scored."""
    distinct = {text_key(text): text for text in sorted(texts)}
    # Sorted, so that the order of the rows makes no difference.
    return without_repeats("\n".join(distinct[key] for key in sorted(distinct))[:MAX_CHARACTERS])


def pool_authors(
    screened: Screened, authors: Sequence[object], preprocessing: Preprocessing, min_words: int
) -> tuple[Screened, list[int]]:
    """One text per author, and each row's place among them. A refused or anonymous row stands alone."""
    keys = [
        row if row in screened.refused or _is_blank(author) else str(author)
        for row, author in enumerate(authors)
    ]
    written = defaultdict(list)
    for key, text in zip(keys, screened.texts, strict=True):
        written[key].append(text)
    place = {key: number for number, key in enumerate(written)}
    texts = [*map(join_texts, written.values())]
    words = preprocessing.words(texts)
    refused = _too_few(words, min_words) | {place[row]: status for row, status in screened.refused.items()}
    return Screened(texts, words, refused), [place[key] for key in keys]
