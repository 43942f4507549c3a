"""From a file, folder or zip to its tables, and from each row to a record with a document's fields."""

import dataclasses
import json
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from nativelang.core.documents import FIELDS
from nativelang.core.errors import InputError
from nativelang.core.labels import normalise_label, tidy
from nativelang.core.limits import MAX_CHARACTERS, MAX_DOCUMENT_BYTES, MAX_WORKBOOK_BYTES
from nativelang.core.progress import log
from nativelang.readers.columns import Columns, Record, Row, Table, Unsure, choose_columns
from nativelang.readers.documents import OLD_OFFICE, document_text, is_document, zipped_text
from nativelang.readers.folders import (
    Files,
    files_table,
    folder_files,
    is_text_file,
    note_passed_over,
    students_files,
    without_copies,
    zip_files,
)
from nativelang.readers.json_files import json_table
from nativelang.readers.parquet import parquet_table
from nativelang.readers.spreadsheets import delimited_table, first_lines, has_header, workbook_table
from nativelang.readers.streams import (
    PACKED_SUFFIXES,
    File,
    Stream,
    decode,
    lines,
    open_bytes,
    open_zip,
    plain_suffix,
    read_whole,
    seekable,
)
from nativelang.readers.students import ClassList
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
    if ".txt" in texts or ".docx" in texts or students_files(files):
        return []
    tables = [name for name in data_names(files) if plain_suffix(files[name]) in TABLE_SUFFIXES]
    if len(texts) > 2 * len(tables):  # a data set may come with a paper and a codebook
        return []
    return [name for name in tables if "/" not in name] or tables


def table_files(folder: Path) -> list[Path]:
    files = folder_files(folder)
    return [files[name] for name in table_names(files)]


STANDARD_INPUT = Stream("standard input", lambda: nullcontext(sys.stdin.buffer))
_UPLOADS = "the uploaded files"
_OTHER_CELL = 200  # characters, which tell one value from another
_HELD_OUT = {"dev", "val", "valid", "validation", "test"}
# What a failed lookup or formula leaves in a cell. It names no L1 and no writer.
_SHEET_ERRORS = frozenset({"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NULL!", "#NUM!"})


def _say_what_is_read(table: Table, chosen: dict[str, list[str]], source: str, said: set[str]) -> None:
    parts = [f"sheet {table.sheet!r}"] if table.sheet else []
    parts += [f"header in row {table.header_row}"] if table.header_row else []
    parts += ["no header row"] if table.header_row == 0 else []
    fields = [field for field in dict.fromkeys(("text", *FIELDS)) if field in chosen]
    parts += [f"{field} from {' + '.join(map(repr, chosen[field]))}" for field in fields]
    parts += [] if "author" in chosen else ["no author column"]
    if (read := "; ".join(parts)) not in said:
        said.add(read)
        log.info("%s: reading %s.", source, read)
        for rival in chosen.get("rivals", [])[:1]:
            log.warning("%s: %r holds long texts too. To read it instead, use --text-column.", source, rival)


