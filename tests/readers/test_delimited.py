import csv

from hypothesis import given
from hypothesis import strategies as st
from support.user_files import delimited, fields, read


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


def test_a_list_of_texts_keeps_its_commas_and_empty_rows(tmp_path):
    records = read(tmp_path, "a.csv", 'text\nYes, I do\n""\nNo; never\n', labelled=False)
    assert fields(records, "id", "text") == [["1", "Yes, I do"], ["2", ""], ["3", "No; never"]]


def test_quotes_in_an_unquoted_tsv_are_text(tmp_path):
    records = read(tmp_path, "a.tsv", 'text\tl1\n"Go," he said\tde\n"Never closed\tfr\nplain\tes\n')
    assert fields(records, "text") == [['"Go," he said'], ['"Never closed'], ["plain"]]


def test_two_stray_quotes_do_not_tie_rows_together(tmp_path, notes):
    records = read(tmp_path, "a.tsv", 'id\tl1\ttext\n1\tde\t"One\n2\tfr\tTwo"\n')
    assert fields(records, "text") == [['"One'], ['Two"']]
    read(tmp_path, "a.tsv", 'l1\ttext\nde\t"One\nfr\tTwo"\n')
    assert "Lines 2 to 3 are read as one row" in notes.text


def test_a_broken_line_is_parsed_a_few_times_at_most(tmp_path, monkeypatch):
    fed, reader = [], csv.reader
    monkeypatch.setattr(
        csv, "reader", lambda lines, **how: reader((fed.append(x) or x for x in lines), **how)
    )
    assert len(read(tmp_path, "a.csv", "id,text\n" + '7","some words here\n' * 1000, False)) == 1000
    assert len(fed) < 10_000


def test_a_heading_with_a_tab_does_not_make_a_table_of_an_essay(tmp_path):
    essay = "Ann\tEssay\n\tFirst, I think so.\n\tSecond, I don't.\n"
    assert fields(read(tmp_path, "a.txt", essay, False), "text") == [[essay]]
