"""Bytes to text: unpacking, and finding the encoding, without reading the whole file."""

import codecs
import gzip
import io
import json
import lzma
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

from nativelang.core.errors import FULL_DISK, InputError, first_line, is_full_disk
from nativelang.core.limits import (
    MAX_DOCUMENT_BYTES,
    MAX_PACKING_RATIO,
    MAX_PARSING_BYTES,
    MAX_PARSING_SECONDS,
    MAX_ROW_CHARACTERS,
)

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
_SURROGATE = re.compile("[\ud800-\udfff]")
_STRAY_LINES = 5  # that are not UTF-8; so few in the head say nothing about the rest of a file
# A few accents in English do not tell code pages apart, so any other must be named with --encoding.
_ENCODINGS = ("cp1252", "utf-8-sig", "utf-16", "utf-32")
_WIDE_ENCODINGS = ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")  # with no byte order mark
# Mac Roman's quotes, dashes and commonest accents after a small letter, as no Windows text has them.
# Offered Mac Roman without this sign, chardet takes a lone Windows apostrophe for its í.
_MAC_SIGN = re.compile(rb"[a-z][\x87\x88\x8e\xd0-\xd5]")


class Stream(NamedTuple):
    """Content that has no path of its own: a file inside a zip, or standard input."""

    name: str
    opener: Callable[[], Any]

    def __str__(self) -> str:
        return self.name


File = Path | Stream


