"""Corpus archives, unpacked into the cache, and the downloads that a licence allows."""

import os
import shutil
import sys
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from filelock import FileLock

from nativelang.core import InputError, first_line, log, track
from nativelang.core.limits import MAX_NESTING, MAX_UNPACKED_BYTES
from nativelang.dataset_scripts.cache import files_digest
from nativelang.dataset_scripts.corpora.catalog import Corpus
from nativelang.readers.folders import zip_members
from nativelang.readers.streams import UNPACKING_ERRORS, check_packing, damaged, open_zip
from nativelang.storage.cache import cache_folder, record_made
from nativelang.storage.files import new_file, new_folder


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith((".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz"))


def _members(path: Path) -> Iterator[tuple[list[str], IO[bytes]]]:
    """The parts of each plain file's path, and its content. Links and devices are passed over."""
    if path.suffix.lower() == ".zip":
        with path.open("rb") as file, open_zip(file, path, MAX_UNPACKED_BYTES) as zipped:
            yield from ((parts, zipped.open(entry)) for parts, entry in zip_members(zipped))
        return
    with tarfile.open(path) as tarred:
        size = 0
        for member in tarred:
            size += member.size
            check_packing(path, size, path.stat().st_size, MAX_UNPACKED_BYTES)
            if member.isfile() and (content := tarred.extractfile(member)):
                yield member.name.split("/"), content


def _extract(path: Path, folder: Path) -> None:
    for parts, content in track(_members(path), f"Unpacking {path.name}"):
        target = folder.joinpath(*parts).resolve()
        if folder not in target.parents or len(parts) > MAX_NESTING:
            raise InputError(f"{path} holds the unsafe path {'/'.join(parts)[:80]!r}. Get the archive again.")
        target.parent.mkdir(parents=True, exist_ok=True)
        with content, target.open("wb") as file:
            shutil.copyfileobj(content, file)


def unpack(path: Path) -> Path:
    """The folder that holds the archive's content. It is unpacked once."""
    folder = cache_folder("unpacked") / files_digest([path.resolve()])
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            try:
                with new_folder(folder, overwrite=False, marker=".unpacked") as partial:
                    _extract(path, partial)
            except (*UNPACKING_ERRORS, RuntimeError, UnicodeError, tarfile.TarError) as error:
                # Reddit-L2's zip is whole, but lacks the Zip64 records that Python needs past 4 GB.
                raise InputError(
                    f"{damaged(path, error)} Or try another program, and give the folder."
                ) from error
        os.utime(folder)  # or it could expire while it is being read
    return folder


def download(corpus: Corpus, accepted: bool) -> Path:
    """The corpus's file in the cache, fetched if it is not there and the user accepts its licence."""
    if not corpus.url:
        raise InputError(f"Give the place of {corpus.title}, as {corpus.name}:PATH. Get it {corpus.source}.")
    path = cache_folder("downloads") / corpus.url.rpartition("/")[2]
    with FileLock(f"{path}.lock"):
        if path.exists():
            return path
        if not accepted:
            raise InputError(
                f"{corpus.title}'s licence is: {corpus.licence}. Pass --accept-licence to agree and "
                f"download it, or give your own copy as {corpus.name}:PATH."
            )
        import pooch

        pooch.get_logger().setLevel("WARNING")
        url = os.environ.get(f"NATIVELANG_{corpus.name.upper()}_URL") or corpus.url
        log.info("Downloading %s (%s) from %s", corpus.title, corpus.licence, url)
        try:
            with new_file(path) as partial:
                pooch.retrieve(url, corpus.sha256, path.name, partial.parent, progressbar=sys.stderr.isatty())
                if is_archive(partial):  # a login page or a cut-off file would otherwise be kept for good
                    with tarfile.open(partial) as archive:
                        archive.getmembers()
        except (OSError, ValueError, tarfile.TarError, *UNPACKING_ERRORS) as error:
            cause = first_line(error) if isinstance(error, OSError | ValueError) else "it is no whole archive"
            raise InputError(
                f"Could not download {url} ({cause}).",
                f"Try again, or fetch it yourself and give {corpus.name}:PATH.",
            ) from error
        record_made(path, [path])
    return path
