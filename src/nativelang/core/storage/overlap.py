"""Salted hashes of a model's training authors and texts, by which `evaluate` notices a leak."""

import hashlib
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nativelang.core.documents import Documents, column, text_keys
from nativelang.core.storage.files import read_json, write_json

FORMAT_VERSION = 1
SEEN = "seen.json"


def _hashes(documents: Documents, salt: str) -> dict[str, list[str]]:
    authors = [author.encode() for author in set(column(documents, "author")) if author]
    key = bytes.fromhex(salt)
    return {
        kind: [hashlib.blake2b(value, key=key, digest_size=8).hexdigest() for value in values]
        for kind, values in (("authors", authors), ("texts", text_keys(documents)))
    }


def hash_seen(documents: Documents, digest: str) -> dict[str, Any]:
    """The record of training data that has this digest."""
    salt = secrets.token_hex(16)
    hashes = {kind: sorted(set(values)) for kind, values in _hashes(documents, salt).items()}
    return {"data_digest": digest, "salt": salt, **hashes}


def write_seen(seen: Mapping[str, Any], work_dir: Path) -> None:
    write_json(work_dir / SEEN, seen, FORMAT_VERSION)


def read_seen(work_dir: Path, digest: str) -> dict[str, Any] | None:
    """None if there is no record, or if it is that of another model."""
    seen = read_json(work_dir / SEEN, FORMAT_VERSION) if (work_dir / SEEN).is_file() else None
    return seen if seen and seen["data_digest"] == digest else None


def count_seen(documents: Documents, seen: Mapping[str, Any]) -> dict[str, int]:
    """How many of these authors and texts were in the training data."""
    hashes = _hashes(documents, seen["salt"])
    return {kind: sum(map(set(seen[kind]).__contains__, values)) for kind, values in hashes.items()}
