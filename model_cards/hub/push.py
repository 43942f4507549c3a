"""Publish a saved model, a checkpoint or an exported dataset: first pack and check it, then send it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from nativelang.core.errors import InputError
from nativelang.core.storage.manifest import read_manifest
from nativelang.dataset_scripts.corpora.catalog import Corpus, known_corpora
from nativelang.model_cards.card import published_card
from nativelang.model_cards.card_file import CARD
from nativelang.model_cards.hub.contents import read_contents
from nativelang.model_cards.hub.hosting import SPACE_MODEL, endpoint_files, space_files
from nativelang.model_cards.hub.upload import Commit, Destination, Kind, upload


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
