"""Whether the L1 goes together with something else, such as the prompt, beyond chance."""

from collections.abc import Sequence

import numpy as np

from nativelang.core.author_splits import number_groups

NOTABLE = 0.15  # Cramér's V
_SHUFFLES = 200


def _phi_squared(labels: np.ndarray, values: np.ndarray) -> float:
    """The chi-square statistic over the number of pairs, from the filled cells alone."""
    by_label, by_value = np.bincount(labels), np.bincount(values)
    cells, counts = np.unique(labels * len(by_value) + values, return_counts=True)
    return float((counts**2 / (by_label[cells // len(by_value)] * by_value[cells % len(by_value)])).sum() - 1)


def confounding(pairs: Sequence[tuple[str, str]]) -> float | None:
    """Cramér's V of independent (L1, value) pairs, if it is notable and no shuffle of them reaches it."""
    labels, values = number_groups(label for label, _ in pairs), number_groups(value for _, value in pairs)
    total, sizes = len(pairs), (len(np.unique(labels)), len(np.unique(values)))
    if min(sizes) < 2 or max(sizes) >= total:
        return None
    observed = _phi_squared(labels, values)
    # Bergsma's correction, without which any table with many prompts would look confounded.
    excess = max(0.0, observed - (sizes[0] - 1) * (sizes[1] - 1) / (total - 1))
    strength = (excess / (min(size - (size - 1) ** 2 / (total - 1) for size in sizes) - 1)) ** 0.5
    # Shuffling, because the chi-square test raises false alarms where L1s or prompts are rare.
    random = np.random.default_rng(0)
    chance = (_phi_squared(random.permutation(labels), values) for _ in range(_SHUFFLES))
    return (
        strength if strength >= NOTABLE and all(shuffled < observed - 1e-9 for shuffled in chance) else None
    )
