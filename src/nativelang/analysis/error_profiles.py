"""Find the types of error that each L1's writers make most, and more or less often than comparable others."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import compress, groupby
from pathlib import Path
from typing import NamedTuple

from sentencex import get_sentence_boundaries

from nativelang.analysis import say
from nativelang.analysis.error_annotations import Annotated, Edit
from nativelang.analysis.options import MarkerOptions
from nativelang.analysis.report import EXAMPLES, FORMAT_VERSION, Row, figure_cells, write_report
from nativelang.analysis.writers import Difference, Findings, contrast_writers, rates_of
from nativelang.core import InputError, column
from nativelang.core.word_lists import read_sections
from nativelang.storage.files import new_folder, write_json

# errors.json is a bare list, so the format version and the settings stand in a file of their own.
ABOUT = "errors-about.json"

_BEST_LENGTH = 12  # words of an example
_MOST_TRIED = 20  # sentences, to find an example of one correction


class Part(NamedTuple):
    """A stretch of a sentence. Where it has no error, its two versions are equal."""

    written: str
    corrected: str | None  # None if an error was marked and not corrected
    is_example: bool = False  # whether it has the error that the sentence is quoted for


@dataclass(frozen=True)
class Correction:
    wrong: str
    right: str | None
    writers: int  # of the L1, who needed this same correction
    before: str  # from the start of the sentence, as it was written
    after: str
    id: str
    parts: list[Part]  # the whole sentence, with all its corrections
    complete: bool  # whether every error that is marked in the sentence has a correction


@dataclass
class ErrorType(Difference):
    code: str
    name: str
    count: int
    examples: list[Correction]


@dataclass(frozen=True)
class Profiles(Findings):
    found: list[ErrorType]  # by L1, and then with the surest difference first
    errors: int
    types: int


class _Marked(NamedTuple):
    id: str  # of the text
    edit: Edit
    beside: list[Edit]  # all those of its passage


def _plain_names() -> dict[str, str]:
    """Each error code of the known schemes in plain words."""
    faults, cambridge, errant, names = (
        dict(line.split(" ", 1) for line in section.strip().splitlines())
        for section in read_sections("error_codes").values()
    )
    endings = {"": "word or phrase"} | cambridge | {f":{code}": word for code, word in errant.items()}
    return {start + end: faults[start].format(endings[end]) for start in faults for end in endings} | names


def _sentence(edit: Edit, edits: Sequence[Edit]) -> tuple[int, int]:
    """The start and end of an edit's sentence. A full stop that was corrected ends none."""
    text = edit.passage
    starts = [sentence["start_index"] for sentence in get_sentence_boundaries("en", text)]
    starts = [at for at in starts if all(at <= one.start or text[one.end : at].strip() for one in edits)]
    first = max((at for at in starts if at <= edit.start), default=0)
    return first, min((at for at in starts if at > edit.start), default=len(text) + 2)


def _spaced(edit: Edit) -> str | None:
    """The correction, with a space wherever it would run into the next word or the one before."""
    text, right = edit.passage, edit.right
    before, after = text[edit.start - 1 : edit.start], text[edit.start + len(edit.wrong) :][:1]
    if right and before.isalnum() and right[0].isalnum() and not edit.wrong[:1].isalnum():
        right = f" {right}"
    return f"{right} " if right and after.strip(" \n.,;:!?") and not edit.wrong[-1:].isalnum() else right


def _correction(id: str, edit: Edit, beside: Sequence[Edit], writers: int) -> Correction:
    text, (first, last) = edit.passage, _sentence(edit, beside)
    edits = [one for one in beside if first <= one.start < last and not one.covered]
    parts, at = [], first
    for one in sorted(edits, key=lambda one: (one.start, one.end > one.start, -one.end)):
        if one.start >= at and (one.right is not None or one is edit):
            is_example = one is edit or (edit.covered and one.start <= edit.start and edit.end <= one.end)
            between = text[at : one.start]
            parts += [Part(between, between), Part(one.wrong, _spaced(one), is_example)]
            at = one.start + len(one.wrong)
    parts.append(Part(rest := text[at:last].rstrip(), rest))
    before, after = text[first : edit.start], text[edit.start + len(edit.wrong) : last].rstrip()
    complete = all(one.right is not None for one in edits)
    return Correction(edit.wrong, edit.right, writers, before, after, id, parts, complete)


