"""Any method, with the scores of an n-gram model of other data added to its own."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from nativelang.answers.calibration import fit_offsets, fit_temperature
from nativelang.answers.explanation import attribute
from nativelang.answers.familiarity import Familiarity, strangeness_of
from nativelang.core import Documents
from nativelang.methods.attribution import Attribution, Kind, Tokens
from nativelang.methods.contract import Method
from nativelang.methods.pieces import PieceScores, higher_is_better, log_softmax
from nativelang.stacking.linear.model import LinearModel

FOLDER = "extra"
_MIXING = "mixing.safetensors"
_WEIGHTS = (0.0, 0.1, 0.2, 0.3, 0.5, 0.7, 1.0, 1.5, 2.5, 4.0)
# In log-likelihood, summed over the writers. A smaller gain is what chance gives a few of them.
_LEAST_GAIN = 2.0
# The weight is multiplied by the strangeness, up to this. More gained nothing on other learner corpora.
_MOST_GROWTH = 4.0


class WithExtra(Method):
    """Each of `main`'s pieces gains `second`'s scores, times `matrix`, plus `shift`.

    That weight suits texts like the training data. With `familiarity`, stranger texts get more of the
    second model, since the main one knows less about them.
    """

    def __init__(
        self,
        main: Method,
        second: LinearModel,
        matrix: np.ndarray,
        shift: np.ndarray,
        familiarity: Familiarity | None,
    ) -> None:
        super().__init__(main.labels, main.options, main.context)
        self.main, self.second, self.matrix, self.shift = main, second, matrix, shift
        self.familiarity = familiarity
        vars(self).update(score_kind=main.score_kind, default_adaptation=main.default_adaptation)
        vars(self).update(occlusion_tokens=main.occlusion_tokens)

    def _factors(self, texts: Sequence[str]) -> np.ndarray:
        return np.clip(strangeness_of(self.familiarity, texts), 1, _MOST_GROWTH)[:, None]

    def fit(self, train: Documents, validation: Documents | None, target: Documents | None) -> None:
        self.main.fit(train, validation, target)

    def added(self, pieces: PieceScores, texts: Sequence[str]) -> PieceScores:
        second = self.second.scores(texts) @ self.matrix + self.shift
        return _plus(self, pieces, second * self._factors(texts))

    def score(self, texts: Sequence[str]) -> PieceScores:
        return self.added(self.main.score(texts), texts)

    def contributions(self, tokens: Tokens) -> Attribution | None:
        own, other = attribute(self.main, tokens), self.second.contributions(tokens, [tokens.text])
        kind: Kind = "mixed" if own.kind in ("occlusion", "mixed") else "linear"
        factor = self._factors([tokens.text])
        return None if other is None else Attribution(own.values + other.values @ self.matrix * factor, kind)

    def use_int8(self) -> None:
        self.main.use_int8()

    def save(self, folder: Path) -> None:
        self.main.save(folder)
        (folder / FOLDER).mkdir()
        self.second.save(folder / FOLDER)
        save_file({"matrix": self.matrix, "shift": self.shift}, folder / FOLDER / _MIXING)

    def load(self, folder: Path) -> None:
        self.main.load(folder)

    @classmethod
    def around(cls, main: Method, folder: Path, familiarity: Familiarity | None) -> WithExtra:
        """The saved second model, around a method that is loaded already."""
        second, mixing = LinearModel.load(folder / FOLDER), load_file(folder / FOLDER / _MIXING)
        return cls(main, second, mixing["matrix"], mixing["shift"], familiarity)


def _plus(method: Method, pieces: PieceScores, by_text: np.ndarray) -> PieceScores:
    added = higher_is_better(by_text, method.score_kind)[pieces.document]
    return replace(pieces, scores=pieces.scores + added)


def _log_likelihood(scores: np.ndarray, truth: np.ndarray) -> float:
    scores = fit_offsets(scores, truth)(scores)
    return float(log_softmax(scores / fit_temperature(scores, truth))[np.arange(len(truth)), truth].mean())


def fit_mixing(
    main: Method, pieces: PieceScores, other: np.ndarray, labels: list[str], truth: np.ndarray, writers: int
) -> tuple[float, np.ndarray, np.ndarray]:
    """The weight that serves held-out texts best, with its matrix and shift.

    `other` has the second model's scores of those texts, for its own `labels`. They are centred, which
    takes out what it makes of the genre, and given the spread of the main method's at a weight of 1.
    """
    places = np.equal.outer(np.array(labels, object), np.array(main.labels, object))
    matrix = (np.eye(len(labels)) - 1 / len(labels)) @ places
    centre = np.array(fit_offsets(other @ matrix, truth).centre)
    centred = other @ matrix - centre
    own = pieces.scores - pieces.scores.mean(axis=1, keepdims=True)
    scale = np.sqrt(own.var(axis=0).mean() / (centred.var(axis=0).sum() / len(labels) + 1e-12))
    fits = [_log_likelihood(main.pooled(_plus(main, pieces, w * scale * centred)), truth) for w in _WEIGHTS]
    weight = _WEIGHTS[np.argmax(fits)] if (max(fits) - fits[0]) * writers >= _LEAST_GAIN else 0.0
    return weight, weight * scale * matrix, -weight * scale * centre
