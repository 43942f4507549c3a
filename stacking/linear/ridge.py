"""`ridge`, which is ridge regression on n-grams, and its preset `ngram`, the default method."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from nativelang.core import Documents, InputError, column
from nativelang.core.documents import joined, text_lengths
from nativelang.core.options import option
from nativelang.methods.contract import HeldOutPlan
from nativelang.methods.pieces import PieceScores, whole_texts
from nativelang.splits.authors import author_groups, rows_by_group
from nativelang.stacking.features.vocabulary import Counting, sparse_kernel
from nativelang.stacking.linear.method import Examples, FeatureOptions, LinearMethod
from nativelang.stacking.linear.solvers import Exact, Iterative, StreamedMatrix, coordinate_descent

_MOST_IN_MEMORY = 50_000_000  # characters, each of which takes about 55 bytes in training
_MAX_REFIT_ROWS = 50_000  # above this, the authors held out for calibration are not worth a second fit
# The streamed solver's vocabulary comes from a sample. An n-gram that it misses is too rare to keep anyway.
_SAMPLE_CHARACTERS = 20_000_000
_TRIAL_ROWS, _TRIAL_CHARACTERS, _TRIAL_ROWS_PER_AUTHOR = 2000, 3_000_000, 20
_TOPICS, _MOST_TARGET_TEXTS = 4, 2000
_DIRECTION_LENGTH = 30  # so long a row all but removes its direction from the weights


@dataclass(frozen=True)
class RidgeOptions(FeatureOptions):
    features: str = "word1-3"
    counting: Counting = "log"
    idf_power: float = 0.75
    penalty: float | None = option(0.2, "the ridge penalty; none chooses it on held-out authors", low=1e-6)
    solver: Literal["auto", "exact", "iterative", "streamed"] = option(
        "auto", "exact, iterative, or streamed for large data; auto goes by the cost"
    )
    passes: int | None = option(None, "passes of the iterative or streamed solver; none sets them", low=1)
    gate: bool = option(False, "learn fluent English from extra texts of other L1s, and give it no label")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.solver == "streamed" and (self.unit != "text" or self.gate):
            raise InputError("The streamed solver takes whole texts and no gate. Drop solver=streamed.")


def _first_characters(documents: Documents, rows: np.ndarray, characters: int) -> Documents:
    """The first of the `rows`, until they have this many characters."""
    lengths = np.array(text_lengths(documents))[rows]
    return documents.select(rows[: np.searchsorted(np.cumsum(lengths), characters) + 1])


class Ridge(LinearMethod[RidgeOptions]):
    """Unless the data is streamed, its held-out scores cost next to nothing."""

    options_class = RidgeOptions

    def tells_genres(self) -> bool:
        return True

    def _streams(self, *parts: Documents | None) -> bool:
        if self.options.solver != "auto" or self.options.unit != "text" or self.options.gate:
            return self.options.solver == "streamed"
        return sum(sum(text_lengths(part)) for part in parts if part is not None) > _MOST_IN_MEMORY

    def held_out_plan(self, train: Documents) -> HeldOutPlan:
        if self._streams(train):
            return "refit" if len(train) <= _MAX_REFIT_ROWS else "validation"
        return "own" if self.options.unit == "text" else "refit"

    def fit(self, train: Documents, validation: Documents | None, target: Documents | None) -> None:
        # The held-out part counts, so that the fit that is calibrated and the refit use one solver.
        if self._streams(train, validation):
            self._fit_streamed(train)
        else:
            self._fit_in_memory(train, target)

    def _fit_in_memory(self, train: Documents, target: Documents | None) -> None:
        from scipy.sparse import vstack

        examples, options = self.examples(train), self.options
        vocabulary, matrix = examples.vocabulary, examples.matrix
        targets = self.targets(train).select(examples.document)
        background, _ = self.pieces(self.context.background_texts())
        if background:
            matrix = vstack([matrix, vocabulary.matrix(map(self.view, background))])
        if options.gate:
            if not background:
                raise InputError("A gate needs fluent texts to learn from. Give natives' texts as --extra.")
            targets = targets.with_fluent(len(background))
        if target is not None and self.context.target_shares is not None and options.unit == "text":
            directions = self._target_directions(examples, target, self.context.target_shares)
            matrix = vstack([matrix, directions], "csr")
        problem = matrix, targets.with_background(matrix.shape[0]), examples.groups, options.penalty
        # The factors are measured nanoseconds, of which only the ratios matter.
        exact_is_cheaper = 0.3 * matrix.shape[0] * matrix.nnz + 0.1 * matrix.shape[0] ** 3 <= 700 * matrix.nnz
        is_exact = exact_is_cheaper if options.solver == "auto" else options.solver == "exact"
        self._solver = Exact(*problem) if is_exact else Iterative(*problem, self.context.seed, options.passes)
        self.use_model(vocabulary, *self._solver.solve())
        # An n-gram with just enough writers would not have been stored if one of them were held out.
        still_stored = examples.writers > options.min_writers
        self._held_out_vocabulary = replace(vocabulary, idf=vocabulary.idf * still_stored)

    def _target_directions(self, examples: Examples, target: Documents, shares: np.ndarray) -> Any:
        """In self-training, background rows for what sets the target's texts apart.

        Those are the ways in which they differ most among themselves, which are mostly topics, and the way
        in which they differ from training texts with the same `shares` of L1s, which is their genre.
        """
        from scipy.sparse import csr_matrix

        rows = np.random.default_rng(self.context.seed).permutation(len(target))[:_MOST_TARGET_TEXTS]
        matrix = examples.vocabulary.matrix(map(self.view, column(target.select(rows), "text")))
        centring = np.eye(len(rows)) - 1 / len(rows)
        sizes, axes = np.linalg.eigh(centring @ sparse_kernel(matrix, matrix) @ centring)
        topics = (centring @ axes[:, -_TOPICS:] / np.sqrt(np.maximum(sizes[-_TOPICS:], 1e-6))).T @ matrix
        weights = shares[examples.truth] / np.bincount(examples.truth)[examples.truth]
        genre = np.full(len(rows), 1 / len(rows)) @ matrix - weights / weights.sum() @ examples.matrix
        return csr_matrix(_DIRECTION_LENGTH * np.vstack([topics, genre]), dtype=np.float32)

    def score_held_out(self, texts: Sequence[str], rows: np.ndarray) -> PieceScores:
        vectors = self._held_out_vocabulary.matrix(map(self.view, texts))
        vectors.eliminate_zeros()
        return whole_texts(self._solver.held_out(vectors, rows), texts)

    def _fit_streamed(self, train: Documents) -> None:
        options, seed = self.options, self.context.seed
        order = np.random.default_rng(seed).permutation(len(train))
        sample = _first_characters(train, order, _SAMPLE_CHARACTERS)
        vocabulary, _ = self.new_vocabulary([*map(self.view, column(sample, "text"))], author_groups(sample))
        documents = joined(train, self.context.background)

        def read(rows: np.ndarray) -> Any:
            texts = documents.with_format("arrow", ["text"])[rows.tolist()]["text"].to_pylist()
            return vocabulary.matrix(map(self.view, texts))

        if not (penalty := options.penalty):
            trial = self._trial_documents(train)
            matrix = vocabulary.matrix(map(self.view, column(trial, "text")))
            penalty = Exact(matrix, self.targets(trial), author_groups(trial), None).penalty
        # Few rows need many passes to converge. With many, each n-gram is met often in one.
        passes = options.passes or min(max(math.ceil(400_000 / len(train)), 4), 20)
        targets = self.targets(train).with_background(len(documents))
        rows = np.arange(len(documents))
        streamed = StreamedMatrix(read, (len(rows), len(vocabulary.keys)))
        self.use_model(vocabulary, *coordinate_descent(streamed, rows, targets, penalty, passes, seed))

    def _trial_documents(self, train: Documents) -> Documents:
        """A few random authors' texts to choose the penalty on. It changes little with their number."""
        by_author = rows_by_group(author_groups(train))
        chosen = np.random.default_rng(self.context.seed).permutation(len(by_author))[:_TRIAL_ROWS]
        rows = np.concatenate([by_author[author][:_TRIAL_ROWS_PER_AUTHOR] for author in chosen])
        return _first_characters(train, rows[:_TRIAL_ROWS], _TRIAL_CHARACTERS)


@dataclass(frozen=True)
class NgramOptions(RidgeOptions):
    # Case is left to the shapes, so that a script written in capitals still shares its words with the rest.
    # Such a text has lost its shapes, and with little weight on them it mostly keeps its label.
    features: str = "word1-3+char2-5+shape3-7@0.2+pair1-4"
    penalty: float | None = None


class Ngram(Ridge):
    options_class = NgramOptions
