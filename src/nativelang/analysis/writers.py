"""Who is compared with whom. The writer is the unit of every figure in `markers` and `errors`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.feature_extraction import DictVectorizer

from nativelang.analysis.options import MarkerOptions
from nativelang.analysis.statistics import mark_bands
from nativelang.core.documents import Documents, column, count_words, text_key
from nativelang.core.errors import InputError
from nativelang.splits.authors import author_groups, number_groups

_MOST_FEATURES = 30_000


@dataclass(frozen=True)
class Writer:
    label: str
    texts: dict[int, str]  # by row
    words: int
    setting: tuple[str | None, ...]  # their commonest value of each field that is held constant


@dataclass(frozen=True)
class Findings:
    """What was compared. The results of both commands say it."""

    options: MarkerOptions
    writers: dict[str, int]  # of each L1 that was tested
    all_writers: int
    words: int
    corpora: list[str]
    warnings: list[str]  # about what had to be assumed or left out


@dataclass(frozen=True)
class Contrast:
    writers: list[Writer]
    strata: np.ndarray  # a number for each writer, which is equal for those who are compared with each other
    members: dict[str, np.ndarray]  # a mask of the writers, for each L1 that has enough to be tested
    findings: Findings


def _commonest(cells: Sequence[str], rows: Sequence[int]) -> str:
    return Counter(cells[row] for row in rows).most_common(1)[0][0]


def _group_by_writer(
    documents: Documents, options: MarkerOptions, keep_copies: bool
) -> tuple[list[Writer], list[str]]:
    texts, labels = column(documents, "text"), column(documents, "label")
    fields = {name: column(documents, name) for name in options.within}
    for name, cells in fields.items():
        if not any(cells):
            raise InputError(f"The data gives no {options.name_of(name)}. Add it, or drop it from --within.")
    if "proficiency" in fields:
        fields["proficiency"] = mark_bands(fields["proficiency"])
    # Copies of one text would count as several writers who agree.
    keys = range(len(texts)) if keep_copies else [text_key(text) for text in texts]
    first_rows = {keys[row]: row for row in reversed(range(len(texts))) if texts[row].strip()}
    groups, written = author_groups(documents), defaultdict(list)
    for row in sorted(first_rows.values()):
        written[groups[row]].append(row)
    writers = [
        Writer(
            _commonest(labels, rows),
            {row: texts[row] for row in rows},
            sum(count_words(texts[row]) for row in rows),
            tuple(_commonest(cells, rows) for cells in fields.values()),
        )
        for rows in written.values()
    ]
    warnings = []
    if left_out := len(texts) - len(first_rows):
        warnings.append(f"{left_out:,} text(s) were empty or copies of others, and were left out.")
    if anonymous := sum(not author for author in column(documents, "author")):
        warnings.append(
            f"{anonymous:,} text(s) name no author, so each counts as a writer. "
            "One person's habit can then pass for an L1's."
        )
    if mixed := sum(len({labels[row] for row in rows}) > 1 for rows in written.values()):
        warnings.append(f"{mixed:,} writer(s) have texts under several L1s, and count under their commonest.")
    return writers, warnings


def contrast_writers(documents: Documents, options: MarkerOptions, keep_copies: bool = False) -> Contrast:
    writers, warnings = _group_by_writer(documents, options, keep_copies)
    labels = np.array([writer.label for writer in writers], dtype=object)
    sizes, least = dict(sorted(Counter(labels).items())), options.min_writers
    members = {label: labels == label for label, n in sizes.items() if min(n, len(writers) - n) >= least}
    if not members:
        raise InputError(
            f"No L1 has {least} writers and as many of other L1s to compare them with. "
            "Add texts by more writers, or lower --min-writers."
        )
    if untested := ", ".join(label for label in sizes if label not in members):
        warnings.append(f"There are too few writers to test {untested}. They count among the others.")
    # Whoever writes more has used more of the rare features, so lengths are matched within a factor of two.
    words = np.array([writer.words for writer in writers])
    bands = np.round(np.log2(words / np.median(words))).astype(int).tolist()
    strata = number_groups((band, *writer.setting) for band, writer in zip(bands, writers, strict=True))
    for label, inside in members.items():
        if (alone := np.count_nonzero(~np.isin(strata[inside], strata[~inside]))) > sizes[label] / 4:
            warnings.append(
                f"{alone:,} of the {sizes[label]:,} {label} writers could not be compared, as no writer of "
                f"another L1 matches them in {options.matched_on}."
            )
    findings = Findings(
        options,
        writers={label: sizes[label] for label in members},
        all_writers=len(writers),
        words=int(words.sum()),
        corpora=sorted(set(column(documents, "corpus"))),
        warnings=warnings,
    )
    return Contrast(writers, strata, members, findings)


def rates_of(counts: Iterable[Mapping], writers: Sequence[Writer], min_writers: int) -> tuple[list, Any]:
    """The features that enough writers use, and their sparse rates per 1,000 words [writers, features]."""
    vectorizer = DictVectorizer(sort=False)
    rates = vectorizer.fit_transform(
        {feature: 1000 * count / writer.words for feature, count in own.items()}
        for own, writer in zip(counts, writers, strict=True)
    )
    users = rates.getnnz(axis=0)
    kept = np.argsort(-users, kind="stable")[: min(_MOST_FEATURES, np.count_nonzero(users >= min_writers))]
    return [vectorizer.feature_names_[number] for number in kept], rates.tocsc()[:, kept]
