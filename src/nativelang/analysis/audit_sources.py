"""Auditing DATA arguments: each file and split becomes a part, and the parts are compared."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import repeat
from pathlib import Path

import numpy as np

from nativelang.analysis.audit import Audit, audit
from nativelang.analysis.audit_labels import judge_labels
from nativelang.core.documents import column
from nativelang.dataset_scripts.load import asked_splits
from nativelang.dataset_scripts.locations import folder_parts, locate
from nativelang.dataset_scripts.options import DataOptions
from nativelang.dataset_scripts.prepare.pipeline import Prepared, prepare
from nativelang.readers import Columns
from nativelang.readers.records import read_tables, table_records
from nativelang.splits.protocols import SIDES, WHOLE

_MOST_FILES = 12  # more are shards, and a finding for each pair of them would bury the rest


def _own_path(source: str) -> Path | None:
    place = locate(source)
    return place.path if place.kind in ("plain", "parts") else None


def _files(source: str) -> list[str]:
    parts = folder_parts(path) if (path := _own_path(source)) and path.is_dir() else []
    return list(map(str, parts)) if 0 < len(parts) <= _MOST_FILES else [source]


def _shard_labels(path: Path, name: str, columns: Columns) -> Iterator[tuple[str | None, str]]:
    said: set[str] = set()
    for table, source, prefix in read_tables(path, columns, labelled=False):
        for record in table_records(table, columns, False, source, name, said=said):
            yield record.document["label"], f"{name}/{prefix}".rstrip("/")


def _label_files(names: Mapping[str, str], prepared: Prepared) -> dict[str, Counter[str]]:
    """Each label's texts by file. A document does not know its shard, so dirty shards are read once more."""
    labels = np.array(column(prepared.documents, "label"), object)
    dirty = any(one.fault for one in judge_labels({label: Counter() for label in set(labels) if label}))
    files = defaultdict[str, Counter[str]](Counter)
    for number, (source, name) in enumerate(names.items()):
        if dirty and (path := _own_path(source)) and (path.is_dir() or path.suffix.lower() == ".zip"):
            found = _shard_labels(path, name, prepared.options.columns)
        else:
            found = zip(labels[prepared.origin == number], repeat(name))
        for label, file in found:
            files[(label or "").casefold()][file] += 1
    return files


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
    return audit(parts, _label_files(dict(zip(files, names, strict=True)), prepared))
