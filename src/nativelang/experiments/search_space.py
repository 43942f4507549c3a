"""Which options `tune` searches, and between which values."""

from collections.abc import Mapping, Sequence
from itertools import combinations, product
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from nativelang.core.errors import InputError
from nativelang.training.plan import Plan

Space = dict[str, BaseDistribution]

# A method is searched over those of these options that it has.
_DEFAULT_RANGES = {
    "learning_rate": "1e-5:1e-3",
    "epochs": "2:8",
    "batch_size": "8,16,32",
    "penalty": "0.01:10",
}


def _distribution(plan: Plan, name: str, text: str) -> BaseDistribution:
    """`A,B,C` is a choice. `LOW:HIGH` is a range, on a log scale if it spans a factor of ten."""
    parts = [part.strip() for part in text.split(":" if ":" in text else ",")]
    values = [getattr(plan.with_options(**{name: part}).method_options, name) for part in parts]
    if ":" not in text:
        # A list, such as a stack's members, stays as typed: neither a study nor --set takes a tuple.
        return CategoricalDistribution(parts if isinstance(values[0], tuple) else values)
    if len(values) != 2 or any(type(value) not in (int, float) for value in values) or values[0] > values[1]:
        raise InputError(f"--range {name}={text} is not a range. Write LOW:HIGH, or choices as A,B,C.")
    low, high = values
    log = low > 0 and high >= 10 * low
    # Epochs may be fractional, but whole bounds ask for whole epochs.
    if isinstance(low, int) or (name == "epochs" and low.is_integer() and high.is_integer()):
        return IntDistribution(int(low), int(high), log=log)
    return FloatDistribution(low, high, log=log)


def _check_together(plan: Plan, space: Space) -> None:
    """Values that exclude each other would stop the study at some late trial, and at every resume."""
    ends = {
        name: own.choices if isinstance(own, CategoricalDistribution) else (own.low, own.high)
        for name, own in space.items()
    }
    for first, second in combinations(space, 2):
        for one, other in product(ends[first], ends[second]):
            plan.with_options(**{first: one, second: other})


def search_space(plan: Plan, ranges: Sequence[str] = ()) -> Space:
    """The default ranges, less the options that the plan fixes, with `KEY=RANGE` settings on top."""
    known = vars(plan.method_options)
    fixed = {name.replace("-", "_") for name in plan.options}
    chosen = {name: text for name, text in _DEFAULT_RANGES.items() if name in known and name not in fixed}
    for setting in ranges:
        name, _, text = setting.partition("=")
        name = name.strip().replace("-", "_")
        if name in fixed:
            raise InputError(f"Option {name} has both --set and --range. Drop one of them.")
        if name == "validation_share":
            raise InputError(
                "Trials can only be compared on the same authors. Drop --range validation_share."
            )
        chosen[name] = text
    if not chosen:
        raise InputError(f"Nothing is left to tune in method {plan.method_name}. Add --range KEY=LOW:HIGH.")
    space = {name: _distribution(plan, name, text) for name, text in chosen.items()}
    _check_together(plan, space)
    return space


def describe_values(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{k}={v:.3g}" if isinstance(v, float) else f"{k}={v}" for k, v in values.items())
