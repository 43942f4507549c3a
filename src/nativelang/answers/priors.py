"""L1s as users name them, and their shares among some writers, for a prior or for a target's mix."""

import math
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real

import numpy as np

from nativelang.core.errors import InputError, suggest
from nativelang.core.labels import normalise_label


def positions(names: Iterable[str], labels: Sequence[str]) -> list[int]:
    """Where some L1s stand among a model's. They may be codes, in any case, or one string with commas."""
    folded = {normalise_label(label).casefold(): number for number, label in enumerate(labels)}
    found = []
    for name in names.split(",") if isinstance(names, str) else names:
        if name in labels:
            found.append(labels.index(name))
        elif (key := normalise_label(str(name)).casefold()) in folded:
            found.append(folded[key])
        else:
            raise InputError(f"The model does not know the L1 {name!r}. {suggest(str(name), labels)}")
    return found


def check_shares(given: Mapping[str, float], what: str) -> None:
    for name, share in given.items():
        if not (isinstance(share, Real) and math.isfinite(share) and share >= 0):
            raise InputError(f"{what} of {name} cannot be {share}. Give a number of 0 or more.")


def label_weights(
    given: Mapping[str, float], labels: Sequence[str], what: str, allowed: np.ndarray | None = None
) -> np.ndarray:
    """A weight per L1. The `allowed` L1s that are not given share what is left of 1, if anything is."""
    check_shares(given, what)
    named = positions(given, labels)
    if len(set(named)) < len(named):
        raise InputError(f"{what} names an L1 twice. Give each one once.")
    allowed = np.ones(len(labels), dtype=bool) if allowed is None else allowed
    weights, others = np.zeros(len(labels)), allowed.copy()
    weights[named], others[named] = list(given.values()), False
    # 0.7 + 0.2 + 0.1 falls short of 1 by a rounding error, which is no share.
    if others.any() and weights.sum() < 1 - 1e-9:
        weights[others] = (1 - weights.sum()) / others.sum()
    if not weights[allowed].any():
        raise InputError(f"{what} leaves no L1 possible. Give at least one a share above 0.")
    return weights * allowed
