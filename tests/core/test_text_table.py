from nativelang.core.display import text_table


def test_cells_that_look_like_numbers_stay_as_they_are():
    table = text_table(["id", "texts"], [["007", "1,200"], ["1e3", "0.50"], ["nan", 7]], "lr")
    assert table.splitlines() == ["id   texts", "007  1,200", "1e3   0.50", "nan      7"]


def test_no_cell_brings_a_control_character():
    assert text_table(["a\tb", "c"], [["x\x1b[2Jy", "1\n2"]]).splitlines() == ["a b     c", "x [2Jy  1 2"]


def test_wide_characters_keep_the_columns_aligned():
    assert text_table(["L1", "n"], [["中文", 1]]).splitlines() == ["L1    n", "中文  1"]


def test_a_table_without_rows_is_its_header():
    assert text_table(["L1", "texts"], [], "lr") == "L1  texts"
