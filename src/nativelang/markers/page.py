"""The markers as a page, and the sentences that say how to read them."""

from collections.abc import Sequence

from nativelang.core.display.templating import render
from nativelang.markers.features import Kind
from nativelang.markers.search import LEAST_RATIO, Marker, Markers

KINDS: dict[Kind, str] = {
    "grammar": "Grammar",
    "spelling": "Spelling",
    "punctuation": "Punctuation",
    "topic": "Topic words and vocabulary",
}

_SHOWN = 8  # per L1, kind and direction


def reading_notes(markers: Markers) -> list[str]:
    options = markers.options
    matched = " and ".join(["amount of text", *options.within])
    return [
        "Each L1 is compared with the other writers of this data, and not with native speakers. "
        "A marker need not be an error, and it need not come from the L1: prompts, proficiency and "
        "teaching leave their traces too.",
        "A rate is the uses per 1,000 words, as a mean over writers, so a prolific writer counts once.",
        "The effect is Cliff's delta, from −1 to 1: the chance that a writer of the L1 uses the feature "
        f"more than another writer does, less the chance of the reverse. Writers are matched on {matched}.",
        f"{markers.features:,} features with at least {options.min_writers} writers were tested for each L1. "
        f"The false discovery rate over all the tests is held at {100 * options.fdr:g}%, and q is the lowest "
        f"such rate at which a marker would be listed. Rates that differ by under {LEAST_RATIO - 1:.0%} "
        "are left out.",
        "Words are given in small letters, and [brackets] hold a class. Parts of speech and kinds of "
        "misspelling are guessed from word lists, so check them against the examples.",
    ]


def leading(markers: Sequence[Marker], label: str, direction: str, kind: Kind | None = None) -> list[Marker]:
    """An L1's markers that say something of their own, surest first. With no kind, all but topic words."""
    return [
        marker
        for marker in markers
        if (marker.label, marker.direction) == (label, direction)
        and (marker.kind == kind if kind else marker.kind != "topic")
        and not marker.follows_from
    ]


def markers_page(markers: Markers) -> str:
    layout = {"notes": reading_notes(markers), "kinds": KINDS, "leading": leading, "shown": _SHOWN}
    return render("markers", "markers.html.jinja", **vars(markers), **layout)
