"""A user's own scikit-learn estimator on texts, as a method."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone

from nativelang.core import Documents, InputError, column, first_line
from nativelang.methods.contract import HeldOutPlan, Method, MethodOptions
from nativelang.methods.pieces import PieceScores, whole_texts
from nativelang.splits.authors import assign_folds, author_groups

# A forest gives some L1s no chance at all, and a temperature cannot be fitted to minus infinity.
_LEAST_PROBABILITY = 1e-6
_USUAL_FOLDS = 5  # as in scikit-learn
_QUOTED = 100  # characters of an estimator's error, which may go on with a whole text


@dataclass(frozen=True)
class EstimatorOptions(MethodOptions):
    offsets: bool = False  # so that the labels are the estimator's own


class Estimator(Method[EstimatorOptions]):
    options_class = EstimatorOptions
    prototype: ClassVar[Any]  # the user's object, which is copied and never fitted

    def held_out_plan(self, train: Documents) -> HeldOutPlan:
        return "refit"

    def fit(self, train: Documents, validation: Documents | None, target: Documents | None) -> None:
        self.estimator = clone(type(self).prototype)
        settings: dict[str, Any] = {}
        parameters = self.estimator.get_params()
        # The parts that cross-validate. One within another gets only some rows, so it keeps its own folds.
        searches = [key.removesuffix("cv") for key in parameters if key.rpartition("__")[2] == "cv"]
        for prefix in searches:
            if sum(map(prefix.startswith, searches)) == 1:
                settings[f"{prefix}cv"] = self._author_folds(train, parameters[f"{prefix}cv"])
        for key, value in parameters.items():
            if key.rpartition("__")[2] == "random_state" and value is None:
                settings[key] = self.context.seed
            elif key.endswith("decision_function_shape"):  # with "ovo" its columns would be pairs of L1s
                settings[key] = "ovr"
        try:
            self.estimator.set_params(**settings).fit(column(train, "text"), np.array(column(train, "label")))
        except (ValueError, TypeError, AttributeError) as error:
            raise InputError(
                f"The estimator could not learn from the texts ({first_line(error)[:_QUOTED]}). "
                "Check its settings, and that its first step takes strings, as TfidfVectorizer does."
            ) from error

    def _author_folds(self, train: Documents, given: Any) -> list[tuple[np.ndarray, np.ndarray]]:
        """As many folds as the user's `cv` asks for, with each writer in one."""
        count = given if isinstance(given, int) else getattr(given, "n_splits", _USUAL_FOLDS)
        folds = assign_folds(column(train, "label"), author_groups(train), count, self.context.seed)
        return [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in np.unique(folds)]

    def score(self, texts: Sequence[str]) -> PieceScores:
        estimator, texts = self.estimator, list(texts)
        classes = np.array(getattr(estimator, "classes_", self.labels))
        if hasattr(estimator, "decision_function"):
            scores = np.asarray(estimator.decision_function(texts), float)
            scores = np.outer(scores, [-0.5, 0.5]) if scores.ndim == 1 else scores
        elif hasattr(estimator, "predict_proba"):
            scores = np.log(np.maximum(estimator.predict_proba(texts), _LEAST_PROBABILITY))
        else:
            scores = (np.asarray(estimator.predict(texts))[:, None] == classes).astype(float)
        if scores.shape[1] != len(self.labels) or sorted(classes.tolist()) != sorted(self.labels):
            raise InputError("The estimator does not give one score per L1. Give a classifier that does.")
        return whole_texts(scores[:, [*map(classes.tolist().index, self.labels)]], texts)

    def save(self, folder: Path) -> None:
        raise InputError("A scikit-learn estimator cannot be saved without a pickle. Measure it with cv.")

    def load(self, folder: Path) -> None:
        raise InputError(f"{folder} names a scikit-learn estimator, which is never saved. Train it again.")


def estimator_method(given: Any) -> type[Estimator]:
    """The method for an estimator, or for a class or function that makes one without arguments."""
    try:
        estimator = given() if isinstance(given, type) or not hasattr(given, "fit") else given
        clone(estimator).predict  # noqa: B018 (a pipeline has this only if its last step does)
    except (TypeError, AttributeError, RuntimeError) as error:
        raise InputError(
            f"The method is no scikit-learn classifier ({first_line(error)[:_QUOTED]}). Give one such as "
            "make_pipeline(TfidfVectorizer(), LinearSVC()). A function of a text goes in --set features=."
        ) from error
    return type(type(estimator).__name__, (Estimator,), {"prototype": estimator})
