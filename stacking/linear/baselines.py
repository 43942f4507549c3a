"""`naive-bayes`, `svm` and `mlp`: the baselines and base models of Steinbakken (2019)."""

from dataclasses import dataclass
from itertools import combinations
from math import comb
from pathlib import Path
from typing import Any, Literal

import numpy as np
from safetensors.numpy import load_file, save_file

from nativelang.core import Documents, InputError
from nativelang.core.options import option
from nativelang.methods.attribution import Attribution, Tokens
from nativelang.methods.pieces import log_softmax
from nativelang.methods.ridge_solver import MAX_EXACT_ROWS
from nativelang.splits.authors import assign_folds
from nativelang.stacking.features.vocabulary import sparse_kernel
from nativelang.stacking.linear.method import Examples, FeatureOptions, LinearMethod
from nativelang.stacking.linear.model import Layer, fit_layers

OUTPUT_LAYER = "output.safetensors"
_PLATT_FOLDS = 5


@dataclass(frozen=True)
class BaselineOptions(FeatureOptions):
    offsets: bool = False
    tokens: Literal["all", "thesis"] = "thesis"


@dataclass(frozen=True)
class NaiveBayesOptions(BaselineOptions):
    smoothing: float = option(1.0, "added to every word's count", low=1e-10)


class NaiveBayes(LinearMethod[NaiveBayesOptions]):
    options_class = NaiveBayesOptions

    def fit(self, train: Documents, validation: Documents | None, target: Documents | None) -> None:
        from sklearn.naive_bayes import MultinomialNB

        examples = self.examples(train)
        if examples.matrix.min() < 0:
            raise InputError("Naive Bayes takes only counts. For features of your own, use --method ridge.")
        fitted = MultinomialNB(alpha=self.options.smoothing).fit(examples.matrix, examples.truth)
        self.use_model(examples.vocabulary, fitted.feature_log_prob_.T, fitted.class_log_prior_)


@dataclass(frozen=True)
class SvmOptions(BaselineOptions):
    cost: float = option(1.0, "the SVM's C", low=1e-6)
    scheme: Literal["pairs", "rest"] = option(
        "pairs", "pairs of L1s (SVC), or each against the rest (LinearSVC)"
    )
    probabilities: bool = option(False, "couple the pairs into probabilities, in place of votes")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.probabilities and self.scheme == "rest":
            raise InputError("Option probabilities of svm needs scheme=pairs. Drop one of the two.")


class Svm(LinearMethod[SvmOptions]):
    options_class = SvmOptions

    def outputs(self) -> int:
        return len(self.labels) if self.options.scheme == "rest" else comb(len(self.labels), 2)

    def fit(self, train: Documents, validation: Documents | None, target: Documents | None) -> None:
        examples = self.examples(train)
        if self.options.scheme == "rest":
            weights, bias = self._liblinear(examples.matrix, examples.truth, "squared_hinge")
        else:
            pairs = [self._pair(examples, *pair) for pair in combinations(range(len(self.labels)), 2)]
            separators, biases = zip(*pairs, strict=True)
            weights, bias = np.column_stack(separators), np.array(biases)
        self.use_model(examples.vocabulary, weights, bias)

    def label_scores(self, outputs: np.ndarray) -> np.ndarray:
        if self.options.scheme == "rest":
            return outputs
        return (couple if self.options.probabilities else pairwise_votes)(outputs, len(self.labels))

    def contributions(self, tokens: Tokens) -> Attribution | None:
        return super().contributions(tokens) if self.options.scheme == "rest" else None

    def _liblinear(self, matrix: Any, truth: np.ndarray, loss: str) -> Layer:
        from sklearn.svm import LinearSVC

        svm = LinearSVC(C=self.options.cost, loss=loss, random_state=self.context.seed)
        return fit_layers(svm, matrix, truth)[0]

    def _pair(self, examples: Examples, first: int, second: int) -> tuple[np.ndarray, float]:
        """The separator of two L1s, positive for the first: as a margin, or else as log odds."""
        from sklearn.svm import SVC

        rows = np.flatnonzero(np.isin(examples.truth, (first, second)))
        matrix, wanted = examples.matrix[rows], examples.truth[rows] == first
        gram = sparse_kernel(matrix, matrix) if len(rows) <= MAX_EXACT_ROWS else None

        def separate(used: np.ndarray) -> tuple[np.ndarray, float]:
            if gram is None:
                weights, bias = self._liblinear(matrix[used], wanted[used], "hinge")
                return 2 * weights[:, 1], 2 * bias[1]
            svm = SVC(kernel="precomputed", C=self.options.cost).fit(gram[np.ix_(used, used)], wanted[used])
            dual = np.zeros(len(rows), dtype=np.float32)
            dual[used[svm.support_]] = svm.dual_coef_[0]
            return matrix.T @ dual, svm.intercept_[0]

        weights, bias = separate(np.arange(len(rows)))
        if not self.options.probabilities:
            return weights, bias
        # libsvm's own folds for this step would put an author on both sides.
        sides = wanted.astype(str).tolist()
        folds = assign_folds(sides, examples.groups[rows], _PLATT_FOLDS, self.context.seed)
        margins = np.zeros(len(rows))
        for fold in np.unique(folds):
            if len(set(wanted[folds != fold])) == 2:
                inner, offset = separate(np.flatnonzero(folds != fold))
                margins[folds == fold] = (matrix @ inner + offset)[folds == fold]
        slope, shift = _platt(margins, wanted)
        return slope * weights, slope * bias + shift


