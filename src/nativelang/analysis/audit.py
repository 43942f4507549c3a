"""What in a data set could spoil a result. Findings hold ids and names, and never any text."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nativelang.analysis.audit_labels import FAULTS, LabelCheck, judge_labels
from nativelang.analysis.context import Context, association, context_columns, further_cells, with_all_columns
from nativelang.core.documents import CONTEXT_FIELDS, Documents, batches, column, text_key
from nativelang.core.labels import COUNTRIES, LANGUAGES
from nativelang.core.progress import track
from nativelang.dataset_scripts.load import asked_splits
from nativelang.dataset_scripts.locations import folder_parts, locate
from nativelang.dataset_scripts.options import DataOptions
from nativelang.dataset_scripts.prepare.labelling import DROP
from nativelang.dataset_scripts.prepare.pipeline import prepare
from nativelang.dataset_scripts.prepare.steps import listed
from nativelang.splits.copies import FINE, find_copies
from nativelang.splits.protocols import SIDES, WHOLE

_NOTABLE = 0.15  # Cramér's V
_EMPTY = text_key("")
_EXAMPLES = 5
_FEW_AUTHORS = 10
_MOST_FILES = 12  # more are shards, and a finding for each pair of them would bury the rest
_QUICK_TEXTS, _QUICK_BYTES = 5000, 10_000_000


@dataclass(frozen=True)
class Finding:
    kind: str
    count: int
    message: str
    examples: tuple[str, ...] = ()
    files: tuple[str, ...] = ()  # of a finding about labels, all those that hold them


@dataclass(frozen=True)
class Audit:
    counts: dict[str, dict[str, dict[str, int | None]]]  # part, then L1, then "texts" or "authors"
    findings: list[Finding]
    labels: list[LabelCheck]


class _Row(NamedTuple):
    part: str
    name: str  # the id, with its part if there are several
    label: str | None
    author: str | None
    key: bytes  # equal for texts that differ only in case and spacing
    exact: int  # equal for texts that differ only in the spaces at their ends


def _found(kind: str, items: Iterable[str], message: str, files: tuple[str, ...] = ()) -> Iterator[Finding]:
    """A finding if there are any items. `message` follows their count."""
    if items := list(items):
        yield Finding(kind, len(items), f"{len(items):,} {message}", tuple(items[:_EXAMPLES]), files)


def _counts(rows: Iterable[_Row]) -> dict[str, dict[str, int | None]]:
    by_label = defaultdict(list)
    for row in rows:
        if row.label:
            by_label[row.label].append(row.author)
    return {
        label: {"texts": len(authors), "authors": len(set(filter(None, authors))) or None}
        for label, authors in sorted(by_label.items(), key=lambda item: (-len(item[1]), item[0]))
    }


def _gaps(rows: list[_Row]) -> Iterator[Finding]:
    yield from _found("empty_texts", (row.name for row in rows if row.key == _EMPTY), "text(s) are empty.")
    yield from _found("no_label", (row.name for row in rows if not row.label), "text(s) have no L1.")
    yield from _found(
        "no_author",
        (row.name for row in rows if not row.author),
        "text(s) have no author, so no split can keep their writers apart. See --author-column.",
    )
    sizes = Counter(label for label, _ in {(row.label, row.author or row.key) for row in rows} if label)
    yield from _found(
        "rare_labels",
        (f"{label} ({size})" for label, size in sorted(sizes.items()) if size < _FEW_AUTHORS),
        f"L1(s) have fewer than {_FEW_AUTHORS} writers, too few to measure. See --min-authors.",
    )


def _odd_labels(checks: list[LabelCheck]) -> Iterator[Finding]:
    every = {file for check in checks for file in check.files}
    for kind, words in FAULTS.items():
        if not (odd := [check for check in checks if check.fault == kind]):
            continue
        counts = Counter(file for check in odd for file in check.files.elements())
        files = tuple(file for file, _ in counts.most_common())
        if len(every) > 1:
            words += f" They are in {len(files):,} of {len(every):,} files: {listed(files)}."
        names = [listed([one.label]) + ("" if one.becomes == DROP else f" ~ {one.becomes}") for one in odd]
        yield from _found(kind, names, f"label(s) {words} See audit --save-labels.", files)


def _copies(rows: list[_Row], parts: list[str]) -> Iterator[Finding]:
    by_text = defaultdict(list)
    for row in rows:
        by_text[row.key].append(row)
    groups = [group for key, group in by_text.items() if len(group) > 1 and key != _EMPTY]
    yield from _found(
        "exact_duplicates",
        (f"{group[0].name} = {copy.name}" for group in groups for copy in group[1:]),
        "text(s) repeat another, apart from case and spacing.",
    )
    yield from _found(
        "conflicting_duplicates",
        (group[0].name for group in groups if len({row.label for row in group if row.label}) > 1),
        "text(s) appear under two or more L1s.",
    )
    for first, second in combinations(parts, 2):
        same: dict[int, str] = {}
        alike = []
        for group in groups:
            here, there = (
                {row.exact: row.name for row in group if row.part == part} for part in (first, second)
            )
            both = {exact: f"{here[exact]} = {there[exact]}" for exact in here if exact in there}
            same |= both
            if here and there and not both:
                alike.append(f"{min(here.values())} ~ {min(there.values())}")
        yield from _found("shared_texts", same.values(), f"text(s) are in both {first} and {second}.")
        message = f"other text(s) are in both {first} and {second}, if case and spacing are ignored."
        yield from _found("shared_texts_respaced", alike, message)


def _near_copies(rows: list[_Row], traces: list[str]) -> Iterator[Finding]:
    distinct = sorted({row.key: number for number, row in reversed(list(enumerate(rows)))}.values())
    copies = sorted(find_copies([traces[number] for number in distinct]), reverse=True)
    originals = {distinct[later]: distinct[earlier] for earlier, later in copies}
    pairs = [(rows[earlier], rows[later]) for later, earlier in sorted(originals.items())]
    across = sum(first.part != second.part for first, second in pairs)
    message = "text(s) nearly repeat another, as a second draft or an excerpt does."
    message += f" {across:,} of them are in another split or file than that one." if across else ""
    yield from _found("near_duplicates", (f"{a.name} ~ {b.name}" for a, b in pairs), message)


def _authors(rows: list[_Row], parts: list[str]) -> Iterator[Finding]:
    labels, members = defaultdict(set), defaultdict(set)
    for row in rows:
        if row.author:
            members[row.part].add(row.author)
            labels[row.author].update([row.label] if row.label else [])
    for first, second in combinations(parts, 2):
        shared = sorted(members[first] & members[second])
        yield from _found("shared_authors", shared, f"author(s) are in both {first} and {second}.")
    mixed = (f"{author} ({', '.join(sorted(held))})" for author, held in labels.items() if len(held) > 1)
    yield from _found("authors_with_two_labels", mixed, "author(s) have two or more L1s.")


def _confounds(rows: list[_Row], columns: list[Context]) -> Iterator[Finding]:
    # One text per writer, drawn by its digest: a writer's texts are not independent evidence.
    order = sorted(range(len(rows)), key=lambda at: (rows[at].key, rows[at].author or ""))
    writers = len({row.author or row.key for row in rows})
    for one in columns:
        if one.name not in CONTEXT_FIELDS and (not one.has_few_values(writers) or one.names_origins):
            continue
        cells = ((rows[at], one.cells[at]) for at in order)
        pairs = {row.author or row.key: (row.label, cell) for row, cell in cells if row.label and cell}
        found = association(list(pairs.values()))
        if found.strength >= _NOTABLE and not found.chance:
            message = (
                f"L1 is confounded with {one.name} (Cramér's V {found.strength:.2f} over {len(pairs):,} "
                f"writers), so a model may learn the {one.name} instead."
            )
            yield Finding(f"confounded_{one.name}", len(pairs), message, found.examples)


@cache
def _own_names(label: str) -> re.Pattern:
    names = [label, *(name for country in COUNTRIES if country.language == label for name in country.names)]
    return re.compile(rf"\b(?:{'|'.join(re.escape(name.casefold()) for name in names)})s?\b")


def _mentions(rows: list[_Row], texts: Iterable[str]) -> Iterator[Finding]:
    # Learners of every L1 write "English", so there it says nothing.
    naming = [
        row.name
        for row, text in zip(rows, texts, strict=True)
        if row.label and row.label in LANGUAGES and row.label != "English"
        if _own_names(row.label).search(text.casefold())
    ]
    share = len(naming) / max(len(rows), 1)
    message = f"text(s) ({share:.1%}) name their writer's own language or country, which gives the L1 away."
    yield from _found("names_own_origin", naming, message)


def audit(parts: Mapping[str, Documents], files: Mapping[str, Counter[str]] | None = None) -> Audit:
    """Count and check documents. Each part is a split or a file, and is compared with the others.

    `files` counts the texts of each label by the file that holds them.
    """

    def cells(name: str) -> list:
        return [cell for documents in parts.values() for cell in column(documents, name)]

    def texts(task: str) -> Iterable[str]:
        every = (text for documents in parts.values() for batch in batches(documents) for text in batch)
        return track(every, task, len(part_of_row))

    part_of_row = [name for name, documents in parts.items() for _ in range(len(documents))]
    names = cells("id")
    if len(parts) > 1:
        names = [f"{part} {name}" for part, name in zip(part_of_row, names, strict=True)]
    about = zip(part_of_row, names, cells("label"), cells("author"), strict=True)
    rows = [
        _Row(*known, text_key(text), hash(text.strip()))
        for known, text in zip(about, texts("Comparing texts"), strict=True)
    ]
    sizes = Counter(row.label for row in rows if row.label)
    checks = judge_labels(
        {label: (files or {}).get(label) or Counter(data=size) for label, size in sizes.items()}
    )
    findings = [
        *_copies(rows, list(parts)),
        *_near_copies(rows, [trace for documents in parts.values() for trace in FINE.traces(documents)]),
        *_authors(rows, list(parts)),
        *_odd_labels(checks),
        *_confounds(rows, context_columns(parts.values())),
        *_mentions(rows, texts("Finding places")),
        *_gaps(rows),
    ]
    counts = {name: _counts(row for row in rows if row.part == name) for name in parts}
    return Audit(counts, findings, checks)


def audit_warnings(documents: Documents) -> list[str]:
    """The findings as sentences, for a report. Large data is judged by a sample, in a few seconds."""
    bytes_each = documents.data.nbytes / max(documents.data.num_rows, 1)
    size = max(2, min(_QUICK_TEXTS, int(_QUICK_BYTES / max(bytes_each, 1))))
    if len(documents) <= size:
        return [finding.message for finding in audit({"data": documents}).findings]
    sample = documents.select(np.sort(np.random.default_rng(0).choice(len(documents), size, replace=False)))
    findings = [finding for finding in audit({"data": sample}).findings if finding.kind != "rare_labels"]
    return [f"In a sample of {size:,} texts: {finding.message}" for finding in findings]


def _files(source: str) -> list[str]:
    place = locate(source)
    path = place.path if place.kind in ("plain", "parts") else None
    parts = folder_parts(path) if path and path.is_dir() else []
    return list(map(str, parts)) if 0 < len(parts) <= _MOST_FILES else [source]


def audit_data(sources: Sequence[str], options: DataOptions) -> Audit:
    """Audit DATA arguments. Each file and each split is a part."""
    files = list(dict.fromkeys(file for source in sources for file in _files(source)))
    short = [Path(file).name if Path(file).exists() else file for file in files]
    names = short if len(set(short)) == len(short) and all(short) else files
    # Empty texts stay, so that they are among the findings.
    options = replace(options, min_words=0) if options.min_words == 1 else options
    # Texts are compared as they were delivered, unless the user names a preset that changes more.
    options = replace(options, cleaning="none") if options.cleaning == "default" else options
    prepared = prepare(files, with_all_columns(options), labelled=False)
    asked, parts = asked_splits(options), {}
    for number, name in enumerate(names):
        for split, side in {"": WHOLE, **SIDES}.items():
            mask = (prepared.origin == number) & (prepared.sides == side)
            if mask.any() and (not asked or not split or split in asked):
                parts[split if split and len(names) == 1 else f"{name} {split}".strip()] = prepared.take(mask)
    labels, holding = column(prepared.documents, "label"), defaultdict[str, Counter[str]](Counter)
    for label, number, row in zip(labels, prepared.origin, further_cells(prepared.documents), strict=True):
        holding[label][f"{names[number]}/{row['table']}".rstrip("/")] += 1
    return audit(parts, holding)