def table_records(
    table: Table,
    columns: Columns,
    labelled: bool,
    source: str,
    corpus: str,
    prefix: str = "",
    said: set[str] | None = None,
) -> Iterator[Record]:
    """A record for each row. A row with no id gets its number, after `prefix`.

    Logs which columns are read, unless the set `said` has that note. With no `said`, only a guess is logged.
    """
    if not table.header:
        cause = f"has nothing in row {columns.header_row}. Check --header-row." if columns.header_row else ""
        raise InputError(f"{source} {cause or 'is empty. Check that it was saved whole.'}")
    chosen = choose_columns(table, columns, labelled, source)
    if not table.of_files and (said is not None or not columns.text):
        _say_what_is_read(table, chosen, source, set() if said is None else said)
    chosen.pop("rivals", None)
    width, text_columns = len(table.header), chosen.pop("text")
    seen = set(table.header)
    for number, (place, cells, problem) in enumerate(table.rows, 1):
        if len(cells) > width and not seen.issuperset(cells):  # JSON rows can bring a field late
            seen.update(cells)
            named = replace(columns, text=tuple(text_columns))
            later = choose_columns(Table(list(cells), iter(())), named, labelled, source)
            chosen = {field: names for field, names in later.items() if field != "text"} | chosen
        document: dict[str, str | None] = dict.fromkeys(FIELDS)
        for field, names in chosen.items():
            cell = tidy(" ".join(cells.get(name, "") for name in names))
            document[field] = cell if cell and cell not in _SHEET_ERRORS else None
        if columns.others:
            fields = {name: field for field, names in chosen.items() for name in names}
            taken = {*fields, *text_columns}
            rest = {name: tidy(cell[:_OTHER_CELL]) for name, cell in cells.items() if name not in taken}
            document["others"] = json.dumps({"table": prefix, "fields": fields, "cells": rest})
        text = "" if problem else "\n".join(filter(None, (cells.get(name) for name in text_columns)))
        if labelled and len(text) > MAX_CHARACTERS:
            problem = f"the text has over {MAX_CHARACTERS:,} characters. Split or remove it"
        if label := document["label"]:
            document["label"] = normalise_label(label)
        numbered = document["id"] is None
        document.update(
            text=text, id=document["id"] or f"{prefix}{number}", corpus=document["corpus"] or corpus
        )
        yield Record(document, cells, problem and f"{source}, {place}: {problem}.", numbered)


def corpus_name(path: Path) -> str:
    """What a user's rows are called where they name no corpus themselves."""
    if path.is_dir():
        return (path.name if path.name.strip(".") else path.resolve().name) or "texts"
    return (Path(path.stem) if path.suffix.lower() in PACKED_SUFFIXES else path).stem


def _is_essay_table(file: File, columns: Columns, class_list: ClassList, among_documents: bool) -> bool:
    """Whether to read a table that came with other files. A class list is taken in, and is not read."""
    try:
        with open_table(file, columns) as table:
            if class_list.take(table, columns):
                log.info("%s is a class list. Took the students' first languages from it.", file)
                return False
            choose_columns(table, columns, False, str(file))
    except InputError as error:
        if among_documents and not (isinstance(error, Unsure) and error.choices):
            log.warning("Passed over a table among the essays. %s", error)
            return False
    return True


def _essay_files(files: Files, columns: Columns, class_list: ClassList) -> Files:
    """What was handed in, without copies, class lists and other tables that hold no essays."""
    files = without_copies(list(files.items()))
    students = students_files(files)
    among_documents = any(is_text_file(name) or name.lower().endswith(".zip") for name in files)
    return {
        name: file
        for name, file in files.items()
        if name in students
        or plain_suffix(file) not in TABLE_SUFFIXES
        or _is_essay_table(file, columns, class_list, among_documents)
    }


def _tables_of(
    files: Files, source: object, columns: Columns, labelled: bool, class_list: ClassList | None
) -> Iterator[tuple[Table, str, str]]:
    if class_list and any(map(is_text_file, files)):
        files = _essay_files(files, columns, class_list)
    if not (names := table_names(files)):
        yield files_table(files, source, labelled, bool(class_list), columns.encoding), str(source), ""
        return
    note_passed_over(source, sorted(set(data_names(files)).difference(names)), "its tables")
    for name in names:
        with open_table(files[name], columns) as table:
            if table.header or len(names) == 1:
                # Row numbers start again in each table.
                yield table, str(files[name]), f"{name}/" if len(names) > 1 else ""
            else:  # batch jobs write shards with no rows
                log.warning("%s has no rows.", files[name])


def read_tables(
    path: File, columns: Columns, labelled: bool, class_list: ClassList | None = None
) -> Iterator[tuple[Table, str, str]]:
    """Each table of a file, folder or zip while it is open, with its name and its row numbers' prefix.

    With a `class_list` to fill, the files are a class's work: a folder may be a student's, and not an L1's.
    """
    with open_input(path, columns) as opened:
        if not isinstance(opened, Table):
            words = {word for name in opened for word in re.split(r"[\W_]", name.split("/")[0].lower())}
            if not class_list and plain_suffix(path) == ".zip" and "train" in words and words & _HELD_OUT:
                raise InputError(f"{path} holds splits, which are read only from a folder. Unpack it.")
            yield from _tables_of(opened, path, columns, labelled, class_list)
        elif opened.of_files and labelled:
            raise InputError(f"{path} is one text with no L1. Give a table, or a folder with one per L1.")
        else:
            yield opened, str(path), ""


