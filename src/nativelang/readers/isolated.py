"""Workbooks, PDF and RTF, parsed by their libraries in a process whose memory and time are limited.

A few kilobytes of any of them can stand for gigabytes, and no declared size shows it. This file is run as
a script, so it imports nothing of ours: it reads the content from standard input, and prints JSON.
"""

import io
import json
import re
import sys
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from xml.etree import ElementTree

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def _part(content: bytes, name: str) -> bytes:
    with suppress(zipfile.BadZipFile, KeyError):
        return zipfile.ZipFile(io.BytesIO(content)).read(name)
    return b""


def _ods_merges(content: bytes) -> Iterator[tuple[str | None, int, int, int]]:
    """The sheet, top row, column and bottom row of each merged cell, which calamine gives only for Excel."""
    if not re.search(rb'number-rows-spanned="(?!1")', xml := _part(content, "content.xml")):
        return
    for table in ElementTree.fromstring(xml).iter(f"{_TABLE}table"):
        top = 0
        for row in table.iter(f"{_TABLE}table-row"):
            column = 0
            for cell in row:
                if (span := int(cell.get(f"{_TABLE}number-rows-spanned", 1))) > 1:
                    yield table.get(f"{_TABLE}name"), top, column, top + span - 1
                column += int(cell.get(f"{_TABLE}number-columns-repeated", 1))
            top += int(row.get(f"{_TABLE}number-rows-repeated", 1))


def _restore_zeros(content: bytes, grids: dict[str, list[list[Any]]]) -> None:
    """Excel stores the id 007 as the number 7 with the format "000", and calamine reads no formats."""
    if not re.search(rb'formatCode="00+"', _part(content, "xl/styles.xml")):
        return
    import openpyxl

    for sheet in openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True):
        sheet.reset_dimensions()  # some programs declare a wrong size
        for cells, row in zip(grids[sheet.title], sheet.iter_rows(), strict=False):
            for at, cell in enumerate(row[: len(cells)]):
                if type(cell.value) is int and re.fullmatch("00+", cell.number_format):
                    cells[at] = str(cell.value).zfill(len(cell.number_format))


def workbook(content: bytes) -> list[tuple[str, bool, list[tuple[int, list[Any]]]]]:
    """Each sheet's name, whether it is visible, and its filled rows after their numbers."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum, load_workbook

    book = load_workbook(io.BytesIO(content))
    sheets = [about for about in book.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet]
    grids, merges = {}, list(_ods_merges(content))
    for about in sheets:
        sheet = book.get_sheet_by_name(about.name)
        grids[about.name] = sheet.to_python(skip_empty_area=False)
        merges += [(about.name, *first, last[0]) for first, last in sheet.merged_cell_ranges or ()]
    _restore_zeros(content, grids)
    filled = {
        name: {at: row for at, row in enumerate(grid) if row.count("") < len(row)}
        for name, grid in grids.items()
    }
    for name, top, column, bottom in merges:
        rows = filled[str(name)]
        if top in rows and column < len(rows[top]):
            for at in rows.keys() & range(top + 1, bottom + 1):
                rows[at][column] = rows[top][column]
    return [
        (about.name, about.visible == SheetVisibleEnum.Visible, [(at + 1, row) for at, row in rows.items()])
        for about, rows in zip(sheets, filled.values(), strict=True)
    ]


def pdf(content: bytes) -> list[str]:
    """Each page's text. PDFium puts U+FFFE for a hyphen that ends a line, most often the writer's own."""
    import pypdfium2

    pages = (page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(content))
    return [text.replace("\ufffe", "-").replace("\r\n", "\n") for text in pages]


def rtf(content: bytes) -> str:
    from striprtf.striprtf import rtf_to_text, specialchars

    specialchars.update(cell="\n", nestcell="\n")  # in place of a bar
    text = rtf_to_text(content.decode("cp1252", "replace"), errors="replace")
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # an emoji comes in halves


def _main(kind: str, memory: str, seconds: str) -> None:
    with suppress(ImportError, ValueError):  # Windows has no such limits
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_CPU, (int(seconds), int(seconds)))
        resource.setrlimit(resource.RLIMIT_AS, (int(memory), int(memory)))
    warnings.simplefilter("ignore")
    try:
        answer = {"content": {"workbook": workbook, "pdf": pdf, "rtf": rtf}[kind](sys.stdin.buffer.read())}
    except MemoryError:
        raise
    except ModuleNotFoundError as error:
        answer = {"missing": error.name}
    except BaseException as error:  # a panic in Rust is no Exception
        answer = {"error": str(error) or type(error).__name__}
    sys.stdout.write(json.dumps(answer, default=str))


if __name__ == "__main__":
    _main(*sys.argv[1:])
