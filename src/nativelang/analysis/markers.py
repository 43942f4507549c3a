"""Find what the writers of each L1 overuse and underuse, against the other writers or a reference group."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from nativelang.analysis import WORDINGS, say
from nativelang.analysis.marker_features import PLACEHOLDER, Feature, FeatureFinder, Kind, language_of
from nativelang.analysis.options import MarkerOptions
from nativelang.analysis.report import EXAMPLES, FORMAT_VERSION, Row, figure_cells, write_report
from nativelang.analysis.writers import Contrast, Difference, Findings, contrast_writers, rates_of
from nativelang.answers.reasons import Pattern, find_matches
from nativelang.core import Documents, column, track
from nativelang.core.display import render
from nativelang.core.labels import as_known
from nativelang.dataset_scripts.prepare.steps import listed
from nativelang.splits.authors import rows_by_group
from nativelang.storage.files import new_folder, write_json

DATA = "markers.json"
_KINDS = WORDINGS["marker_kinds"]
_DIRECTIONS = ("overuse", "underuse")
# A phrase is a marker in its own right if its ratio is this many times that of each of its parts.
_BEYOND_PARTS = 1.5
_CONTEXT = 40  # characters on each side of a match

Finder = Callable[[str], Iterator[tuple[Feature, int, int]]]


@dataclass(frozen=True)
class Example:
    id: str
    label: str
    before: str
    match: str
    after: str


@dataclass
class Marker(Difference):
    kind: Kind
    feature: str
    rates: dict[str, float]  # the raw rate of every L1 that has enough writers
    follows_from: str | None = None  # a marker within this one that accounts for it
    examples: list[Example] = field(default_factory=list)
    concordance: str = ""  # the file of all its lines


@dataclass(frozen=True)
class Markers(Findings):
    found: list[Marker]  # by L1, then by kind, and then with the surest first
    patterns: list[Marker]  # each of the user's patterns in the L1s that it names, whatever its result
    features: int
    untested: list[Kind]


class Concordance:
    """Every place where the markers occur, with the words around it."""

    def __init__(self, contrast: Contrast, ids: Sequence[str], finder: Finder, markers: list[Marker]) -> None:
        self._writers, self._others, self._ids = contrast.writers, contrast.findings.others, ids
        # Arrays, because a large corpus has millions of places.
        self._places = {key: array("I") for marker in markers for key in self._keys(marker)}
        for number, writer in enumerate(track(self._writers if markers else [], "Finding examples")):
            for row, text in writer.texts.items():
                for feature, start, end in finder(text):
                    if (key := (writer.label, feature.kind, feature.name)) in self._places:
                        self._places[key].extend((number, row, start, end))

    def _keys(self, marker: Marker) -> list[tuple[str, str, str]]:
        """A marker is quoted from its own L1 or, if nobody there uses it, from the other side."""
        labels = [marker.label] if marker.writers else self._others[marker.label]
        return [(label, marker.kind, marker.feature) for label in labels]

    def _of(self, marker: Marker) -> np.ndarray:
        return np.concatenate([self._places[key] for key in self._keys(marker)]).reshape(-1, 4)

    def _line(self, writer: int, row: int, start: int, end: int) -> Example:
        text = self._writers[writer].texts[row]
        before, after = text[max(start - _CONTEXT, 0) : start], text[end : end + _CONTEXT]
        before = "…" + before.split(" ", 1)[-1] if start > _CONTEXT else before
        after = after.rsplit(" ", 1)[0] + "…" if end + _CONTEXT < len(text) else after
        parts = (part.replace("\n", " ¶ ") for part in (before, text[start:end], after))
        return Example(self._ids[row], self._writers[writer].label, *parts)

    def lines(self, marker: Marker) -> list[Example]:
        return [self._line(*place) for place in self._of(marker).tolist()]

    def examples(self, marker: Marker) -> list[Example]:
        """Lines by writers who use the feature much, moderately and little."""
        places = self._of(marker)
        users = sorted(rows_by_group(places[:, 0]), key=len, reverse=True)
        chosen = dict.fromkeys(int((at + 0.5) * len(users) / EXAMPLES) for at in range(EXAMPLES))
        # A writer's first use is often in a formula, such as a letter's opening.
        return [self._line(*places[users[at][len(users[at]) // 2]].tolist()) for at in chosen if len(places)]


def _test(
    contrast: Contrast, finder: Finder, min_writers: int, expected: Mapping[Feature, set]
) -> tuple[list[Marker], list[Feature]]:
    """The features that stand out in an L1 or are `expected` in it, and all those that were tested."""
    counts = (
        Counter(feature for text in writer.texts.values() for feature, _, _ in finder(text))
        for writer in track(contrast.writers, "Counting")
    )
    features, rates = rates_of(counts, contrast.writers, min_writers)
    labels = np.array([writer.label for writer in contrast.writers])
    sizes, least = Counter(labels.tolist()).items(), contrast.findings.options.min_writers
    means = {label: (labels == label) @ rates / size for label, size in sizes if size >= least}
    wanted, markers = [expected.get(feature, ()) for feature in features], []
    for at, difference in contrast.differences(rates, _DIRECTIONS, lambda label, at: label in wanted[at]):
        kind, name, _ = features[at]
        by_label = {label: float(own[at]) for label, own in means.items()}
        markers.append(Marker(**vars(difference), kind=kind, feature=name, rates=by_label))
    return markers, features


def _link_parts(found: Sequence[Marker], features: Sequence[Feature]) -> None:
    """Whoever underuses "the" underuses "of the" too, which need not be said again."""
    parts = {feature.name: feature.parts for feature in features}
    ratios = {
        (one.label, one.direction, one.feature): float("inf") if one.ratio is None else one.ratio
        for one in found
    }
    for marker in found:
        whole = ratios[marker.label, marker.direction, marker.feature]
        for part in parts[marker.feature]:
            if (ratio := ratios.get((marker.label, marker.direction, part))) is not None:
                more, less = (whole, ratio) if marker.effect > 0 else (ratio, whole)
                if more <= _BEYOND_PARTS * less:
                    marker.follows_from = part


def _feature(pattern: Pattern) -> Feature:
    return Feature("pattern", pattern.pattern + (pattern.unless and f" unless {pattern.unless}"))


def _matches(patterns: Sequence[Pattern], text: str) -> Iterator[tuple[Feature, int, int]]:
    """A pattern that stands in two rows counts once."""
    found = find_matches(text, patterns)
    yield from dict.fromkeys((_feature(pattern), start, end) for pattern, start, end in found)


def _test_patterns(contrast: Contrast, patterns: Sequence[Pattern]) -> tuple[list[Marker], list[Marker]]:
    """The patterns that stand out in any L1, and each one's figures in the L1s that it names.

    They are corrected for apart from the built-in features, whose number would drown them.
    """
    expected, untested = defaultdict[Feature, set](set), set()
    for pattern in patterns:
        for name in pattern.labels:
            labels = {label for label in contrast.sides if name in (label, as_known(label, [name]))}
            expected[_feature(pattern)] |= labels
            untested |= set() if labels else {name}
    markers, matched = _test(contrast, partial(_matches, patterns), 1, expected)
    warnings = contrast.findings.warnings
    if unmatched := [feature.name for feature in expected if feature not in matched]:
        warnings.append(say("unmatched_patterns", count=len(unmatched), names=listed(unmatched, 3)))
    if untested:
        warnings.append(say("untested_patterns", labels=listed(sorted(untested))))
    named = [one for one in markers if one.label in expected[Feature("pattern", one.feature)]]
    return [one for one in markers if one.direction], named


def find_markers(
    documents: Documents, options: MarkerOptions, patterns: Sequence[Pattern] = ()
) -> tuple[Markers, Concordance]:
    contrast = contrast_writers(documents, options)
    findings, texts = contrast.findings, [text for one in contrast.writers for text in one.texts.values()]
    finder = FeatureFinder(texts, language := language_of(texts))
    if finder.untested:
        findings.warnings.append(say("other_language" if language else "unknown_language", language=language))
    if hidden := Counter(match[0] for text in texts for match in PLACEHOLDER.finditer(text)):
        [(commonest, _)] = hidden.most_common(1)
        findings.warnings.append(say("placeholders", count=hidden.total(), example=commonest))
    found, features = _test(contrast, finder, options.min_writers, {})
    _link_parts(found, features)
    own, named = _test_patterns(contrast, patterns) if patterns else ([], [])
    found = sorted(own + found, key=lambda marker: (marker.label, list(_KINDS).index(marker.kind)))

    quoted = found + [marker for marker in named if not marker.direction]
    concordance = Concordance(
        contrast, column(documents, "id"), lambda text: chain(finder(text), _matches(patterns, text)), quoted
    )
    for number, marker in enumerate(quoted, 1):
        marker.examples = concordance.examples(marker)
        marker.concordance = f"concordances/{number}.html"
    result = Markers(
        **vars(findings), found=found, patterns=named, features=len(features), untested=finder.untested
    )
    return result, concordance


def _workbook_row(marker: Marker) -> Row:
    row = {"L1": marker.label, "feature": marker.feature} | figure_cells(marker)
    row |= {"follows from": marker.follows_from, "all lines": marker.concordance}
    for number, example in enumerate(marker.examples, 1):
        whose = f" ({example.label} writer)" if example.label != marker.label else ""
        row[f"example {number}"] = f"{example.before}«{example.match}»{example.after}{whose}"
        row[f"id {number}"] = example.id
    return row


def write_markers(
    markers: Markers, concordance: Concordance, patterns: Sequence[Pattern], out: Path, overwrite: bool
) -> None:
    pages = {marker.concordance: marker for marker in markers.found + markers.patterns}
    kinds = {kind: title for kind, title in _KINDS.items() if patterns or kind != "pattern"}
    sheets = {
        title: [_workbook_row(marker) for marker in pages.values() if marker.kind == kind]
        for kind, title in kinds.items()
    }
    rows = {_feature(pattern).name: pattern for pattern in patterns}
    with new_folder(out, overwrite, DATA) as folder:
        licence = write_report(markers, folder / "markers", sheets, kinds=kinds, rows=rows)
        (folder / "concordances").mkdir()
        for name, marker in track(pages.items(), "Writing concordances"):
            values = {"marker": marker, "lines": concordance.lines(marker), "rows": rows, "licence": licence}
            page = render("analysis", "concordance.html.jinja", **values)
            (folder / name).write_text(page, encoding="utf-8")
        stored = asdict(markers) | {"licence": licence, "files": list(pages)}
        write_json(folder / DATA, stored, FORMAT_VERSION)
