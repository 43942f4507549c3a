"""The default meta-classifier: a logistic regression that starts from a weighted mean of the members.

With 14 L1s a free regression has 196 weights per member, which a thousand writers cannot pin down.
Here each member gets one weight for its own verdict, and the rest are held near zero, so they
learn only the confusions between L1s that the data shows clearly.
"""

import numpy as np

from nativelang.core.pieces import log_softmax
from nativelang.stacking.linear.sklearn_weights import Layer

# Penalties are against the summed log loss, so they fade as the data grows.
_ON_MEMBERS, _ON_CONFUSIONS, _ON_BIAS = 10.0, 50.0, 10.0


def fit_blend(inputs: np.ndarray, truth: np.ndarray, weights: np.ndarray, cost: float) -> Layer:
    """`inputs` is [rows, members, L1s], and `weights` has each row's weight in the loss."""
    from scipy.optimize import minimize

    _, members, classes = inputs.shape
    wanted, own = np.eye(classes)[truth], np.eye(classes)
    sizes = [members, classes * classes, classes]
    start = np.repeat([1 / members, 0, 0], sizes)
    penalty = np.repeat([_ON_MEMBERS, _ON_CONFUSIONS / cost, _ON_BIAS], sizes)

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