def _awkwardness(example: Correction) -> tuple:
    """A lesson needs a whole sentence of some length, with few other errors."""
    text = example.before + example.wrong + example.after
    is_fragment = not text.endswith((".", "?", "!")) or text.isupper()
    changed = sum(1 + len(part.written.split()) for part in example.parts if part.written != part.corrected)
    return not example.complete, is_fragment, abs(len(text.split()) - _BEST_LENGTH) + 3 * changed


def _examples(marked: Sequence[Sequence[_Marked]]) -> list[Correction]:
    """From each writer's errors of one type, the corrections that most of them needed."""
    needed: dict[tuple, dict[int, _Marked]] = defaultdict(dict)
    for writer, errors in enumerate(marked):
        for one in errors:
            needed[one.edit.wrong.strip().lower(), one.edit.right and one.edit.right.lower()][writer] = one
    commonest = sorted(needed, key=lambda pair: (pair[1] is None, -len(needed[pair])))[: 2 * EXAMPLES]
    choices = ([*needed[pair].values()] for pair in commonest)
    best = [
        min((_correction(*one, len(own)) for one in own[:_MOST_TRIED]), key=_awkwardness) for own in choices
    ]
    return sorted(best, key=lambda example: _awkwardness(example)[:2])[:EXAMPLES]


def _errors_of(ids: Sequence[str], annotated: Annotated) -> dict[str, list[_Marked]]:
    errors = defaultdict(list)
    for text in ids:
        for _, group in groupby(annotated.edits[text], lambda edit: id(edit.passage)):
            for edit in (beside := list(group)):
                errors[edit.code].append(_Marked(text, edit, beside))
    return errors


def find_profiles(annotated: Annotated, options: MarkerOptions) -> Profiles:
    ids, levels = (column(annotated.documents, name) for name in ("id", "proficiency"))
    if any(levels):
        options = replace(options, within=("proficiency", *options.within))
    contrast = contrast_writers(annotated.documents, options, keep_copies=annotated.by_sentence)
    if unknown := levels.count(None):
        contrast.findings.warnings.append(say("no_proficiency", count=unknown, total=len(levels)))
    marked = [_errors_of([ids[row] for row in writer.texts], annotated) for writer in contrast.writers]
    counts = [Counter({code: len(edits) for code, edits in errors.items()}) for errors in marked]
    codes, rates = rates_of(counts, contrast.writers, options.min_writers)
    if not codes:
        raise InputError(say("too_few_errors", least=options.min_writers))
    names = _plain_names()
    if rare := ", ".join(names.get(code, code) for code in sorted(set().union(*counts) - set(codes))):
        contrast.findings.warnings.append(say("rare_errors", names=rare))
    found = []
    for at, difference in contrast.differences(rates, ("more", "less"), lambda label, at: True):
        code, members = codes[at], contrast.sides[difference.label].members
        own = [errors[code] for errors in compress(marked, members)]
        about = {"code": code, "name": names.get(code, code), "count": sum(map(len, own))}
        found.append(ErrorType(**vars(difference), **about, examples=_examples(own)))
    total = sum(own.total() for own in counts)
    return Profiles(**vars(contrast.findings), found=found, errors=total, types=len(codes))


def _workbook_row(error: ErrorType) -> Row:
    row = {"L1": error.label, "error": error.name, "code": error.code, "count": error.count}
    row |= figure_cells(error)
    for number, example in enumerate(error.examples, 1):
        row[f"written {number}"] = f"{example.before}«{example.wrong}»{example.after}"
        if example.right is not None:
            parts = (right if right == wrong else f"«{right}»" for wrong, right, _ in example.parts)
            row[f"corrected {number}"] = "".join(parts)
    return row


def write_profiles(profiles: Profiles, out: Path, overwrite: bool = False) -> None:
    rows, stored = [_workbook_row(error) for error in profiles.found], asdict(profiles)
    sheets = {"What stands out": [row for row in rows if row["direction"]], "All types": rows}
    with new_folder(out, overwrite, ABOUT) as folder:
        licence = write_report(profiles, folder / "errors", sheets)
        about = stored | {"found": len(sheets["What stands out"]), "licence": licence}
        write_json(folder / ABOUT, about, FORMAT_VERSION)
        listed = json.dumps(stored["found"], indent=1, ensure_ascii=False)
        (folder / "errors.json").write_text(listed + "\n", "utf-8")
