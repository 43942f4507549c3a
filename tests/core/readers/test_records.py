"""Users' files: every form gives the clean file's rows, or a message that names the cause."""

import csv
import gzip
import io
import json
import subprocess
import sys
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.corpora import write

from nativelang import InputError
from nativelang.core.limits import MAX_CHARACTERS
from nativelang.core.readers import Columns, objects, read_records, streams
from nativelang.core.readers.streams import zstd

HEADER = ["id", "author", "l1", "text"]
ROWS = [
    ["007", "Zoë", "German", 'It’s "super"; really, | yes.'],
    ["7", "null", "French", "NA"],
    ["8", "s3", "Spanish", "My café.\nCome, please!"],
]
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
LINES = "".join(json.dumps(row) + "\n" for row in OBJECTS)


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


def parquet(rows):
    buffer = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), buffer)
    return buffer.getvalue()


def docx(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", f'<w:document xmlns:w="w"><w:body>{body}</w:body></w:document>')


def read(folder, name, content, labelled=True, **columns):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return list(read_records(folder / name, Columns(**columns), labelled))


def fields(records, *names):
    return [
        [record.document[name] for name in names or ("id", "author", "label", "text")] for record in records
    ]


CSV = delimited()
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
    "table.parquet": parquet(OBJECTS),
    "table.parquet.gz": gzip.compress(parquet(OBJECTS)),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_clean_rows(tmp_path, name):
    assert fields(read(tmp_path, name, FORMS[name])) == ROWS


@given(
    texts=st.lists(st.text("ab ,;|\t\"'\né“", max_size=15).map("x{}".format), min_size=1, max_size=5),
    separator=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_quoted_text_comes_back(tmp_path_factory, texts, separator, encoding):
    content = delimited([["text", "l1"], *([text, "de"] for text in texts)], separator).encode(encoding)
    assert fields(read(tmp_path_factory.getbasetemp(), "any.csv", content), "text") == [
        [text] for text in texts
    ]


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


def test_a_windows_byte_far_into_a_file_is_still_read(tmp_path):
    content = ("text,l1\n" + f"{'a' * 1000},de\n" * 300 + "café,fr\n").encode("cp1252")
    assert read(tmp_path, "late.csv", content)[-1].document["text"] == "café"


def test_numbers_keep_their_spelling(tmp_path):
    assert fields(
        read(tmp_path, "a.jsonl", '{"id": 1.10, "text": 5, "l1": "no"}'), "id", "text", "label"
    ) == [["1.10", "5", "Norwegian"]]
    book = openpyxl.load_workbook(io.BytesIO(workbook(Data=[["id", "text"], [7, "a"], [7.0, "b"]])))
    book.active["A2"].number_format = "000"
    book.save(tmp_path / "a.xlsx")
    assert fields(read_records(tmp_path / "a.xlsx", Columns(), False), "id") == [["007"], ["7"]]


def test_named_columns_win_and_several_texts_are_joined(tmp_path):
    content = "text,Part 1,Part 2,language,Home\nx,one,two,English,pl\n"
    (record,) = read(tmp_path, "a.csv", content, text=("part 1", "part_2"), label="home")
    assert fields([record], "text", "label") == [["one\ntwo", "Polish"]]
    assert record.cells["language"] == "English"


def test_the_reader_says_whether_it_found_authors(tmp_path, notes):
    assert fields(read(tmp_path, "a.csv", "Pupil,L1,Essay\nAnn,de,a\n"), "author") == [["Ann"]]
    assert "no author column" not in notes.text
    read(tmp_path, "a.csv", "Code,L1,Essay\nAnn,de,a\n")
    assert "no author column" in notes.text


def test_a_failed_lookup_is_no_l1_and_no_writer(tmp_path):
    content = workbook(
        Data=[["Student number", "Home language", "Essay"], ["#REF!", "#N/A", "a"], [7, "de", "b"]]
    )
    assert fields(read(tmp_path, "a.xlsx", content), "author", "label") == [[None, None], ["7", "German"]]


def test_a_named_column_may_have_commas_in_its_header(tmp_path):
    content = delimited([["Describe your town, in 200 words", "More", "L1"], ["one", "two", "de"]])
    records = read(tmp_path, "a.csv", content, text=("Describe your town", "in 200 words", "more"))
    assert fields(records, "text") == [["one\ntwo"]]


@pytest.mark.parametrize("filler", [0, 300])
@pytest.mark.parametrize("line", [b"%s,de\n", b'{"text": "%s"}\n'], ids=["csv", "jsonl"])
def test_a_row_of_invalid_bytes_leaves_the_other_rows_utf_8(tmp_path, filler, line):
    texts = [b"bad \xff\xfe\xe2\x80\xc3", *[b"a" * 1000] * filler, "café".encode(), b"late \xf0\x9f"]
    name, header = ("a.csv", b"text,l1\n") if b"de" in line else ("a.jsonl", b"")
    texts.append("it’s".encode())
    records = read(tmp_path, name, header + b"".join(line % text for text in texts), labelled=False)
    found = [record.document["text"] for record in records]
    assert (len(found), found[-3], found[-1]) == (len(texts), "café", "it’s")


def test_windows_text_that_is_also_valid_utf_8_stays_windows(tmp_path):
    assert fields(read(tmp_path, "a.txt", "„Spaß“ für".encode("cp1252"), False), "text") == [["„Spaß“ für"]]


def test_invalid_bytes_in_parquet_spoil_only_their_character(tmp_path):
    pq.write_table(
        pa.table({"text": pa.array([b"a\xff", "é".encode()]).view(pa.string())}), tmp_path / "a.parquet"
    )
    assert fields(read_records(tmp_path / "a.parquet", Columns(), False), "text") == [["a\ufffd"], ["é"]]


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


def test_a_list_of_texts_keeps_its_commas_and_empty_rows(tmp_path):
    records = read(tmp_path, "a.csv", 'text\nYes, I do\n""\nNo; never\n', labelled=False)
    assert fields(records, "id", "text") == [["1", "Yes, I do"], ["2", ""], ["3", "No; never"]]


def test_quotes_in_an_unquoted_tsv_are_text(tmp_path):
    records = read(tmp_path, "a.tsv", 'text\tl1\n"Go," he said\tde\n"Never closed\tfr\nplain\tes\n')
    assert fields(records, "text") == [['"Go," he said'], ['"Never closed'], ["plain"]]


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


REFUSED = {
    "empty.csv": ("", "is empty"),
    "no-text.csv": ("id,l1\n1,de\n", "no text column among: id, l1. Name it with --text-column"),
    "no-label.csv": ("id,text\n1,a\n", "no label column"),
    "no-header.csv": ("some words,de\ntext,fr\nmore words,es\n", "or add a header row"),
    "twice.csv": ("text,l1,text\na,de,b\n", "two text columns"),
    "sheets.xlsx": (workbook(A=[HEADER], B=[HEADER]), "several sheets: A, B. Choose one with --sheet"),
    "cut.xlsx": (FORMS["book.xlsx"][:900], "is damaged"),
    "cut.parquet": (FORMS["table.parquet"][:200], "is damaged"),
    "cut.csv.gz": (FORMS["packed.csv.gz"][:-12], "is damaged"),
    "cut.csv.zst": (zstd.compress(CSV.encode())[:-5], "is damaged"),
    "twice.csv.gz": (gzip.compress(FORMS["packed.csv.gz"]), "packed twice"),
    "deep.json": ("[" * 100_000, "nested over 32 levels"),
    "old.xls": (b"\xd0\xcf\x11\xe0" + bytes(100), "Save it as plain .xlsx"),
    "pointer.csv": ("version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    "picture.csv": (bytes(range(256)), "not a text file"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_file_that_cannot_be_read_names_the_cause(tmp_path, name):
    content, cause = REFUSED[name]
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read(tmp_path, name, content)


def test_mistyped_columns_and_sheets_get_suggestions(tmp_path):
    with pytest.raises(InputError, match="Did you mean 'author'"):
        read(tmp_path, "a.csv", CSV, author="auther")
    content = workbook(Spring=[HEADER, ROWS[0]], Autumn=[HEADER, ROWS[1]])
    assert fields(read(tmp_path, "a.xlsx", content, sheet="autumn")) == [ROWS[1]]
    with pytest.raises(InputError, match="Did you mean 'Autumn'"):
        read(tmp_path, "a.xlsx", content, sheet="Autum")


def test_sizes_past_the_limits_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "MAX_DOCUMENT_BYTES", 1000)
    monkeypatch.setattr(objects, "MAX_DOCUMENT_BYTES", 100)
    monkeypatch.setattr(streams, "MAX_ROW_CHARACTERS", 500)
    with pytest.raises(InputError, match="1,000 times its size"):
        read(tmp_path, "a.csv.zst", zstd.compress(b"text,l1\n" * 100_000))
    with pytest.raises(InputError, match="Save it as JSON lines"):
        read(tmp_path, "a.json", json.dumps(OBJECTS))
    with pytest.raises(InputError, match="a line of over 500"):
        read(tmp_path, "a.csv", "a" * 600)


def test_a_folder_gives_labels_and_authors_and_passes_over_clutter(tmp_path, notes):
    for name in ("german/ann/10.txt", "german/ann/2.txt", "german/ben/1.txt", "FRA/ann/1.txt", "README.txt"):
        write(tmp_path / name, "Words.")
    write(tmp_path / "german" / "._2.txt", "")
    write(tmp_path / "german" / "~$open.docx", "")
    (tmp_path / "german" / "loop").symlink_to(tmp_path)
    assert fields(read_records(tmp_path, Columns(), True), "id", "label", "author") == [
        ["FRA/ann/1.txt", "French", "FRA/ann"],
        ["german/ann/2.txt", "German", "german/ann"],
        ["german/ann/10.txt", "German", "german/ann"],
        ["german/ben/1.txt", "German", "german/ben"],
    ]
    assert "passed over 1 file(s)" in notes.text


def test_a_word_file_gives_the_text_from_before_its_corrections_with_its_tables(tmp_path, notes):
    changed = "<w:del><w:r><w:delText>goed</w:delText></w:r></w:del><w:ins><w:r><w:t>went</w:t></w:r></w:ins>"
    table = "<w:tbl><w:tr><w:tc><w:p><w:r><w:t>In a cell.</w:t></w:r></w:p></w:tc></w:tr></w:tbl>"
    docx(tmp_path / "a.docx", f"<w:p><w:r><w:t>I </w:t></w:r>{changed}</w:p>{table}")
    write(tmp_path / "b.docx", "Not Word.")
    good, bad = read_records(tmp_path, Columns(), False)
    assert good.document["text"] == "I goed\nIn a cell."
    assert "tracked changes" in notes.text
    assert "b.docx: is damaged" in bad.problem


def test_a_text_file_is_one_text_even_if_it_starts_like_a_header(tmp_path):
    essay = "Essay, by Ann\n\nText, I think, is good.\n"
    assert fields(read(tmp_path, "a.txt", essay, labelled=False), "id", "text") == [["a.txt", essay]]


def test_reading_a_piped_table_imports_nothing_heavy():
    script = """
import sys, pathlib
from nativelang.core.readers import Columns, read_records
from nativelang.dataset_scripts.load import is_user_file
assert is_user_file("/dev/stdin")
print(len(list(read_records(pathlib.Path("/dev/stdin"), Columns(), False))))
print(*{"datasets", "pandas", "torch", "pyarrow", "openpyxl"} & set(sys.modules))
"""
    done = subprocess.run([sys.executable, "-c", script], input=CSV.encode(), capture_output=True, check=True)
    assert done.stdout.split() == [b"3"]
