"""Find the types of error that each L1's writers make more or less often than comparable other writers."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from nativelang.analysis.error_annotations import Annotated, Edit, plain_name
from nativelang.analysis.report import EXAMPLES, FORMAT_VERSION, Row, in_context, write_report
from nativelang.analysis.statistics import LEAST_RATIO, matched_rates, q_values, rank_tests
from nativelang.analysis.writers import Contrast, Findings, MarkerOptions, Writer, contrast_writers, rates_of
from nativelang.core.documents import column
from nativelang.core.errors import InputError
from nativelang.storage.files import new_folder, write_json

# errors.json is a bare list, so the format version and the settings stand in a file of their own.
ABOUT = "errors-about.json"

# A writer's errors by their code, each after the id of its text.
Marked = dict[str, list[tuple[str, Edit]]]


@dataclass(frozen=True)
class Correction:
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
        # Prefer a writer who is not yet quoted, and a passage that is not all in capitals.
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


def _errors_of(writer: Writer, annotated: Annotated, ids: Sequence[str]) -> Marked:
    errors: Marked = defaultdict(list)
    for row in writer.texts:
        for edit in annotated.edits[ids[row]]:
            errors[edit.code].append((ids[row], edit))
    return errors


def find_profiles(annotated: Annotated, options: MarkerOptions) -> Profiles:
    contrast, ids = _contrast(annotated, options), column(annotated.documents, "id")
    marked = [_errors_of(writer, annotated, ids) for writer in contrast.writers]
    counts = [{code: len(edits) for code, edits in errors.items()} for errors in marked]
    codes, rates = rates_of(counts, contrast.writers, options.min_writers)
    if not codes:
        raise InputError(
            f"No type of error is marked for {options.min_writers} writers. "
            "Add texts, or lower --min-writers."
        )
    if rare := ", ".join(map(plain_name, sorted(set().union(*counts) - set(codes)))):
        contrast.findings.warnings.append(f"Too few writers make these errors to test them: {rare}.")

    strata, found, overall = contrast.strata, [], {}
    p, effects = rank_tests(rates, strata, list(contrast.members.values()))
    q = q_values(p, rates.getnnz(axis=0))
    for row, (label, inside) in enumerate(contrast.members.items()):
        if np.isin(strata[inside], strata[~inside]).sum() < 2:  # the contrast has warned of it
            continue
        own = [marked[writer] for writer in np.flatnonzero(inside)]
        means, other_means, rate_factors, ratio_factors = matched_rates(rates.toarray(), strata, inside)
        overall[label] = float(means.sum()), float(other_means.sum())
        for at in np.argsort(q[row], kind="stable"):
            code, rate, other_rate = codes[at], float(means[at]), float(other_means[at])
            ratio = rate / other_rate if other_rate else None
            significant = q[row, at] <= options.fdr
            error_type = ErrorType(
                label,
                code,
                plain_name(code),
                count=sum(len(errors.get(code, ())) for errors in own),
                writers=sum(code in errors for errors in own),
                rate=rate,
                rate_interval=_around(rate, rate_factors[at]),
                other_rate=other_rate,
                ratio=ratio,
                ratio_interval=_around(ratio, ratio_factors[at]) if ratio else None,
                p=float(p[row, at]),
                q=float(q[row, at]),
                direction=_direction(rate, other_rate, effects[row, at]) if significant else None,
                examples=_corrections(own, code),
            )
            found.append(error_type)
    total = sum(sum(by_code.values()) for by_code in counts)
    return Profiles(**vars(contrast.findings), found=found, overall=overall, errors=total, types=len(codes))


def _workbook_row(error: ErrorType) -> Row:
    row: Row = {
        "L1": error.label,
        "error": error.name,
        "code": error.code,
        "against the others": error.direction,
    }
    row |= {"count": error.count, "writers": error.writers, "per 1,000 words": error.rate}
    row["rate from"], row["rate to"] = error.rate_interval or (None, None)
    row |= {"others per 1,000": error.other_rate, "ratio": error.ratio}
    row["ratio from"], row["ratio to"] = error.ratio_interval or (None, None)
    row |= {"p": error.p, "q": error.q}
    for number, example in enumerate(error.examples, 1):
        for header, words in (("written", example.wrong), ("corrected", example.right)):
            row[f"{header} {number}"] = None if words is None else f"{example.before}«{words}»{example.after}"
    return row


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
    rows = [_workbook_row(error) for error in profiles.found]
    standing_out = [row for row in rows if row["against the others"]]
    sheets = {"What stands out": standing_out, "All types": rows}
    with new_folder(out, overwrite, ABOUT) as folder:
        stored = write_report(profiles, folder / "errors", _reading_notes(profiles), sheets)
        write_json(folder / ABOUT, stored | {"found": len(standing_out)}, FORMAT_VERSION)
        listed = json.dumps(stored["found"], indent=1, ensure_ascii=False)
        (folder / "errors.json").write_text(listed + "\n", "utf-8")
