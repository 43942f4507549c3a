"""`ridge`: ridge regression on one feature type. Its held-out scores cost next to nothing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nativelang.core.documents import Documents
from nativelang.core.errors import InputError
from nativelang.core.method import HeldOutPlan
from nativelang.core.options import option
from nativelang.core.pieces import PieceScores
from nativelang.stacking.features.vocabulary import Counting
from nativelang.stacking.linear.background import with_target, with_texts
from nativelang.stacking.linear.feature_method import FeatureMethod, FeatureOptions
from nativelang.stacking.linear.method import whole_texts
from nativelang.stacking.linear.solvers import RidgeInMemory


@dataclass(frozen=True)
class RidgeOptions(FeatureOptions):
    features: str = "word1-3"
    counting: Counting = "log"
    idf_power: float = 0.75
    penalty: float = option(0.2, "the ridge penalty", low=1e-6)
    gate: bool = option(
        False, "take extra texts of other L1s for fluent English, and give such texts no label"
    )


class Ridge(FeatureMethod[RidgeOptions]):
    options_class = RidgeOptions

    def tells_genres(self) -> bool:
        return True

    def held_out_plan(self, train: Documents) -> HeldOutPlan:
        return "own" if self.options.unit == "text" else "refit"

    def fit(self, train: Documents, validation: Documents | None, target: Documents | None) -> None:
        examples = self.examples(train)
        background = [*map(self.view, self._pieces(self.context.background_texts())[0])]
        matrix = with_texts(examples.matrix, examples.vocabulary, background)
        if self.options.unit == "text":
            matrix = with_target(matrix, examples.vocabulary, self, train, target)
        targets = self.targets(train).select(examples.document)
        if self.options.gate:
            if not background:
                raise InputError("A gate needs fluent texts to learn from. Give natives' texts as --extra.")
            targets = targets.with_fluent(len(background))
        data = examples.writers > self.options.min_writers, matrix, targets, examples.groups
        self._ridge = RidgeInMemory(examples.vocabulary, *data, self.options.penalty, self.context.seed)
        self.model = self._ridge.model

    def score_held_out(self, texts: Sequence[str], rows: np.ndarray) -> PieceScores:
        return whole_texts(self._ridge.held_out(map(self.view, texts), rows), texts)
