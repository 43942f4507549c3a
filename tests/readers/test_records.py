"""Users' files: every form gives the clean file's rows, or a message that names the cause."""

import gzip
import io
import json
import subprocess
import sys

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.corpora import write
from support.user_files import CSV, HEADER, OBJECTS, ROWS, delimited, fields, read, rezipped, workbook

from nativelang import InputError
from nativelang.core.limits import MAX_CHARACTERS
from nativelang.readers import Columns, read_records
from nativelang.readers.streams import zstd

LINES = "".join(json.dumps(row) + "\n" for row in OBJECTS)


def parquet(rows):
    buffer = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), buffer)
    return buffer.getvalue()


UNTIDY = [
    ["Essays"],
    [],
    [" ID", "Student ID", "Native language (L1)", "ESSAY "],
    ROWS[0],
    [""] * 4,
    *ROWS[1:],
]


FORMS = {
    "plain.csv": CSV,
    "semicolons.csv": "sep=;\n" + delimited(separator=";"),
    "tabs.csv": delimited(separator="\t"),
    "bars.CSV": delimited(separator="|"),
    "bom.csv": CSV.encode("utf-8-sig"),
    "excel-unicode.txt": delimited(separator="\t").encode("utf-16"),
    "no-bom.csv": CSV.encode("utf-16-be"),
    "windows.csv": CSV.encode("cp1252"),
    "old-mac.csv": CSV.replace("\r\n", "\r"),
    "untidy.csv": delimited(UNTIDY),
    "joined.csv": delimited([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
    "fenced.csv": f"```csv\n{CSV}```\n",
    "codes.csv": CSV.replace("German", "DEU").replace("French", "french "),
    "packed.csv.gz": gzip.compress(CSV.encode()),
    "frames.jsonl.zst": b"".join(zstd.compress(line.encode()) for line in LINES.splitlines(True)),
    "lines.json": LINES,
    "array.jsonl": json.dumps(OBJECTS, indent=1),
    "wrapped.json": json.dumps({"version": 1, "essays": OBJECTS}),
    "columns.json": json.dumps({name: [row[name] for row in OBJECTS] for name in HEADER}),
    "pandas.json": json.dumps({name: dict(enumerate(row[name] for row in OBJECTS)) for name in HEADER}),
    "nested.json": json.dumps(
        [{"text": r[3], "meta": {"id": r[0], "author": r[1], "L1": r[2]}} for r in ROWS]
    ),
    "book.xlsx": workbook(Cover=[["Essays"]], Data=UNTIDY),
    "strict.xlsx": rezipped(
        workbook(Data=[HEADER, *ROWS]),
        b"http://schemas.openxmlformats.org/spreadsheetml/2006/main",
        b"http://purl.oclc.org/ooxml/spreadsheetml/main",
    ),
    "escapes.xlsx": rezipped(workbook(Data=[HEADER, *ROWS]), b"\nCome", b"_x000B_Come"),
    "table.parquet": parquet(OBJECTS),
    "table.parquet.gz": gzip.compress(parquet(OBJECTS)),
}


REFUSED = {
    "empty.csv": ("", "is empty"),
    "no-text.csv": ("id,l1\n1,de\n", "no text column among: id, l1. Name it with --text-column"),
    "no-label.csv": ("id,text\n1,a\n", "no label column"),
    "no-header.csv": ("some words,de\ntext,fr\nmore words,es\n", "or add a header row"),
    "twice.csv": ("text,l1,text\na,de,b\n", "could have its texts in 'text' and 'text \\(3\\)'"),
    "sheets.xlsx": (workbook(A=[HEADER], B=[HEADER]), "several sheets: A, B. Choose one with --sheet"),
    "cut.xlsx": (FORMS["book.xlsx"][:900], "is damaged"),
    "cut.parquet": (FORMS["table.parquet"][:200], "is damaged"),
    "cut.csv.gz": (FORMS["packed.csv.gz"][:-12], "is damaged"),
    "cut.csv.zst": (zstd.compress(CSV.encode())[:-5], "is damaged"),
    "twice.csv.gz": (gzip.compress(FORMS["packed.csv.gz"]), "packed twice"),
    "deep.json": ("[" * 100_000, "nested over 32 levels"),
    "old.xls": (b"\xd0\xcf\x11\xe0" + bytes(100), "is damaged"),
    "pointer.csv": ("version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    "photo": (b"\xff\xd8\xff", "a picture or a scan"),
    "talk.pptx": ("", "a presentation"),
    "old.doc": (b"\xd0\xcf\x11\xe0", "Save it as .docx"),
    "tall.xlsx": (rezipped(workbook(A=[HEADER]), b'<row r="1"', b'<row r="2000000000"'), "row number"),
    "sparse.xlsx": (rezipped(workbook(A=[HEADER]), b'r="D1"', b'r="XFD1048576"'), "far beyond its table"),
    "picture.csv": (bytes(range(256)), "not a text file"),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_clean_rows(tmp_path, name):
    assert fields(read(tmp_path, name, FORMS[name])) == ROWS


@given(
    st.binary(max_size=60) | st.text('{}[]",:\n\\text1 ', max_size=40),
    st.sampled_from(["csv", "json", "jsonl", "xlsx"]),
)
def test_rubbish_is_read_or_refused_in_one_line(tmp_path_factory, content, suffix):
    try:
        records = read(tmp_path_factory.getbasetemp(), f"rubbish.{suffix}", content, labelled=False)
    except InputError as error:
        assert "rubbish" in str(error) and "\n" not in str(error)
    else:
        assert all(isinstance(record.document["text"], str) for record in records)


def test_numbers_keep_their_spelling(tmp_path):
    assert fields(
        read(tmp_path, "a.jsonl", '{"id": 1.10, "text": 5, "l1": "no"}'), "id", "text", "label"
    ) == [["1.10", "5", "Norwegian"]]
    book = openpyxl.load_workbook(io.BytesIO(workbook(Data=[["id", "text"], [7, "a"], [7.0, "b"]])))
    book.active["A2"].number_format = "000"
    book.save(tmp_path / "a.xlsx")
    assert fields(read_records(tmp_path / "a.xlsx", Columns(), False), "id") == [["007"], ["7"]]


def test_a_folder_of_shards_is_one_table_in_the_order_of_their_numbers(tmp_path, notes):
    write(tmp_path / "day=1/part-10.jsonl", '{"text": "c"}\n{"text": \n')
    write(tmp_path / "day=1/part-2.jsonl", '{"text": "a"}\n{"id": "x", "text": "b"}\n')
    write(tmp_path / "day=2/part-0.jsonl", "")
    (tmp_path / "day=2/part-1.parquet").write_bytes(parquet([{"body": "d"}]))
    for name in ("_SUCCESS", "_job.json", "_temporary/part-0.jsonl", "day=2/part-2.jsonl.bz2"):
        write(tmp_path / name, "{}")
    records = list(read_records(tmp_path, Columns(), False))
    assert fields(records, "id", "text") == [
        ["day=1/part-2.jsonl/1", "a"],
        ["x", "b"],
        ["day=1/part-10.jsonl/1", "c"],
        ["day=1/part-10.jsonl/2", ""],
        ["day=2/part-1.parquet/1", "d"],
    ]
    assert "part-10.jsonl, line 2" in records[3].problem
    assert "passed over 1 file(s), such as day=2/part-2.jsonl.bz2" in notes.text


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("a.csv", 'id,text\n1,a\n2,"never closed\n3,c\n', "line 3: a quotation mark is not closed"),
        ("a.csv", "id,text\n1,a\n2,yes, I do\n3,c\n", "line 3: it has 3 cells and the header has 2"),
        ("a.jsonl", '{"text": "a"}\n{"text": \n{"text": "c"}\n', "line 2: it is not valid JSON"),
        (
            "a.jsonl",
            '{"text": "a"}\n' + '{"a":' * 5000 + "1" + "}" * 5000 + '\n{"text": "c"}',
            "line 2: it is nested",
        ),
    ],
    ids=["quote", "separator", "json", "nesting"],
)
def test_a_bad_row_spoils_only_itself(tmp_path, name, content, problem):
    records = read(tmp_path, name, content, labelled=False)
    assert fields(records, "text") == [["a"], [""], ["c"]]
    assert problem in records[1].problem and name in records[1].problem


def test_an_oversized_text_comes_out_for_prediction_and_is_a_problem_for_training(tmp_path):
    content = f"text,l1\n{'a' * (MAX_CHARACTERS + 1)},de\n"
    assert len(read(tmp_path, "a.csv", content, labelled=False)[0].document["text"]) > MAX_CHARACTERS
    assert "1,000,000 characters" in read(tmp_path, "a.csv", content)[0].problem


@pytest.mark.parametrize("name", REFUSED)
def test_a_file_that_cannot_be_read_names_the_cause(tmp_path, name):
    content, cause = REFUSED[name]
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read(tmp_path, name, content)


def test_a_text_file_is_one_text_even_if_it_starts_like_a_header(tmp_path):
    essay = "Essay, by Ann\n\nText, I think, is good.\n"
    assert fields(read(tmp_path, "a.txt", essay, labelled=False), "id", "text") == [["a.txt", essay]]


def test_reading_a_piped_table_imports_nothing_heavy():
    script = """
import sys, pathlib
from nativelang.readers import Columns, read_records
from nativelang.dataset_scripts.load import is_user_file
assert is_user_file("/dev/stdin")
print(len(list(read_records(pathlib.Path("/dev/stdin"), Columns(), False))))
print(*{"datasets", "pandas", "torch", "pyarrow", "openpyxl"} & set(sys.modules))
"""
    done = subprocess.run([sys.executable, "-c", script], input=CSV.encode(), capture_output=True, check=True)
    assert done.stdout.split() == [b"3"]
