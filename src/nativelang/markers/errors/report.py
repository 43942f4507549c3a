"""The error profiles as a page to read, a workbook to sort and filter, and JSON."""

import json
from pathlib import Path
from typing import Any

from nativelang.core.storage.files import new_folder
from nativelang.markers.errors.profiles import ErrorType, Profiles
from nativelang.markers.folder import Report, write_report
from nativelang.markers.search import EXAMPLES, LEAST_RATIO
from nativelang.prediction.workbook import Column

# errors.json is a bare list, so the format version and the settings stand in a file of their own.
ABOUT = "errors-about.json"

_FIGURES = ("per 1,000 words", "rate from", "rate to", "others per 1,000", "ratio", "ratio from", "ratio to")
_COLUMNS = [
    Column("L1", 14),
    Column("error", 42),
    Column("code", 14),
    Column("against the others", 19),
    Column("count", 8),
    Column("writers", 9),
    *(Column(name, len(name) + 2, "0.00") for name in _FIGURES),
    Column("p", 10, "0.0E+00"),
    Column("q", 10, "0.0E+00"),
    *(
        Column(f"{name} {number}", 70)
        for number in range(1, EXAMPLES + 1)
        for name in ("written", "corrected")
    ),
]


def _cells(error: ErrorType) -> list[Any]:
    cells: list[Any] = [error.label, error.name, error.code, error.direction, error.count, error.writers]
    cells += [error.rate, *(error.rate_interval or (None, None)), error.other_rate]
    cells += [error.ratio, *(error.ratio_interval or (None, None)), error.p, error.q]
    for one in error.examples:
        cells += [
            None if words is None else f"{one.before}«{words}»{one.after}" for words in (one.wrong, one.right)
        ]
    return cells


def _reading_notes(profiles: Profiles) -> list[str]:
    options = profiles.options
    return [
        f"Each L1 is compared with the other writers of this data who match its own in {options.matched_on}. "
        "An error that is less common than among the others may still be common.",
        "A rate is the errors per 1,000 words, as a mean over writers, so a prolific writer counts once. "
        "Beside a figure is its 95% interval, from the spread between writers.",
        f"The {profiles.errors:,} marked errors give {profiles.types:,} types to test for each L1. A type is "
        f"called more or less common if the rates differ by {LEAST_RATIO - 1:.0%} and it passes a correction "
        f"for all those tests, which holds the share of chance findings at {100 * options.fdr:g}%. "
        "The intervals have no such correction.",
        "An error goes with an L1, but need not come from it: tasks and teaching leave their traces too.",
    ]


def write_profiles(profiles: Profiles, out: Path, overwrite: bool = False) -> None:
    sheets = {
        "What stands out": [_cells(error) for error in profiles.found if error.direction],
        "All types": [*map(_cells, profiles.found)],
    }
    rows = [vars(error) | {"examples": [one._asdict() for one in error.examples]} for error in profiles.found]
    report = Report("errors", _reading_notes(profiles), {}, _COLUMNS, sheets)
    with new_folder(out, overwrite, ABOUT) as folder:
        write_report(profiles, report, folder / ABOUT, found=sum(bool(row["direction"]) for row in rows))
        (folder / "errors.json").write_text(json.dumps(rows, indent=1, ensure_ascii=False) + "\n", "utf-8")
