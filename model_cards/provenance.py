"""What a saved folder was made from: its corpora, its checkpoints and the options of its parts."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nativelang.storage.hub import parse_reference
from nativelang.storage.manifest import CHECKPOINT_RECORD, MANIFEST, Manifest, damaged, read_manifest

_MEMBER = "member.json"


def read_record(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (TypeError, ValueError):
        raise damaged(path.parent, f"{path.name} is not a JSON object") from None


def part_options(folder: Path, manifest: Manifest) -> dict[str, dict[str, Any]]:
    """The model's options, under "", and those of each member of a stack, under its folder."""
    members = [Path(name) for name in manifest.files if Path(name).name == _MEMBER]
    return {"": manifest.options} | {
        path.parent.as_posix(): read_record(folder / path)["options"] for path in members
    }


def checkpoints(folder: Path, manifest: Manifest) -> list[str]:
    """The pretrained models that training began from."""
    names = (options.get("model") for options in part_options(folder, manifest).values())
    return list(dict.fromkeys(filter(None, names)))


def hub_checkpoint(checkpoint: str) -> str | None:
    """A checkpoint's Hub id, or None for a folder. Some of the oldest ids, such as gpt2, have no owner."""
    if Path(checkpoint).expanduser().exists():
        return None
    if reference := parse_reference(checkpoint):
        return reference.repo_id
    return checkpoint if parse_reference(f"owner/{checkpoint}") else None


def all_corpora(training: Mapping[str, Any]) -> list[str]:
    """Every corpus that shaped the weights: labelled, adapted or tuned to, or learnt by the checkpoint."""
    keys = ("corpora", "target_corpora", "tuning_corpora", "checkpoint_corpora")
    return list(dict.fromkeys(name for key in keys for name in training.get(key, [])))


def checkpoint_corpora(checkpoint: str) -> list[str]:
    """The corpora that a checkpoint has learnt, if it is a folder that this package wrote."""
    folder = Path(checkpoint).expanduser()
    if (folder / MANIFEST).is_file():
        return all_corpora(read_manifest(folder).training)
    if (folder / CHECKPOINT_RECORD).is_file():
        return all_corpora(read_record(folder / CHECKPOINT_RECORD))
    return []
