"""What in a data set could spoil a result. Findings hold ids and names, and never any text."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cache
from itertools import chain, combinations, islice
from pathlib import Path

import numpy as np
import pandas as pd

from nativelang.analysis import WORDINGS, say
from nativelang.analysis.context import Context, association, context_columns, further_cells, with_all_columns
from nativelang.core import Documents, InputError, column, labels, track
from nativelang.core.documents import CONTEXT_FIELDS, batches, text_key
from nativelang.dataset_scripts.load import asked_splits
from nativelang.dataset_scripts.locations import folder_parts, locate
from nativelang.dataset_scripts.options import DataOptions
from nativelang.dataset_scripts.prepare.labelling import DROP, KEEP
from nativelang.dataset_scripts.prepare.pipeline import prepare
from nativelang.dataset_scripts.prepare.steps import listed
from nativelang.splits.copies import FINE, find_copies
from nativelang.splits.protocols import SIDES, WHOLE

_NOTABLE = 0.15  # Cramér's V
_EMPTY = text_key("").hex()
_EXAMPLES = 5
_FEW_AUTHORS = 10
_MOST_FILES = 12  # more are shards, and a finding for each pair of them would bury the rest
_MOST_COMPARED = 200  # labels; a column of ids has thousands, and none is worth a search
_QUICK_TEXTS, _QUICK_BYTES = 5000, 10_000_000


@dataclass(frozen=True)
class Finding:
    kind: str
    count: int
    message: str
    examples: tuple[str, ...] = ()
    files: tuple[str, ...] = ()  # of a finding about labels, all those that hold them


@dataclass(frozen=True)
class LabelCheck:
    label: str
    files: Counter[str]  # the number of its texts in each
    fault: str | None
    becomes: str

    def __str__(self) -> str:
        return listed([self.label]) + ("" if self.becomes == DROP else f" ~ {self.becomes}")


@dataclass(frozen=True)
class Audit:
    counts: dict[str, dict[str, dict[str, int | None]]]  # part, then L1, then "texts" or "authors"
    findings: list[Finding]
    labels: list[LabelCheck]


def _finding(kind: str, items: Collection[str], **values: object) -> Finding:
    return Finding(kind, len(items), say(kind, count=len(items), **values), tuple(islice(items, _EXAMPLES)))


@cache
def _own_names(label: str) -> re.Pattern:
    countries = (country.names for country in labels.COUNTRIES if country.language == label)
    names = [label, *chain.from_iterable(countries)]
    return re.compile(rf"\b(?:{'|'.join(re.escape(name.casefold()) for name in names)})s?\b")


def _rows(part: str, documents: Documents, prefix: str) -> pd.DataFrame:
    """What is compared of each text. Its `key` ignores case and spacing, and `exact` only outer spaces."""
    rows = pd.DataFrame({name: column(documents, name) for name in ("id", "label", "author")}, dtype=object)
    texts = track(chain.from_iterable(batches(documents)), "Comparing texts", len(documents))
    keys, exact, telling = [], [], []
    for text, label in zip(texts, rows.label, strict=True):
        keys.append(text_key(text).hex())
        exact.append(hash(text.strip()))
        # Learners of every L1 write "English", so there it says nothing.
        can_tell = label in labels.LANGUAGES and label != "English"
        telling.append(can_tell and bool(_own_names(label).search(text.casefold())))
    rows = rows.assign(part=part, id=prefix + rows.id, key=keys, exact=exact, names_origin=telling)
    return rows.assign(writer=rows.author.where(rows.author.notna(), rows.key))


def _counts(rows: pd.DataFrame) -> dict[str, dict[str, int | None]]:
    by_size = sorted(rows.groupby("label").author, key=lambda group: -len(group[1]))
    return {label: {"texts": len(own), "authors": own.nunique() or None} for label, own in by_size}


def _copies(rows: pd.DataFrame) -> Iterator[Finding]:
    copies = rows[rows.duplicated("key", keep=False) & (rows.key != _EMPTY)]
    groups, is_later = copies.groupby("key", sort=False), copies.duplicated("key")
    originals = groups.id.first()
    yield _finding("exact_duplicates", _pairs(copies.key[is_later].map(originals), "=", copies.id[is_later]))
    yield _finding("conflicting_duplicates", originals[groups.label.nunique() > 1])
    for first, second in combinations(copies.part.unique(), 2):
        here, there = (copies[copies.part == part].drop_duplicates("exact") for part in (first, second))
        same = here.merge(there, on=["key", "exact"])
        alike = here[~here.key.isin(same.key)].merge(there, on="key").drop_duplicates("key")
        for kind, sign, pairs in (("shared_texts", "=", same), ("shared_texts_respaced", "~", alike)):
            yield _finding(kind, _pairs(pairs.id_x, sign, pairs.id_y), first=first, second=second)


def _pairs(firsts: pd.Series, sign: str, seconds: pd.Series) -> list[str]:
    return [f"{first} {sign} {second}" for first, second in zip(firsts, seconds, strict=True)]


def _near_copies(rows: pd.DataFrame, traces: list[str]) -> Finding:
    distinct = rows.drop_duplicates("key")
    pairs = sorted(find_copies([traces[at] for at in distinct.index]), key=lambda pair: pair[::-1])
    copies = pd.DataFrame(pairs, columns=["earlier", "later"], dtype=int).drop_duplicates("later")
    earlier, later = distinct.iloc[copies.earlier], distinct.iloc[copies.later]
    across = np.count_nonzero(earlier.part.to_numpy() != later.part.to_numpy())
    said = say("across", count=across) if across else ""
    return _finding("near_duplicates", _pairs(earlier.id, "~", later.id), across=said)


def _authors(rows: pd.DataFrame) -> Iterator[Finding]:
    members = {part: set(own.dropna()) for part, own in rows.groupby("part", sort=False).author}
    for first, second in combinations(members, 2):
        yield _finding("shared_authors", sorted(members[first] & members[second]), first=first, second=second)
    held = rows[["author", "label"]].dropna().drop_duplicates()
    mixed = held[held.duplicated("author", keep=False)].groupby("author", sort=False).label
    yield _finding("authors_with_two_labels", [f"{name} ({', '.join(sorted(own))})" for name, own in mixed])


def _judge_labels(files: Mapping[str, Counter[str]]) -> list[LabelCheck]:
    """Check each label, commonest first, from the files that hold it."""
    split = {label: language for language, group in labels.varieties(files).items() for label in group}

    def judge(label: str, place: int) -> tuple[str | None, str]:
        if len(found := labels.languages_in(label)) > 1:
            return "several_languages", DROP
        if split.get(label, label) != label:
            return "varieties", split[label]
        if found or label in (labels.NATIVE, labels.NON_NATIVE):
            return None, KEEP
        if country := labels.find_country(label):
            return "similar_labels", country.language
        close = place < _MOST_COMPARED and get_close_matches(label.casefold(), labels.LANGUAGE_OF, cutoff=0.8)
        return ("similar_labels", labels.LANGUAGE_OF[close[0]]) if close else ("not_a_language", DROP)

    commonest = sorted(files, key=lambda label: (-files[label].total(), label))
    return [LabelCheck(label, files[label], *judge(label, place)) for place, label in enumerate(commonest)]


def _odd_labels(checks: list[LabelCheck]) -> Iterator[Finding]:
    total = len({file for check in checks for file in check.files})
    for kind, fault in WORDINGS["label_faults"].items():
        odd = [check for check in checks if check.fault == kind]
        counts = Counter(file for check in odd for file in check.files.elements())
        files = tuple(file for file, _ in counts.most_common())
        where = say("where", count=len(files), total=total, names=listed(files)) if total > 1 else ""
        message = say("odd_labels", count=len(odd), fault=fault, where=where)
        yield Finding(kind, len(odd), message, tuple(map(str, odd[:_EXAMPLES])), files)


def _confounds(rows: pd.DataFrame, columns: list[Context]) -> Iterator[Finding]:
    # One text per writer, drawn by its digest: a writer's texts are not independent evidence.
    order, writers = rows.sort_values(["key", "author"], na_position="first"), rows.writer.nunique()
    for one in columns:
        if one.name not in CONTEXT_FIELDS and (not one.has_few_values(writers) or one.names_origins):
            continue
        filled = order.assign(cell=pd.Series(one.cells)).dropna(subset=["label", "cell"])
        drawn = filled.drop_duplicates("writer", keep="last")
        found = association(list(zip(drawn.label, drawn.cell, strict=True)))
        if found.strength >= _NOTABLE and not found.chance:
            message = say("confounded", name=one.name, strength=found.strength, count=len(drawn))
            yield Finding(f"confounded_{one.name}", len(drawn), message, found.examples)


def audit(parts: Mapping[str, Documents], sources: Mapping[str, str] | None = None) -> Audit:
    """Count and check documents. Each part is a split or a file, and is compared with the others.

    `sources` names the DATA that each part came from.
    """
    frames = {part: _rows(part, own, f"{part} " if len(parts) > 1 else "") for part, own in parts.items()}
    rows, files = pd.concat(frames.values(), ignore_index=True), defaultdict[str, Counter[str]](Counter)
    for part, documents in parts.items():
        for label, further in zip(column(documents, "label"), further_cells(documents), strict=True):
            if label:
                files[label][f"{sources[part] if sources else part}/{further['table']}".rstrip("/")] += 1
    checks, sizes = _judge_labels(files), rows.groupby("label").writer.nunique()
    rare = [f"{label} ({size})" for label, size in sizes.items() if size < _FEW_AUTHORS]
    findings = [
        *_copies(rows),
        _near_copies(rows, [trace for documents in parts.values() for trace in FINE.traces(documents)]),
        *_authors(rows),
        *_odd_labels(checks),
        *_confounds(rows, context_columns(parts.values())),
        _finding("names_own_origin", rows.id[rows.names_origin], share=rows.names_origin.mean()),
        _finding("empty_texts", rows.id[rows.key == _EMPTY]),
        _finding("no_label", rows.id[rows.label.isna()]),
        _finding("no_author", rows.id[rows.author.isna()]),
        _finding("rare_labels", rare, least=_FEW_AUTHORS),
    ]
    counts = {part: _counts(own) for part, own in frames.items()}
    return Audit(counts, [finding for finding in findings if finding.count], checks)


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
    asked, parts, source_of = asked_splits(options), {}, {}
    for number, name in enumerate(names):
        for split, side in {"": WHOLE, **SIDES}.items():
            mask = (prepared.origin == number) & (prepared.sides == side)
            if mask.any() and (not asked or not split or split in asked):
                part = split if split and len(names) == 1 else f"{name} {split}".strip()
                parts[part], source_of[part] = prepared.take(mask), name
    if not parts:
        raise InputError(f"The data has no split {options.split!r}. Leave --split out.")
    return audit(parts, source_of)