def _as_windows(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


# A file can be plain ASCII for megabytes before its first Windows-1252 byte, or be pasted from both.
codecs.register_error("nativelang-windows", _as_windows)


def without_surrogates(text: str) -> str:
    """JSON can hold half an emoji, which no UTF-8 file or Arrow table can."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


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


def check_packing(path: File, unpacked: int, packed: int) -> None:
    if unpacked > max(MAX_DOCUMENT_BYTES, packed * MAX_PACKING_RATIO):
        raise InputError(
            f"{path} unpacks to over {MAX_PACKING_RATIO:,} times its size, which no text does. "
            "If you trust it, unpack it yourself."
        )


@contextmanager
def open_bytes(path: File) -> Iterator[io.BufferedReader]:
    """A file's content, unpacked. `peek` gives its first block. Pipes work too."""
    try:
        with path.opener() if isinstance(path, Stream) else path.open("rb") as packed:
            stream: io.BufferedReader[Any] = io.BufferedReader(_Content(packed, path), HEAD_BYTES)
            if stream.peek(4).startswith((_GZIP, _ZSTD)):
                raise InputError(f"{path} is packed twice. Unpack it once yourself.")
            yield stream
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except PermissionError:
        raise InputError(f"{path} may not be read. Check its permissions, or close it elsewhere.") from None
    except UnicodeError as error:
        raise InputError(f"{path} is in another encoding ({first_line(error)}). Check --encoding.") from None
    except UNPACKING_ERRORS as error:
        raise damaged(path, error) from error


def damaged(path: File | str, error: BaseException) -> InputError:
    if is_full_disk(error):
        return InputError(f"Cannot unpack {path}. {FULL_DISK}. Free some space.")
    return InputError(f"{path} is damaged ({first_line(error)}). Save or download it again.")


def _is_mostly_utf8(head: bytes) -> bool:
    """Lines vote, because to chardet one damaged row makes Windows-1252 of all the others."""
    text = codecs.getincrementaldecoder("utf-8")("surrogateescape").decode(head)
    lead = 0
    for line in re.split("[\r\n]", text) if _SURROGATE.search(text) else []:
        if beyond_ascii := len(line) - len(line.encode("ascii", "ignore")):
            lead += 1 if len(_SURROGATE.findall(line)) > beyond_ascii / 2 else -1
    return lead <= (_STRAY_LINES if len(head) >= HEAD_BYTES else 0)


def _detect(head: bytes, path: File) -> str:
    is_wide = head.count(0) > max(1, len(head) / 8)
    if not is_wide and _is_mostly_utf8(head):
        return "utf-8"
    import chardet

    candidates = _ENCODINGS + (
        _WIDE_ENCODINGS if is_wide else ("mac-roman",) if _MAC_SIGN.search(head) else ()
    )
    if encoding := chardet.detect(head, max_bytes=HEAD_BYTES, include_encodings=candidates)["encoding"]:
        return encoding
    raise InputError(f"{path} is not a text file. Save it as CSV, xlsx, JSON lines or Parquet.")


def decode(stream: io.BufferedReader, path: File, encoding: str | None = None) -> io.TextIOWrapper:
    """The text in this encoding or in the one found, with every kind of line end read as a newline."""
    encoding = encoding or _detect(stream.peek(HEAD_BYTES), path)
    if codecs.lookup(encoding).name.startswith("utf-8"):
        return io.TextIOWrapper(stream, "utf-8-sig", "nativelang-windows")
    return io.TextIOWrapper(stream, encoding, "replace")


def lines(text: IO[str], path: File) -> Iterator[str]:
    while line := text.readline(MAX_ROW_CHARACTERS + 1):
        if len(line) > MAX_ROW_CHARACTERS:
            raise InputError(
                f"{path} has a line of over {MAX_ROW_CHARACTERS:,} characters. Save it with one row a line."
            )
        yield line


def read_lines(path: File) -> Iterator[str]:
    """A text file's lines, however it is packed and encoded."""
    with open_bytes(path) as stream:
        yield from lines(decode(stream, path), path)


def read_byte_lines(path: File) -> Iterator[bytes]:
    """A file's lines, unpacked but not decoded. One of over MAX_ROW_CHARACTERS bytes comes in parts."""
    with open_bytes(path) as stream:
        yield from iter(lambda: stream.readline(MAX_ROW_CHARACTERS), b"")


def read_text(path: File, encoding: str | None = None) -> str:
    """A text file, cut off far beyond the longest text that is accepted."""
    with open_bytes(path) as stream:
        return decode(stream, path, encoding).read(MAX_ROW_CHARACTERS)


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
    """Refuses by the declared sizes, which zipfile holds its members to."""
    try:
        archive = zipfile.ZipFile(content, metadata_encoding="utf-8")  # macOS does not declare it
    except UnicodeDecodeError:
        archive = zipfile.ZipFile(content)
    if not all(0 <= member.header_offset < 2**63 for member in archive.infolist()):
        raise damaged(path, ValueError("a part lies outside the file"))
    if any(member.flag_bits & 1 for member in archive.infolist()):
        raise InputError(f"{path} needs a password. Unpack it yourself.")
    size = sum(member.file_size for member in archive.infolist())
    if size > limit:
        raise InputError(f"{path} unpacks to over {limit // 2**20:,} MB. Split it into smaller files.")
    check_packing(path, size, sum(member.compress_size for member in archive.infolist()))
    return archive


def read_whole(stream: IO[bytes], path: File, limit: int) -> bytes:
    content = bytearray()
    while block := stream.read(HEAD_BYTES):
        content += block
        if len(content) > limit:
            raise InputError(f"{path} is over {limit // 2**20:,} MB. Split it into smaller files.")
    return bytes(content)


def parse_isolated(kind: str, content: bytes, path: File) -> Any:
    """What the function `kind` of isolated.py returns."""
    memory = MAX_PARSING_BYTES + 100 * len(content)
    seconds = MAX_PARSING_SECONDS + 5 * len(content) // 2**20
    command = [
        sys.executable,
        "-P",
        str(Path(__file__).with_name("isolated.py")),
        kind,
        str(memory),
        str(seconds),
    ]
    # openpyxl imports numpy, which reserves memory for every core.
    done = subprocess.run(
        command, input=content, capture_output=True, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    )
    if done.returncode:
        raise InputError(
            f"{path} takes over {memory // 2**20:,} MB or {seconds} seconds to read, far more than its size "
            "explains. Copy its text into a new file."
        )
    check_packing(path, len(done.stdout), len(content))
    answer = json.loads(done.stdout)
    if library := answer.get("missing"):
        raise ModuleNotFoundError(f"No module named {library!r}", name=library)
    if "password" in answer.get("error", "").lower():
        raise InputError(f"{path} needs a password. Save it again without one.")
    if "Cell limit" in answer.get("error", ""):
        raise InputError(f"{path} has a cell far beyond its table. Delete it, or save the table as CSV.")
    if "error" in answer:
        raise damaged(path, ValueError(answer["error"]))
    return answer["content"]
