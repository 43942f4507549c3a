"""From tables to records: each row's cells mapped onto the fields of a document."""

import dataclasses
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from nativelang.core.documents import FIELDS
from nativelang.core.errors import InputError
from nativelang.core.labels import normalise_label, tidy
from nativelang.core.limits import MAX_CHARACTERS
from nativelang.core.progress import log
from nativelang.readers.columns import Columns, Record, Table, Unsure, choose_columns
from nativelang.readers.folders import Files, files_table, note_passed_over
from nativelang.readers.streams import PACKED_SUFFIXES, File, Stream, plain_suffix
from nativelang.readers.tables import (
    TABLE_SUFFIXES,
    data_names,
    open_input,
    open_table,
    table_names,
)

STANDARD_INPUT = Stream("standard input", lambda: nullcontext(sys.stdin.buffer))
_UPLOADS = "the uploaded files"
_HELD_OUT = {"dev", "val", "valid", "validation", "test"}
# What a failed lookup or formula leaves in a cell. It names no L1 and no writer.
_SHEET_ERRORS = frozenset({"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NULL!", "#NUM!"})


def _say_what_is_read(table: Table, chosen: dict[str, list[str]], source: str, said: set[str]) -> None:
    parts = [f"sheet {table.sheet!r}"] if table.sheet else []
    parts += [f"header in row {table.header_row}"] if table.header_row else []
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


def _tables_of(
    files: Files, source: object, columns: Columns, labelled: bool, by_student: bool
) -> Iterator[tuple[Table, str, str]]:
    if not (names := table_names(files)):
        yield files_table(files, source, labelled, by_student, columns.encoding), str(source), ""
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
    path: File, columns: Columns, labelled: bool, by_student: bool = False
) -> Iterator[tuple[Table, str, str]]:
    """Each table of a file, folder or zip while it is open, with its name and its row numbers' prefix."""
    with open_input(path, columns) as opened:
        if not isinstance(opened, Table):
            words = {word for name in opened for word in re.split(r"[\W_]", name.split("/")[0].lower())}
            if not by_student and plain_suffix(path) == ".zip" and "train" in words and words & _HELD_OUT:
                raise InputError(f"{path} holds splits, which are read only from a folder. Unpack it.")
            yield from _tables_of(opened, path, columns, labelled, by_student)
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


def handed_in_tables(paths: Sequence[File], columns: Columns) -> Iterator[tuple[Table, str, str]]:
    """The tables of files that are to be labelled. Single documents among them make one table together."""
    if len(paths) == 1:
        yield from read_tables(paths[0], columns, False, by_student=True)
        return
    texts: dict[str, File] = {}
    for number, path in enumerate(paths, 1):
        if plain_suffix(path) in (*TABLE_SUFFIXES, ".zip"):
            for table, source, prefix in read_tables(path, columns, False, by_student=True):
                yield table, source, f"{path.name}/{prefix}"
        else:
            texts[f"{number} {path.name}" if path.name in texts else path.name] = path
    if texts:
        yield files_table(texts, _UPLOADS, False, True, columns.encoding), _UPLOADS, ""


def read_handed_in(paths: Sequence[File], columns: Columns) -> Iterator[Record]:
    """The records of files that are to be labelled. Unlike in training data, a folder may be a student's."""
    said: set[str] = set()
    for table, source, prefix in handed_in_tables(paths, columns):
        for record in table_records(table, columns, False, source, "", prefix, said):
            if record.problem:
                log.warning("%s The row gets no label.", record.problem)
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


def preview(paths: Sequence[Path], columns: Columns, rows: int = 5) -> Preview:
    """The first table of these files. Where reading would ask, this takes the likeliest and says so."""
    tables = handed_in_tables(paths, columns)
    try:
        table, source, _ = next(tables)
    except Unsure as doubt:
        first, *others = doubt.choices
        return replace(preview(paths, replace(columns, sheet=first), rows), rival_sheets=others, unsure=True)
    try:
        chosen, unsure = choose_columns(table, columns, False, source), False
    except Unsure as doubt:
        chosen = choose_columns(table, replace(columns, text=(*doubt.choices, "")[:1]), False, source)
        chosen["rivals"], unsure = doubt.choices[1:], True
    cells = [[row.cells.get(name, "") for name in table.header] for row in table.sample[:rows]]
    rivals = chosen.pop("rivals", [])
    layout = (list(table.sheets), table.sheet, table.header_row)
    return Preview(table.header, cells, table.of_files, *layout, chosen, rivals, unsure=unsure)
