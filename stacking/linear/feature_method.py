"""What the base models share: a feature type chosen by name, over whole texts or sentences."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from nativelang.core.documents import Documents, column, count_words
from nativelang.core.errors import InputError
from nativelang.core.options import option
from nativelang.core.progress import log
from nativelang.methods.attribution import Attribution, Tokens
from nativelang.methods.pieces import PieceScores
from nativelang.splits.authors import author_groups
from nativelang.stacking.features import views
from nativelang.stacking.features.hashing import Block
from nativelang.stacking.features.vocabulary import Counting, Features, Vocabulary
from nativelang.stacking.linear.contributions import linear_contributions
from nativelang.stacking.linear.method import LinearMethod, VocabularyOptions
from nativelang.stacking.linear.naive_bayes import thesis_words

# Each feature type's view of the text, and the unit of its n-grams.
_TYPES: dict[str, tuple[str, Literal["char", "word", "shape", "pair"]]] = {
    "char": ("text", "char"),
    "word": ("text", "word"),
    "shape": ("text", "shape"),
    "pair": ("text", "pair"),
    "string": ("string", "char"),
    "lemma": ("lemma", "word"),
    "function": ("function", "word"),
    "pos": ("pos", "word"),
    "skeleton": ("skeleton", "word"),
}
_LONGEST, _MOST_BLOCKS = 12, 16


@cache
def parse_features(names: str, cased: bool = False) -> tuple[str, tuple[Block, ...]]:
    """The view and the blocks that a name such as "char4" or "word1-3+char2-5" stands for."""
    found, blocks = set(), []
    for name in names.split("+"):
        match = re.fullmatch(r"([a-z]+)(\d\d?)(?:-(\d\d?))?", name.strip())
        low, high = (int(match[2]), int(match[3] or match[2])) if match else (0, 0)
        if not match or match[1] not in _TYPES or not 1 <= low <= high <= _LONGEST:
            raise InputError(
                f"There is no feature type {name!r}. Give one of {', '.join(_TYPES)} with a length "
                f"from 1 to {_LONGEST}, as in char4 or word1-3."
            )
        view, unit = _TYPES[match[1]]
        found.add(view)
        blocks.append(Block(unit, low, high, cased))
    if len(found) > 1 or len(blocks) > _MOST_BLOCKS:
        raise InputError(
            f"The features {names} cannot share one model. Join at most {_MOST_BLOCKS} of char, word, "
            "shape and pair, and make each other type a member of a stack."
        )
    return found.pop(), tuple(blocks)


@dataclass(frozen=True)
class FeatureOptions(VocabularyOptions):
    features: str = option("word1", f"{', '.join(_TYPES)}, with lengths: char4, word1-3+char2-5")
    tokens: Literal["all", "thesis"] = option(
        "all", 'all, or thesis: words lose case, punctuation, "a" and "I"'
    )
    cased: bool = option(False, "tell capitals from small letters")
    counting: Counting = option("raw", "a count's worth: raw, log or binary")  # noqa: RUF009
    idf_power: float = option(1.0, "how much rarity weighs; 0 turns IDF off", low=0, high=4)
    unit: Literal["text", "passage", "sentence"] = option(
        "text", f"learn from and score each text, passage of {views.PASSAGE_WORDS} words, or sentence"
    )
    language: str = option("en", "the texts' language code, for lemmas and sentences")

    def __post_init__(self) -> None:
        parse_features(self.features)


class Examples(NamedTuple):
    """The training rows, which are texts or sentences."""

    vocabulary: Vocabulary
    writers: np.ndarray  # of each n-gram
    matrix: Any
    truth: np.ndarray
    groups: np.ndarray
    document: np.ndarray  # the position of each row's text


OptionsT = TypeVar("OptionsT", bound=FeatureOptions)


class FeatureMethod(LinearMethod[OptionsT]):
    def view(self, text: str) -> str:
        view, _ = parse_features(self.options.features)
        if view in ("pos", "skeleton"):
            return views.tags(text) if view == "pos" else views.skeleton(text)
        if self.options.tokens == "thesis":
            text = thesis_words(text) if self._by_word() else " ".join(text.split())
        if view == "lemma":
            return views.lemmas(text, self.options.language)
        return views.function_words(text) if view == "function" else text

    def _by_word(self) -> bool:
        return all(block.unit in ("word", "pair") for block in parse_features(self.options.features)[1])

    def _warn_if_uncased(self, view: str) -> None:
        if view in ("function", "pos"):
            log.warning("cased=true has no effect on %s, which has no capitals.", self.options.features)
        elif view != "skeleton" and self.options.tokens == "thesis" and self._by_word():
            log.warning("cased=true has no effect, since tokens=thesis drops capitals. Add tokens=all.")

    def finish(self, outputs: np.ndarray) -> np.ndarray:
        """A score per L1, from the linear model's outputs."""
        return outputs

    def contributions(self, tokens: Tokens) -> Attribution | None:
        """A method whose `finish` changes the outputs must return None."""
        return linear_contributions(self.model, self.view, tokens, self._pieces([tokens.text])[0])

    def examples(self, train: Documents) -> Examples:
        options = self.options
        view, blocks = parse_features(options.features, options.cased)
        if options.cased:
            self._warn_if_uncased(view)
        # The presence-bits string kernel is the product of binary vectors of unit length.
        weighting: tuple[Counting, float] = (
            ("binary", 0.0) if view == "string" else (options.counting, options.idf_power)
        )
        pieces, document = self._pieces(column(train, "text"))
        truth, groups = self.label_numbers(train)[document], author_groups(train)[document]
        return Examples(
            *self.featurise(Features(blocks, *weighting), pieces, groups), truth, groups, document
        )

    def score(self, texts: Sequence[str]) -> PieceScores:
        pieces, document = self._pieces(texts)
        scores = self.finish(self.model.scores([self.view(piece) for piece in pieces]))
        return PieceScores(scores, document, np.array([*map(count_words, pieces)], dtype=np.int64))

    def _pieces(self, texts: Sequence[str]) -> tuple[Sequence[str], np.ndarray]:
        if self.options.unit == "text":
            return texts, np.arange(len(texts))
        if self.options.unit == "passage":
            cut = [views.passages(text) for text in texts]
        else:
            cut = [views.sentences(text, self.options.language) for text in texts]
        return [piece for text in cut for piece in text], np.repeat(np.arange(len(cut)), [*map(len, cut)])
