"""The Identifier: a trained method with its cleaning and calibration, ready for new text."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from nativelang.core.calibration import Calibration
from nativelang.core.cleaning import clean
from nativelang.core.documents import count_words
from nativelang.core.errors import InputError, first_line
from nativelang.core.hub import model_folder
from nativelang.core.limits import MAX_CHARACTERS
from nativelang.core.manifest import Manifest, damaged, read_manifest, write_manifest
from nativelang.core.method import Method
from nativelang.core.pieces import PieceScores, higher_is_better, pool
from nativelang.core.registry import method_class, method_options
from nativelang.core.version import library_versions

Status = Literal["ok", "empty", "too_short", "too_long", "wrong_language", "uncertain"]

MIN_WORDS = 10


@dataclass(frozen=True)
class Prediction:
    """The answer for one text. `label` is None unless the status is "ok"."""

    id: str
    status: Status
    label: str | None = None
    probabilities: dict[str, float] | None = None


@dataclass(frozen=True)
class Preprocessing:
    """What is done to every text before the method sees it, in training and at prediction."""

    cleaning: str = "default"

    def __call__(self, text: str) -> str:
        return clean(text, self.cleaning)


@dataclass
class Identifier:
    """Tells the first language of a text's writer. Get one with `Identifier.from_pretrained`."""

    method_name: str
    method: Method
    preprocessing: Preprocessing = field(default_factory=Preprocessing)
    calibration: Calibration = field(default_factory=Calibration)
    training: dict[str, Any] = field(default_factory=dict)

    @property
    def labels(self) -> list[str]:
        """The L1s that the model knows."""
        return list(self.method.labels)

    @classmethod
    def from_pretrained(cls, model: str | os.PathLike[str], *, revision: str | None = None) -> Identifier:
        """Load a saved model from its folder, or from the Hub by `owner/name` or `owner/name@revision`."""
        folder = model_folder(model, revision)
        manifest = read_manifest(folder)
        try:
            options = method_options(manifest.method, manifest.options)
            method = method_class(manifest.method)(manifest.labels, options)
            method.load(folder)
            preprocessing = Preprocessing(**manifest.preprocessing)
            calibration = Calibration.from_json(manifest.calibration)
            calibration.log_probabilities(np.zeros((1, len(manifest.labels))), np.ones(1))
        except (InputError, ImportError, MemoryError):
            raise
        except Exception as error:  # each library has its own errors for a file that it cannot parse
            raise damaged(folder, first_line(error)) from error
        return cls(manifest.method, method, preprocessing, calibration, manifest.training)

    def write(self, folder: Path) -> None:
        """Put the weights and the manifest into an empty folder."""
        self.method.save(folder)
        manifest = Manifest(
            method=self.method_name,
            labels=self.labels,
            options=asdict(self.method.options),
            preprocessing=asdict(self.preprocessing),
            calibration=self.calibration.to_json(),
            training=self.training,
            versions=library_versions(),
        )
        write_manifest(manifest, folder)

    def pooled(self, pieces: PieceScores) -> np.ndarray:
        """One row of uncalibrated scores per text, where higher is better."""
        kind = self.method.score_kind
        return higher_is_better(pool(pieces, kind, self.method.options.pooling), kind)

    def predict(
        self,
        texts: str | Iterable[str | None],
        *,
        ids: Sequence[str] | None = None,
        min_words: int = MIN_WORDS,
    ) -> list[Prediction]:
        """One prediction per text, in order. Ids count from 1 unless they are given."""
        given = [texts] if isinstance(texts, str) else list(texts)
        if ids is None:
            ids = [str(number) for number in range(1, len(given) + 1)]
        if len(ids) != len(given):
            raise InputError(f"There are {len(ids)} ids for {len(given)} texts. Give one id per text.")
        screened = [self._screen(text, min_words) for text in given]
        usable = [(text, words) for status, text, words in screened if status == "ok"]
        answers = iter(self._probabilities(usable).tolist())
        labels = self.labels
        predictions = []
        for id, (status, _, _) in zip(ids, screened, strict=True):
            if status == "ok":
                probabilities = dict(zip(labels, next(answers), strict=True))
                predictions.append(
                    Prediction(id, status, max(labels, key=probabilities.__getitem__), probabilities)
                )
            else:
                predictions.append(Prediction(id, status))
        return predictions

    def _screen(self, text: object, min_words: int) -> tuple[Status, str, int]:
        """A text's status before scoring, its cleaned form, and its count of words."""
        if text is None or (isinstance(text, float) and text != text):  # pandas gives NaN for a blank cell
            return "empty", "", 0
        if not isinstance(text, str):
            raise InputError(f"A text must be a string, not {type(text).__name__}. Convert it first.")
        if len(text) > MAX_CHARACTERS:
            return "too_long", "", 0
        cleaned = self.preprocessing(text)
        words = count_words(cleaned)
        if not words:
            return "empty", "", 0
        return "ok" if words >= min_words else "too_short", cleaned, words

    def _probabilities(self, usable: Sequence[tuple[str, int]]) -> np.ndarray:
        if not usable:
            return np.zeros((0, len(self.labels)))
        texts, words = zip(*usable, strict=True)
        return np.exp(
            self.calibration.log_probabilities(self.pooled(self.method.score(texts)), np.array(words))
        )
