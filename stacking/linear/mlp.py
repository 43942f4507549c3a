"""`mlp`: a network with one hidden layer on one feature type, as in Steinbakken (2019)."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from nativelang.core.documents import Documents
from nativelang.core.options import option
from nativelang.methods.attribution import Tokens
from nativelang.methods.pieces import log_softmax
from nativelang.stacking.linear.feature_method import FeatureMethod, FeatureOptions
from nativelang.stacking.linear.model import LinearModel, fit_quietly, layers_of

OUTPUT_LAYER = "output.safetensors"


@dataclass(frozen=True)
class MlpOptions(FeatureOptions):
    features: str = "char4"
    max_features: int | None = 30_000
    hidden: int = option(100, "units in the hidden layer", low=1)
    epochs: int = option(200, "passes over the training texts, at most", low=1)
    penalty: float = option(1e-4, "the L2 penalty", low=0)


class Mlp(FeatureMethod[MlpOptions]):
    """`model` is the hidden layer, so its outputs are not scores of L1s."""

    options_class = MlpOptions
    score_kind = "log-probability"

    def outputs(self) -> int:
        return self.options.hidden

    def fit(self, train: Documents, validation: Documents | None, target: Documents | None) -> None:
        from sklearn.neural_network import MLPClassifier

        examples, options = self.examples(train), self.options
        network = MLPClassifier(
            (options.hidden,), alpha=options.penalty, max_iter=options.epochs, random_state=self.context.seed
        )
        hidden, self._output = layers_of(fit_quietly(network, examples.matrix, examples.truth))
        self.model = LinearModel(examples.vocabulary, *hidden)

    def finish(self, outputs: np.ndarray) -> np.ndarray:
        weights, bias = self._output
        return log_softmax(np.maximum(outputs, 0) @ weights + bias)

    def contributions(self, tokens: Tokens) -> None:
        return None

    def save(self, folder: Path) -> None:
        super().save(folder)
        weights, bias = map(np.ascontiguousarray, self._output)
        save_file({"weights": weights, "bias": bias}, folder / OUTPUT_LAYER)

    def load(self, folder: Path) -> None:
        super().load(folder)
        stored = load_file(folder / OUTPUT_LAYER)
        self._output = stored["weights"], stored["bias"]
