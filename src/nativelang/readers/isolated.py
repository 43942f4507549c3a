"""Workbooks, PDF and RTF, parsed by their libraries in a process whose memory and time are limited.

A few kilobytes of any of them can stand for gigabytes, and no declared size shows it. This file is run as
a script, so it imports nothing of ours: it reads the content from standard input, and prints JSON.
"""

import ctypes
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

Grid = list[list[Any]]
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def _part(content: bytes, name: str) -> bytes:
    with suppress(zipfile.BadZipFile, KeyError):
        return zipfile.ZipFile(io.BytesIO(content)).read(name)
    return b""


def _fill_down(grid: Grid, column: int, top: int, bottom: int) -> None:
    """Give a merged cell to each of its rows that holds anything."""
    for row in grid[top + 1 : bottom + 1]:
        if column < len(row) and row.count("") < len(row):
            row[column] = grid[top][column]


def _mend_ods(content: bytes, grids: dict[str, Grid]) -> None:
    """Restore ids such as 007, and merged cells. calamine gives neither for OpenDocument."""
    if not re.search(rb'number-rows-spanned="(?!1")|>0\d+<', xml := _part(content, "content.xml")):
        return
    for table in ElementTree.fromstring(xml).iter(f"{_TABLE}table"):
        grid, top = grids.get(table.get(f"{_TABLE}name", ""), []), 0
        for row in table.iter(f"{_TABLE}table-row"):
            column, height = 0, int(row.get(f"{_TABLE}number-rows-repeated", 1))
            for cell in row:
                width = int(cell.get(f"{_TABLE}number-columns-repeated", 1))
                if re.fullmatch(r"0\d+", shown := cell.findtext("{*}p", "")):
                    for cells in grid[top : top + height]:
                        cells[column : column + width] = [shown] * width
                _fill_down(grid, column, top, top + int(cell.get(f"{_TABLE}number-rows-spanned", 1)) - 1)
                column += width
            top += height


def _restore_zeros(content: bytes, grids: dict[str, Grid]) -> None:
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


def workbook(content: bytes) -> tuple[dict[str, list[tuple[int, list[Any]]]], list[str]]:
    """Each sheet's filled rows after their numbers, and the names of the sheets that are visible."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum, load_workbook

    book = load_workbook(io.BytesIO(content))
    listed = [about for about in book.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet]
    sheets = [book.get_sheet_by_name(about.name) for about in listed]
    grids = {sheet.name: sheet.to_python(skip_empty_area=False) for sheet in sheets}
    _mend_ods(content, grids)
    _restore_zeros(content, grids)
    filled = {}
    for sheet, grid in zip(sheets, grids.values(), strict=True):
        for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
            _fill_down(grid, column, top, bottom)
        filled[sheet.name] = [(at, row) for at, row in enumerate(grid, 1) if row.count("") < len(row)]
    return filled, [about.name for about in listed if about.visible == SheetVisibleEnum.Visible]


def _pdf_lines(layer: Any) -> Iterator[list[list[Any]]]:
    """Each line of a page, as the fields of pdf.Piece. PDFium joins two lines by U+0002 at a hyphen."""
    from pypdfium2.raw import FPDFText_GetUnicode

    text = "".join(chr(FPDFText_GetUnicode(layer, at)) for at in range(layer.count_chars()))
    for line in re.finditer(r"[^\n\x02]+\x02?", text):
        pieces: list[list[Any]] = []
        for word in re.compile(r"\S+").finditer(text, *line.span()):
            left, bottom, _, top = layer.get_charbox(word.start(), loose=True)
            right, size = layer.get_charbox(word.end() - 1, loose=True)[2], max(top - bottom, 4)
            letters = word[0].replace("\x02", "-")
            if pieces and left - pieces[-1][2] < 0.7 * size:
                pieces[-1][0], pieces[-1][2] = f"{pieces[-1][0]} {letters}", right
            else:
                pieces.append([letters, left, right, round(bottom), size])
        yield pieces


def pdf(content: bytes) -> tuple[list[Any], ...]:
    """Each page's lines and height, whether it is a scan, the form's text fields, and the typed notes."""
    from pypdfium2 import PdfDocument, raw

    def string(getter: Any, *arguments: Any) -> str:
        buffer = (ctypes.c_ushort * (getter(*arguments, None, 0) // 2))()
        getter(*arguments, buffer, ctypes.sizeof(buffer))
        return re.sub("\r\n?", "\n", bytes(buffer).decode("utf-16-le", "replace")[:-1]).strip()

    document = PdfDocument(content)
    document.init_forms()
    form, pages, scans, fields, notes = document.formenv, [], [], {}, []
    for page in document:
        layer = page.get_textpage()
        pages.append((list(_pdf_lines(layer)), page.get_bbox()[3]))
        boxes = (picture.get_bounds() for picture in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
        scans.append(layer.count_chars() < 60 and any(b[2] - b[0] > page.get_width() / 3 for b in boxes))
        for at in range(raw.FPDFPage_GetAnnotCount(page)):
            note = raw.FPDFPage_GetAnnot(page, at)
            if raw.FPDFAnnot_GetSubtype(note) == raw.FPDF_ANNOT_FREETEXT:
                notes.append(string(raw.FPDFAnnot_GetStringValue, note, b"Contents"))
            elif form and raw.FPDFAnnot_GetFormFieldType(form, note) == raw.FPDF_FORMFIELD_TEXTFIELD:
                flags = raw.FPDFAnnot_GetFormFieldFlags(form, note)
                name = string(raw.FPDFAnnot_GetFormFieldName, form, note)
                value = string(raw.FPDFAnnot_GetFormFieldValue, form, note)
                fields[name] = name, value, bool(flags & raw.FPDF_FORMFLAG_TEXT_MULTILINE)
    return pages, scans, list(fields.values()), notes


def _visible_rtf(source: str) -> Iterator[str]:
    """The markup with no hidden text, which striprtf would keep."""
    from striprtf.striprtf import PATTERN

    hidden = [False]  # in each open group
    for token in PATTERN.finditer(source):
        word, argument, brace = token[1], token[2], token[5]
        if brace == "{":
            hidden.append(hidden[-1])
        elif brace:
            hidden.pop()
        elif word in ("v", "plain"):
            hidden[-1] = word == "v" and argument != "0"
        if brace or not hidden[-1]:
            yield f"{token[0].strip()} " if word else token[0]  # and so no link is shown with its address
        if len(hidden) == 1 and brace:
            return
    raise ValueError("it is cut off")


def rtf(content: bytes) -> str:
    from striprtf.striprtf import remove_pict_groups, rtf_to_text, specialchars

    specialchars.update(cell="\n", nestcell="\n")  # in place of a bar
    source = content.decode("utf-8-sig" if content.startswith(b"\xef") else "cp1252", "replace").lstrip()
    return rtf_to_text("".join(_visible_rtf(remove_pict_groups(source))), errors="replace")


def _main(kind: str, memory: str, seconds: str) -> None:
    with suppress(ImportError, ValueError):  # Windows has no such limits
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_CPU, (int(seconds), int(seconds)))
        resource.setrlimit(resource.RLIMIT_AS, (int(memory), int(memory)))
    warnings.simplefilter("ignore")
    answer: dict[str, Any]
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
