"""Who is compared with whom. The writer is the unit of every figure in `markers` and `errors`."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.feature_extraction import DictVectorizer

from nativelang.analysis import say
from nativelang.analysis.context import Context, association, context_columns
from nativelang.analysis.options import MarkerOptions
from nativelang.analysis.statistics import Comparison, Regression, q_values, rank_tests
from nativelang.core import Documents, InputError, column, suggest
from nativelang.core.documents import CONTEXT_FIELDS, count_words, text_key
from nativelang.core.labels import normalise_label
from nativelang.readers.columns import header_key
from nativelang.splits.authors import author_groups, number_groups

_MOST_FEATURES = 30_000
_BEYOND_CHANCE = 0.05
_LEAST_EVIDENCE = 0.9  # two writers against two others give 1


@dataclass(frozen=True)
class Writer:
    label: str
    texts: dict[int, str]  # by row
    words: int


@dataclass(frozen=True)
class Findings:
    """What was compared. The results of both commands say it."""

    options: MarkerOptions
    writers: dict[str, int]  # of each L1 that was tested
    others: dict[str, dict[str, int]]  # for each of those, the writers that it was compared with, by L1
    all_writers: int
    words: int
    corpora: list[str]
    adjusted_for: list[str]  # besides the amount of text
    warnings: list[str]  # about what had to be assumed or left out


@dataclass
class Difference(Comparison):
    """One feature or type of error in one L1. Its own figures are adjusted."""

    label: str
    raw: Comparison
    # How many writers have it at all.
    writers: int
    other_writers: int
    p: float
    q: float
    direction: str | None  # None unless it stands out from chance


class Sides(NamedTuple):
    members: np.ndarray  # a mask of the writers
    others: np.ndarray
    raw: Regression
    adjusted: Regression


@dataclass(frozen=True)
class Contrast:
    writers: list[Writer]
    sides: dict[str, Sides]  # of each L1 that can be tested
    findings: Findings

    def differences(
        self, rates: Any, directions: tuple[str, str], wanted: Callable[[str, int], bool]
    ) -> Iterator[tuple[int, Difference]]:
        """Each column that stands out, or is `wanted` for an L1, by L1 and then with the surest first.

        `directions` are the words for a higher and a lower rate.
        """
        p = rank_tests(rates, [sides.adjusted for sides in self.sides.values()])
        q = q_values(p, rates.getnnz(axis=0))
        sure = q <= self.findings.options.fdr
        for row, (label, (members, others, raw, adjusted)) in enumerate(self.sides.items()):
            for at in np.lexsort((p[row], q[row])):
                if not (sure[row, at] or wanted(label, at)):
                    continue
                used = rates[:, at].toarray()[:, 0]
                figures = adjusted.compare(used)
                stands_out = sure[row, at] and adjusted.is_sizeable(used, figures.effect)
                difference = Difference(
                    **vars(figures),
                    label=label,
                    raw=raw.compare(used),
                    writers=int(np.count_nonzero(used[members])),
                    other_writers=int(np.count_nonzero(used[others])),
                    p=float(p[row, at]),
                    q=float(q[row, at]),
                    direction=directions[figures.effect < 0] if stands_out else None,
                )
                if stands_out or wanted(label, at):
                    yield at, difference


def _commonest(cells: Sequence[str], rows: Iterable[int]) -> str:
    return Counter(cells[row] for row in rows).most_common(1)[0][0]


def _group_by_writer(documents: Documents, keep_copies: bool, warnings: list[str]) -> list[Writer]:
    texts, labels = column(documents, "text"), column(documents, "label")
    # Copies of one text would count as several writers who agree.
    keys = range(len(texts)) if keep_copies else [text_key(text) for text in texts]
    first_rows = {keys[row]: row for row in reversed(range(len(texts))) if texts[row].strip()}
    groups, written = author_groups(documents), defaultdict[int, dict[int, str]](dict)
    for row in sorted(first_rows.values()):
        written[groups[row]][row] = texts[row]
    counts = {
        "copies": len(texts) - len(first_rows),
        "anonymous": column(documents, "author").count(None),
        "mixed": sum(len({labels[row] for row in rows}) > 1 for rows in written.values()),
    }
    warnings += [say(wording, count=count) for wording, count in counts.items() if count]
    return [
        Writer(_commonest(labels, own), own, sum(map(count_words, own.values()))) for own in written.values()
    ]


def _named(names: Sequence[str], columns: Sequence[Context], flag: str) -> set[str]:
    known = {header: one.name for one in columns for header in one.headers}
    by_key = {header_key(header): name for header, name in known.items()}
    for name in names:
        if header_key(name) not in by_key:
            raise InputError(f"The data gives no {name} for {flag}. {suggest(name, known)}")
    return {known.get(name) or by_key[header_key(name)] for name in names}


def _confounds(
    columns: Sequence[Context], writers: Sequence[Writer], options: MarkerOptions, warnings: list[str]
) -> Iterator[Context]:
    """The columns to adjust for: those that the user named, and those that go with the L1."""
    asked, ignored = _named(options.within, columns, "--within"), _named(options.ignore, columns, "--ignore")
    for one in columns:
        is_few = one.has_few_values(len(writers))
        if one.name in asked - ignored:
            yield one
        elif one.name not in ignored and (is_few or one.name in CONTEXT_FIELDS):
            pairs = [(writer.label, _commonest(one.cells, writer.texts)) for writer in writers]
            if (found := association([pair for pair in pairs if pair[1]])).chance <= _BEYOND_CHANCE:
                wording = "many_values" if not is_few else "origins" if one.names_origins else "adjusted"
                warnings.append(say(wording, name=one.name, **found._asdict()))
                if wording == "adjusted":
                    yield one


def _covariates(writers: Sequence[Writer], confounds: Sequence[Context]) -> np.ndarray:
    """Each writer's band of length and, for each column's values, whether and how much they wrote there."""
    # Whoever writes more has used more of the rare features. A band spans a factor of two.
    words = np.array([writer.words for writer in writers])
    bands = number_groups(np.round(np.log2(words / np.median(words))))
    blocks = [np.eye(bands.max() + 1)[bands]]
    for one in confounds:
        values = number_groups(one.cells)
        shares = np.zeros((len(writers), values.max() + 1))
        for number, writer in enumerate(writers):
            for row, text in writer.texts.items():
                shares[number, values[row]] += count_words(text) / writer.words
        blocks += [shares > 0, shares] if np.count_nonzero(shares) > len(writers) else [shares]
    return np.hstack(blocks)


def _groups(labels: np.ndarray, options: MarkerOptions, warnings: list[str]) -> dict[str, np.ndarray]:
    """For each L1 that has enough writers, a mask of the writers that it is compared with."""
    sizes, least = dict(sorted(Counter(labels).items())), options.min_writers
    known = {label.casefold(): label for label in sizes}
    reference = [known.get(normalise_label(name).casefold(), name) for name in options.reference]
    if name := min(set(reference).difference(sizes), default=None):
        raise InputError(f"The data has no L1 {name!r} for --reference. {suggest(name, sizes)}")
    pool = np.isin(labels, reference or list(sizes))
    others = {label: pool & (labels != label) for label in sizes if label not in reference}
    tested = {label: mask for label, mask in others.items() if min(sizes[label], mask.sum()) >= least}
    if not tested:
        raise InputError(say("too_few_writers", least=least))
    if untested := ", ".join(label for label in others if label not in tested):
        warnings.append(say("too_few" if reference else "too_few_and_pooled", labels=untested))
    return tested


def contrast_writers(documents: Documents, options: MarkerOptions, keep_copies: bool = False) -> Contrast:
    warnings: list[str] = []
    writers = _group_by_writer(documents, keep_copies, warnings)
    labels = np.array([writer.label for writer in writers], dtype=object)
    groups = _groups(labels, options, warnings)
    confounds = list(_confounds(context_columns([documents]), writers, options, warnings))
    covariates, names = _covariates(writers, confounds), [one.name for one in confounds]
    sides, columns = {}, " or ".join([*names, "amount of text"])
    for label, others in groups.items():
        members = labels == label
        raw = Regression(np.ones((len(labels), 1)), members, others)
        adjusted = Regression(covariates, members, others)
        if adjusted.evidence < _LEAST_EVIDENCE:
            warnings.append(say("no_evidence", label=label, columns=columns))
            continue
        if (kept := adjusted.evidence / raw.evidence) < 0.5:
            warnings.append(say("little_evidence", label=label, columns=columns, share=kept))
        sides[label] = Sides(members, others, raw, adjusted)
    findings = Findings(
        options,
        writers={label: int(one.members.sum()) for label, one in sides.items()},
        others={label: dict(Counter(labels[one.others]).most_common()) for label, one in sides.items()},
        all_writers=len(writers),
        words=sum(writer.words for writer in writers),
        corpora=sorted(set(column(documents, "corpus"))),
        adjusted_for=names,
        warnings=warnings,
    )
    return Contrast(writers, sides, findings)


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
