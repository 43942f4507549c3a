"""From a path to records: choose the format's reader, then map its columns onto the document's fields."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from pathlib import Path

from nativelang.core.display.progress import log
from nativelang.core.documents import FIELDS
from nativelang.core.errors import InputError
from nativelang.core.labels import normalise_label, tidy
from nativelang.core.limits import MAX_CHARACTERS
from nativelang.core.readers.columns import Columns, Record, Row, Table, choose_columns
from nativelang.core.readers.delimited import delimited_table, has_header
from nativelang.core.readers.folders import folder_rows, is_text_file, note_passed_over, text_row, walk
from nativelang.core.readers.objects import json_table
from nativelang.core.readers.sheets import parquet_table, workbook_table
from nativelang.core.readers.streams import PACKED_SUFFIXES, decode, lines, open_bytes, plain_suffix, seekable
from nativelang.core.storage.files import JOB_FILE, is_ours

_DELIMITED = (".csv", ".tsv", ".tab", ".psv")
_JSON_LINES = (".jsonl", ".ndjson")
TABLE_SUFFIXES = (*_DELIMITED, *_JSON_LINES, ".json", ".xlsx", ".xlsm", ".parquet")

# What a failed lookup or formula leaves in a cell. It names no L1 and no writer.
_SHEET_ERRORS = frozenset({"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NULL!", "#NUM!"})
_OTHER_FORMATS = {
    b"%PDF-": "a PDF. Save its text as .txt or .docx",
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file. Save it as plain .xlsx or .docx",
    b"{\\rtf": "an RTF file. Save it as .txt or .docx",
    b"version https://git-lfs": "a Git LFS pointer, not the data. Run `git lfs pull` in its repository",
}


def _one_text(path: Path, text: str | None = None) -> Table:
    cells = {"file": path.name}
    row = text_row(path, cells) if text is None else Row(path.name, cells | {"text": text})
    return Table(["file", "text"], iter([row]))


@contextmanager
def open_table(path: Path, columns: Columns) -> Iterator[Table]:
    """A file's header and rows. Its content decides the format, and its extension settles doubts."""
    suffix = plain_suffix(path)
    with open_bytes(path) as stream, ExitStack() as stack:
        start = stream.peek(64)
        for mark, description in _OTHER_FORMATS.items():
            if start.startswith(mark):
                raise InputError(f"{path} is {description}.")
        if suffix == ".docx":
            yield _one_text(path)
        elif start.startswith(b"PK\x03\x04") and suffix in (".zip", ".ods", ".odt", ".numbers"):
            raise InputError(f"{path} cannot be read as it is. Unpack it, or save it as .xlsx or .docx.")
        elif start.startswith(b"PK\x03\x04"):
            yield workbook_table(seekable(path, stream, stack), path, columns)
        elif start.startswith(b"PAR1") or suffix == ".parquet":
            yield parquet_table(seekable(path, stream, stack), path)
        else:
            yield _text_table(lines(decode(stream, path, columns.encoding), path), path, columns)


def _text_table(source: Iterator[str], path: Path, columns: Columns) -> Table:
    suffix, head = plain_suffix(path), list(islice(source, 10))
    source = chain(head, source)
    if suffix in TABLE_SUFFIXES and head and head[0].startswith("```"):  # pasted from a chat or a README
        return _text_table((line for line in source if not line.startswith("```")), path, columns)
    opening = "".join("".join(line[:200] for line in head).split())
    if suffix in (".json", *_JSON_LINES) or opening.startswith(('{"', '[{"')):
        return json_table(source, path, columns, by_line=suffix in _JSON_LINES)
    if suffix in TABLE_SUFFIXES or has_header(head, columns):
        return delimited_table(source, columns)
    if suffix not in (".txt", ".text", ".md", ""):
        raise InputError(f"{path} is in no format that can be read. Save it as CSV, xlsx, JSON or .txt.")
    text = ""
    while len(text) <= MAX_CHARACTERS and (more := "".join(islice(source, 1000))):
        text += more
    return _one_text(path, text)


