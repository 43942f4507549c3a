"""Publish a saved model, a checkpoint or an exported dataset: first pack and check it, then send it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from nativelang.core.errors import InputError
from nativelang.dataset_scripts.corpora.catalog import Corpus, known_corpora
from nativelang.dataset_scripts.locations import EXPORT_FORMAT, EXPORT_MANIFEST
from nativelang.model_cards.card import CARD, published_card
from nativelang.model_cards.hosting import SPACE_MODEL, endpoint_files, space_files
from nativelang.model_cards.provenance import all_corpora, part_options, read_record
from nativelang.model_cards.upload import Commit, Destination, Kind, upload
from nativelang.storage.files import read_json
from nativelang.storage.manifest import CHECKPOINT_RECORD, MANIFEST, read_manifest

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


@dataclass(frozen=True)
class Upload:
    """Everything that would leave the machine. Packing it needs no network and writes nothing."""

    kind: Kind
    marker: str
    files: dict[str, Path | bytes]  # by their path in the repository
    left_behind: list[str]
    corpora: list[str]

    def sizes(self) -> dict[str, int]:
        return {
            name: len(content) if isinstance(content, bytes) else content.stat().st_size
            for name, content in sorted(self.files.items())
        }


def restricted_corpora(names: Iterable[str]) -> list[Corpus]:
    """A copy on the Hub, such as owner/toefl11, has the terms of the corpus that it is named for."""
    known = known_corpora(name.rpartition("/")[2] for name in names)
    return [corpus for corpus in known if corpus.restricted]


def check_licence(licence: str | None) -> None:
    # The Hub checks the id against its own list, which grows.
    if licence is not None and not re.fullmatch(r"[a-z0-9][a-z0-9.+-]*", licence):
        raise InputError(f"{licence!r} is not one of the Hub's licence ids. Give one such as cc-by-nc-4.0.")


def pack(folder: Path, repo_id: str, space: bool = False, licence: str | None = None) -> Upload:
    check_licence(licence)
    contents = read_contents(folder)
    names = contents.names(folder)
    files: dict[str, Path | bytes] = {name: folder / name for name in names}
    present = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    left_behind = sorted(set(present) - set(names))
    if space:
        if contents.kind != "model":
            raise InputError(f"{folder} is a {contents.kind}, and a Space needs a model. Drop --space.")
        files = {f"{SPACE_MODEL}/{name}": path for name, path in files.items()}
        files |= space_files(repo_id, read_manifest(folder), licence)
        return Upload("space", f"{SPACE_MODEL}/{contents.marker}", files, left_behind, contents.corpora)
    files[CARD] = published_card(folder / CARD, repo_id, licence).encode()
    if contents.kind == "model":
        files |= endpoint_files(read_manifest(folder))
    kind: Kind = "dataset" if contents.kind == "dataset" else "model"
    return Upload(kind, contents.marker, files, left_behind, contents.corpora)


def require_rights(corpora: Iterable[str], confirmed: bool) -> None:
    if not confirmed and (restricted := restricted_corpora(corpora)):
        terms = "; ".join(f"{corpus.title} ({corpus.licence})" for corpus in restricted)
        raise InputError(
            f"Nothing was pushed, because this comes from data with a restricted licence: {terms}. "
            "If you have the right to upload it, say so with --confirm-rights."
        )


def push(parcel: Upload, destination: Destination, rights_confirmed: bool = False) -> Commit:
    require_rights(parcel.corpora, rights_confirmed)
    return upload(destination, parcel.kind, parcel.files, parcel.marker)
