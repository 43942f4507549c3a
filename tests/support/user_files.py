"""Small files as users save them, and what the reader makes of them."""

import csv
import io
import zipfile
from pathlib import Path

import openpyxl

from nativelang.readers import Columns, read_records

LIBREOFFICE = Path(__file__).parents[1] / "readers/libreoffice"  # synthetic texts, as it saved them
HEADER = ["id", "author", "l1", "text"]


ROWS = [
    ["007", "Zoë", "German", 'It’s "super"; really, | yes.'],
    ["7", "null", "French", "NA"],
    ["8", "s3", "Spanish", "My café.\nCome, please!"],
]


ESSAYS = [
    "Last summer I have made a journey with a friend of me, what was very funny for us.",
    "In my country the people doesn't use so much the bicycle, because it is dangerous.",
    "When I was high school student, I went to department store with my mother every weekend.",
]


OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def delimited(rows=(HEADER, *ROWS), separator=","):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator).writerows(rows)
    return buffer.getvalue()


def workbook(**sheets):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def rezipped(content, old, new):
    """A workbook or document with a change in its XML."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    return zipped({name: archive.read(name).replace(old, new) for name in archive.namelist()})


def read(folder, name, content, labelled=True, **columns):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return list(read_records(folder / name, Columns(**columns), labelled))


def text_of(folder, name, content):
    (record,) = read(folder, name, content, labelled=False)
    return record.document["text"]


def pdf(drawing, annotations=()):
    links = " ".join(f"{5 + at} 0 R" for at in range(len(annotations)))
    notes = (
        f"{5 + at} 0 obj<</Type/Annot/Rect[9 9 99 99]{one}>>endobj " for at, one in enumerate(annotations)
    )
    return f"""%PDF-1.4
1 0 obj<</Type/Catalog/Pages 2 0 R/AcroForm<</Fields[{links}]>>>>endobj
2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj
3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R/Annots[{links}]>>endobj
4 0 obj<</Length {len(drawing)}>>stream
{drawing}
endstream endobj
{"".join(notes)}
trailer<</Root 1 0 R>>"""


def fields(records, *names):
    return [
        [record.document[name] for name in names or ("id", "author", "label", "text")] for record in records
    ]


CSV = delimited()
