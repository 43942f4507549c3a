"""Find what the writers of each L1 overuse and underuse, against the writers of all the others."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from nativelang.analysis.marker_features import PLACEHOLDER, Feature, FeatureFinder, Kind, language_of
from nativelang.analysis.report import EXAMPLES, FORMAT_VERSION, Row, in_context, write_report
from nativelang.analysis.statistics import LEAST_RATIO, q_values, rank_tests
from nativelang.analysis.writers import Findings, MarkerOptions, Writer, contrast_writers, rates_of
from nativelang.core.documents import Documents, column
from nativelang.core.progress import track
from nativelang.storage.files import new_folder, write_json

DATA = "markers.json"
KINDS: dict[Kind, str] = {
    "grammar": "Grammar",
    "spelling": "Spelling",
    "punctuation": "Punctuation",
    "topic": "Topic words and vocabulary",
}

_SHOWN = 8  # on the page, per L1, kind and direction
# A phrase is a marker in its own right if its ratio is this many times that of each of its parts.
_BEYOND_PARTS = 1.5


@dataclass(frozen=True)
class Example:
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
    direction: str  # "overuse" or "underuse"
    follows_from: str | None = None  # a marker within this one that accounts for it
    examples: list[Example] = field(default_factory=list)

    @property
    def ratio(self) -> float:
        return self.rate / self.other_rate if self.other_rate else float("inf")


@dataclass(frozen=True)
class Markers(Findings):
    found: list[Marker]  # by L1, and then with the surest first
    features: int
    untested: list[Kind]


def _is_sizeable(more: np.ndarray, less: np.ndarray) -> bool:
    """Whether the mean rates still differ once the writer with the highest rate on each side is left out."""
    return bool(np.sort(more)[:-1].mean() > LEAST_RATIO * np.sort(less)[:-1].mean())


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
        example = Example(ids[row], writer.label, *in_context(writer.texts[row], start, end))
        for marker in markers:
            marker.examples.append(example)


def _language(texts: Sequence[str], warnings: list[str]) -> tuple[str | None, list[Kind]]:
    """The texts' language if it has a list of function words, and the kinds that cannot be tested in it."""
    language = language_of(texts[:: len(texts) // 1000 + 1])
    if language == "English":
        return language, []
    if language:
        warnings.append(
            f"The texts are in {language}, so spelling and parts of speech were not tested. Grammar covers "
            "only the commonest function words, and rarer ones are among the topic words."
        )
        return language, ["spelling"]
    warnings.append(
        "The texts are in no language that has a list of function words, so grammar and spelling were not "
        "tested. All words are listed as topic words."
    )
    return None, ["grammar", "spelling"]


def count_features(writer: Writer, finder: FeatureFinder) -> Counter[Feature]:
    return Counter(feature for text in writer.texts.values() for feature, _, _ in finder(text))


def find_markers(documents: Documents, options: MarkerOptions) -> Markers:
    contrast = contrast_writers(documents, options)
    writers, members, warnings = contrast.writers, contrast.members, contrast.findings.warnings
    texts = [text for writer in writers for text in writer.texts.values()]
    language, untested = _language(texts, warnings)
    if hidden := Counter(match[0] for text in texts for match in PLACEHOLDER.finditer(text)):
        warnings.append(
            f"{hidden.total():,} placeholder(s), such as {hidden.most_common()[0][0]}, were passed over."
        )

    finder = FeatureFinder(texts, language)
    counts = (count_features(writer, finder) for writer in track(writers, "Counting"))
    features, rates = rates_of(counts, writers, options.min_writers)
    p, effects = rank_tests(rates, contrast.strata, list(members.values()))
    q = q_values(p, rates.getnnz(axis=0))
    found = []
    quoted: dict[int, dict[Feature, list[Marker]]] = defaultdict(lambda: defaultdict(list))
    for row, (label, inside) in enumerate(members.items()):
        for number in sorted(np.flatnonzero(q[row] <= options.fdr), key=p[row].__getitem__):
            feature, used, effect = features[number], rates[:, number].toarray()[:, 0], effects[row, number]
            own, others = used[inside], used[~inside]
            if not (_is_sizeable(own, others) if effect > 0 else _is_sizeable(others, own)):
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
                direction="overuse" if effect > 0 else "underuse",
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


def _workbook_row(marker: Marker, markers: Markers) -> Row:
    row: Row = {
        "L1": marker.label,
        "direction": marker.direction,
        "feature": marker.feature,
        "per 1,000 words": marker.rate,
        "others per 1,000": marker.other_rate,
        "ratio": marker.ratio,
        "effect": marker.effect,
        "writers": marker.writers,
        "of": markers.writers[marker.label],
        "other writers": marker.other_writers,
        "of others": markers.all_writers - markers.writers[marker.label],
        "p": marker.p,
        "q": marker.q,
        "follows from": marker.follows_from,
    }
    for number, example in enumerate(marker.examples, 1):
        whose = f" ({example.label} writer)" if example.label != marker.label else ""
        row[f"example {number}"] = f"{example.before}«{example.match}»{example.after}{whose}"
        row[f"id {number}"] = example.id
    return row


def _reading_notes(markers: Markers) -> list[str]:
    options = markers.options
    return [
        "Each L1 is compared with the other writers of this data, and not with native speakers. "
        "A marker need not be an error, and it need not come from the L1: prompts, proficiency and "
        "teaching leave their traces too.",
        "A rate is the uses per 1,000 words, as a mean over writers, so a prolific writer counts once.",
        "The effect is Cliff's delta, from −1 to 1: the chance that a writer of the L1 uses the feature "
        f"more than another writer does, less the chance of the reverse. "
        f"Writers are matched on {options.matched_on}.",
        f"{markers.features:,} features with at least {options.min_writers} writers were tested for each L1. "
        f"The false discovery rate over all the tests is held at {100 * options.fdr:g}%, and q is the lowest "
        f"such rate at which a marker would be listed. Rates that differ by under {LEAST_RATIO - 1:.0%} "
        "are left out.",
        "Words are given in small letters, and [brackets] hold a class. Parts of speech and kinds of "
        "misspelling are guessed from word lists, so check them against the examples.",
        "A phrase that stands out only through a marker within it is said to follow from that marker. "
        "Such rows are in the workbook, and not on the page.",
    ]


def leading(markers: Sequence[Marker], label: str, direction: str, kind: Kind | None = None) -> list[Marker]:
    """An L1's markers that follow from no other, surest first. With no kind, all but topic words."""
    return [
        marker
        for marker in markers
        if (marker.label, marker.direction) == (label, direction)
        and (marker.kind == kind if kind else marker.kind != "topic")
        and not marker.follows_from
    ]


def write_markers(markers: Markers, out: Path, overwrite: bool = False) -> None:
    sheets = {
        title: [_workbook_row(marker, markers) for marker in markers.found if marker.kind == kind]
        for kind, title in KINDS.items()
    }
    layout = {"kinds": KINDS, "leading": leading, "shown": _SHOWN}
    with new_folder(out, overwrite, DATA) as folder:
        stored = write_report(markers, folder / "markers", _reading_notes(markers), sheets, **layout)
        write_json(folder / DATA, stored, FORMAT_VERSION)
