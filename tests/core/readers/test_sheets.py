import io

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.user_files import CSV, HEADER, ROWS, fields, read, workbook

from nativelang import InputError
from nativelang.core.readers import Columns, read_records


def test_cells_beyond_the_header_are_named_once_and_their_rows_kept(tmp_path, caplog):
    book = openpyxl.Workbook()
    for row in [["id", "text"], ["a", "First."], ["b", "Second.", "a note"], ["c", "Third.", "another"]]:
        book.active.append(row)
    book.save(tmp_path / "essays.xlsx")
    records = list(read_records(tmp_path / "essays.xlsx", Columns(), labelled=False))
    assert [record.document["text"] for record in records] == ["First.", "Second.", "Third."]
    assert caplog.text.count("right of the last header") == 1
    assert "row 3" in caplog.text


def parquet(rows):
    buffer = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), buffer)
    return buffer.getvalue()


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
