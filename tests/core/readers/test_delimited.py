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
