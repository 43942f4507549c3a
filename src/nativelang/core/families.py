"""Which L1s are relatives."""

from collections.abc import Sequence

import numpy as np

from nativelang.core.text.lists import read_sections

_FAMILY = {name: family for family, names in read_sections("families").items() for name in names.split()}


def family_of(label: str) -> str:
    """A label with no listed relatives is a family of its own."""
    return _FAMILY.get(label, label)


def number_families(labels: Sequence[str]) -> tuple[list[str], np.ndarray]:
    """The families of these L1s, and each L1's place among them."""
    names, places = np.unique([*map(family_of, labels)], return_inverse=True)
    return names.tolist(), places
