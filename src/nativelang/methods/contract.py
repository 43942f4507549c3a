"""The method contract. Pooling, calibration and abstention happen above it, once for all methods."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, TypeVar

import numpy as np

from nativelang.core import Documents, InputError, column
from nativelang.core.options import option
from nativelang.methods.pieces import PieceScores, ScoreKind, higher_is_better, pool
from nativelang.methods.ridge_solver import Targets, label_targets
from nativelang.splits.authors import hold_out_authors, rows_fit_to_hold_out

if TYPE_CHECKING:
    from nativelang.methods.attribution import Attribution, Tokens

HeldOutPlan = Literal["own", "refit", "validation"]


@dataclass(frozen=True)
class MethodOptions:
    """The options that every method has. A method extends this class, and may change the defaults.

    Example:
        >>> @dataclass(frozen=True)
        ... class MarkOptions(MethodOptions):
        ...     mark: str = option(",", "the mark to count")
    """

    pooling: Literal["mean", "vote"] = option("mean", "how a text's pieces combine: mean or vote")
    offsets: bool = option(True, "even out the L1s' scores on held-out authors")
    validation_share: float = option(0.1, "share of authors held out, where needed", low=0, high=0.5)


def check_seed(seed: int) -> None:
    """Refuse a seed that NumPy cannot take."""
    if not 0 <= seed < 2**32:
        raise InputError(f"The seed cannot be {seed}. Give a number from 0 to {2**32 - 1}.")


@dataclass(frozen=True)
class Context:
    """What a method may need from the run that trains it. None of it is saved with the model."""

    seed: int = 0
    # Private to this fit, for checkpoints and logs. It may not exist yet.
    work_dir: Path | None = None
    resume: bool = False
    # Maps true and predicted label numbers to named figures, among them accuracy and macro_f1.
    metrics: Callable[[np.ndarray, np.ndarray], dict[str, float]] | None = None
    # Flags for transformers' TrainingArguments, which win over the method's own options.
    training_arguments: Mapping[str, Any] = field(default_factory=dict)
    # Called in place of `train_member`, to reuse the scores that an earlier stack has stored.
    member_store: Callable[[Any], Any] | None = None
    # Each training corpus's genre, as a number. Empty if the corpora are to be pooled.
    genres: Mapping[str, int] = field(default_factory=dict)
    # The extra documents of the method's L1s. Most methods leave them to a second model.
    extra: Documents | None = None
    # Documents of other genres and of none of the L1s, which a method may learn to be neutral about.
    background: Documents | None = None
    # In self-training, the L1s' shares in the target, whose genre and topics a method may learn to ignore.
    target_shares: np.ndarray | None = None
    # Given a student, its training and its held-out documents, returns the teacher's scoring function.
    teacher: Callable[..., Callable[[Sequence[str]], np.ndarray]] | None = None

    def background_texts(self) -> list[str]:
        """The texts of `background`, or none."""
        return column(self.background, "text") if self.background else []


OptionsT = TypeVar("OptionsT", bound=MethodOptions)


class Method(ABC, Generic[OptionsT]):
    """A way to score texts by L1. A subclass sets `options_class` and writes the four abstract methods.

    `--help` imports a method's module, so ours import datasets, SciPy and scikit-learn inside functions.

    Args:
        labels: The L1s, in the order of every score column.
        options: An instance of `options_class`.
        context: The run that trains the method. A loaded method has the default one.

    Example:
        >>> nativelang.cross_validate("essays.csv", MyMethod, options={"mark": "!"})
    """

    options_class: ClassVar[type[MethodOptions]]
    score_kind: ClassVar[ScoreKind] = "logit"
    default_adaptation: ClassVar[str] = "shift"
    default_extra: ClassVar[str | None] = None  # the extra data that it learns from, unless it is given some
    takes_second_model: ClassVar[bool] = True  # whether a model of the extra data is added to its scores
    # The longest passage within which an explanation deletes words. Its cost grows with this.
    occlusion_tokens: ClassVar[int] = 64

    def __init__(self, labels: Sequence[str], options: OptionsT, context: Context | None = None) -> None:
        self.labels = list(labels)
        self.options = options
        self.context = context or Context()

    @abstractmethod
    def fit(self, train: Documents, validation: Documents | None, target: Documents | None) -> None:
        """Learn from `train`. `validation` has other authors, and `target` has no labels."""

    @abstractmethod
    def score(self, texts: Sequence[str]) -> PieceScores:
        """Raw scores of cleaned texts. A text scores the same alone and in any batch."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write the weights into an existing folder: no pickle, and no corpus text."""

    @abstractmethod
    def load(self, folder: Path) -> None:
        """Read what `save` wrote, into a method made with the same labels and options."""

    def pooled(self, pieces: PieceScores) -> np.ndarray:
        """One row of uncalibrated scores per text, where higher is better."""
        return higher_is_better(pool(pieces, self.score_kind, self.options.pooling), self.score_kind)

    def contributions(self, tokens: Tokens) -> Attribution | None:
        """Each token's exact part in its text's scores. With None, explanations delete tokens instead."""
        return None

    def use_int8(self) -> None:
        """Score with 8-bit weights on the CPU from now on. It is called after `load`."""
        raise InputError("Only a classifier, distilled or adversarial model can run in int8. Drop --int8.")

    def held_out_plan(self, train: Documents) -> HeldOutPlan:
        """Where the scores for calibration come from.

        - "validation": some authors are kept out of training for good, and passed to `fit`.
        - "refit": the same, but training is cheap, so it is then repeated on all the authors.
        - "own": `fit` gets all the authors, and the method implements `score_held_out`.
        """
        return "validation"

    def validation_split(self, documents: Documents) -> tuple[Documents, Documents] | None:
        """The training and the held-out side, or None if holding authors out would lose an L1."""
        train, held_out = hold_out_authors(documents, self.options.validation_share, self.context.seed)
        usable = len(held_out) and len(set(column(train, "label"))) == len(self.labels)
        return (train, held_out) if usable else None

    def held_out_rows(self, train: Documents) -> np.ndarray:
        """The training rows that `score_held_out` can score. It is asked after `fit`."""
        return rows_fit_to_hold_out(train)

    def score_held_out(self, texts: Sequence[str], rows: np.ndarray) -> PieceScores:
        """Score each text as if the author of the training row beside it had been left out."""
        raise NotImplementedError

    def tells_genres(self) -> bool:
        """Whether `fit` uses `context.genres` to learn the L1s and not the corpora."""
        return False

    def genre_numbers(self, documents: Documents) -> np.ndarray:
        """The number of each document's genre. Unlisted corpora share one further number."""
        genres = self.context.genres
        return np.array([genres.get(corpus, len(genres)) for corpus in column(documents, "corpus")])

    def targets(self, documents: Documents) -> Targets:
        """The regression targets of the documents, from their labels and any genres."""
        genres = self.genre_numbers(documents) if self.context.genres else None
        return label_targets(self.label_numbers(documents), len(self.labels), genres)

    def label_numbers(self, documents: Documents) -> np.ndarray:
        """Each document's label, as its position in `labels`."""
        position = {label: number for number, label in enumerate(self.labels)}
        return np.array([position[label] for label in column(documents, "label")], dtype=np.int64)
