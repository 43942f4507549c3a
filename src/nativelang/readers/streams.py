"""Bytes to text: unpacking and decoding, without reading the whole file."""

import codecs
import gzip
import io
import json
import lzma
import os
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from subprocess import DEVNULL, SubprocessError, check_output
from typing import IO, Any, NamedTuple

from nativelang.core import InputError, first_line, limits, log
from nativelang.core.errors import FULL_DISK, is_full_disk

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

HEAD_BYTES = 2**18
PACKED_SUFFIXES = (".gz", ".gzip", ".zst", ".zstd")
UNPACKING_ERRORS = (
    OSError, EOFError, NotImplementedError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile
)  # fmt: skip
_GZIP, _ZSTD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_ISOLATED_SCRIPT = str(Path(__file__).with_name("isolated.py"))
_MANIFEST = "META-INF/manifest.xml"  # of OpenDocument
_PASSWORD = "needs a password. Save it again without one."
_DECLARED = 0.95  # chardet's confidence in the encoding that an HTML or XML file declares
_WORD_BEYOND_ASCII = re.compile(r"\w{0,20}[^\x00-\x7f]\w{0,20}")


class Stream(NamedTuple):
    """Content that has no path of its own: a file inside a zip, or standard input."""

    name: str
    opener: Callable[[], Any]

    def __str__(self) -> str:
        return self.name


File = Path | Stream


def without_surrogates(text: str) -> str:
    """JSON can hold half an emoji, which no UTF-8 file or Arrow table can."""
    return text if text.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", text)


def plain_suffix(path: File) -> str:
    """The extension under any packing: ".csv" for essays.CSV.gz."""
    name = Path(path.name.lower())
    return (Path(name.stem) if name.suffix in PACKED_SUFFIXES else name).suffix


class _Content(io.RawIOBase):
    """A file's bytes, unpacked as they are read, within the limit on packing."""

    def __init__(self, file: io.BufferedReader, path: File) -> None:
        self._file, self._path, self._total = file, path, 0
        self._source: io.BufferedIOBase = file
        if file.peek(4).startswith(_GZIP):
            self._source = gzip.GzipFile(fileobj=file)
        elif file.peek(4).startswith(_ZSTD):  # Reddit's dumps need the largest window
            self._source = zstd.ZstdFile(file, options={zstd.DecompressionParameter.window_log_max: 31})

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._source.readinto(buffer)
        self._total += count
        if self._source is not self._file and self._file.seekable():
            check_packing(self._path, self._total, self._file.tell())
        return count


def check_packing(path: File, unpacked: int, packed: int, limit: int | None = None) -> None:
    if limit and unpacked > limit:
        raise InputError(f"{path} unpacks to over {limit // 2**20:,} MB. Split it into smaller files.")
    if unpacked > max(limits.MAX_DOCUMENT_BYTES, packed * limits.MAX_PACKING_RATIO):
        ratio = f"{limits.MAX_PACKING_RATIO:,} times its size"
        raise InputError(f"{path} unpacks to over {ratio}, which no text does. If you trust it, unpack it.")


@contextmanager
def _as_input_errors(path: File) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except PermissionError:
        raise InputError(f"{path} may not be read. Check its permissions, or close it elsewhere.") from None
    except UnicodeError as error:
        cause = f"{path} is in another encoding ({first_line(error)})."
        raise InputError(cause, "Check --encoding, which may be cp1252.") from None
    except UNPACKING_ERRORS as error:
        raise damaged(path, error) from error


@contextmanager
def open_bytes(path: File) -> Iterator[io.BufferedReader]:
    """A file's content, unpacked. `peek` gives its first block. Pipes work too."""
    with _as_input_errors(path), path.opener() if isinstance(path, Stream) else path.open("rb") as packed:
        stream: io.BufferedReader[Any] = io.BufferedReader(_Content(packed, path), HEAD_BYTES)
        if stream.peek(4).startswith((_GZIP, _ZSTD)):
            raise InputError(f"{path} is packed twice. Unpack it once yourself.")
        yield stream


def damaged(path: File | str, error: BaseException) -> InputError:
    if is_full_disk(error):
        return InputError(f"Cannot unpack {path}. {FULL_DISK}. Free some space.")
    return InputError(f"{path} is damaged ({first_line(error)}). Save or download it again.")


def _detect_encoding(head: bytes, path: File) -> str:
    """A legacy code page cannot be told from a few accents, so the user is shown what the guess gives."""
    import chardet

    found = chardet.detect(head, max_bytes=HEAD_BYTES, prefer_superset=True, compat_names=False)
    if not (encoding := found["encoding"]):
        raise InputError(f"{path} is not a text file. Save it as CSV or xlsx, or name its --encoding.")
    is_declared = found["confidence"] >= _DECLARED and found["mime_type"] != "text/plain"
    if is_declared or encoding.startswith("utf"):
        return encoding
    if not (word := _WORD_BEYOND_ASCII.search(head.decode(encoding, "replace"))):
        return "ascii"
    log.warning(
        f"{path} does not declare its encoding. Assumed {encoding}, which gives words such as {word[0]!r}. "
        "If that is garbled, name the right one with --encoding, such as utf-8, cp1250 or cp932."
    )
    return encoding


