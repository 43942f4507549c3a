import openpyxl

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
