"""What a saved folder was made from: its corpora, its checkpoints and the options of its parts."""

import json
import re
import shlex
from pathlib import Path
from typing import Any

from nativelang.core.storage.files import write_json
from nativelang.core.storage.hub import parse_reference
from nativelang.core.storage.manifest import MANIFEST, Manifest, damaged, read_manifest

# What trainers/train_mlm.py writes beside a checkpoint.
CHECKPOINT_RECORD = "masked_lm.json"
_MEMBER = "member.json"
# In place of a checkpoint's path. It is no Hub id, and needs no quotes among a stack's members.
LOCAL_CHECKPOINT = "local:checkpoint"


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


def _without_path(options: dict[str, Any], path: str) -> dict[str, Any]:
    hidden = dict(options)
    if options.get("model") == path:
        hidden["model"] = LOCAL_CHECKPOINT
    if "members" in options:
        # A member's options are one string, with quotes around a value that needs them.
        spelt = rf"(?<=model=){re.escape(shlex.quote(path))}|(?<=['\"]){re.escape(path)}(?=['\"])"
        hidden["members"] = [
            re.sub(rf"(?:{spelt})(?![^ '\"])", LOCAL_CHECKPOINT, member) for member in options["members"]
        ]
    return hidden


def hide_local_checkpoints(folder: Path) -> None:
    """Take the paths of this machine out of a new folder's records. A path often holds a user's name.

    Nothing needs them, because a model that began from a local checkpoint holds all of its weights.
    """
    paths = [path for name in (_MEMBER, CHECKPOINT_RECORD, MANIFEST) for path in folder.rglob(name)]
    records = {path: read_record(path) for path in paths}
    names = {record["options"].get("model") for record in records.values()}
    if not (local := [name for name in names if name and Path(name).expanduser().exists()]):
        return
    for path, record in records.items():
        for name in local:
            record["options"] = _without_path(record["options"], name)
        if path.name == MANIFEST:  # it comes last, and lists the sizes of the others
            record["files"] = {name: (path.parent / name).stat().st_size for name in record["files"]}
        write_json(path, record, record.pop("format_version"))


def all_corpora(training: dict[str, Any]) -> list[str]:
    """Every corpus that shaped the weights: labelled, adapted to, or learnt by the checkpoint."""
    keys = ("corpora", "target_corpora", "checkpoint_corpora")
    return list(dict.fromkeys(name for key in keys for name in training.get(key, [])))


def checkpoint_corpora(checkpoint: str) -> list[str]:
    """The corpora that a checkpoint has learnt, if it is a folder that this package wrote."""
    folder = Path(checkpoint).expanduser()
    if (folder / MANIFEST).is_file():
        return all_corpora(read_manifest(folder).training)
    if (folder / CHECKPOINT_RECORD).is_file():
        return all_corpora(read_record(folder / CHECKPOINT_RECORD))
    return []
