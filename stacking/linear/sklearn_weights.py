"""scikit-learn's estimators as plain arrays, so that nothing is pickled."""

import warnings
from typing import Any

import numpy as np

Layer = tuple[np.ndarray, np.ndarray]  # weights [inputs, outputs] and bias


def fit_quietly(estimator: Any, matrix: Any, truth: np.ndarray, **settings: Any) -> Any:
    """Fit, without the warnings that say only that the iterations ran out or that a class is tiny."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        estimator.fit(matrix, truth, **settings)
    # The MLP swallows Ctrl-C and only warns, which would leave a half-trained model to be saved.
    if any("interrupted by user" in str(warning.message) for warning in caught):
        raise KeyboardInterrupt
    return estimator


def layers_of(estimator: Any) -> list[Layer]:
    """A linear model's or an MLP's layers. The last has one output per class, even for two classes."""
    if hasattr(estimator, "coefs_"):
        layers = list(zip(estimator.coefs_, estimator.intercepts_, strict=True))
    else:
        layers = [(estimator.coef_.T, estimator.intercept_)]
    weights, bias = layers[-1]
    if weights.shape[1] == 1:
        layers[-1] = (weights * np.array([-0.5, 0.5], weights.dtype), bias * np.array([-0.5, 0.5]))
    return layers
