"""Meta-classifiers: from the members' scores [rows, members, L1s] to one score per L1."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
from safetensors.numpy import load_file, save_file

from nativelang.answers.calibration import fit_offsets, fit_temperature
from nativelang.core import InputError
from nativelang.core.options import option
from nativelang.methods.pieces import PieceScores, log_softmax, pool
from nativelang.stacking.ensemble.members import Input
from nativelang.stacking.linear.baselines import pairwise_votes
from nativelang.stacking.linear.model import Layer, fit_layers

# With 14 L1s a free regression has 196 weights per member, which a thousand writers cannot pin down.
# Here each member gets one weight for its own verdict, and the rest are held near zero, so they
# learn only the confusions between L1s that the data shows clearly.
# Penalties are against the summed log loss, so they fade as the data grows.
_ON_MEMBERS, _ON_CONFUSIONS, _ON_BIAS = 10.0, 50.0, 10.0
# With fewer rows per L1 than this, a correction for each L1 adds more noise than it takes away.
_ENOUGH_ROWS = 35


def fit_blend(inputs: np.ndarray, truth: np.ndarray, weights: np.ndarray, cost: float) -> Layer:
    """`inputs` is [rows, members, L1s], and `weights` has each row's weight in the loss."""
    from scipy.optimize import minimize

    rows, members, classes = inputs.shape
    wanted, own = np.eye(classes)[truth], np.eye(classes)
    sizes = [members, classes * classes, classes]
    # The blend starts as its likeliest member, and leaves it only as far as the rows show a gain.
    likelihoods = np.einsum("r,rc,rmc->m", weights, wanted, log_softmax(inputs))
    start = np.concatenate([np.exp(log_softmax(likelihoods / 2)), np.zeros(sum(sizes[1:]))])
    caution = 1 + (_ENOUGH_ROWS * classes / rows) ** 2
    penalty = np.repeat([_ON_MEMBERS, caution * _ON_CONFUSIONS / cost, caution * _ON_BIAS], sizes)

    def unpack(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        shares, confusions, bias = np.split(values, np.cumsum(sizes)[:-1])
        return shares, own + confusions.reshape(classes, classes), bias

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        shares, mixing, bias = unpack(values)
        mean = shares @ inputs
        logs = log_softmax(mean @ mixing + bias)
        errors = weights[:, None] * (np.exp(logs) - wanted)
        by_share = np.einsum("rmc,rc->m", inputs, errors @ mixing.T)
        slope = np.concatenate([by_share, (mean.T @ errors).ravel(), errors.sum(axis=0)])
        moved = values - start
        return penalty @ moved**2 / 2 - weights @ (wanted * logs).sum(axis=1), slope + penalty * moved

    bounds = [(0.0, None)] * members + [(None, None)] * sum(sizes[1:])
    shares, mixing, bias = unpack(minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x)
    return np.kron(shares[:, None], mixing), bias


WEIGHTS = "meta.safetensors"

Kind = Literal["blend", "logistic", "svm", "mlp", "lda", "average", "vote"]

_UNTRAINED = ("average", "vote")
_UNSEEN = 20.0  # how far below the worst score an L1 stands that a model never saw


@dataclass(frozen=True)
class MetaOptions:
    meta: Kind = option("blend", "blend, logistic, svm, mlp, lda, average or vote")  # noqa: RUF009
    input: Input = option("calibrated", "members' scores as calibrated, probability or raw")  # noqa: RUF009
    bags: int = option(1, "meta-classifiers to average, each on its own draw of rows", low=1)
    bag_share: float = option(0.8, "the size of a draw, as a share of the rows", low=0.01, high=1)
    balanced: bool = option(False, "give every L1 the same total weight, and not each text")
    cost: float = option(1.0, "the meta-classifier's C: lower is more cautious", low=1e-6)

    def __post_init__(self) -> None:
        if self.bags > 1 and self.meta in _UNTRAINED:
            raise InputError(f"meta={self.meta} learns nothing, so it cannot be bagged. Drop bags.")


def spread_columns(scores: np.ndarray, present: Sequence[int] | np.ndarray, classes: int) -> np.ndarray:
    """Scores of the L1s numbered `present`, in their places among all of them. The others come last."""
    full = np.repeat(scores.min(axis=1, keepdims=True) - _UNSEEN, classes, axis=1)
    full[:, present] = scores
    return full


@dataclass(frozen=True)
class Meta:
    """A fitted meta-classifier. Without layers it averages the members, or lets them vote."""

    kind: Kind
    forms: tuple[Input, ...]
    # Member m's input is raw @ scale[m] + shift[m], and then a softmax if its form is "probability".
    scale: np.ndarray
    shift: np.ndarray
    present: np.ndarray  # the L1s that the layers score
    layers: Sequence[Layer] = ()  # each array has a first axis of bags

    def inputs(self, raw: np.ndarray) -> np.ndarray:
        inputs = np.einsum("rmc,mcd->rmd", raw, self.scale) + self.shift
        soft = np.array(self.forms) == "probability"
        inputs[:, soft] = np.exp(log_softmax(inputs[:, soft]))
        return inputs

    def scores(self, raw: np.ndarray) -> np.ndarray:
        rows, members, classes = raw.shape
        if not self.layers:
            logs = log_softmax(replace(self, forms=("raw",) * members).inputs(raw))
            if self.kind == "vote":
                document = np.repeat(np.arange(rows), members)
                return pool(PieceScores(logs.reshape(-1, classes), document, document * 0), "logit", "vote")
            return np.logaddexp.reduce(logs, axis=1) - np.log(members)
        flat = self.inputs(raw).reshape(rows, members * classes)
        outputs = [self._outputs(flat, bag) for bag in range(len(self.layers[0][0]))]
        if self.kind == "svm":
            scores = np.mean([pairwise_votes(margins, len(self.present)) for margins in outputs], axis=0)
        else:
            scores = np.logaddexp.reduce(log_softmax(np.stack(outputs))) if len(outputs) > 1 else outputs[0]
        return spread_columns(scores, self.present, classes)

    def _outputs(self, values: np.ndarray, bag: int) -> np.ndarray:
        for depth, (weights, bias) in enumerate(self.layers):
            values = (np.maximum(values, 0) if depth else values) @ weights[bag] + bias[bag]
        return values

    def linear_maps(self) -> np.ndarray | None:
        """If the result is a constant plus the sum of `raw[:, m] @ maps[m]`, those maps."""
        members, classes = self.shift.shape
        if self.kind == "svm" or len(self.layers) != 1 or "probability" in self.forms:
            return None
        weights = self.layers[0][0]
        if weights.shape != (1, members * classes, classes):
            return None
        return self.scale @ weights.reshape(members, classes, classes)

    def save(self, folder: Path) -> None:
        arrays = {"scale": self.scale, "shift": self.shift, "present": self.present}
        for depth, (weights, bias) in enumerate(self.layers):
            arrays |= {f"weights.{depth}": weights, f"bias.{depth}": bias}
        save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, folder / WEIGHTS)

    @classmethod
    def load(cls, folder: Path, kind: Kind, forms: Sequence[Input]) -> Meta:
        stored = load_file(folder / WEIGHTS)
        if len(stored["scale"]) != len(forms):
            raise ValueError(f"{WEIGHTS} was made for other members")
        depths = range(sum(name.startswith("bias.") for name in stored))
        layers = [(stored[f"weights.{depth}"], stored[f"bias.{depth}"]) for depth in depths]
        return cls(kind, tuple(forms), stored["scale"], stored["shift"], stored["present"], layers)


