"""Where work is kept that can be done again, and for how long."""

import os
import re
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from tempfile import TemporaryDirectory

from nativelang.core import InputError

# The parts that a user sees, each with its folders and what they hold.
PARTS = {
    "corpora": (("datasets", "steps", "unpacked", "scratch"), "copies of the texts that were read"),
    "downloads": (("downloads",), "downloaded corpora"),
    "probe": (("probe",), "the probe's readings of texts"),
    "replies": (("replies",), "answers of large language models"),
    "models": (("models",), "ready models that were built"),
}
DAYS_KEPT = 7
_EXPIRING = ("corpora", "probe", "replies")

# NATIVELANG_CACHE may name a folder that holds the user's own files too. Ours are told by the digest in
# their names or, where the name is a plain one, by a record beside them.
_OUR_NAME = re.compile(
    r"""(\.lock-|\.partial-)?  # what a killed writer leaves
    ( ([0-9a-f]{24}|[0-9a-f]{32}) (_builder|_\d+_of_\d+)?
      (\.(arrow|crc|json|safetensors|lock|incomplete|incomplete_info|deleted))*
    | .*_[0-9a-f]{24}\.lock | nativelang-texts-.* )""",
    re.VERBOSE,
)
_RECORD = ".made-by-nativelang"
_texts_root: ContextVar[Path | None] = ContextVar("texts_root", default=None)


def cache_root() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "nativelang"
    return Path(os.environ.get("NATIVELANG_CACHE") or usual).expanduser().resolve()


def cache_folder(name: str) -> Path:
    """`name` must be among the folders of PARTS, or `nativelang cache` could not empty it."""
    root = _texts_root.get() if name in PARTS["corpora"][0] else None
    folder = (root or cache_root()) / name
    try:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    except OSError as error:
        raise InputError(
            f"Cannot write {folder} ({error.strerror}). Set NATIVELANG_CACHE to a folder."
        ) from None
    return folder


@contextmanager
def caching_texts(keep: bool = False) -> Iterator[None]:
    """Copies of the texts that are read in this block are deleted at its end, unless they are to be kept.

    Where such blocks are nested, the outermost decides.
    """
    if _texts_root.get():
        yield
        return
    remove_expired()
    place = cache_folder("scratch")  # the system's temporary folder may be small, or held in memory
    with TemporaryDirectory(prefix="nativelang-texts-", dir=place, ignore_cleanup_errors=True) as scratch:
        token = _texts_root.set(cache_root() if keep else Path(scratch))
        try:
            yield
        finally:
            _texts_root.reset(token)


def record_made(path: Path, files: Iterable[Path]) -> None:
    """Note the files of a download or a built model, so that `nativelang cache` may delete them."""
    names = [file.relative_to(path.parent).as_posix() for file in files]
    path.with_name(path.name + _RECORD).write_text("\n".join(names), encoding="utf-8")


def entries(part: str) -> Iterator[Path]:
    """The files and folders of this part that we made. No link inside the part's folders is followed."""
    for folder in ((cache_root() / name).resolve() for name in PARTS[part][0]):
        # `datasets` puts each builder's rows three levels down.
        found = [*folder.glob("*"), *folder.glob("*/default/0.0.0/*")]
        ours = [path for path in found if _OUR_NAME.fullmatch(path.name)]
        for record in folder.glob(f"*{_RECORD}"):
            listed = (folder / name for name in record.read_text(encoding="utf-8").splitlines())
            ours += [*(file for file in listed if file.is_file() and folder in file.parents), record]
        yield from (path for path in ours if path.exists() and path.resolve() == path)


def remove(entry: Path) -> None:
    if entry.is_dir():  # renamed first, so that what an interruption leaves is not taken for the whole
        shutil.rmtree(entry.rename(f"{entry}.deleted"))
    else:
        entry.unlink()


def remove_expired() -> None:
    """Delete what comes from people's texts once it is DAYS_KEPT old."""
    oldest = time.time() - DAYS_KEPT * 24 * 3600
    for part in _EXPIRING:
        with suppress(OSError):  # another process may be at it too, or the cache may not be ours to change
            for entry in entries(part):
                if entry.stat().st_mtime < oldest:
                    remove(entry)
