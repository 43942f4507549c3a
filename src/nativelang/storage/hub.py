"""Hub ids: telling one from a mistyped path, fetching a model, and explaining what went wrong.

`huggingface_hub` is imported only once a name has turned out to be an id.
"""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import NamedTuple

from nativelang.core import InputError, first_line
from nativelang.storage.manifest import MANIFEST

_NAME = r"[A-Za-z0-9_](?:(?!--|\.\.)[\w.-]){0,95}(?<![.-])"
_REFERENCE = re.compile(rf"({_NAME}/{_NAME})(?:@(\S+))?", re.ASCII)
_TIMEOUT_SECONDS = 10


class Reference(NamedTuple):
    """A repository, and a branch, tag or commit of it. Users write it `owner/name[@revision]`."""

    repo_id: str
    revision: str | None = None

    def __str__(self) -> str:
        return f"{self.repo_id}@{self.revision}" if self.revision else self.repo_id


def parse_reference(name: str) -> Reference | None:
    """The parts of a name that has the form of a Hub id. The disk is not consulted."""
    match = _REFERENCE.fullmatch(name)
    return Reference(*match.groups()) if match else None


def hub_reference(source: str | os.PathLike[str], revision: str | None = None) -> Reference | None:
    """The repository that `source` names, or None if it means a path, which may not exist.

    `runs/ngarm` beside a folder `runs` is a mistyped path, and is not sent to the Hub.
    A revision says that the Hub is meant all the same.
    """
    reference = parse_reference(source) if isinstance(source, str) else None
    if revision and reference is None:
        raise InputError(f"{source} is not a Hub id, so it has no revision {revision}. Drop the revision.")
    if reference is None or (Path(source).exists() and not revision):
        return None
    if revision and reference.revision not in (None, revision):
        raise InputError(f"{source} names another revision than {revision}. Give only one.")
    reference = Reference(reference.repo_id, revision or reference.revision)
    return reference if reference.revision or not Path(reference.repo_id).parent.is_dir() else None


def explain_hub_error(error: Exception, reference: Reference, kind: str) -> str:
    from huggingface_hub import errors

    if isinstance(error, errors.RevisionNotFoundError):
        return f"The {kind} {reference.repo_id} has no revision {reference.revision}. Check its Hub page."
    if isinstance(error, errors.GatedRepoError):
        return f"The {kind} {reference} is gated. Ask for access on its Hub page, then run `hf auth login`."
    if isinstance(error, errors.HfHubHTTPError):
        return (
            f"There is no {kind} folder {reference}, and the Hub did not provide that id (HTTP "
            f"{error.response.status_code}). Check the spelling, or run `hf auth login` if it is private."
        )
    return (
        f"There is no {kind} folder {reference} and no earlier download of it, and the Hub is offline or out "
        f"of reach. Check the spelling and the connection."
    )


def bars_on_a_terminal() -> AbstractContextManager[object]:
    """A block in which the Hub client shows progress bars only on a terminal, and not in a log file."""
    from huggingface_hub import constants, utils

    chosen = constants.HF_HUB_DISABLE_PROGRESS_BARS is not None
    return nullcontext() if chosen or sys.stderr.isatty() else utils.disable_progress_bars()


@contextmanager
def hub_errors_explained(reference: Reference, kind: str) -> Iterator[None]:
    """Turn a failure to fetch into one line. `kind` is what was wanted, such as "model"."""
    from huggingface_hub import errors
    from huggingface_hub.utils import httpx

    try:
        with bars_on_a_terminal():
            yield
    except errors.HFValidationError as error:
        raise InputError(
            f"{reference} is no folder and no Hub id ({first_line(error)}). Check it."
        ) from error
    except (httpx.HTTPError, errors.LocalEntryNotFoundError, errors.OfflineModeIsEnabled) as error:
        raise InputError(explain_hub_error(error, reference, kind)) from error


def download_model(reference: Reference) -> Path:
    """The model's folder in the Hub's cache. If the Hub is out of reach, an earlier download will do."""
    from huggingface_hub import HfApi, errors, snapshot_download
    from huggingface_hub.utils import httpx

    repo_id, revision = reference
    with hub_errors_explained(reference, "model"):
        try:
            # Asking first bounds the wait, and spares a large download of what is not our kind of model.
            info = HfApi().model_info(repo_id, revision=revision, timeout=_TIMEOUT_SECONDS)
        except (httpx.HTTPError, errors.OfflineModeIsEnabled) as error:
            if isinstance(error, errors.HfHubHTTPError) and error.response.status_code in (401, 403, 404):
                raise
            return Path(snapshot_download(repo_id, revision=revision, local_files_only=True))
        if info.siblings and MANIFEST not in {file.rfilename for file in info.siblings}:
            raise InputError(
                f"{reference} is not a nativelang model: it has no {MANIFEST}. "
                "To start from a pretrained checkpoint, give it to train with --model."
            )
        return Path(snapshot_download(repo_id, revision=revision))


def hub_checkpoint(name: str | None) -> Reference | None:
    """Where a checkpoint is on the Hub, or None for a folder. The oldest ids, such as gpt2, have no owner."""
    if not name or Path(name).expanduser().exists():
        return None
    return parse_reference(name) or (parse_reference(f"owner/{name}") and Reference(name))


def pinned_checkpoint(name: str) -> str:
    """A name that transformers can load. It knows no `@revision`, so that becomes a downloaded folder."""
    reference = hub_reference(name)
    if reference is None or reference.revision is None:
        return name
    from huggingface_hub import snapshot_download

    fetch = partial(snapshot_download, reference.repo_id, revision=reference.revision, ignore_patterns="*/*")
    with hub_errors_explained(reference, "checkpoint"):
        folder = fetch(allow_patterns=["*.json", "*.txt", "*.model", "*.safetensors"])
        if not any(Path(folder).glob("*.safetensors")):  # a repository may hold its weights in both formats
            fetch(allow_patterns="pytorch_model*.bin")
    return str(folder)
