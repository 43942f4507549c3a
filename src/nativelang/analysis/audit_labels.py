"""What is wrong with each label, and the file of rules that would mend it."""

import difflib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from nativelang.core.display import printable, render
from nativelang.core.labels import LANGUAGE_OF, NATIVE, NON_NATIVE, find_country, languages_in, varieties
from nativelang.dataset_scripts.prepare.labelling import DROP, KEEP, OTHERS
from nativelang.dataset_scripts.prepare.steps import listed

# Each kind of fault, in words that follow "3 label(s)".
FAULTS = {
    "not_a_language": "are not known as a language. The columns of a file may have shifted.",
    "several_languages": "name several languages.",
    "varieties": "are varieties of a language that another label names too.",
    "similar_labels": "look like a language's name or its country's.",
}
_MOST_COMPARED = 200  # a column of ids has thousands, and none is worth a search


@dataclass(frozen=True)
class LabelCheck:
    label: str
    files: Counter[str]  # the number of its texts in each
    fault: str | None
    becomes: str


def _look_alike(label: str) -> str | None:
    if country := find_country(label):
        return country.language
    close = difflib.get_close_matches(label.casefold(), LANGUAGE_OF, n=1, cutoff=0.8)
    return LANGUAGE_OF[close[0]] if close else None


def judge_labels(files: Mapping[str, Counter[str]]) -> list[LabelCheck]:
    """Check each label, commonest first, from the files that hold it."""
    split = {label: language for language, group in varieties(files).items() for label in group}

    def judge(label: str, place: int) -> tuple[str | None, str]:
        found = languages_in(label)
        if len(found) > 1:
            return "several_languages", DROP
        if split.get(label, label) != label:
            return "varieties", split[label]
        if found or label in (NATIVE, NON_NATIVE):
            return None, KEEP
        meant = _look_alike(label) if place < _MOST_COMPARED else None
        return ("similar_labels", meant) if meant else ("not_a_language", DROP)

    labels = sorted(files, key=lambda label: (-files[label].total(), label))
    return [LabelCheck(label, files[label], *judge(label, place)) for place, label in enumerate(labels)]


def label_rules(checks: list[LabelCheck]) -> str:
    """The content of a file that --merge-labels reads."""
    words = {"KEEP": KEEP, "DROP": DROP, "OTHERS": OTHERS, "faults": FAULTS | {None: "have no fault."}}
    return render("analysis", "labels.txt.jinja", checks=checks, listed=listed, printable=printable, **words)