def _calibrating_map(scores: np.ndarray, truth: np.ndarray) -> Layer:
    """A member's class offsets and temperature, as one matrix and one shift."""
    rows, classes = scores.shape
    scale, shift = np.eye(classes) - 1 / classes, np.zeros(classes)
    # Log-probabilities have been evened out before, and a few rows cannot do it better.
    if rows >= _ENOUGH_ROWS * classes or not np.allclose(scores, log_softmax(scores), atol=0.05):
        offsets = fit_offsets(scores, truth)
        scale = scale / np.array(offsets.spread) @ scale
        shift = -np.array(offsets.centre) @ scale
    temperature = fit_temperature(scores @ scale + shift, truth)
    return scale / temperature, shift / temperature


def _fit_bag(inputs: np.ndarray, truth: np.ndarray, options: MetaOptions, seed: int) -> list[Layer]:
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.linear_model import LogisticRegression
    from sklearn.neural_network import MLPClassifier
    from sklearn.svm import SVC

    counts = np.bincount(truth)
    classes = np.count_nonzero(counts)
    weights = len(truth) / classes / counts[truth] if options.balanced else np.ones(len(truth))
    if options.meta == "blend":
        return [fit_blend(inputs, truth, weights, options.cost)]
    flat = inputs.reshape(len(inputs), -1)
    if options.meta == "svm":
        svm = SVC(kernel="linear", C=options.cost).fit(flat, truth, sample_weight=weights)
        sign = -1 if classes == 2 else 1  # only with two classes does a positive margin mean the second
        return [(sign * svm.coef_.T, sign * svm.intercept_)]
    if options.meta == "lda":
        # Each member's inputs have a fixed sum, so without shrinkage the covariance would be singular.
        priors = np.full(classes, 1 / classes) if options.balanced else None
        lda = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto", priors=priors)
        return fit_layers(lda, flat, truth)
    if options.meta == "mlp":
        estimator = MLPClassifier(alpha=1e-4 / options.cost, random_state=seed)
    else:
        estimator = LogisticRegression(C=options.cost, max_iter=500)
    return fit_layers(estimator, flat, truth, sample_weight=weights)


def _draw(truth: np.ndarray, share: float, random: np.random.Generator) -> np.ndarray:
    """Rows drawn with replacement within each L1, so that no bag lacks one."""
    by_label = (np.flatnonzero(truth == label) for label in np.unique(truth))
    return np.concatenate([random.choice(rows, max(2, round(share * len(rows)))) for rows in by_label])


def fit_meta(
    raw: np.ndarray, truth: np.ndarray, forms: Sequence[Input], options: MetaOptions, seed: int
) -> Meta:
    """`raw` has scores where higher is better. With too few rows to learn from, the members are averaged."""
    classes = raw.shape[2]
    seen = np.unique(truth)
    learnable = len(truth) > len(seen) > 1
    maps = [
        _calibrating_map(raw[:, member], truth)
        if form == "calibrated" and learnable
        else (np.eye(classes), np.zeros(classes))
        for member, form in enumerate(forms)
    ]
    scale, shift = map(np.stack, zip(*maps, strict=True))
    present = np.arange(classes) if options.meta == "blend" else seen
    meta = Meta(options.meta, tuple(forms), scale, shift, present)
    if options.meta in _UNTRAINED or not learnable:
        return meta
    inputs, random = meta.inputs(raw), np.random.default_rng(seed)
    draws = [_draw(truth, options.bag_share, random) for _ in range(options.bags)]
    fitted = [
        _fit_bag(inputs[rows], truth[rows], options, (seed + bag) % 2**32)
        for bag, rows in enumerate(draws if options.bags > 1 else [np.arange(len(truth))])
    ]
    by_depth = zip(*fitted, strict=True)
    layers = [(np.stack([w for w, _ in bags]), np.stack([b for _, b in bags])) for bags in by_depth]
    return replace(meta, layers=layers)
