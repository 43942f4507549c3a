"""The options of `markers` and `errors`. They stand apart so that `--help` need not import SciPy."""

from collections.abc import Sequence
from dataclasses import dataclass

from nativelang.core.errors import InputError
from nativelang.core.options import option


@dataclass(frozen=True)
class MarkerOptions:
    fdr: float = option(0.05, "the false discovery rate")
    min_writers: int = option(5, "writers that a feature, a type of error or an L1 needs to be tested", low=1)
    within: tuple[str, ...] = option(
        (), "compare only writers who share this field or column, such as prompt"
    )
    domain_columns: Sequence[str] = ()  # the user's own columns that the field `domain` was read from

    def __post_init__(self) -> None:
        if not 0 < self.fdr <= 0.5:
            raise InputError(f"--fdr cannot be {self.fdr:g}. Give a share up to 0.5, such as 0.05.")
        if self.min_writers < 2:
            raise InputError("--min-writers cannot be 1, as one writer shows no L1's habit. Give 2 or more.")

    def name_of(self, field: str) -> str:
        return " and ".join(self.domain_columns) if field == "domain" and self.domain_columns else field

    @property
    def matched_on(self) -> str:
        return " and ".join(["amount of text", *map(self.name_of, self.within)])
