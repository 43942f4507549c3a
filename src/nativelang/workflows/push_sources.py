"""The kinds of folder that can be pushed, and what each holds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from nativelang.core.errors import InputError
from nativelang.core.manifest import MANIFEST, damaged, read_manifest
from nativelang.model_cards.provenance import CHECKPOINT_RECORD, all_corpora, part_options, read_record
from nativelang.model_cards.rendering import CARD

# An n-gram that fewer writers used could point to one of them, even as a hash.
MIN_WRITERS = 3


@dataclass(frozen=True)
class Source:
    kind: Literal["model", "checkpoint", "dataset"]
    marker: str  # the JSON file that describes the folder
    listed: list[str]  # the files that the marker names
    corpora: list[str]

    def names(self, folder: Path) -> list[str]:
        """The files to upload. Anything else in the folder, such as predictions, stays behind."""
        licences = [name for name in ("LICENSE", "LICENCE") if (folder / name).is_file()]
        names = list(dict.fromkeys([CARD, self.marker, *self.listed, *licences]))
        for name in names:
            if Path(name).is_absolute() or ".." in Path(name).parts:
                raise InputError(f"{folder / self.marker} lists {name}, outside its folder. Restore it.")
            if not (folder / name).is_file():
                raise InputError(f"{folder} lacks {name}. Restore it from a copy, or make the folder again.")
        return names


def check_min_writers(options: dict, owner: str) -> None:
    writers = options.get("min_writers")
    if writers is not None and writers < MIN_WRITERS:
        raise InputError(
            f"{owner} keeps n-grams that fewer than {MIN_WRITERS} writers used (min_writers={writers}). "
            "Those can give away one writer's sentences, so it is not pushed. "
            f"Train it again with min_writers={MIN_WRITERS}."
        )


def _model(folder: Path) -> Source:
    manifest = read_manifest(folder)
    for part, options in part_options(folder, manifest).items():
        check_min_writers(options, f"The model in {folder / part}")
    return Source("model", MANIFEST, list(manifest.files), all_corpora(manifest.training))


def _checkpoint(folder: Path) -> Source:
    record = read_record(folder / CHECKPOINT_RECORD)
    if not {"files", "corpora"} <= set(record):
        raise damaged(folder, f"{CHECKPOINT_RECORD} has missing fields")
    return Source("checkpoint", CHECKPOINT_RECORD, record["files"], all_corpora(record))


_READERS = {MANIFEST: _model, CHECKPOINT_RECORD: _checkpoint}


def read_source(folder: Path) -> Source:
    """What the folder is. One that may never be published is refused here."""
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}. Check the path.")
    for marker, read in _READERS.items():
        if (folder / marker).is_file():
            return read(folder)
    raise InputError(f"{folder} is not a model or a dataset. Give a folder that train or export wrote.")
