import sys

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.user_files import CSV, ESSAYS, HEADER, LIBREOFFICE, ROWS, fields, read, rezipped, workbook

from nativelang import InputError
from nativelang.core import limits
from nativelang.readers import objects
from nativelang.readers.columns import Columns
from nativelang.readers.records import read_records


def test_cells_beyond_the_header_are_named_once_and_their_rows_kept(tmp_path, caplog):
    book = openpyxl.Workbook()
    for row in [["id", "text"], ["a", "First."], ["b", "Second.", "a note"], ["c", "Third.", "another"]]:
        book.active.append(row)
    book.save(tmp_path / "essays.xlsx")
    records = list(read_records(tmp_path / "essays.xlsx", Columns(), labelled=False))
    assert [record.document["text"] for record in records] == ["First.", "Second.", "Third."]
    assert caplog.text.count("right of the last header") == 1
    assert "row 3" in caplog.text


def test_a_failed_lookup_is_no_l1_and_no_writer(tmp_path):
    content = workbook(
        Data=[["Student number", "Home language", "Essay"], ["#REF!", "#N/A", "a"], [7, "de", "b"]]
    )
    assert fields(read(tmp_path, "a.xlsx", content), "author", "label") == [[None, None], ["7", "German"]]


def test_invalid_bytes_in_parquet_spoil_only_their_character(tmp_path):
    pq.write_table(
        pa.table({"text": pa.array([b"a\xff", "é".encode()]).view(pa.string())}), tmp_path / "a.parquet"
    )
    assert fields(read_records(tmp_path / "a.parquet", Columns(), False), "text") == [["a\ufffd"], ["é"]]


def test_mistyped_columns_and_sheets_get_suggestions(tmp_path):
    with pytest.raises(InputError, match="Did you mean 'author'"):
        read(tmp_path, "a.csv", CSV, author="auther")
    content = workbook(Spring=[HEADER, ROWS[0]], Autumn=[HEADER, ROWS[1]])
    assert fields(read(tmp_path, "a.xlsx", content, sheet="autumn")) == [ROWS[1]]
    with pytest.raises(InputError, match="Did you mean 'Autumn'"):
        read(tmp_path, "a.xlsx", content, sheet="Autum")


@pytest.mark.parametrize("name", ["class.ods", "class.xls", "class.xlsx"])
def test_libreoffices_sheets_give_a_merged_cell_to_all_its_rows(name, notes):
    records = list(read_records(LIBREOFFICE / name, Columns(), False, "class"))
    assert fields(records, "author") == [["Zoë"], ["Zoë"], ["Ben"]]
    assert [*records[0].cells.values()] == [
        "Zoë",
        "2026-03-01",
        "6.5",
        "Last summer I’ve made a journey with a friend of me.\nIt was very funny.",
    ]
    assert "reading sheet 'Sheet'; header in row 3; text from 'Homework'; author from 'Student'" in notes.text


def test_a_second_sheet_of_essays_is_asked_about_and_a_rubric_is_mentioned(tmp_path, notes):
    first, second = [["Student", "Essay"], ["a", ESSAYS[0]]], [["b", ESSAYS[1]]]
    with pytest.raises(InputError, match="several sheets: A, B"):
        read(tmp_path, "a.xlsx", workbook(A=first, B=[["Nombre", "Essay"], *second]), False)
    content = workbook(Rubric=[["Band", "Descriptor"], *second], A=first)
    assert fields(read(tmp_path, "a.xlsx", content, False), "text") == [[ESSAYS[0]]]
    assert "sheet 'Rubric' holds long texts too" in notes.text


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits a process's memory")
def test_a_small_workbook_that_stands_for_a_huge_one_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_PARSING_BYTES", 2**27)
    content = rezipped(workbook(A=[HEADER]), b'r="D1"', b'r="Z1000000"')
    with pytest.raises(InputError, match="far more memory"):
        read(tmp_path, "a.xlsx", content)


def test_parquet_batches_shrink_to_suit_long_texts(tmp_path, monkeypatch):
    monkeypatch.setattr(objects, "_BATCH_BYTES", 50_000)
    pq.write_table(pa.table({"text": ["a" * 10_000] * 100}), tmp_path / "a.parquet")
    sizes = [*map(len, objects._batches(pq.ParquetFile(tmp_path / "a.parquet"), None))]
    assert sum(sizes) == 100 and max(sizes) <= 5


def test_a_row_number_of_billions_is_refused(tmp_path):
    content = rezipped(workbook(A=[HEADER, ["1"]]), b'2"', b'2000000000"')
    with pytest.raises(InputError, match=r"far beyond its table|takes over|damaged"):
        read(tmp_path, "a.xlsx", content)


def test_a_date_that_python_cannot_hold_is_refused(tmp_path):
    pq.write_table(pa.table({"text": ["a"], "day": pa.array([2**31 - 1], pa.date32())}), tmp_path / "b")
    with pytest.raises(InputError, match="damaged"):
        read(tmp_path, "a.parquet", (tmp_path / "b").read_bytes())


def test_opendocument_keeps_the_zeros_of_an_id(tmp_path):
    content = rezipped((LIBREOFFICE / "class.ods").read_bytes(), b">6.5<", b">007<")
    assert "007" in read(tmp_path, "a.ods", content, False)[0].cells.values()


def test_jsons_labels_1_and_1_point_0_are_one(tmp_path):
    content = '[{"text": "a", "l1": 1}, {"text": "b", "l1": 1.0}]'
    assert fields(read(tmp_path, "a.json", content), "label") == [["1"], ["1"]]