def table_records(
    table: Table, columns: Columns, labelled: bool, source: str, corpus: str, prefix: str = ""
) -> Iterator[Record]:
    """A record for each row. A row with no id gets its number, after `prefix`."""
    if not table.header:
        raise InputError(f"{source} is empty. Check that it was saved whole.")
    chosen = choose_columns(table.header, columns, labelled, source)
    width, text_columns = len(table.header), chosen.pop("text")
    seen = set(table.header)
    for number, (place, cells, problem) in enumerate(table.rows, 1):
        if len(cells) > width and not seen.issuperset(cells):  # JSON rows can bring a field late
            seen.update(cells)
            later = choose_columns(list(cells), columns, labelled, source)
            chosen = {field: names for field, names in later.items() if field != "text"} | chosen
        document: dict[str, str | None] = dict.fromkeys(FIELDS)
        for field, names in chosen.items():
            cell = tidy(cells.get(names[0], ""))
            document[field] = cell if cell and cell not in _SHEET_ERRORS else None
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


def _data_files(folder: Path) -> Iterator[Path]:
    """Without a README, or the _SUCCESS, _job.json and _temporary/ that batch jobs leave behind.

    Nor the shards of our own predictions, or a run into a subfolder could not be restarted.
    """
    for path in walk(folder):
        if path.parent != folder and is_ours(path.parent / JOB_FILE):
            continue
        *above, name = path.relative_to(folder).parts
        is_record = name.startswith("_") and plain_suffix(path) in ("", ".json")
        if not (is_record or name == "README.md" or any(part.startswith("_") for part in above)):
            yield path


def table_files(folder: Path) -> list[Path]:
    """The tables of a folder that holds no texts: those at its top, or else those below."""
    if any(is_text_file(path, folder) for path in walk(folder)):
        return []
    tables = [path for path in _data_files(folder) if plain_suffix(path) in TABLE_SUFFIXES]
    return [path for path in tables if path.parent == folder] or tables


def columns_read(header: list[str], columns: Columns, source: str) -> str:
    chosen = choose_columns(header, columns, True, source)
    read = "; ".join(f"{field} from {' + '.join(map(repr, names))}" for field, names in chosen.items())
    return read if "author" in chosen else f"{read}; no author column"


def read_records(path: Path, columns: Columns, labelled: bool, corpus: str | None = None) -> Iterator[Record]:
    """Every row of a table or of a folder's tables, or every text of a folder, in order.

    A fault of the whole file raises InputError. A fault of one row gives a record with an empty text
    and a `problem`. A text over MAX_CHARACTERS is a problem only if `labelled`, and otherwise comes as it is.
    """
    corpus, files = corpus or corpus_name(path), [path]
    if path.is_dir():
        if not (files := table_files(path)):
            table = Table(["file", "l1", "author", "text"], folder_rows(path, labelled, columns.encoding))
            yield from table_records(table, Columns(), labelled, str(path), corpus)
            return
        note_passed_over(path, sorted(set(_data_files(path)).difference(files)), "its tables")
    said = None
    for file in files:
        with open_table(file, columns) as table:
            if not table.header and len(files) > 1:  # batch jobs write shards with no rows
                log.warning("%s has no rows.", file)
                continue
            is_one_text = table.header == ["file", "text"] and plain_suffix(file) not in TABLE_SUFFIXES
            if labelled and is_one_text:
                raise InputError(f"{file} is one text with no L1. Give a table, or a folder with one per L1.")
            if labelled and table.header and (read := columns_read(table.header, columns, str(file))) != said:
                log.info("%s: reading %s.", file, said := read)
            # Row numbers start again in each table.
            prefix = f"{file.relative_to(path).as_posix()}/" if len(files) > 1 else ""
            named = Columns() if is_one_text else columns
            yield from table_records(table, named, labelled, str(file), corpus, prefix)
