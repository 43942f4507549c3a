"""Find what the writers of each L1 overuse and underuse, against the writers of all the others."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from nativelang.analysis.marker_features import PLACEHOLDER, Feature, FeatureFinder, Kind, language_of
from nativelang.analysis.statistics import mean_without_highest, q_values, rank_tests
from nativelang.analysis.writers import Findings, MarkerOptions, Writer, contrast_writers
from nativelang.core.documents import Documents, column
from nativelang.core.progress import track

EXAMPLES = 3
LEAST_RATIO = 1.1

_MOST_FEATURES = 30_000
_CONTEXT = 34  # characters on each side of an example
# A phrase says something of its own if its ratio is this many times that of each of its parts.
_BEYOND_PARTS = 1.5


class Example(NamedTuple):
    id: str
    label: str
    before: str
    match: str
    after: str


@dataclass
class Marker:
    label: str
    kind: Kind
    feature: str
    # Uses per 1,000 words, as the mean over writers.
    rate: float
    other_rate: float
    effect: float  # Cliff's delta, above 0 for overuse
    # How many writers use it at all.
    writers: int
    other_writers: int
    p: float
    q: float
    follows_from: str | None = None  # a marker within this one that accounts for it
    examples: list[Example] = field(default_factory=list)

    @property
    def direction(self) -> str:
        return "overuse" if self.effect > 0 else "underuse"

    @property
    def ratio(self) -> float:
        return self.rate / self.other_rate if self.other_rate else float("inf")


@dataclass(frozen=True)
class Markers(Findings):
    found: list[Marker]  # by L1, and then with the surest first
    features: int
    untested: list[Kind]


def count_features(
    writers: Sequence[Writer], finder: FeatureFinder, min_writers: int
) -> tuple[list[Feature], Any]:
    """The features that enough writers use, and the matrix [writers, features] of their rates."""
    numbers: dict[Feature, int] = {}
    columns, rates = [], []
    for writer in track(writers, "Counting"):
        counts = Counter(feature for text in writer.texts.values() for feature, _, _ in finder(text))
        columns.append(np.array([numbers.setdefault(feature, len(numbers)) for feature in counts], np.int32))
        rates.append(np.fromiter(counts.values(), float) * 1000 / writer.words)
    ends = np.cumsum([0, *map(len, columns)])
    matrix = csr_matrix((np.concatenate(rates), np.concatenate(columns), ends), (len(writers), len(numbers)))
    users, features = matrix.getnnz(axis=0), list(numbers)
    kept = np.argsort(-users, kind="stable")[: min(_MOST_FEATURES, np.count_nonzero(users >= min_writers))]
    return [features[number] for number in kept], matrix.tocsc()[:, kept]


def _is_sizeable(own: np.ndarray, others: np.ndarray, effect: float) -> bool:
    more, less = (own, others) if effect > 0 else (others, own)
    # A difference must survive the loss of the one writer who does the most for it.
    return bool(mean_without_highest(more) > LEAST_RATIO * mean_without_highest(less))


def _link_parts(found: Sequence[tuple[Marker, Feature]]) -> None:
    """Whoever underuses "the" underuses "of the" too, which need not be said again."""
    ratios = {(marker.label, marker.direction, marker.feature): marker.ratio for marker, _ in found}
    for marker, feature in found:
        for part in feature.parts:
            if (ratio := ratios.get((marker.label, marker.direction, part))) is not None:
                more, less = (marker.ratio, ratio) if marker.effect > 0 else (ratio, marker.ratio)
                if more <= _BEYOND_PARTS * less:
                    marker.follows_from = part


def _typical_users(rates: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Some writers who use the feature, of the L1 if possible, from across the range of their rates."""
    users = np.flatnonzero((rates > 0) & members)
    users = users if len(users) else np.flatnonzero(rates > 0)
    places = np.unique((np.arange(EXAMPLES) + 0.5) * len(users) // EXAMPLES).astype(int)
    return users[np.argsort(-rates[users], kind="stable")[places]]


def in_context(text: str, start: int, end: int) -> tuple[str, str, str]:
    before, after = text[max(start - _CONTEXT, 0) : start], text[end : end + _CONTEXT]
    if start > _CONTEXT:
        before = "…" + before.split(" ", 1)[-1]
    if end + _CONTEXT < len(text):
        after = after.rsplit(" ", 1)[0] + "…"
    return before.replace("\n", " ¶ "), text[start:end].replace("\n", " ¶ "), after.replace("\n", " ¶ ")


def _add_examples(
    writer: Writer, wanted: dict[Feature, list[Marker]], finder: FeatureFinder, ids: Sequence[str]
) -> None:
    places = defaultdict(list)
    for row, text in writer.texts.items():
        for feature, start, end in finder(text):
            if feature in wanted:
                places[feature].append((row, start, end))
    for feature, markers in wanted.items():
        # A writer's first use is often in a formula, such as a letter's opening.
        row, start, end = places[feature][len(places[feature]) // 2]
        for marker in markers:
            marker.examples.append(
                Example(ids[row], writer.label, *in_context(writer.texts[row], start, end))
            )


def _untested(language: str | None) -> tuple[list[Kind], list[str]]:
    """The kinds of marker that cannot be looked for in a language, and a warning of it."""
    if language == "English":
        return [], []
    if language:
        return ["spelling"], [
            f"The texts are in {language}, so spelling and parts of speech were not tested. Grammar covers "
            "only the commonest function words, and rarer ones are among the topic words."
        ]
    return ["grammar", "spelling"], [
        "The texts are in no language that has a list of function words, so grammar and spelling were not "
        "tested. All words are listed as topic words."
    ]


def find_markers(documents: Documents, options: MarkerOptions) -> Markers:
    contrast = contrast_writers(documents, options)
    writers, members = contrast.writers, contrast.members
    texts = [text for writer in writers for text in writer.texts.values()]
    language = language_of(texts[:: len(texts) // 1000 + 1])
    untested, warnings = _untested(language)
    if hidden := [match[0] for text in texts for match in PLACEHOLDER.finditer(text)]:
        [(commonest, _)] = Counter(hidden).most_common(1)
        warnings.append(f"{len(hidden):,} placeholder(s), such as {commonest}, were passed over.")
    contrast.findings.warnings.extend(warnings)

    finder = FeatureFinder(texts, language)
    features, rates = count_features(writers, finder, options.min_writers)
    p, effects = rank_tests(rates, contrast.strata, list(members.values()))
    q = q_values(p, rates.getnnz(axis=0))
    found = []
    quoted: dict[int, dict[Feature, list[Marker]]] = defaultdict(lambda: defaultdict(list))
    for row, (label, inside) in enumerate(members.items()):
        for number in sorted(np.flatnonzero(q[row] <= options.fdr), key=p[row].__getitem__):
            feature, used, effect = features[number], rates[:, number].toarray()[:, 0], effects[row, number]
            own, others = used[inside], used[~inside]
            if not _is_sizeable(own, others, effect):
                continue
            marker = Marker(
                label,
                feature.kind,
                feature.name,
                rate=float(own.mean()),
                other_rate=float(others.mean()),
                effect=float(effect),
                writers=int(np.count_nonzero(own)),
                other_writers=int(np.count_nonzero(others)),
                p=float(p[row, number]),
                q=float(q[row, number]),
            )
            found.append((marker, feature))
            for writer in _typical_users(used, inside):
                quoted[writer][feature].append(marker)
    _link_parts(found)
    ids = column(documents, "id")
    for writer, wanted in track(sorted(quoted.items()), "Finding examples"):
        _add_examples(writers[writer], wanted, finder, ids)
    markers = [marker for marker, _ in found]
    return Markers(**vars(contrast.findings), found=markers, features=len(features), untested=untested)
