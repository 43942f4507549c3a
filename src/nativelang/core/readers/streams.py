"""Bytes to text: unpacking, and finding the encoding, without reading the whole file."""

import codecs
import gzip
import io
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from nativelang.core.errors import InputError, first_line
from nativelang.core.limits import MAX_DOCUMENT_BYTES, MAX_PACKING_RATIO, MAX_ROW_CHARACTERS

HEAD_BYTES = 2**18
_STRAY_LINES = 5  # that are not UTF-8; so few in the head say nothing about the rest of a file
PACKED_SUFFIXES = (".gz", ".gzip", ".zst", ".zstd")
_GZIP, _ZSTD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_BOMS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_SURROGATE = re.compile("[\ud800-\udfff]")


def _as_windows(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


# A file can be plain ASCII for megabytes before its first Windows-1252 byte, or be pasted from both.
codecs.register_error("nativelang-windows", _as_windows)


def without_surrogates(text: str) -> str:
    """JSON can hold half an emoji, which no UTF-8 file or Arrow table can."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def plain_suffix(path: Path) -> str:
    """The extension under any packing: ".csv" for essays.CSV.gz."""
    return (path.with_suffix("") if path.suffix.lower() in PACKED_SUFFIXES else path).suffix.lower()


class _Blocks(io.RawIOBase):
    """An iterator of bytes, as a file."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks, self._rest = blocks, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._blocks, b""))
        count = min(len(buffer), len(self._rest))
        buffer[:count], self._rest = self._rest[:count], self._rest[count:]
        return count


def _unzstd(packed: IO[bytes]) -> Iterator[bytes]:
    import zstandard

    # Reddit's dumps need the largest window. The library's own stream reader would take a
    # cut-off file for a whole one, so frames are followed here.
    decoder = zstandard.ZstdDecompressor(max_window_size=2**31)
    frame = decoder.decompressobj()
    try:
        while data := (frame.unused_data if frame.eof else b"") or packed.read(4096):
            frame = decoder.decompressobj() if frame.eof else frame
            if block := frame.decompress(data):
                yield block
    except zstandard.ZstdError as error:
        raise OSError(str(error)) from error
    if not frame.eof:
        raise EOFError("the packed data ends early")


def _read(stream: IO[bytes] | gzip.GzipFile) -> Iterator[bytes]:
    while block := stream.read(HEAD_BYTES):
        yield block


def _unpacked(packed: io.BufferedReader, path: Path) -> Iterator[bytes]:
    start = packed.peek(4)
    if not start.startswith((_GZIP, _ZSTD)):
        yield from _read(packed)
        return
    total = 0
    for block in _unzstd(packed) if start.startswith(_ZSTD) else _read(gzip.GzipFile(fileobj=packed)):
        total += len(block)
        if packed.seekable():
            check_packing(path, total, packed.tell())
        yield block


def check_packing(path: Path, unpacked: int, packed: int) -> None:
    if unpacked > max(MAX_DOCUMENT_BYTES, packed * MAX_PACKING_RATIO):
        raise InputError(
            f"{path} unpacks to over {MAX_PACKING_RATIO:,} times its size, which no text does. "
            "If you trust it, unpack it yourself."
        )


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedReader]:
    """A file's content, unpacked. `peek` gives its first block. Pipes work too."""
    try:
        with path.open("rb") as packed:
            blocks = io.BufferedReader(_Blocks(_unpacked(packed, path)), HEAD_BYTES)
            # A second layer, because a decompressor's own first block may be a few bytes long.
            stream: io.BufferedReader[Any] = io.BufferedReader(_Blocks(_read(blocks)), HEAD_BYTES)
            if stream.peek(4).startswith((_GZIP, _ZSTD)):
                raise InputError(f"{path} is packed twice. Unpack it once yourself.")
            yield stream
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except PermissionError:
        raise InputError(f"{path} may not be read. Check its permissions, or close it elsewhere.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise damaged(path, error) from error


def damaged(path: Path, error: BaseException) -> InputError:
    return InputError(f"{path} is damaged ({first_line(error)}). Save or download it again.")


def _encoding(head: bytes, path: Path) -> str:
    for mark, name in _BOMS.items():
        if head.startswith(mark):
            return name
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 8 and min(even, odd) < max(even, odd) / 8:
        return "utf-16-be" if even > odd else "utf-16-le"
    sample = head[:4096]
    if (
        len(sample) - len(sample.translate(None, bytes(range(9)) + bytes(range(14, 26))))
        > 2 + len(sample) / 50
    ):
        raise InputError(f"{path} is not a text file. Save it as CSV, xlsx, JSON lines or Parquet.")
    if head.isascii():
        return "utf-8"
    # Lines vote, so that one damaged row cannot make Windows-1252 of all the others.
    text = codecs.getincrementaldecoder("utf-8")("surrogateescape").decode(head)
    lead = sum(1 if _looks_windows(line) else -1 for line in re.split("[\r\n]", text) if not line.isascii())
    return "cp1252" if lead > (_STRAY_LINES if len(head) >= HEAD_BYTES else 0) else "utf-8"


def _looks_windows(line: str) -> bool:
    invalid = len(_SURROGATE.findall(line))
    return invalid > len(line) - len(line.encode("ascii", "ignore")) - invalid


def decode(stream: io.BufferedReader, path: Path) -> io.TextIOWrapper:
    """UTF-8, UTF-16 or Windows-1252 as text, with every kind of line end read as a newline."""
    encoding = _encoding(stream.peek(HEAD_BYTES), path)
    errors = "nativelang-windows" if encoding.startswith("utf-8") else "replace"
    return io.TextIOWrapper(stream, encoding, errors)


def lines(text: IO[str], path: Path) -> Iterator[str]:
    while line := text.readline(MAX_ROW_CHARACTERS + 1):
        if len(line) > MAX_ROW_CHARACTERS:
            raise InputError(
                f"{path} has a line of over {MAX_ROW_CHARACTERS:,} characters. Save it with one row a line."
            )
        yield line


def read_lines(path: Path) -> Iterator[str]:
    """A text file's lines, however it is packed and encoded."""
    with open_bytes(path) as stream:
        yield from lines(decode(stream, path), path)


def read_byte_lines(path: Path) -> Iterator[bytes]:
    """A file's lines, unpacked but not decoded. One of over MAX_ROW_CHARACTERS bytes comes in parts."""
    with open_bytes(path) as stream:
        yield from iter(lambda: stream.readline(MAX_ROW_CHARACTERS), b"")


def read_text(path: Path) -> str:
    """A text file, cut off far beyond the longest text that is accepted."""
    with open_bytes(path) as stream:
        return decode(stream, path).read(MAX_ROW_CHARACTERS)


def seekable(path: Path, stream: io.BufferedReader, stack: ExitStack) -> IO[bytes]:
    """The content for a format that is read from its end, copied aside if it is packed or piped."""
    if path.is_file():
        original = stack.enter_context(path.open("rb"))
        if not original.peek(4).startswith((_GZIP, _ZSTD)):
            return original
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(stream, copy)
    copy.seek(0)
    return copy


def check_zip(archive: zipfile.ZipFile, path: Path, limit: int) -> None:
    """Refuse by the declared sizes, which zipfile holds its members to."""
    size = sum(member.file_size for member in archive.infolist())
    if size > limit:
        raise InputError(f"{path} unpacks to over {limit // 2**20:,} MB. Split it into smaller files.")
    check_packing(path, size, sum(member.compress_size for member in archive.infolist()))
