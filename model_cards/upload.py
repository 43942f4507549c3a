"""Put files into a Hub repository in one commit, so that a failure leaves the repository as it was."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from huggingface_hub import CommitOperation, CommitOperationAdd, CommitOperationDelete, HfApi, get_token
from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled
from huggingface_hub.utils import httpx

from nativelang.core.errors import InputError, first_line
from nativelang.core.progress import log
from nativelang.core.version import VERSION
from nativelang.storage.hub import bars_on_a_terminal, parse_reference

Kind = Literal["model", "dataset", "space"]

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
        if reference is None:
            raise InputError(
                f"{self.repo_id!r} is not a repository id. Write owner/name, in letters, digits, - _ and ."
            )
        if reference.revision:
            raise InputError(f"A push goes to the main branch. Drop @{reference.revision} from the id.")


@dataclass(frozen=True)
class Commit:
    url: str
    revision: str


def _failure(error: Exception, repo_id: str) -> InputError:
    cause = error.__cause__ if isinstance(error, RuntimeError) and error.__cause__ else error
    if isinstance(cause, HfHubHTTPError):
        status = cause.response.status_code
        said = " ".join((cause.server_message or "").split())
        reason = f"the Hub answered {status}{f', {said[:200]!r}' if said else ''}"
        remedy = _REMEDIES.get(status, "Try again.")
    elif isinstance(cause, OfflineModeIsEnabled):
        reason, remedy = "offline mode is on", "Unset HF_HUB_OFFLINE."
    elif isinstance(cause, httpx.HTTPError):
        reason = f"the Hub is out of reach ({first_line(cause)})"
        remedy = "Check the connection, and try again."
    elif "Invalid metadata" in str(cause):
        reason, remedy = " ".join(str(cause).split()).rstrip("."), "Mend the card, or the licence's id."
    else:
        reason, remedy = first_line(cause), "Try again."
    return InputError(
        f"The push to {repo_id} failed: {reason}. Nothing on this machine was changed. {remedy}"
    )


@contextmanager
def _client(destination: Destination) -> Iterator[HfApi]:
    """A client with a token. Whatever goes wrong in the block becomes one line."""
    token = destination.token or get_token()
    if not token:
        raise InputError(f"There is no Hugging Face token, so nothing was pushed. {_LOG_IN}")
    try:
        with bars_on_a_terminal():
            yield HfApi(token=token, library_name="nativelang", library_version=VERSION)
    except InputError:
        raise
    except (httpx.HTTPError, OSError, RuntimeError, ValueError) as error:
        raise _failure(error, destination.repo_id) from error


def full_id(destination: Destination) -> str:
    """The id with its owner. This also fails early if there is no token."""
    with _client(destination) as api:
        name = destination.repo_id
        return name if "/" in name else f"{api.whoami()['name']}/{name}"


def _create(api: HfApi, destination: Destination, kind: Kind) -> bool:
    """Make the repository, and say whether it is new."""
    try:
        sdk = "gradio" if kind == "space" else None
        api.create_repo(destination.repo_id, repo_type=kind, private=not destination.public, space_sdk=sdk)
    except HfHubHTTPError as error:
        # A token may be allowed to write to a repository and not to create one.
        status = error.response.status_code
        if status == 409 or (status in (402, 403) and api.repo_exists(destination.repo_id, repo_type=kind)):
            return False
        raise
    return True


def _earlier_files(api: HfApi, destination: Destination, kind: Kind, marker: str) -> set[str]:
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


def upload(destination: Destination, kind: Kind, files: Mapping[str, Path | bytes], marker: str) -> Commit:
    """Commit `files`. The JSON file `marker` lists them, so the next push can remove those it outdates."""
    repo_id = destination.repo_id
    with _client(destination) as api:
        private, earlier = not destination.public, set()
        if not _create(api, destination, kind):
            private = bool(api.repo_info(repo_id, repo_type=kind).private)
            if not private and not destination.public:
                raise InputError(
                    f"{repo_id} exists and is public, so nothing was pushed. "
                    "Pass --public, or make it private on its Hub page."
                )
            earlier = _earlier_files(api, destination, kind, marker)
        operations: list[CommitOperation] = [
            *(CommitOperationAdd(name, content) for name, content in files.items()),
            *(CommitOperationDelete(name) for name in sorted(earlier - set(files))),
        ]
        commit = api.create_commit(
            repo_id, operations, commit_message=f"Upload with nativelang {VERSION}", repo_type=kind
        )
        if private and destination.public:
            api.update_repo_settings(repo_id, repo_type=kind, private=False)
            log.info("%s was private. It is now public, with its earlier revisions.", repo_id)
        return Commit(f"{api.endpoint}/{'' if kind == 'model' else f'{kind}s/'}{repo_id}", commit.oid)
