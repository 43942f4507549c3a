"""Who is compared with whom. The writer is the unit of every figure in `markers` and `errors`."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nativelang.analysis.options import MarkerOptions
from nativelang.analysis.statistics import length_bands, mark_bands
from nativelang.core.documents import Documents, column, count_words, text_key
from nativelang.core.errors import InputError
from nativelang.splits.authors import author_groups, number_groups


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


def _gather(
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
    keys = range(len(texts)) if keep_copies else [*map(text_key, texts)]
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
    counted = {
        "text(s) were empty or copies of others, and were left out.": len(texts) - len(first_rows),
        "text(s) name no author, so each counts as a writer. One person's habit can then pass for an L1's.": (
            sum(not author for author in column(documents, "author"))
        ),
        "writer(s) have texts under several L1s, and count under their commonest.": (
            sum(len({labels[row] for row in rows}) > 1 for rows in written.values())
        ),
    }
    return writers, [f"{count:,} {what}" for what, count in counted.items() if count]


def contrast_writers(documents: Documents, options: MarkerOptions, keep_copies: bool = False) -> Contrast:
    writers, warnings = _gather(documents, options, keep_copies)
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
    bands = length_bands(np.array([writer.words for writer in writers])).tolist()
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
        words=sum(writer.words for writer in writers),
        corpora=sorted(set(column(documents, "corpus"))),
        warnings=warnings,
    )
    return Contrast(writers, strata, members, findings)
