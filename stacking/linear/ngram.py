"""`ngram`, the default method: ridge regression on word, character, shape and word-pair n-grams."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from nativelang.core.documents import Documents, column, joined, text_lengths
from nativelang.core.options import option
from nativelang.methods.contract import HeldOutPlan
from nativelang.methods.pieces import PieceScores
from nativelang.splits.authors import author_groups
from nativelang.stacking.features.hashing import Block
from nativelang.stacking.features.vocabulary import Features, Vocabulary
from nativelang.stacking.linear.method import LinearMethod, VocabularyOptions, whole_texts
from nativelang.stacking.linear.ridge import with_target, with_texts
from nativelang.stacking.linear.solvers import (
    Exact,
    RidgeInMemory,
    default_passes,
    fit_streamed,
    sample_vocabulary,
    trial_rows,
)

# Case is left to the shapes, so that a script written in capitals still shares its words with the rest.
# Such a text has lost its shapes, and with little weight on them it mostly keeps its label.
FEATURES = Features(
    blocks=(Block("word", 1, 3), Block("char", 2, 5), Block("shape", 3, 7, weight=0.2), Block("pair", 1, 4)),
    counting="log",
    idf_power=0.75,
)


# In memory, training takes about 55 bytes a character.
_MOST_IN_MEMORY = 50_000_000  # characters
# Above this, the authors held out for calibration are not worth a second fit.
_MAX_REFIT_ROWS = 50_000


@dataclass(frozen=True)
class NgramOptions(VocabularyOptions):
    penalty: float | None = option(None, "the ridge penalty; none chooses it on held-out authors", low=1e-6)
    solver: Literal["auto", "exact", "iterative", "streamed"] = option(
        "auto", "exact, iterative, or streamed for large data; auto goes by the cost"
    )
    passes: int | None = option(
        None, "passes over the data, unless the solver is exact; none sets them", low=1
    )


class Ngram(LinearMethod[NgramOptions]):
    options_class = NgramOptions

    def _in_memory(self, *parts: Documents | None) -> bool:
        if self.options.solver != "auto":
            return self.options.solver != "streamed"
        return sum(sum(text_lengths(part)) for part in parts if part is not None) <= _MOST_IN_MEMORY

    def tells_genres(self) -> bool:
        return True

    def held_out_plan(self, train: Documents) -> HeldOutPlan:
        if self._in_memory(train):
            return "own"
        return "refit" if len(train) <= _MAX_REFIT_ROWS else "validation"

    def fit(self, train: Documents, validation: Documents | None, target: Documents | None) -> None:
        # The held-out part counts, so that the fit that is calibrated and the refit use one solver.
        if self._in_memory(train, validation):
            self._fit_in_memory(train, target)
        else:
            self._fit_streamed(train)

    def _fit_streamed(self, train: Documents) -> None:
        options, seed = self.options, self.context.seed
        features, limit = self.within_size(FEATURES)
        vocabulary = sample_vocabulary(features, train, options.min_writers, limit, seed)
        passes = options.passes or default_passes(len(train))
        penalty = options.penalty or self._trial_penalty(train.select(trial_rows(train, seed)), vocabulary)
        rows = joined(train, self.context.background)
        targets = self.targets(train).with_background(len(rows))
        self.model = fit_streamed(vocabulary, rows, targets, penalty, passes, seed)

    def _trial_penalty(self, trial: Documents, vocabulary: Vocabulary) -> float:
        matrix = vocabulary.matrix(column(trial, "text"))
        return Exact(matrix, self.targets(trial), author_groups(trial), None).penalty

    def _fit_in_memory(self, train: Documents, target: Documents | None) -> None:
        groups, options = author_groups(train), self.options
        vocabulary, writers, matrix = self.featurise(FEATURES, column(train, "text"), groups)
        matrix = with_texts(matrix, vocabulary, self.context.background_texts())
        matrix = with_target(matrix, vocabulary, self, train, target)
        data = writers > options.min_writers, matrix, self.targets(train), groups
        self._ridge = RidgeInMemory(
            vocabulary, *data, options.penalty, self.context.seed, options.solver, options.passes
        )
        self.model = self._ridge.model

    def score_held_out(self, texts: Sequence[str], rows: np.ndarray) -> PieceScores:
        return whole_texts(self._ridge.held_out(texts, rows), texts)
