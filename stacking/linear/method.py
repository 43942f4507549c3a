"""What the n-gram methods share: their options, their features, and one linear model over those."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar, get_args

import numpy as np

from nativelang.core import Documents, InputError, column, log, track
from nativelang.core.documents import count_words
from nativelang.core.options import option
from nativelang.methods.attribution import Attribution, Tokens
from nativelang.methods.contract import HeldOutPlan, Method, MethodOptions
from nativelang.methods.own_code import REFERENCE, imported
from nativelang.methods.pieces import PieceScores, whole_texts
from nativelang.splits.authors import author_groups
from nativelang.stacking.features import views
from nativelang.stacking.features.hashing import Block, Unit
from nativelang.stacking.features.own import OwnBlock, add_own
from nativelang.stacking.features.vocabulary import Counting, Features, Vocabulary, fit_vocabulary
from nativelang.stacking.linear.model import LinearModel, features_within, short_keys

# The feature types that are n-grams of another view of the text, with the unit of those n-grams.
_VIEWS = {"string": "char", "lemma": "word", "function": "word", "pos": "word", "skeleton": "word"}
_TYPES = (*get_args(Unit), *_VIEWS)
_FEATURE = re.compile(
    rf"(?:(?P<own>{REFERENCE.pattern})|(?P<type>{'|'.join(_TYPES)})(?P<low>\d\d?)(?:-(?P<high>\d\d?))?)"
    r"(?:@(?P<weight>\d(?:\.\d+)?))?"
)
_LONGEST, _MOST_BLOCKS = 12, 16


class FeatureSet(NamedTuple):
    view: str
    blocks: tuple[Block, ...]
    own: tuple[tuple[str, float], ...]  # the user's functions, as module:name, with their weights


@cache
def parse_features(names: str, cased: bool = False) -> FeatureSet:
    """What a name such as "char4" or "word1-3+shape3-7@0.2+mine:rhythm" stands for."""
    found, blocks, own = set(), [], []
    for name in names.split("+"):
        match = _FEATURE.fullmatch(name.strip())
        low, high = (int(match["low"] or 1), int(match["high"] or match["low"] or 1)) if match else (0, 0)
        if not match or not 1 <= low <= high <= _LONGEST:
            raise InputError(
                f"There is no feature type {name!r}. Give one of {', '.join(_TYPES)} with a length "
                f"from 1 to {_LONGEST}, as in char4 or word1-3, or module:name of your own function."
            )
        found.add(match["type"] if match["type"] in _VIEWS else "text")
        unit: Any = _VIEWS.get(match["type"], match["type"])
        if match["own"]:
            own.append((match["own"], float(match["weight"] or 1)))
        else:
            blocks.append(Block(unit, low, high, cased, float(match["weight"] or 1)))
    if len(found) > 1 or len(blocks) + len(own) > _MOST_BLOCKS:
        raise InputError(
            f"The features {names} cannot share one model. Join at most {_MOST_BLOCKS} of char, word, "
            "shape, pair and your own, and make each other type a member of a stack."
        )
    return FeatureSet(found.pop(), tuple(blocks), tuple(own))


@dataclass(frozen=True)
class VocabularyOptions(MethodOptions):
    min_writers: int = option(3, "writers who must use an n-gram before it is stored", low=1)
    max_features: int | None = option(1_000_000, "keep this many of the most used n-grams, or none", low=1)
    max_megabytes: float | None = option(
        None, "store the n-grams and their weights compactly, within this size", low=0.01
    )


@dataclass(frozen=True)
class FeatureOptions(VocabularyOptions):
    features: str = option("word1", f"{', '.join(_TYPES)}, with lengths (word1-3+char2-5), or module:name")
    tokens: Literal["all", "thesis"] = option(
        "all", 'all, or thesis: words lose case, punctuation, "a" and "I"'
    )
    cased: bool = option(False, "tell capitals from small letters")
    counting: Counting = option("raw", "how repeats count: raw, log or binary")  # noqa: RUF009
    idf_power: float = option(1.0, "how much rarity weighs; 0 turns IDF off", low=0, high=4)
    unit: Literal["text", "passage", "sentence"] = option(
        "text", f"learn from and score each text, passage of {views.PASSAGE_WORDS} words, or sentence"
    )
    language: str = option("en", "the texts' language code, for lemmas and sentences")

    def __post_init__(self) -> None:
        if self.own_blocks() and self.max_megabytes:
            raise InputError("Features of your own cannot be stored compactly. Drop max_megabytes.")

    def own_blocks(self) -> tuple[OwnBlock, ...]:
        own = parse_features(self.features).own
        return tuple(OwnBlock(reference, imported(reference), weight) for reference, weight in own)


class Examples(NamedTuple):
    """The training rows, which are texts, passages or sentences."""

    vocabulary: Vocabulary
    writers: np.ndarray  # of each n-gram
    matrix: Any
    truth: np.ndarray
    groups: np.ndarray
    document: np.ndarray  # the position of each row's text


OptionsT = TypeVar("OptionsT", bound=FeatureOptions)


class LinearMethod(Method[OptionsT]):
    """A method whose `fit` ends by passing a linear model to `use_model`."""

    occlusion_tokens = 600

    model: LinearModel

    def use_model(self, vocabulary: Vocabulary, weights: np.ndarray, bias: np.ndarray) -> None:
        """A compact model is rounded at once, so that it is calibrated and measured as it will be saved."""
        model = LinearModel(vocabulary, np.ascontiguousarray(weights, np.float32), bias)
        self.model = model.compacted() if self.options.max_megabytes else model

    def outputs(self) -> int:
        """How many weights each n-gram has."""
        return len(self.labels)

    def label_scores(self, outputs: np.ndarray) -> np.ndarray:
        """A score per L1, from the model's outputs. If it changes them, `contributions` must be None."""
        return outputs

    @cached_property
    def _drops_case(self) -> bool:
        """Whether the words are those of scikit-learn's tokeniser."""
        view, blocks, own = parse_features(self.options.features)
        by_word = not own and all(block.unit in ("word", "pair") for block in blocks)
        return self.options.tokens == "thesis" and by_word and view not in ("pos", "skeleton")

    def view(self, text: str) -> str:
        """The form of a text that n-grams are taken from."""
        view = parse_features(self.options.features).view
        if view in ("pos", "skeleton"):
            return views.tags(text, skeleton=view == "skeleton")
        if self.options.tokens == "thesis":
            text = views.thesis_words(text) if self._drops_case else " ".join(text.split())
        if view == "lemma":
            return views.lemmas(text, self.options.language)
        return views.function_words(text) if view == "function" else text

    def pieces(self, texts: Sequence[str]) -> tuple[Sequence[str], np.ndarray]:
        """The texts, passages or sentences that are scored, and the position of each one's text."""
        if self.options.unit == "text":
            return texts, np.arange(len(texts))
        if self.options.unit == "passage":
            cut = [views.passages(text) for text in texts]
        else:
            cut = [views.sentences(text, self.options.language) for text in texts]
        return [piece for text in cut for piece in text], np.repeat(np.arange(len(cut)), [*map(len, cut)])

    def _features_and_limit(self) -> tuple[Features, int | None]:
        """The features to count in training, and how many n-grams may be kept."""
        options, megabytes = self.options, self.options.max_megabytes
        view, blocks, _ = parse_features(options.features, options.cased)
        if options.cased and view in ("function", "pos"):
            log.warning("cased=true has no effect on %s, which has no capitals.", options.features)
        elif options.cased and self._drops_case:
            log.warning("cased=true has no effect, since tokens=thesis drops capitals. Add tokens=all.")
        features = Features(blocks, options.counting, options.idf_power)
        if view == "string":  # the presence-bits string kernel multiplies binary vectors of unit length
            features = replace(features, counting="binary", idf_power=0.0)
        if not megabytes:
            return features, options.max_features
        if (room := features_within(megabytes, self.outputs())) < 1:
            raise InputError(f"No n-gram's weights fit in {megabytes:g} MB. Raise max_megabytes.")
        return short_keys(features), min(room, options.max_features or room)

    def new_vocabulary(self, texts: Sequence[str], groups: np.ndarray) -> tuple[Vocabulary, np.ndarray]:
        """The vocabulary of texts that have passed through `view`, and each column's count of writers."""
        (features, limit), least = self._features_and_limit(), self.options.min_writers
        ngrams, writers = Vocabulary(features, np.zeros(0, np.uint64), np.zeros(0, np.float32)), np.zeros(0)
        if features.blocks:
            ngrams, writers = fit_vocabulary(features, texts, groups, least, limit)
        own = self.options.own_blocks()
        return add_own(ngrams, writers, own, texts, groups, least) if own else (ngrams, writers)

    def examples(self, train: Documents) -> Examples:
        pieces, document = self.pieces(column(train, "text"))
        texts = [self.view(piece) for piece in track(pieces, "Reading texts")]
        truth, groups = self.label_numbers(train)[document], author_groups(train)[document]
        vocabulary, writers = self.new_vocabulary(texts, groups)
        return Examples(vocabulary, writers, vocabulary.matrix(texts), truth, groups, document)

    def held_out_plan(self, train: Documents) -> HeldOutPlan:
        return "refit"

    def score(self, texts: Sequence[str]) -> PieceScores:
        pieces, document = self.pieces(texts)
        scores = self.label_scores(self.model.scores([self.view(piece) for piece in pieces]))
        if self.options.unit == "text":
            return whole_texts(scores, texts)
        return PieceScores(scores, document, np.array([count_words(piece) for piece in pieces], np.int64))

    def contributions(self, tokens: Tokens) -> Attribution | None:
        if parse_features(self.options.features).own:  # no token has a known part in those
            return None
        return self.model.contributions(tokens, self.pieces([tokens.text])[0], self.view)

    def save(self, folder: Path) -> None:
        self.model.save(folder)

    def load(self, folder: Path) -> None:
        self.model = LinearModel.load(folder, self.options.own_blocks())
