"""The kinds of folder that can be pushed, and what each holds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from nativelang.core.errors import InputError
from nativelang.core.storage.files import read_json
from nativelang.core.storage.manifest import MANIFEST, read_manifest
from nativelang.dataset_scripts.locations import EXPORT_FORMAT, EXPORT_MANIFEST
from nativelang.model_cards.card_file import CARD
from nativelang.model_cards.provenance import CHECKPOINT_RECORD, all_corpora, part_options, read_record

# An n-gram that fewer writers used could point to one of them, even as a hash.
MIN_WRITERS = 3

FolderKind = Literal["model", "checkpoint", "dataset"]


@dataclass(frozen=True)
class Contents:
    kind: FolderKind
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


def _check_min_writers(options: dict[str, Any], owner: str) -> None:
    writers = options.get("min_writers")
    if writers is not None and writers < MIN_WRITERS:
        raise InputError(
            f"{owner} keeps n-grams that fewer than {MIN_WRITERS} writers used (min_writers={writers}). "
            "Those can give away one writer's sentences, so it is not pushed. "
            f"Train it again with min_writers={MIN_WRITERS}."
        )


def check_writers_known(known: bool) -> None:
    if not known:
        raise InputError(
            "Some training texts name no author, so the model may hold wording that only one person used, "
            "and it is not pushed. Train it again with --author-column. If no one wrote two texts, name "
            "the column of their ids."
        )


def _model(folder: Path) -> Contents:
    manifest = read_manifest(folder)
    for part, options in part_options(folder, manifest).items():
        _check_min_writers(options, f"The model in {folder / part}")
    training = manifest.training
    check_writers_known(training.get("authors", 0) is not None and not training.get("added_anonymous"))
    return Contents("model", MANIFEST, list(manifest.files), all_corpora(training))


def _recorded(kind: FolderKind, path: Path, record: dict[str, Any]) -> Contents:
    if not all(isinstance(record.get(key), list) for key in ("files", "corpora")):
        raise InputError(f"{path} lacks its files or corpora. Restore it, or make the folder again.")
    return Contents(kind, path.name, record["files"], all_corpora(record))


def read_contents(folder: Path) -> Contents:
    """What the folder is. One that may never be published is refused here."""
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}. Check the path.")
    if (folder / MANIFEST).is_file():
        return _model(folder)
    if (path := folder / EXPORT_MANIFEST).is_file():
        return _recorded("dataset", path, read_json(path, EXPORT_FORMAT))
    if (path := folder / CHECKPOINT_RECORD).is_file():
        return _recorded("checkpoint", path, read_record(path))
    raise InputError(f"{folder} is not a model or a dataset. Give a folder that train or export wrote.")
