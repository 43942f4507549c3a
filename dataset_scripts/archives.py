"""Corpus archives, unpacked into the cache, and the downloads that a licence allows."""

import hashlib
import http.client
import os
import shutil
import tarfile
import urllib.request
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO
from zipfile import BadZipFile, ZipFile

from filelock import FileLock

from nativelang.core.errors import InputError, first_line
from nativelang.core.limits import MAX_NESTING, MAX_UNPACKED_BYTES
from nativelang.core.progress import log, track
from nativelang.dataset_scripts.cache import files_digest
from nativelang.dataset_scripts.corpora.catalog import Corpus
from nativelang.readers.streams import UNPACKING_ERRORS, check_packing, damaged
from nativelang.storage.cache import cache_folder, record_made
from nativelang.storage.files import new_file, new_folder

_ENCRYPTED = 1
_PLAIN_ZIP_BYTES = 2**32


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith((".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz"))


def _members(path: Path) -> Iterator[tuple[str, int, IO[bytes]]]:
    """The plain files of an archive. Links and devices are passed over."""
    if path.suffix.lower() == ".zip":
        with ZipFile(path) as zipped:
            for entry in zipped.infolist():
                if entry.flag_bits & _ENCRYPTED:
                    raise InputError(f"{path} has a password. Unpack it yourself, and give the folder.")
                if not entry.filename.endswith("/"):
                    with zipped.open(entry) as content:
                        yield entry.filename, entry.file_size, content
    else:
        with tarfile.open(path) as tarred:
            for member in tarred:
                if member.isfile() and (stream := tarred.extractfile(member)):
                    yield member.name, member.size, stream


def _extract(path: Path, folder: Path) -> None:
    total, packed = 0, path.stat().st_size
    for name, size, content in track(_members(path), f"Unpacking {path.name}"):
        parts = PurePosixPath(name.replace("\\", "/")).parts
        if not parts or parts[0].startswith("/") or ".." in parts or len(parts) > MAX_NESTING:
            raise InputError(f"{path} holds the unsafe path {name[:80]!r}. Get the archive again.")
        check_packing(path, total := total + size, packed)
        if total > MAX_UNPACKED_BYTES:
            raise InputError(f"{path} unpacks to over {MAX_UNPACKED_BYTES // 2**30} GB. Unpack it yourself.")
        target = folder.joinpath(*parts)
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("wb") as file:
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
                if isinstance(error, BadZipFile) and path.stat().st_size > _PLAIN_ZIP_BYTES:
                    raise InputError(
                        f"{path} cannot be unpacked here ({first_line(error)}). A whole zip of over 4 GB can "
                        "lack the Zip64 records that it needs. Try another program, and give the folder."
                    ) from error
                raise damaged(path, error) from error
        os.utime(folder)  # or it could expire while it is being read
    return folder


def _fetch(url: str, target: Path, corpus: Corpus) -> None:
    digest, size = hashlib.sha256(), 0
    with urllib.request.urlopen(url, timeout=60) as response, target.open("wb") as file:
        expected = int(response.headers.get("Content-Length") or 0)
        for block in track(iter(lambda: response.read(2**20), b""), "Megabytes", expected // 2**20 or None):
            digest.update(block)
            size += file.write(block)
    if size < expected:
        raise OSError("the connection closed early")
    if corpus.sha256 and digest.hexdigest() != corpus.sha256:
        raise OSError("the file's checksum is not the published one")
    if is_archive(target) and not tarfile.is_tarfile(target):
        raise OSError("the answer is not an archive")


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
        url = os.environ.get(f"NATIVELANG_{corpus.name.upper()}_URL") or corpus.url
        log.info("Downloading %s (%s) from %s", corpus.title, corpus.licence, url)
        try:
            with new_file(path) as partial:
                _fetch(url, partial, corpus)
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise InputError(
                f"Could not download {url} ({first_line(error)}).",
                f"Try again, or fetch it yourself and give {corpus.name}:PATH.",
            ) from error
        record_made(path, [path])
    return path
