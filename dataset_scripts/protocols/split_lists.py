"""Split lists: the ids on each side, as JSON, so that others can use the very same split."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from datasets import Dataset

from nativelang.core.display.progress import log
from nativelang.core.documents import document_keys
from nativelang.core.errors import InputError
from nativelang.core.processes import is_main_process
from nativelang.core.storage.files import read_json, write_json
from nativelang.dataset_scripts.protocols.named import SIDES, UNUSED, find_protocol
from nativelang.dataset_scripts.protocols.splitting import SplitRequest

_FORMAT = 1


def save_split_list(path: Path, splits: Mapping[str, Dataset], about: Mapping[str, Any]) -> None:
    listed: dict[str, dict[str, list[str]]] = {name: {} for name in splits}
    for name, documents in splits.items():
        for corpus, key in document_keys(documents):
            listed[name].setdefault(corpus, []).append(key)
    if not is_main_process():
        return
    if not path.exists():
        write_json(path, {**about, "splits": listed}, _FORMAT)
        log.info("Saved the split list in %s.", path)
    elif read_json(path, _FORMAT).get("splits") != listed:
        raise InputError(f"{path} holds another split. Choose a new name for --save-splits, or remove it.")


def protocol_leak(name: str) -> str | None:
    """What is wrong with a protocol, or with the one that a split list was saved from."""
    protocol = find_protocol(name)
    if path := protocol.settings.get("path"):
        return read_json(Path(path).expanduser(), _FORMAT).get("leak")
    return protocol.leak


def replay(request: SplitRequest, path: str) -> np.ndarray:
    content = read_json(Path(path).expanduser(), _FORMAT)
    try:
        listed = {
            (corpus, key): SIDES[name]
            for name, corpora in content["splits"].items()
            for corpus, keys in corpora.items()
            for key in keys
        }
    except (KeyError, TypeError, AttributeError):
        raise InputError(f"{path} is not a split list. Make one with --save-splits.") from None
    keys = document_keys(request.documents)
    if missing := listed.keys() - set(keys):
        corpus, key = min(missing)
        raise InputError(
            f"{path} lists {len(missing):,} texts that the data lacks, such as {key!r} of {corpus}. "
            "Give the data and options that it was made with."
        )
    if content.get("leak"):
        log.warning("The splits in %s leak: %s.", path, content["leak"])
    return np.array([listed.get(key, UNUSED) for key in keys])
