"""The user's rules for labels: renaming and dropping them, choosing among them, and native or not."""

import os
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from datasets import Dataset

from nativelang.core import InputError, log, suggest
from nativelang.core.display import printable
from nativelang.core.labels import LANGUAGES, NATIVE, NON_NATIVE, languages_in, normalise_label, varieties
from nativelang.dataset_scripts.options import DataOptions
from nativelang.dataset_scripts.prepare.steps import keep, listed, rename_values
from nativelang.readers.streams import read_lines
from nativelang.splits.authors import author_groups
from nativelang.splits.sampling import column_codes, of_shared_labels, rows_where

DROP, KEEP, OTHERS = "drop", "keep", "*"


def _key(label: str) -> str:
    """A label as rules match it: without case, control characters, or spaces beside commas."""
    return ",".join(map(str.strip, normalise_label(printable(label)).casefold().split(",")))


def _written_rules(parts: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each rule with where it was written. The flag was cut at commas, which a label or path may hold."""
    entry = ""
    for part in parts:
        entry += part
        if os.path.isfile(path := os.path.expanduser(entry)):  # noqa: PTH111, PTH113 (these never raise)
            for number, line in enumerate(read_lines(Path(path)), 1):
                if line.strip() and not line.startswith("#"):
                    yield f"{path}, line {number},", line.strip()
        elif "=" in entry:
            yield "--merge-labels", entry
        else:
            entry += ","
            continue
        entry = ""
    if entry:
        remedy = "Give OLD=NEW, as in Mandarin=Chinese, or a file that exists."
        raise InputError(f"--merge-labels cannot take {entry[:-1]!r}. {remedy}")


def read_rules(parts: Sequence[str]) -> dict[str, str]:
    """What each label becomes. Of two rules for one label, the later holds."""
    rules = {}
    for place, rule in _written_rules(parts):
        left, _, right = rule.rpartition("=")
        old, new = normalise_label(left), normalise_label(right.partition(" #")[0])
        if not (old and new):
            raise InputError(f"{place} has {rule[:60]!r}, which is no rule. Give OLD=NEW, or OLD={DROP}.")
        rules[old] = new.casefold() if new.casefold() in (DROP, KEEP) else new
    return rules


def apply_rules(rows: Dataset, rules: Mapping[str, str]) -> Dataset:
    present, by_key = column_codes(rows, "label")[1], {_key(old): new for old, new in rules.items()}
    # The rules may serve several corpora, so a language that is absent is no mistake.
    expected = {OTHERS, *map(_key, [*present, *LANGUAGES])}
    if absent := [old for old in rules if _key(old) not in expected]:
        remedy = suggest(absent[0], sorted(present)[:50])
        log.warning("--merge-labels found no L1 %s. %s", listed(map(repr, absent)), remedy)
    targets = {label: by_key.get(_key(label), rules.get(OTHERS, KEEP)) for label in present}
    if dropped := [label for label in present if targets[label] == DROP]:
        mask = ~rows_where(rows, "label", lambda label: targets[label] == DROP)
        rows = keep(rows, mask, f"whose label --merge-labels drops ({listed(dropped)})")
    renamed = {old: new for old, new in targets.items() if new not in (DROP, KEEP, old)}
    return rename_values(rows, "label", renamed)


def warn_of_varieties(labels: Iterable[str]) -> None:
    for language, group in varieties(labels).items():
        merges = ",".join(f"{label}={language}" for label in group if label != language)
        names = " and ".join(map(repr, group))
        remedy = f"To make them one, add --merge-labels {printable(shlex.quote(merges))}"
        log.warning("%s are varieties of one language, and count as separate L1s. %s", names, remedy)


def _native_sides(labels: Iterable[str], language: str) -> dict[str, str]:
    """Whoever has the language among their L1s, in any variety, is native.

    A label that names neither it nor exactly one other language, such as "Other", gets no side.
    """
    if len(own := languages_in(language)) != 1:
        raise InputError(f"--native cannot be {language!r}. {suggest(language, sorted(LANGUAGES))}")
    sides = {}
    for label in labels:
        found = languages_in(label)
        if own[0] in found or label.casefold() == NATIVE.casefold():
            sides[label] = NATIVE
        elif len(found) == 1 or label.casefold() == NON_NATIVE.casefold():
            sides[label] = NON_NATIVE
    natives = listed(label for label in sides if sides[label] == NATIVE) or "none"
    log.info("The labels that count as native: %s.", natives)
    return sides


def choose_labels(
    rows: Dataset, origin: np.ndarray, options: DataOptions, labelled: bool
) -> tuple[Dataset, np.ndarray]:
    """The rows of the L1s that the options ask for, and their sources' numbers."""

    def narrow(mask: np.ndarray, reason: str) -> tuple[Dataset, np.ndarray]:
        return keep(rows, mask, reason), origin[mask]

    if options.labels:
        present = sorted(column_codes(rows, "label")[1])
        wanted = {_key(label): label for label in options.labels}
        # A list of L1s may serve several corpora, so only a name that is no language is a mistake.
        if unknown := min(wanted.keys() - map(_key, [*present, *LANGUAGES]), default=None):
            raise InputError(f"The data has no L1 {wanted[unknown]!r}. {suggest(wanted[unknown], present)}")
        mask = rows_where(rows, "label", lambda label: _key(label) in wanted)
        rows, origin = narrow(mask, "of L1s outside --labels")
    if labelled and not options.native:
        warn_of_varieties(column_codes(rows, "label")[1])
    if options.shared_labels:
        mask, others = of_shared_labels(rows, origin)
        rows, origin = narrow(mask, f"of L1s that some DATA lacks ({others})")
    if least := options.min_authors:
        labels, names = column_codes(rows, "label")
        of_authors = np.unique([labels, author_groups(rows)], axis=1)[0]
        counts = Counter(names[label] for label in of_authors if label >= 0)
        rare = ", ".join(f"{name} {count}" for name, count in sorted(counts.items()) if count < least)
        reason = f"of L1s with fewer than {least:,} writers" + (f" ({rare})" if rare else "")
        rows, origin = narrow(rows_where(rows, "label", lambda label: counts[label] >= least), reason)
    if options.native:
        present = column_codes(rows, "label")[1]
        sides = _native_sides(present, options.native)
        if labelled and (unclear := [label for label in present if label not in sides]):
            reason = f"whose label is not one language ({listed(unclear)}); --merge-labels can give it a side"
            rows, origin = narrow(rows_where(rows, "label", lambda label: label in sides), reason)
        rows = rename_values(rows, "label", sides)
    return rows, origin
