"""Find the types of error that each L1's writers make more or less often than comparable other writers."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.sparse import csc_matrix

from nativelang.analysis.error_annotations import Annotated, Edit
from nativelang.analysis.error_names import plain_name
from nativelang.analysis.marker_report import Report, write_report
from nativelang.analysis.markers import EXAMPLES, LEAST_RATIO, in_context
from nativelang.analysis.statistics import matched_rates, q_values, rank_tests
from nativelang.analysis.writers import Contrast, Findings, MarkerOptions, contrast_writers
from nativelang.core.documents import column
from nativelang.core.errors import InputError
from nativelang.prediction.workbook import Column
from nativelang.storage.files import new_folder

# A writer's errors by their code, each after the id of its text.
Marked = dict[str, list[tuple[str, Edit]]]


class Correction(NamedTuple):
    wrong: str
    right: str | None
    writers: int  # of the L1, who needed this same correction
    before: str
    after: str
    id: str


@dataclass(frozen=True)
class ErrorType:
    """One type of error, among the writers of one L1."""

    label: str
    code: str
    name: str
    count: int
    writers: int  # who make it at all
    # Errors per 1,000 words, as the mean over writers. A figure that would divide by zero is None.
    rate: float
    rate_interval: tuple[float, float] | None
    other_rate: float
    ratio: float | None
    ratio_interval: tuple[float, float] | None
    p: float
    q: float
    direction: Literal["more", "less"] | None  # None unless it stands out from chance
    examples: list[Correction]


@dataclass(frozen=True)
class Profiles(Findings):
    found: list[ErrorType]  # by L1, and then with the surest difference first
    overall: dict[str, tuple[float, float]]  # each L1's rate of all the tested types, and the others'
    errors: int
    types: int


def _corrections(marked: Sequence[Marked], code: str) -> list[Correction]:
    """The corrections that most writers needed, each in one writer's sentence."""
    needed: dict[tuple, dict[int, tuple[str, Edit]]] = defaultdict(dict)
    for writer, errors in enumerate(marked):
        for id, edit in errors.get(code, ()):
            wrong = edit.passage[edit.start : edit.end].strip().lower()
            needed[wrong, edit.right and edit.right.strip().lower()][writer] = id, edit
    corrections, quoted = [], set()
    for pair in sorted(needed, key=lambda pair: (pair[1] is None, -len(needed[pair])))[:EXAMPLES]:
        # A new writer if there is one, and one who was not shouting.
        writer = min(needed[pair], key=lambda one: (one in quoted, needed[pair][one][1].passage.isupper()))
        quoted.add(writer)
        id, edit = needed[pair][writer]
        before, wrong, after = in_context(edit.passage, edit.start, edit.end)
        after = wrong[len(wrong.rstrip()) :] + after
        corrections.append(Correction(wrong.rstrip(), edit.right, len(needed[pair]), before, after, id))
    return corrections


def _around(value: float, factor: float) -> tuple[float, float] | None:
    return (float(value / factor), float(value * factor)) if np.isfinite(factor) else None


def _direction(rate: float, other_rate: float, effect: float) -> Literal["more", "less"] | None:
    """The ranks and the means must agree."""
    if effect > 0 and rate > LEAST_RATIO * other_rate:
        return "more"
    return "less" if effect < 0 and other_rate > LEAST_RATIO * rate else None


def _contrast(annotated: Annotated, options: MarkerOptions) -> Contrast:
    """Writers are matched on proficiency wherever the data gives it."""
    levels = column(annotated.documents, "proficiency")
    if any(levels):
        options = replace(options, within=tuple(dict.fromkeys(["proficiency", *options.within])))
    contrast = contrast_writers(annotated.documents, options, keep_copies=annotated.by_sentence)
    if unknown := levels.count(None):
        contrast.findings.warnings.append(
            f"{unknown:,} of the {len(levels):,} texts have no proficiency, so it is not allowed for among "
            "them. An L1 whose writers are weaker will seem prone to every error."
        )
    return contrast


def count_errors(
    annotated: Annotated, contrast: Contrast, min_writers: int
) -> tuple[list[Marked], list[str], np.ndarray]:
    """Each writer's errors, the codes that enough writers have, and the rates [writers, codes]."""
    ids, marked = column(annotated.documents, "id"), []
    for writer in contrast.writers:
        errors: Marked = defaultdict(list)
        for row in writer.texts:
            for edit in annotated.edits[ids[row]]:
                errors[edit.code].append((ids[row], edit))
        marked.append(errors)
    users = Counter(code for errors in marked for code in errors)
    if not (codes := sorted(code for code, count in users.items() if count >= min_writers)):
        raise InputError(
            f"No type of error is marked for {min_writers} writers. Add texts, or lower --min-writers."
        )
    if rare := ", ".join(map(plain_name, sorted(users.keys() - codes))):
        contrast.findings.warnings.append(f"Too few writers make these errors to test them: {rare}.")
    counts = np.array([[len(errors.get(code, ())) for code in codes] for errors in marked])
    return marked, codes, 1000 * counts / np.array([[writer.words] for writer in contrast.writers])


def find_profiles(annotated: Annotated, options: MarkerOptions) -> Profiles:
    contrast = _contrast(annotated, options)
    marked, codes, rates = count_errors(annotated, contrast, options.min_writers)
    strata, found, overall = contrast.strata, [], {}
    p, effects = rank_tests(csc_matrix(rates), strata, list(contrast.members.values()))
    q = q_values(p, np.count_nonzero(rates, axis=0))
    for row, (label, inside) in enumerate(contrast.members.items()):
        if np.isin(strata[inside], strata[~inside]).sum() < 2:  # the contrast has warned of it
            continue
        own = [marked[writer] for writer in np.flatnonzero(inside)]
        figures = np.transpose(matched_rates(rates, strata, inside)).tolist()
        overall[label] = sum(one[0] for one in figures), sum(one[1] for one in figures)
        for at in np.argsort(q[row], kind="stable"):
            code, (rate, other_rate, rate_factor, ratio_factor) = codes[at], figures[at]
            ratio = rate / other_rate if other_rate else None
            error_type = ErrorType(
                label,
                code,
                plain_name(code),
                count=sum(len(errors.get(code, ())) for errors in own),
                writers=sum(code in errors for errors in own),
                rate=rate,
                rate_interval=_around(rate, rate_factor),
                other_rate=other_rate,
                ratio=ratio,
                ratio_interval=_around(ratio, ratio_factor) if ratio else None,
                p=float(p[row, at]),
                q=float(q[row, at]),
                direction=_direction(rate, other_rate, effects[row, at])
                if q[row, at] <= options.fdr
                else None,
                examples=_corrections(own, code),
            )
            found.append(error_type)
    total = sum(len(edits) for errors in marked for edits in errors.values())
    return Profiles(**vars(contrast.findings), found=found, overall=overall, errors=total, types=len(codes))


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
