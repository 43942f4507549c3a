"""From a file, folder or zip to its tables: the choice of each format's reader."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from nativelang.core.errors import InputError
from nativelang.core.limits import MAX_CHARACTERS, MAX_DOCUMENT_BYTES, MAX_WORKBOOK_BYTES
from nativelang.readers.columns import Columns, Row, Table
from nativelang.readers.documents import OLD_OFFICE, document_text, is_document, zipped_text
from nativelang.readers.folders import Files, folder_files, is_text_file, zip_files
from nativelang.readers.json_files import json_table
from nativelang.readers.parquet import parquet_table
from nativelang.readers.spreadsheets import delimited_table, first_lines, has_header, workbook_table
from nativelang.readers.streams import (
    File,
    decode,
    lines,
    open_bytes,
    open_zip,
    plain_suffix,
    read_whole,
    seekable,
)
from nativelang.storage.files import JOB_FILE, is_ours

_DELIMITED = (".csv", ".tsv", ".tab", ".psv")
_JSON_LINES = (".jsonl", ".ndjson")
TABLE_SUFFIXES = (*_DELIMITED, *_JSON_LINES, ".json", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet")
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")


def _one_text(path: File, text: str) -> Table:
    return Table(["file", "text"], iter([Row(path.name, {"file": path.name, "text": text})]), of_files=True)


def _text_table(source: Iterator[str], path: File, columns: Columns) -> Table:
    suffix = plain_suffix(path)
    head, source = first_lines(source)
    if suffix in TABLE_SUFFIXES and head and head[0].startswith("```"):  # pasted from a chat or a README
        return _text_table((line for line in source if not line.startswith("```")), path, columns)
    opening = "".join("".join(line[:200] for line in head[:10]).split())
    if suffix in (".json", *_JSON_LINES) or opening.startswith(('{"', '[{"')):
        return json_table(source, path, columns, by_line=suffix in _JSON_LINES)
    if suffix in TABLE_SUFFIXES or has_header(head, columns):
        return delimited_table(source, columns)
    if suffix not in (".txt", ".text", ".md", ""):
        raise InputError(f"{path} is in no format that can be read. Save it as CSV, xlsx, .docx or .txt.")
    return _one_text(path, "".join(first_lines(source, MAX_CHARACTERS + 1)[0]))


def _zipped(content: IO[bytes], path: File, columns: Columns) -> Table | Files:
    """Workbooks and documents are zips too, and only their parts tell them from a zip of files."""
    archive = open_zip(content, path, MAX_WORKBOOK_BYTES)
    parts = set(archive.namelist())
    is_open_text = "mimetype" in parts and archive.open("mimetype").read(100).endswith(b".text")
    content.seek(0)
    if is_open_text or "word/document.xml" in parts:
        return _one_text(path, zipped_text(read_whole(content, path, MAX_DOCUMENT_BYTES), path))
    if parts & {"[Content_Types].xml", "mimetype"}:
        return workbook_table(read_whole(content, path, MAX_WORKBOOK_BYTES), path, columns)
    return zip_files(archive, path)


@contextmanager
def open_input(path: File, columns: Columns) -> Iterator[Table | Files]:
    """A file's table, or the files of a folder or zip. Content decides the format before names do."""
    if isinstance(path, Path) and path.is_dir():
        yield folder_files(path)
        return
    with open_bytes(path) as stream, ExitStack() as stack:
        start = stream.peek(64)
        if is_document(path, start):
            yield _one_text(path, document_text(stream, path, columns.encoding))
        elif start.startswith(_ZIP):
            yield _zipped(seekable(path, stream, stack), path, columns)
        elif start.startswith(OLD_OFFICE):
            yield workbook_table(read_whole(stream, path, MAX_WORKBOOK_BYTES), path, columns)
        elif start.startswith(b"PAR1") or plain_suffix(path) == ".parquet":
            yield parquet_table(seekable(path, stream, stack), path)
        else:
            yield _text_table(lines(decode(stream, path, columns.encoding), path), path, columns)


@contextmanager
def open_table(path: File, columns: Columns) -> Iterator[Table]:
    with open_input(path, columns) as table:
        if not isinstance(table, Table):
            raise InputError(f"{path} is a zip, where one table is needed. Unpack it.")
        yield table


def data_names(files: Files) -> list[str]:
    """The names of the files that are data: no README, and no _SUCCESS or _temporary/ of a batch job.

    Our own shards of predictions are left out too, so that a run into a subfolder can be restarted.
    """
    names = []
    for name, file in files.items():
        *above, last = name.split("/")
        is_shard = above and isinstance(file, Path) and is_ours(file.parent / JOB_FILE)
        is_record = last.startswith("_") and plain_suffix(file) in ("", ".json")
        if not (is_shard or is_record or last == "README.md" or any(part.startswith("_") for part in above)):
            names.append(name)
    return names


def table_names(files: Files) -> list[str]:
    """The tables among these files, at the top or else below. There are none if the files are texts."""
    texts = [plain_suffix(file) for name, file in files.items() if is_text_file(name)]
    if ".txt" in texts or ".docx" in texts:
        return []
    tables = [name for name in data_names(files) if plain_suffix(files[name]) in TABLE_SUFFIXES]
    if len(texts) > 2 * len(tables):  # a data set may come with a paper and a codebook
        return []
    return [name for name in tables if "/" not in name] or tables


def table_files(folder: Path) -> list[Path]:
    files = folder_files(folder)
    return [files[name] for name in table_names(files)]
