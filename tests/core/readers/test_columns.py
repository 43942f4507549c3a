from support.user_files import delimited, fields, read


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


def test_a_named_column_may_have_commas_in_its_header(tmp_path):
    content = delimited([["Describe your town, in 200 words", "More", "L1"], ["one", "two", "de"]])
    records = read(tmp_path, "a.csv", content, text=("Describe your town", "in 200 words", "more"))
    assert fields(records, "text") == [["one\ntwo"]]