def _platt(margins: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The slope and shift that turn held-out margins into log odds (Platt 1999)."""
    from scipy.optimize import minimize
    from scipy.special import expit

    targets = np.where(wanted, 1 - 1 / (wanted.sum() + 2), 1 / ((~wanted).sum() + 2))
    design = np.column_stack([margins, np.ones(len(margins))])

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        odds = design @ line
        return np.sum(np.logaddexp(0, odds) - targets * odds), design.T @ (expit(odds) - targets)

    return minimize(loss, [1.0, 0.0], jac=True, method="L-BFGS-B").x


def couple(log_odds: np.ndarray, classes: int) -> np.ndarray:
    """Log-probabilities of the classes from the log odds of their pairs (Wu, Lin and Weng 2004)."""
    first, second = np.triu_indices(classes, 1)
    wins = np.zeros((len(log_odds), classes, classes))
    wins[:, first, second] = 1 / (1 + np.exp(-np.clip(log_odds, -16, 16)))
    wins[:, second, first] = 1 - wins[:, first, second]
    system = np.ones((len(log_odds), classes + 1, classes + 1))
    system[:, :-1, :-1] = np.eye(classes) * (wins**2).sum(axis=1)[:, None] - wins * wins.transpose(0, 2, 1)
    system[:, -1, -1] = 0
    return np.log(np.maximum(np.linalg.solve(system, np.eye(classes + 1)[-1])[:, :-1], 1e-12))


def pairwise_votes(margins: np.ndarray, classes: int) -> np.ndarray:
    """Each class's count of won pairs, plus less than half a vote for its margins, which breaks ties."""
    first, second = (np.eye(classes)[side] for side in np.triu_indices(classes, 1))
    total = margins @ (first - second)
    return (margins > 0) @ first + (margins <= 0) @ second + total / (3 * (np.abs(total) + 1))


@dataclass(frozen=True)
class MlpOptions(FeatureOptions):
    features: str = "char4"
    max_features: int | None = 30_000
    hidden: int = option(100, "units in the hidden layer", low=1)
    epochs: int = option(200, "passes over the training texts, at most", low=1)
    penalty: float = option(1e-4, "the L2 penalty", low=0)


class Mlp(LinearMethod[MlpOptions]):
    """A network with one hidden layer. `model` is that layer, so its outputs are not scores of L1s."""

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
        hidden, self._output = fit_layers(network, examples.matrix, examples.truth)
        self.use_model(examples.vocabulary, *hidden)

    def label_scores(self, outputs: np.ndarray) -> np.ndarray:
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