def decode(stream: io.BufferedReader, path: File, encoding: str | None = None) -> io.TextIOWrapper:
    """The text in this encoding or in chardet's, with every kind of line end read as a newline."""
    encoding = codecs.lookup(encoding or _detect_encoding(stream.peek(HEAD_BYTES), path)).name
    # A start in plain ASCII says nothing of the rest, so what follows must be valid UTF-8.
    errors = "strict" if encoding == "ascii" else "replace"
    return io.TextIOWrapper(stream, "utf-8-sig" if encoding in ("ascii", "utf-8") else encoding, errors)


def lines(stream: io.BufferedReader, path: File, encoding: str | None = None) -> Iterator[str]:
    longest = limits.MAX_ROW_CHARACTERS
    with _as_input_errors(path):  # rows are read lazily, outside the block of `open_bytes`
        text = decode(stream, path, encoding)
        while line := text.readline(longest + 1):
            if len(line) > longest:
                raise InputError(f"{path} has a line of over {longest:,} characters. Put each row on a line.")
            yield line


def read_lines(path: File, encoding: str | None = None) -> Iterator[str]:
    """A text file's lines, however it is packed and encoded."""
    with open_bytes(path) as stream:
        yield from lines(stream, path, encoding)


def read_byte_lines(path: File) -> Iterator[bytes]:
    """A file's lines, unpacked but not decoded. One of over MAX_ROW_CHARACTERS bytes comes in parts."""
    with open_bytes(path) as stream:
        yield from iter(lambda: stream.readline(limits.MAX_ROW_CHARACTERS), b"")


def seekable(path: File, stream: io.BufferedReader, stack: ExitStack) -> IO[bytes]:
    """The content for a format that is read from its end, copied aside if it is packed or piped."""
    if isinstance(path, Path) and path.is_file():
        original = stack.enter_context(path.open("rb"))
        if not original.peek(4).startswith((_GZIP, _ZSTD)):
            return original
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(stream, copy)
    copy.seek(0)
    return copy


def open_zip(content: IO[bytes], path: File, limit: int) -> zipfile.ZipFile:
    """Open a zip that unpacks to at most `limit` bytes. zipfile holds members to their declared sizes."""
    try:
        archive = zipfile.ZipFile(content, metadata_encoding="utf-8")  # macOS does not declare it
    except UnicodeDecodeError:
        archive = zipfile.ZipFile(content)
    members = archive.infolist()
    if not all(0 <= member.header_offset < 2**63 for member in members):
        raise damaged(path, ValueError("a part lies outside the file"))
    if any(member.flag_bits & 1 for member in members):
        raise InputError(f"{path} has a password. Unpack it yourself, and give the folder.")
    check_packing(path, sum(m.file_size for m in members), sum(m.compress_size for m in members), limit)
    if _MANIFEST in archive.namelist() and b"encryption-data" in archive.open(_MANIFEST).read(HEAD_BYTES):
        raise InputError(f"{path} {_PASSWORD}")
    return archive


def read_whole(stream: IO[bytes], path: File, limit: int) -> bytes:
    content = bytearray()
    while block := stream.read(HEAD_BYTES):
        content += block
        if len(content) > limit:
            raise InputError(f"{path} is over {limit // 2**20:,} MB. Split it into smaller files.")
    return bytes(content)


def parsing_seconds(content: bytes) -> int:
    return limits.MAX_PARSING_SECONDS + 5 * len(content) // 2**20


def too_costly(path: File, content: bytes) -> InputError:
    cost = f"over {parsing_seconds(content)} seconds to read, or far more memory than its size explains"
    return InputError(f"{path} takes {cost}. Copy its text into a new file.")


def parse_isolated(kind: str, content: bytes, path: File) -> Any:
    """What the function `kind` of isolated.py returns."""
    memory, seconds = limits.MAX_PARSING_BYTES + 100 * len(content), parsing_seconds(content)
    command = [sys.executable, "-P", _ISOLATED_SCRIPT, kind, str(memory), str(seconds)]
    # openpyxl imports numpy, which reserves memory for every core. Rust hangs in a backtrace with none left.
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1", "RUST_BACKTRACE": "0"}
    try:  # the child limits its own CPU time, and the clock allows for a busy machine
        out = check_output(command, input=content, stderr=DEVNULL, env=env, timeout=3 * seconds)
    except SubprocessError:
        raise too_costly(path, content) from None
    check_packing(path, len(out), len(content))
    answer = json.loads(out)
    if library := answer.get("missing"):
        raise ModuleNotFoundError(f"No module named {library!r}", name=library)
    if "password" in answer.get("error", "").lower():
        raise InputError(f"{path} {_PASSWORD}")
    if "Cell limit" in answer.get("error", ""):
        raise InputError(f"{path} has a cell far beyond its table. Delete it, or save the table as CSV.")
    if "error" in answer:
        raise damaged(path, ValueError(answer["error"]))
    return answer["content"]
