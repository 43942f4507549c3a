"""Rows that favour no L1, from which a ridge regression learns what to ignore."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nativelang.core.documents import Documents, column
from nativelang.stacking.features.algebra import sparse_kernel
from nativelang.stacking.features.vocabulary import Vocabulary
from nativelang.stacking.linear.method import LinearMethod

_TOPICS, _MOST_TARGET = 4, 2000
_FIRM = 30  # so long a row binds the weights, where a text only pulls at them


def with_texts(matrix: Any, vocabulary: Vocabulary, texts: Sequence[str]) -> Any:
    """The matrix, and then a row for each text."""
    from scipy.sparse import vstack

    return vstack([matrix, vocabulary.matrix(texts)]) if texts else matrix


def with_target(
    matrix: Any, vocabulary: Vocabulary, method: LinearMethod, train: Documents, unlabelled: Documents | None
) -> Any:
    """In self-training, the matrix and then background rows for what sets the target's texts apart.

    Those are the ways in which they differ most among themselves, which are mostly topics, and the way
    in which they differ from training texts with the same shares of L1s, which is their genre.
    """
    from scipy.sparse import csr_matrix, vstack

    if unlabelled is None or (shares := method.context.target_shares) is None:
        return matrix
    rows = np.random.default_rng(method.context.seed).permutation(len(unlabelled))[:_MOST_TARGET]
    texts, truth = map(method.view, column(unlabelled.select(rows), "text")), method.label_numbers(train)
    target, count = vocabulary.matrix(texts), len(rows)
    centring = np.eye(count) - 1 / count
    sizes, axes = np.linalg.eigh(centring @ sparse_kernel(target, target) @ centring)
    topics = (centring @ axes[:, -_TOPICS:] / np.sqrt(np.maximum(sizes[-_TOPICS:], 1e-6))).T @ target
    weights = shares[truth] / np.bincount(truth)[truth]
    genre = np.full(count, 1 / count) @ target - weights / weights.sum() @ matrix[: len(truth)]
    return vstack([matrix, csr_matrix(_FIRM * np.vstack([topics, genre]), dtype=matrix.dtype)], "csr")
