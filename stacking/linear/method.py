"""What the methods that are one linear model over n-grams have in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from nativelang.core.documents import Documents
from nativelang.core.errors import InputError
from nativelang.core.options import option
from nativelang.core.progress import track
from nativelang.methods.attribution import Attribution, Tokens
from nativelang.methods.contract import HeldOutPlan, Method, MethodOptions
from nativelang.methods.pieces import PieceScores
from nativelang.stacking.features.vocabulary import Features, Vocabulary, fit_vocabulary
from nativelang.stacking.linear.contributions import linear_contributions
from nativelang.stacking.linear.model import LinearModel, features_within, short_keys


@dataclass(frozen=True)
class VocabularyOptions(MethodOptions):
    min_writers: int = option(3, "writers who must use an n-gram before it is stored", low=1)
    max_features: int | None = option(1_000_000, "keep this many of the most used n-grams, or none", low=1)
    max_megabytes: float | None = option(
        None, "store the n-grams and their weights compactly, within this size", low=0.01
    )


OptionsT = TypeVar("OptionsT", bound=VocabularyOptions)


def whole_texts(scores: np.ndarray, texts: Sequence[str]) -> PieceScores:
    """Each text as one piece. Its tokens are its characters, which cost nothing to count."""
    return PieceScores.whole(scores, np.fromiter(map(len, texts), np.int64, len(texts)))


class LinearMethod(Method[OptionsT]):
    occlusion_tokens = 600

    @property
    def model(self) -> LinearModel:
        return self._model

    @model.setter
    def model(self, fitted: LinearModel) -> None:
        """A compact model is rounded at once, so that it is calibrated and measured as it will be saved."""
        self._model = fitted.compacted() if self.options.max_megabytes else fitted

    def outputs(self) -> int:
        """How many weights each n-gram has."""
        return len(self.labels)

    def within_size(self, features: Features) -> tuple[Features, int | None]:
        """The features to count, and how many n-grams may be kept."""
        megabytes, limit = self.options.max_megabytes, self.options.max_features
        if not megabytes:
            return features, limit
        if (room := features_within(megabytes, self.outputs())) < 1:
            raise InputError(f"No n-gram's weights fit in {megabytes:g} MB. Raise max_megabytes.")
        return short_keys(features), min(room, limit or room)

    def view(self, text: str) -> str:
        """The form of a text that n-grams are taken from."""
        return text

    def featurise(
        self, features: Features, texts: Sequence[str], groups: np.ndarray
    ) -> tuple[Vocabulary, np.ndarray, Any]:
        """The training texts' vocabulary, each n-gram's count of writers, and their matrix."""
        features, limit = self.within_size(features)
        texts = [*map(self.view, track(texts, "Reading texts"))]
        vocabulary, writers = fit_vocabulary(features, texts, groups, self.options.min_writers, limit)
        return vocabulary, writers, vocabulary.matrix(texts)

    def held_out_plan(self, train: Documents) -> HeldOutPlan:
        return "refit"

    def score(self, texts: Sequence[str]) -> PieceScores:
        return whole_texts(self.model.scores([self.view(text) for text in texts]), texts)

    def contributions(self, tokens: Tokens) -> Attribution | None:
        return linear_contributions(self.model, self.view, tokens)

    def save(self, folder: Path) -> None:
        self.model.save(folder)

    def load(self, folder: Path) -> None:
        self._model = LinearModel.load(folder)
