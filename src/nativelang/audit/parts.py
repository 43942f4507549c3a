"""Auditing DATA arguments: each file and split becomes a part, and the parts are compared."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from nativelang.audit.findings import Audit, audit
from nativelang.dataset_scripts.load import asked_splits
from nativelang.dataset_scripts.locations import folder_parts, locate
from nativelang.dataset_scripts.options import DataOptions
from nativelang.dataset_scripts.prepare.pipeline import prepare
from nativelang.dataset_scripts.protocols.named import SIDES, WHOLE

_MOST_FILES = 12  # more are shards, and a finding for each pair of them would bury the rest


def _files(source: str) -> list[str]:
    place = locate(source)
    is_folder = place.kind in ("plain", "parts") and place.path and place.path.is_dir()
    parts = folder_parts(place.path) if place.path and is_folder else []
    return list(map(str, parts)) if 0 < len(parts) <= _MOST_FILES else [source]


def audit_data(sources: Sequence[str], options: DataOptions) -> Audit:
    files = list(dict.fromkeys(file for source in sources for file in _files(source)))
    short = [Path(file).name if Path(file).exists() else file for file in files]
    names = short if len(set(short)) == len(short) and all(short) else files
    # Empty texts stay, so that they are among the findings.
    options = replace(options, min_words=0) if options.min_words == 1 else options
    # Texts are compared as they were delivered, unless the user names a preset that changes more.
    options = replace(options, cleaning="none") if options.cleaning == "default" else options
    prepared = prepare(files, options, labelled=False)
    asked, parts = asked_splits(options), {}
    for number, name in enumerate(names):
        for split, side in {"": WHOLE, **SIDES}.items():
            mask = (prepared.origin == number) & (prepared.sides == side)
            if mask.any() and (not asked or not split or split in asked):
                parts[split if split and len(names) == 1 else f"{name} {split}".strip()] = prepared.take(mask)
    return audit(parts)
