from support.corpora import write, write_table
from support.loading import rows


def test_icle_takes_the_l1_from_its_table_and_drops_the_code_that_names_the_country(tmp_path, notes):
    listed = [("FRUC2027", "Dutch", "Belgium", "On money"), ("BGSU1001", "Bulgarian", "Bulgaria", "On work")]
    write_table(tmp_path / "metadata.csv", [("File name", "Native language", "Country", "Title"), *listed])
    write(tmp_path / "texts/FRUC2027.txt", "<ICLE-FR-UCL-0027.2>\nAs he wrote <*> <R> , 1 < 2.")
    write(tmp_path / "texts/BRFF1065.txt", "Not listed.")
    (row,) = rows(f"icle:{tmp_path}", domain_column="country")
    assert [row[field] for field in ("id", "text", "label", "prompt", "domain")] == [
        "FRUC2027", "As he wrote , 1 < 2.", "Dutch", "On money", "Belgium",
    ]  # fmt: skip
    assert "1 listed essay(s) with no .txt" in notes.text and "1 essay(s) that the table" in notes.text
