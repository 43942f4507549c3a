"""From a file, folder or zip to its tables, and from each row to a record with a document's fields."""

import json
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import IO, NamedTuple

from nativelang.core import InputError, log
from nativelang.core.documents import FIELDS
from nativelang.core.labels import normalise_label, tidy
from nativelang.core.limits import MAX_CHARACTERS, MAX_DOCUMENT_BYTES, MAX_WORKBOOK_BYTES
from nativelang.readers import documents, folders, objects, spreadsheets, streams
from nativelang.readers.columns import Chosen, Columns, Record, Row, Table, Unsure, choose_columns, peek
from nativelang.readers.folders import Files, is_text_file, students_files
from nativelang.readers.streams import File, plain_suffix, read_whole
from nativelang.readers.students import ClassList
from nativelang.storage.files import JOB_FILE, is_ours

STANDARD_INPUT = streams.Stream("standard input", lambda: nullcontext(sys.stdin.buffer))
_JSON = (".json", ".jsonl", ".ndjson")
_SHEETS = (".csv", ".tsv", ".tab", ".psv", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TABLE_SUFFIXES = (*_SHEETS, *_JSON, ".parquet")
_HEAD_LINES = 200  # a row may take several
_OTHER_CELL = 200  # characters, which tell one value from another
_HELD_OUT = {"dev", "val", "valid", "validation", "test"}
# What a failed lookup or formula leaves in a cell. It names no L1 and no writer.
_SHEET_ERRORS = {"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NULL!", "#NUM!"}


def _one_text(path: File, text: str) -> Table:
    return Table(["file", "text"], iter([Row(path.name, {"file": path.name, "text": text})]), of_files=True)


def _text_table(lines: Iterator[str], path: File, columns: Columns) -> Table:
    suffix = plain_suffix(path)
    head, lines = peek(lines, _HEAD_LINES, lambda line: {"line": line})
    if suffix in TABLE_SUFFIXES and head and head[0].startswith("```"):  # pasted from a chat or a README
        return _text_table((line for line in lines if not line.startswith("```")), path, columns)
    opening = "".join("".join(line[:200] for line in head[:10]).split())
    if suffix in _JSON or opening.startswith(('{"', '[{"')):
        return objects.json_table(head, lines, path, columns, by_line=suffix in (".jsonl", ".ndjson"))
    if suffix in TABLE_SUFFIXES or spreadsheets.has_header(head, columns):
        return spreadsheets.delimited_table(head, lines, columns)
    if suffix not in (".txt", ".text", ".md", ""):
        raise InputError(f"{path} is in no format that can be read. Save it as CSV, xlsx, .docx or .txt.")
    return _one_text(path, "".join(peek(lines, MAX_CHARACTERS + 1, lambda line: {"line": line})[0]))


def _zipped(content: IO[bytes], path: File, columns: Columns) -> Table | Files:
    """Workbooks and documents are zips too, and only their parts tell them from a zip of files."""
    archive = streams.open_zip(content, path, MAX_WORKBOOK_BYTES)
    parts = set(archive.namelist())
    is_open_text = "mimetype" in parts and archive.open("mimetype").read(100).endswith(b".text")
    content.seek(0)
    if is_open_text or "word/document.xml" in parts:
        return _one_text(path, documents.zipped_text(read_whole(content, path, MAX_DOCUMENT_BYTES), path))
    if parts & {"[Content_Types].xml", "mimetype"}:
        return spreadsheets.workbook_table(content, path, columns)
    return folders.zip_files(archive, path)


@contextmanager
def _open_input(path: File, columns: Columns) -> Iterator[Table | Files]:
    """A file's table, or the files of a folder or zip. Content decides the format before names do."""
    if isinstance(path, Path) and path.is_dir():
        yield folders.folder_files(path)
        return
    with streams.open_bytes(path) as stream, ExitStack() as stack:
        start = stream.peek(64)
        if documents.is_document(path, start):
            opened: Table | Files = _one_text(path, documents.document_text(stream, path, columns.encoding))
        elif start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            opened = _zipped(streams.seekable(path, stream, stack), path, columns)
        elif start.startswith(documents.OLD_OFFICE):
            opened = spreadsheets.workbook_table(stream, path, columns)
        elif start.startswith(b"PAR1") or plain_suffix(path) == ".parquet":
            opened = objects.parquet_table(streams.seekable(path, stream, stack), path)
        else:
            opened = _text_table(streams.lines(stream, path, columns.encoding), path, columns)
        yield replace(opened, source=str(path)) if isinstance(opened, Table) else opened


@contextmanager
def open_table(path: File, columns: Columns) -> Iterator[Table]:
    with _open_input(path, columns) as table:
        if not isinstance(table, Table):
            raise InputError(f"{path} is a zip, where one table is needed. Unpack it.")
        yield table


def _is_data(name: str, file: File) -> bool:
    """A README is no data, nor is the _SUCCESS or _temporary/ of a batch job.

    Our own shards of predictions are left out too, so that a run into a subfolder can be restarted.
    """
    *above, last = name.split("/")
    is_shard = above and isinstance(file, Path) and is_ours(file.parent / JOB_FILE)
    is_record = last.startswith("_") and plain_suffix(file) in ("", ".json")
    return not (is_shard or is_record or last == "README.md" or any(part.startswith("_") for part in above))


def table_names(files: Files) -> list[str]:
    """The tables among these files, at the top or else below. There are none if the files are texts."""
    texts = [plain_suffix(file) for name, file in files.items() if is_text_file(name)]
    tables = [n for n, file in files.items() if plain_suffix(file) in TABLE_SUFFIXES and _is_data(n, file)]
    # A data set may come with a paper and a codebook.
    if ".txt" in texts or ".docx" in texts or len(texts) > 2 * len(tables) or students_files(files):
        return []
    return [name for name in tables if "/" not in name] or tables


def table_files(folder: Path) -> list[Path]:
    files = folders.folder_files(folder)
    return [files[name] for name in table_names(files)]


def _essay_files(files: Files, columns: Columns, class_list: ClassList) -> Files:
    """What was handed in, without class lists, which are taken in, and other tables that hold no essays."""
    kept, students = dict(files), students_files(files)
    among_documents = any(is_text_file(name) or name.lower().endswith(".zip") for name in files)
    for name in files:
        if name in students or plain_suffix(files[name]) not in TABLE_SUFFIXES:
            continue
        try:
            with open_table(files[name], columns) as table:
                if class_list.take(table, columns):
                    del kept[name]
                else:
                    choose_columns(table, columns, labelled=False)
        except InputError as error:
            if among_documents and not (isinstance(error, Unsure) and error.choices):
                log.warning("Passed over a table among the essays. %s", error)
                del kept[name]
    return kept


def _tables(path: File, columns: Columns, class_list: ClassList | None = None) -> Iterator[Table]:
    """Each table of a file, folder or zip, while it is open.

    With a `class_list` to fill, the files are a class's work: a folder may be a student's, and not an L1's.
    """
    with _open_input(path, columns) as files:
        if isinstance(files, Table):
            yield files
            return
        words = {word for name in files for word in re.split(r"[\W_]", name.split("/")[0].lower())}
        if not class_list and plain_suffix(path) == ".zip" and "train" in words and words & _HELD_OUT:
            raise InputError(f"{path} holds splits, which are read only from a folder. Unpack it.")
        if class_list and any(map(is_text_file, files)):
            files = _essay_files(folders.without_copies(list(files.items())), columns, class_list)
        if not (names := table_names(files)):
            yield folders.files_table(files, str(path), bool(class_list), columns.encoding)
            return
        others = [name for name in sorted(files.keys() - names) if _is_data(name, files[name])]
        folders.note_passed_over(path, others, "its tables")
        for name in names:
            with open_table(files[name], columns) as table:
                if table.header or len(names) == 1:
                    yield replace(table, prefix=f"{name}/" if len(names) > 1 else "")
                else:  # batch jobs write shards with no rows
                    log.warning("%s has no rows.", files[name])


def _handed_in_tables(paths: Sequence[File], columns: Columns, class_list: ClassList) -> Iterator[Table]:
    """The tables of files that are to be labelled. Single documents among them make one table together."""
    files: Files = folders.without_copies([(path.name, path) for path in paths])
    if len(files) == 1:
        yield from _tables(paths[0], columns, class_list)
        return
    if not (files := _essay_files(files, columns, class_list)):
        raise InputError("These files are class lists, with no essays. Add the essays.")
    students, texts = students_files(files), {}
    for name, path in files.items():
        if plain_suffix(path) in (*TABLE_SUFFIXES, ".zip") and name not in students:
            for table in _tables(path, columns, class_list):
                yield replace(table, prefix=f"{name}/{table.prefix}")
        else:
            texts[name] = path
    if texts:
        yield folders.files_table(texts, "the uploaded files", True, columns.encoding)


def _say_what_is_read(table: Table, chosen: Chosen, rivals: list[str], said: set[str]) -> None:
    parts = [f"sheet {table.sheet!r}"] if table.sheet else []
    if table.header_row is not None:
        parts.append(f"header in row {table.header_row}" if table.header_row else "no header row")
    fields = [field for field in dict.fromkeys(("text", *FIELDS)) if field in chosen]
    parts += [f"{field} from {' + '.join(map(repr, chosen[field]))}" for field in fields]
    if (read := "; ".join(parts if "author" in chosen else [*parts, "no author column"])) not in said:
        said.add(read)
        log.info("%s: reading %s.", table.source, read)
        if rivals:
            log.warning(f"{table.source}: {rivals[0]!r} holds long texts too. To read it, use --text-column.")


def table_records(
    table: Table, columns: Columns, labelled: bool = False, corpus: str = "", said: set[str] | None = None
) -> Iterator[Record]:
    """A record for each row. A row with no id gets its number, after the table's prefix.

    Logs which columns are read, unless the set `said` has that note. With no `said`, only a guess is logged.
    """
    if not table.header:
        cause = f"has nothing in row {columns.header_row}. Check --header-row." if columns.header_row else ""
        raise InputError(f"{table.source} {cause or 'is empty. Check that it was saved whole.'}")
    chosen, rivals = choose_columns(table, columns, labelled)
    if not table.of_files and (said is not None or not columns.text):
        _say_what_is_read(table, chosen, rivals, set() if said is None else said)
    texts, seen = chosen.pop("text"), set(table.header)
    for number, (place, cells, problem) in enumerate(table.rows, 1):
        if len(cells) > len(table.header) and not seen.issuperset(cells):  # JSON rows can bring a field late
            seen.update(cells)
            widened = replace(table, header=list(cells), rows=iter(()))
            chosen = choose_columns(widened, replace(columns, text=tuple(texts)), labelled)[0] | chosen
            del chosen["text"]
        document: dict[str, str | None] = dict.fromkeys(FIELDS)
        for field, names in chosen.items():
            if (cell := tidy(" ".join(cells.get(name, "") for name in names))) and cell not in _SHEET_ERRORS:
                document[field] = normalise_label(cell) if field == "label" else cell
        if columns.others:
            fields = {name: field for field, names in chosen.items() for name in names}
            rest = {name: tidy(cells[name][:_OTHER_CELL]) for name in cells if name not in (*fields, *texts)}
            document["others"] = json.dumps({"table": table.prefix, "fields": fields, "cells": rest})
        text = "" if problem else "\n".join(filter(None, map(cells.get, texts)))
        if labelled and len(text) > MAX_CHARACTERS:
            problem = f"the text has over {MAX_CHARACTERS:,} characters. Split or remove it"
        numbered = not document["id"]
        defaults = {"text": text, "id": f"{table.prefix}{number}", "corpus": corpus}
        document |= {field: value for field, value in defaults.items() if not document[field]}
        yield Record(document, cells, problem and f"{table.source}, {place}: {problem}.", numbered)


def read_records(path: Path, columns: Columns, labelled: bool, corpus: str = "") -> Iterator[Record]:
    """Every row of a table or of a folder's tables, or every text of a folder or zip, in order.

    A fault of the whole file raises InputError. A fault of one row gives a record with an empty text
    and a `problem`. A text over MAX_CHARACTERS is a problem only if `labelled`, and otherwise comes as it is.
    """
    said: set[str] | None = set() if labelled or corpus else None
    for table in _tables(path, columns):
        yield from table_records(table, columns, labelled, corpus, said)


def read_handed_in(paths: Sequence[File], columns: Columns) -> Iterator[Record]:
    """The records of files that are to be labelled, with the L1s from any class list among them."""
    said: set[str] = set()
    class_list = ClassList()
    for table in _handed_in_tables(paths, columns, class_list):
        for record in table_records(table, columns, said=said):
            if record.problem:
                log.warning("%s The row gets no label.", record.problem)
            class_list.complete(record)
            yield record


class Preview(NamedTuple):
    header: list[str]
    rows: list[list[str]]  # the first ones
    of_files: bool  # whether each row is a file, so that there is nothing to choose
    sheets: list[str]
    sheet: str | None
    header_row: int | None
    chosen: Chosen
    rivals: Sequence[str] = ()  # other columns that could be the text
    unsure: bool = False  # whether reading would stop and ask, until the sheet and the text are named
    rival_sheets: Sequence[str] = ()  # other sheets that hold texts


def preview(paths: Sequence[File], columns: Columns, rows: int = 5) -> Preview:
    """The first table of these files. Where reading would ask, this takes the likeliest and says so."""
    tables = _handed_in_tables(paths, columns, ClassList())
    try:
        table = next(tables)
    except Unsure as doubt:
        first, *others = doubt.choices
        return preview(paths, replace(columns, sheet=first), rows)._replace(rival_sheets=others, unsure=True)
    if table.of_files:  # there is nothing to choose, and documents are slow to read
        return Preview([], [], True, [], None, None, {})
    try:
        (chosen, rivals), unsure = choose_columns(table, columns, labelled=False), False
    except Unsure as doubt:
        likeliest, *rivals = doubt.choices or [""]
        chosen, unsure = choose_columns(table, replace(columns, text=(likeliest,)), labelled=False)[0], True
    cells = [[row.cells.get(name, "") for name in table.header] for row in table.sample[:rows]]
    layout = list(table.sheets), table.sheet, table.header_row
    return Preview(table.header, cells, False, *layout, chosen, rivals, unsure)
