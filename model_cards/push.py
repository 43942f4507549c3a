"""Publish a saved model, a checkpoint or an exported dataset on the Hub.

It is packed and checked first, and then sent in one commit, so a failure leaves the repository as it was.
"""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from huggingface_hub import CommitOperation, CommitOperationAdd, CommitOperationDelete, HfApi, get_token
from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled
from huggingface_hub.utils import httpx

from nativelang.core import InputError, first_line, log
from nativelang.core.version import VERSION
from nativelang.dataset_scripts.corpora.catalog import IMITATED, Corpus, known_corpora
from nativelang.dataset_scripts.locations import EXPORT_FORMAT, EXPORT_MANIFEST
from nativelang.model_cards.card import published_card
from nativelang.model_cards.history import CARD, all_corpora, part_options, read_record
from nativelang.model_cards.hosting import SPACE_MODEL, endpoint_files, space_files
from nativelang.storage.files import read_json
from nativelang.storage.hub import bars_on_a_terminal, parse_reference
from nativelang.storage.manifest import CHECKPOINT_RECORD, MANIFEST, read_manifest

# An n-gram that fewer writers used could point to one of them, even as a hash.
MIN_WRITERS = 3
_NO_PRIVATE_WORDING = {IMITATED, "europarl"}  # synthetic texts, and a parliament's public record

_LOG_IN = "Run `hf auth login` with a token that can write, or set HF_TOKEN."
_REMEDIES = {
    **dict.fromkeys((401, 403, 404), f"Check the owner's name. {_LOG_IN}"),
    402: "This needs a paid plan, as a Gradio Space does. Push to an owner who has one.",
}


@dataclass(frozen=True)
class Destination:
    """Where a push goes. `repo_id` is `owner/name`, or a name alone for the token's own account."""

    repo_id: str
    public: bool = False
    overwrite: bool = False
    token: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        reference = parse_reference(self.repo_id if "/" in self.repo_id else f"owner/{self.repo_id}")
        if reference is None or reference.revision:  # a push goes to the main branch
            raise InputError(f"{self.repo_id!r} is no id to push to. Write owner/name, with no space or @.")


class Commit(NamedTuple):
    url: str
    revision: str


@dataclass(frozen=True)
class Upload:
    """Everything that would leave the machine. Packing it needs no network and writes nothing."""

    kind: str  # of repository: model, dataset or space
    marker: str  # the JSON file that lists the others
    files: dict[str, Path | bytes]  # by their path in the repository
    left_behind: list[str]
    corpora: list[str]

    def sizes(self) -> dict[str, int]:
        return {
            name: len(content) if isinstance(content, bytes) else content.stat().st_size
            for name, content in sorted(self.files.items())
        }


def check_writers_known(known: bool) -> None:
    if not known:
        raise InputError(
            "Some training texts name no author, so the model may hold wording that only one person used, "
            "and it is not pushed. Train it again with --author-column. If no one wrote two texts, name "
            "the column of their ids."
        )


def _read_model(folder: Path) -> dict[str, Any]:
    """A model's files and corpora. One that could give away a writer's wording is refused."""
    manifest = read_manifest(folder)
    training, corpora = manifest.training, all_corpora(manifest.training)
    is_public = corpora and _NO_PRIVATE_WORDING.issuperset(corpora)
    for part, options in part_options(folder, manifest).items():
        if not is_public and (writers := options.get("min_writers") or MIN_WRITERS) < MIN_WRITERS:
            raise InputError(
                f"The model in {folder / part} keeps n-grams that fewer than {MIN_WRITERS} writers used "
                f"(min_writers={writers}). Those can give away one writer's sentences, so it is not pushed. "
                f"Train it again with min_writers={MIN_WRITERS}."
            )
    check_writers_known(training.get("authors", 0) is not None and not training.get("added_anonymous"))
    return {"files": list(manifest.files), "corpora": corpora}


def read_contents(folder: Path) -> Upload:
    """The folder's own files. Anything else in it, such as predictions, stays behind."""
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}. Check the path.")
    if (marker := folder / MANIFEST).is_file():
        kind, record = "model", _read_model(folder)
    elif (marker := folder / EXPORT_MANIFEST).is_file():
        kind, record = "dataset", read_json(marker, EXPORT_FORMAT)
    elif (marker := folder / CHECKPOINT_RECORD).is_file():
        kind, record = "model", read_record(marker)
    else:
        raise InputError(f"{folder} is not a model or a dataset. Give a folder that train or export wrote.")
    if not all(isinstance(record.get(key), list) for key in ("files", "corpora")):
        raise InputError(f"{marker} lacks its files or corpora. Restore it, or make the folder again.")
    present = {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}
    names = [CARD, marker.name, *record["files"], *present.intersection(("LICENSE", "LICENCE"))]
    for name in names:
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise InputError(f"{marker} lists {name}, outside its folder. Restore it.")
        if not (folder / name).is_file():
            raise InputError(f"{folder} lacks {name}. Restore it from a copy, or make the folder again.")
    files: dict[str, Path | bytes] = {name: folder / name for name in names}
    return Upload(kind, marker.name, files, sorted(present - set(names)), all_corpora(record))


def check_licence(licence: str | None) -> None:
    # The Hub checks the id against its own list, which grows.
    if licence is not None and not re.fullmatch(r"[a-z0-9][a-z0-9.+-]*", licence):
        raise InputError(f"{licence!r} is not one of the Hub's licence ids. Give one such as cc-by-nc-4.0.")


