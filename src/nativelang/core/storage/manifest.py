"""The manifest of a saved model, which says what the folder holds and how to use it."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from nativelang.core.errors import InputError
from nativelang.core.storage.files import read_json, write_json

# Version 2 added what a model of version 1 does without, so both are read alike.
FORMAT_VERSION = 2
MANIFEST = "nativelang.json"


@dataclass(frozen=True)
class Manifest:
    method: str
    labels: list[str]
    options: dict[str, Any]
    preprocessing: dict[str, Any]
    calibration: dict[str, Any]
    # The seed, the data's digest, corpora and counts.
    training: dict[str, Any] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    # The size in bytes of each file that the method needs, by relative path.
    files: dict[str, int] = field(default_factory=dict)


def damaged(folder: Path | str, cause: str) -> InputError:
    return InputError(
        f"The model in {folder} is damaged: {cause}. Restore it from a copy, or train it again."
    )


def write_manifest(manifest: Manifest, folder: Path) -> None:
    """Write the manifest, listing the files that are in the folder now."""
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    files = {path.relative_to(folder).as_posix(): path.stat().st_size for path in paths}
    write_json(folder / MANIFEST, asdict(replace(manifest, files=files)), FORMAT_VERSION)


def read_manifest(folder: Path) -> Manifest:
    """Read the manifest, and check that the files it lists are there and the weights whole."""
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} is not a model: it has no {MANIFEST}. Give a folder that train wrote.")
    try:
        manifest = Manifest(**read_json(folder / MANIFEST, FORMAT_VERSION))
        files = dict(manifest.files)
    except TypeError:
        raise damaged(folder, f"{MANIFEST} has missing or unknown fields") from None
    for name, size in files.items():
        if not (folder / name).is_file():
            raise damaged(folder, f"{name} is missing")
        # Git may change the line ends of the text files, so only the weights have a fixed size.
        if name.endswith(".safetensors") and (found := (folder / name).stat().st_size) != size:
            raise damaged(folder, f"{name} has {found:,} bytes instead of {size:,}")
    return manifest
