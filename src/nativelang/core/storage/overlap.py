"""Salted hashes of a model's training authors and texts, by which `evaluate` notices a leak."""

from __future__ import annotations

import hashlib
import secrets
from pathlib import Path
from typing import TYPE_CHECKING

from nativelang.core.documents import column, text_keys
from nativelang.core.storage.files import read_json, write_json

if TYPE_CHECKING:
    from datasets import Dataset

FORMAT_VERSION = 1
SEEN = "seen.json"


def _hashes(documents: Dataset, salt: str) -> dict[str, list[str]]:
    authors = [author.encode() for author in set(column(documents, "author")) if author]
    key = bytes.fromhex(salt)
    return {
        kind: [hashlib.blake2b(value, key=key, digest_size=8).hexdigest() for value in values]
        for kind, values in (("authors", authors), ("texts", text_keys(documents)))
    }


def write_seen(documents: Dataset, digest: str, work_dir: Path) -> None:
    salt = secrets.token_hex(16)
    hashes = {kind: sorted(set(values)) for kind, values in _hashes(documents, salt).items()}
    write_json(work_dir / SEEN, {"data_digest": digest, "salt": salt, **hashes}, FORMAT_VERSION)


def count_seen(documents: Dataset, digest: str, work_dir: Path) -> dict[str, int] | None:
    """How many of these authors and texts were in the training data with this digest, if that is known."""
    if not (work_dir / SEEN).is_file():
        return None
    stored = read_json(work_dir / SEEN, FORMAT_VERSION)
    if stored["data_digest"] != digest:
        return None
    seen = {kind: set(stored[kind]) for kind in ("authors", "texts")}
    hashes = _hashes(documents, stored["salt"])
    return {kind: sum(value in seen[kind] for value in values) for kind, values in hashes.items()}