def pack(folder: Path, repo_id: str, space: bool = False, licence: str | None = None) -> Upload:
    """The folder's contents, with its card named for `repo_id` and the files that let the Hub run a model."""
    check_licence(licence)
    upload = read_contents(folder)
    if not space:
        hosting = endpoint_files(read_manifest(folder)) if upload.marker == MANIFEST else {}
        card = published_card(folder / CARD, repo_id, licence).encode()
        return replace(upload, files=upload.files | hosting | {CARD: card})
    if upload.marker != MANIFEST:
        raise InputError(f"{folder} is a dataset or a checkpoint, and a Space needs a model. Drop --space.")
    files = {f"{SPACE_MODEL}/{name}": path for name, path in upload.files.items()}
    files |= space_files(repo_id, read_manifest(folder), licence)
    return replace(upload, kind="space", marker=f"{SPACE_MODEL}/{MANIFEST}", files=files)


def restricted_corpora(names: Iterable[str]) -> list[Corpus]:
    """A copy on the Hub, such as owner/toefl11, has the terms of the corpus that it is named for."""
    known = known_corpora(name.rpartition("/")[2] for name in names)
    return [corpus for corpus in known if corpus.restricted]


def require_rights(corpora: Iterable[str], confirmed: bool) -> None:
    if not confirmed and (restricted := restricted_corpora(corpora)):
        terms = "; ".join(f"{corpus.title} ({corpus.licence})" for corpus in restricted)
        raise InputError(
            f"Nothing was pushed, because this comes from data with a restricted licence: {terms}. "
            "If you have the right to upload it, say so with --confirm-rights."
        )


def _cause_and_remedy(error: BaseException) -> tuple[str, str]:
    if isinstance(error, RuntimeError) and error.__cause__:  # the upload of a large file wraps its error
        error = error.__cause__
    if isinstance(error, HfHubHTTPError):
        status, said = error.response.status_code, " ".join((error.server_message or "").split())
        return f"the Hub answered {status} {said[:200]}".strip(), _REMEDIES.get(status, "Try again.")
    if isinstance(error, OfflineModeIsEnabled):
        return "offline mode is on", "Unset HF_HUB_OFFLINE."
    if isinstance(error, httpx.HTTPError):
        return f"the Hub is out of reach ({first_line(error)})", "Check the connection, and try again."
    if "Invalid metadata" in str(error):
        return " ".join(str(error).split()).rstrip("."), "Mend the card, or the licence's id."
    return first_line(error), "Try again."


@contextmanager
def _client(destination: Destination) -> Iterator[HfApi]:
    """A client with a token. Whatever goes wrong in the block becomes one line."""
    if not (token := destination.token or get_token()):
        raise InputError(f"There is no Hugging Face token, so nothing was pushed. {_LOG_IN}")
    try:
        with bars_on_a_terminal():
            yield HfApi(token=token, library_name="nativelang", library_version=VERSION)
    except InputError:
        raise
    except (httpx.HTTPError, OSError, RuntimeError, ValueError) as error:
        cause, remedy = _cause_and_remedy(error)
        raise InputError(
            f"The push to {destination.repo_id} failed: {cause}. Nothing on this machine was changed.", remedy
        ) from error


def full_id(destination: Destination) -> str:
    """The id with its owner. This also fails early if there is no token."""
    with _client(destination) as api:
        name = destination.repo_id
        return name if "/" in name else f"{api.whoami()['name']}/{name}"


def _earlier_files(api: HfApi, destination: Destination, kind: str, marker: str) -> set[str]:
    """What an earlier push put into the repository. Files that its owner added are not among them."""
    repo_id = destination.repo_id
    present = set(api.list_repo_files(repo_id, repo_type=kind))
    if marker not in present:
        # The Hub itself starts a repository with these two.
        if (others := present - {".gitattributes", "README.md"}) and not destination.overwrite:
            raise InputError(
                f"{repo_id} holds other work, such as {min(others)}, and no {marker}. "
                "Choose another id, or pass --overwrite to replace files of the same names."
            )
        return set()
    record = json.loads(Path(api.hf_hub_download(repo_id, marker, repo_type=kind)).read_bytes())
    listed = {(Path(marker).parent / name).as_posix() for name in record.get("files", [])}
    return {name for name in present if name in listed or Path(name).match("nativelang-*.whl")}


def push(upload: Upload, destination: Destination, rights_confirmed: bool = False) -> Commit:
    """Commit the files, and delete those of an earlier push that they outdate."""
    require_rights(upload.corpora, rights_confirmed)
    repo_id, kind, public = destination.repo_id, upload.kind, destination.public
    with _client(destination) as api:
        sdk = "gradio" if kind == "space" else None
        api.create_repo(repo_id, repo_type=kind, private=not public, space_sdk=sdk, exist_ok=True)
        private = api.repo_info(repo_id, repo_type=kind).private
        if not private and not public:
            raise InputError(
                f"{repo_id} exists and is public, so nothing was pushed. "
                "Pass --public, or make it private on its Hub page."
            )
        outdated = _earlier_files(api, destination, kind, upload.marker) - set(upload.files)
        operations: list[CommitOperation] = [CommitOperationAdd(*file) for file in upload.files.items()]
        operations += [CommitOperationDelete(name) for name in sorted(outdated)]
        message = f"Upload with nativelang {VERSION}"
        commit = api.create_commit(repo_id, operations, commit_message=message, repo_type=kind)
        if private and public:
            api.update_repo_settings(repo_id, repo_type=kind, private=False)
            log.info("%s was private. It is now public, with its earlier revisions.", repo_id)
        return Commit(f"{api.endpoint}/{'' if kind == 'model' else f'{kind}s/'}{repo_id}", commit.oid)
