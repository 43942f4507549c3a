"""The manifest of a saved model, which says what the folder holds and how to use it."""

import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, TypedDict

from nativelang.core import InputError
from nativelang.storage.files import checksum, read_json, write_json
from nativelang.storage.migrations import migrate_manifest

FORMAT_VERSION = 3
MANIFEST = "nativelang.json"
CHECKPOINT_RECORD = "masked_lm.json"  # what trainers/train_mlm.py writes beside a checkpoint


class TrainingSummary(TypedDict, total=False):
    """How a model was trained. A key is left out where it does not apply."""

    seed: int
    data_digest: str
    corpora: list[str]
    languages: list[str]  # of the training texts
    documents: dict[str, int]  # by L1
    authors: int | None  # None unless every text names its author
    added_anonymous: bool  # some extra or self-labelled text names none
    genres: dict[str, int]  # by corpus
    extra: dict[str, Any]  # its corpora and counts, and the second model's weight
    training_arguments: dict[str, Any]  # a script's flags for the Trainer
    held_out: str  # the method's held-out plan
    held_out_accuracy: float  # of a ready model
    calibrated_on: list[str]  # the corpora that took the place of held-out authors
    only_imitations: bool  # no real text calibrated it
    adaptation: dict[str, Any]
    # Other corpora that shaped the weights, and whose terms bind the model.
    target_corpora: list[str]
    tuning_corpora: list[str]
    checkpoint_corpora: list[str]
    caution: str | None
    code: dict[str, str]  # a digest of each module of the user's that training ran


@dataclass(frozen=True)
class Manifest:
    method: str
    labels: list[str]
    options: dict[str, Any]
    preprocessing: dict[str, Any]
    calibration: dict[str, Any]
    training: TrainingSummary = field(default_factory=TrainingSummary)
    versions: dict[str, str] = field(default_factory=dict)
    # The size in bytes of each file that the method needs, by relative path.
    files: dict[str, int] = field(default_factory=dict)
    checksums: dict[str, str] = field(default_factory=dict)  # of those and this one; version 1 has none

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def checksum(self) -> str:
        """Of the fields that decide the answers, however the file is laid out."""
        deciding = [self.method, self.labels, self.options, self.preprocessing, self.calibration]
        return checksum(json.dumps(json.loads(json.dumps(deciding)), sort_keys=True).encode())


def damaged(folder: Path | str, cause: str) -> InputError:
    remedy = "Restore it from a copy, or train it again."
    return InputError(f"The model in {folder} is damaged: {cause}.", remedy)


def checksums_of(folder: Path) -> dict[str, str]:
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): checksum(path) for path in paths}


def _check_files(folder: Path, checksums: Mapping[str, str | None]) -> None:
    """Refuse a folder unless each of these files can be read, and has its checksum if one is given."""
    for name, expected in checksums.items():
        if not (folder / name).is_file():
            raise damaged(folder, f"{name} is missing")
        if not os.access(folder / name, os.R_OK):
            raise InputError(f"{folder / name} may not be read. Ask its owner to run: chmod -R a+rX {folder}")
        if expected and checksum(folder / name) != expected:
            raise damaged(folder, f"{name} has changed since it was saved")


def check_checkpoint(folder: Path) -> None:
    """Only the weights of a checkpoint of ours are checked, since its configuration is the user's to edit."""
    if (folder / CHECKPOINT_RECORD).is_file():
        checksums = read_json(folder / CHECKPOINT_RECORD, FORMAT_VERSION).get("checksums", {})
        _check_files(folder, {name: checksums[name] for name in checksums if name.endswith(".safetensors")})


def write_manifest(manifest: Manifest, folder: Path) -> None:
    """Write the manifest, listing the files that are in the folder now."""
    checksums = checksums_of(folder)
    files = {name: (folder / name).stat().st_size for name in checksums}
    checksums[MANIFEST] = manifest.checksum()
    write_json(
        folder / MANIFEST, replace(manifest, files=files, checksums=checksums).to_json(), FORMAT_VERSION
    )


def read_manifest(folder: Path) -> Manifest:
    """Read the manifest, and check that the files it lists are there and whole."""
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} is not a model: it has no {MANIFEST}. Give a folder that train wrote.")
    content = read_json(folder / MANIFEST, FORMAT_VERSION)
    try:
        manifest = Manifest(**content)
        weights = {name: int(size) for name, size in manifest.files.items() if name.endswith(".safetensors")}
        checksums = {name: manifest.checksums.get(name) for name in manifest.files}
        if not all(
            isinstance(name, str) for name in [*manifest.labels, *manifest.training.get("languages", [])]
        ):
            raise TypeError
        migrated = Manifest(**migrate_manifest(content))
        recorded = manifest.checksums.get(MANIFEST)
    except (TypeError, AttributeError, ValueError):
        raise damaged(folder, f"{MANIFEST} has missing or unknown fields") from None
    if recorded not in (None, manifest.checksum()):
        raise damaged(folder, f"{MANIFEST} has changed since it was saved")
    # Git may change the line ends of the text files, so only the weights have a fixed size.
    for name, size in weights.items():
        if (folder / name).is_file() and (found := (folder / name).stat().st_size) != size:
            raise damaged(folder, f"{name} has {found:,} bytes instead of {size:,}")
    _check_files(folder, checksums)
    return migrated
