"""The options of `markers` and `errors`. They stand apart so that `--help` need not import SciPy."""

from dataclasses import dataclass

from nativelang.core import InputError
from nativelang.core.options import option


@dataclass(frozen=True)
class MarkerOptions:
    fdr: float = option(0.05, "the false discovery rate")
    min_writers: int = option(5, "writers that a feature, a type of error or an L1 needs to be tested", low=2)
    within: tuple[str, ...] = option((), "adjust for this column, even if it does not seem to go with the L1")
    ignore: tuple[str, ...] = option((), "do not adjust for this column, even if it goes with the L1")
    reference: tuple[str, ...] = option((), "compare each L1 with these L1s, and not with all the others")

    def __post_init__(self) -> None:
        if not 0 < self.fdr <= 0.5:
            raise InputError(f"--fdr cannot be {self.fdr:g}. Give a share up to 0.5, such as 0.05.")
