"""Writing one config of an export: Parquet with `ClassLabel`, and pseudonyms in place of names."""

import hashlib
import hmac
import json
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from datasets import ClassLabel, Dataset

from nativelang.core.display.progress import track
from nativelang.core.documents import batch_rows, document_features
from nativelang.dataset_scripts.prepare.steps import codes
from nativelang.dataset_scripts.protocols.named import Protocol

SHARD_BYTES = 500_000_000  # before compression

# Their ids are the release's own, which name nobody and let others compare with published work.
_PUBLIC_IDS = ("fce", "merlin", "toefl11", "voice", "pelic")


@dataclass
class Config:
    name: str
    protocol: Protocol | None
    fold: int
    labels: list[str] = field(default_factory=list)
    counts: dict[str, Counter] = field(default_factory=dict)  # split, then L1
    corpora: set[str] = field(default_factory=set)
    files: list[str] = field(default_factory=list)
    digest: str = ""


def pseudonym(key: bytes, kind: str, name: str) -> str:
    """The same for the same key and name. Without the key, a guessed name cannot be checked."""
    return kind + hmac.digest(key, f"{kind}\0{name}".encode(), "sha256").hex()[:20]


def _public(table: pa.Table, key: bytes, labels: list[str], file_names: Collection[str]) -> dict[str, list]:
    cells = table.to_pydict()
    # An id may be a student's number, or a path that holds a name.
    cells["id"] = [
        name if corpus in _PUBLIC_IDS else pseudonym(key, "d", name)
        for name, corpus in zip(cells["id"], cells["corpus"], strict=True)
    ]
    cells["corpus"] = [
        pseudonym(key, "c", name)[:9] if name in file_names else name for name in cells["corpus"]
    ]
    cells["author"] = [author and pseudonym(key, "a", author) for author in cells["author"]]
    position = {label: number for number, label in enumerate(labels)}
    cells["label"] = [position.get(label, -1) for label in cells["label"]]
    return cells


def write_config(
    folder: Path, config: Config, splits: Mapping[str, Dataset], key: bytes, file_names: Collection[str]
) -> None:
    """Write the splits under `folder`, and fill in the rest of `config`.

    `file_names` are the corpora that are named after the user's own files.
    """
    config.labels = sorted({label for documents in splits.values() for label in codes(documents, "label")[1]})
    features = document_features()
    features["label"] = ClassLabel(names=config.labels)
    schema, digest = features.arrow_schema, hashlib.sha256(json.dumps(config.labels).encode())
    (folder / "data" / config.name).mkdir(parents=True)
    for split, documents in splits.items():
        counts = config.counts[split] = Counter()
        batches = documents.with_format("arrow").iter(batch_rows(documents))
        tables = iter(track(batches, f"Writing {config.name} {split}"))
        for shard, first in enumerate(tables):
            config.files.append(f"data/{config.name}/{split}-{shard:05}.parquet")
            path = folder / config.files[-1]
            with pq.ParquetWriter(path, schema, compression="zstd", write_page_checksum=True) as writer:
                size = 0
                for table in chain([first], tables):
                    counts.update(table["label"].to_pylist())
                    public = pa.Table.from_pydict(_public(table, key, config.labels, file_names), schema)
                    config.corpora.update(public["corpus"].to_pylist())
                    writer.write_table(public)
                    if (size := size + public.nbytes) > SHARD_BYTES:
                        break
    for name in config.files:
        with (folder / name).open("rb") as file:
            digest.update(name.encode() + hashlib.file_digest(file, "sha256").digest())
    config.digest = digest.hexdigest()[:32]
