"""Small files as users save them, and what the reader makes of them."""

import csv
import io

import openpyxl

from nativelang.core.readers import Columns, read_records

HEADER = ["id", "author", "l1", "text"]


ROWS = [
    ["007", "Zoë", "German", 'It’s "super"; really, | yes.'],
    ["7", "null", "French", "NA"],
    ["8", "s3", "Spanish", "My café.\nCome, please!"],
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


def read(folder, name, content, labelled=True, **columns):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return list(read_records(folder / name, Columns(**columns), labelled))


def fields(records, *names):
    return [
        [record.document[name] for name in names or ("id", "author", "label", "text")] for record in records
    ]


CSV = delimited()