def read_records(path: Path, columns: Columns, labelled: bool, corpus: str | None = None) -> Iterator[Record]:
    """Every row of a table or of a folder's tables, or every text of a folder or zip, in order.

    A fault of the whole file raises InputError. A fault of one row gives a record with an empty text
    and a `problem`. A text over MAX_CHARACTERS is a problem only if `labelled`, and otherwise comes as it is.
    """
    said: set[str] | None = set() if labelled or corpus else None
    for table, source, prefix in read_tables(path, columns, labelled):
        yield from table_records(table, columns, labelled, source, corpus or corpus_name(path), prefix, said)


def handed_in_tables(
    paths: Sequence[File], columns: Columns, class_list: ClassList
) -> Iterator[tuple[Table, str, str]]:
    """The tables of files that are to be labelled. Single documents among them make one table together."""
    files: Files = without_copies([(path.name, path) for path in paths])
    if len(files) == 1:
        yield from read_tables(paths[0], columns, False, class_list)
        return
    files = _essay_files(files, columns, class_list)
    if not files:
        raise InputError("These files are class lists, with no essays. Add the essays.")
    students, texts = students_files(files), {}
    for name, path in files.items():
        if plain_suffix(path) in (*TABLE_SUFFIXES, ".zip") and name not in students:
            for table, source, prefix in read_tables(path, columns, False, class_list):
                yield table, source, f"{name}/{prefix}"
        else:
            texts[name] = path
    if texts:
        yield files_table(texts, _UPLOADS, False, True, columns.encoding), _UPLOADS, ""


def read_handed_in(paths: Sequence[File], columns: Columns) -> Iterator[Record]:
    """The records of files that are to be labelled, with the L1s from any class list among them."""
    said: set[str] = set()
    class_list = ClassList()
    for table, source, prefix in handed_in_tables(paths, columns, class_list):
        for record in table_records(table, columns, False, source, "", prefix, said):
            if record.problem:
                log.warning("%s The row gets no label.", record.problem)
            class_list.complete(record)
            yield record


@dataclass(frozen=True)
class Preview:
    header: list[str]
    rows: list[list[str]]  # the first ones
    of_files: bool  # whether each row is a file, so that there is nothing to choose
    sheets: list[str]
    sheet: str | None
    header_row: int | None
    chosen: dict[str, list[str]]  # the headers that each field is read from; absent if there is none
    rivals: list[str] = dataclasses.field(default_factory=list)  # other columns that could be the text
    rival_sheets: list[str] = dataclasses.field(default_factory=list)  # other sheets that hold texts
    unsure: bool = False  # whether reading would stop and ask, until the sheet and the text are named


def preview(paths: Sequence[File], columns: Columns, rows: int = 5) -> Preview:
    """The first table of these files. Where reading would ask, this takes the likeliest and says so."""
    tables = handed_in_tables(paths, columns, ClassList())
    try:
        table, source, _ = next(tables)
    except Unsure as doubt:
        first, *others = doubt.choices
        return replace(preview(paths, replace(columns, sheet=first), rows), rival_sheets=others, unsure=True)
    if table.of_files:  # there is nothing to choose, and documents are slow to read
        return Preview([], [], True, [], None, None, {})
    try:
        chosen, unsure = choose_columns(table, columns, False, source), False
    except Unsure as doubt:
        chosen = choose_columns(table, replace(columns, text=(*doubt.choices, "")[:1]), False, source)
        chosen["rivals"], unsure = doubt.choices[1:], True
    cells = [[row.cells.get(name, "") for name in table.header] for row in table.sample[:rows]]
    rivals = chosen.pop("rivals", [])
    layout = (list(table.sheets), table.sheet, table.header_row)
    return Preview(table.header, cells, table.of_files, *layout, chosen, rivals, unsure=unsure)
