from support import corpora
from support.corpora import write
from support.loading import rows, sizes

from nativelang import load_corpus


def test_fce_drops_nested_corrections_and_leaves_no_trace(tmp_path):
    marked = "A <NS><i>dream <NS><i>becames</i><c>become</c></NS></i><c>wish</c></NS>"
    marked += " for <NS><c>the</c></NS> me<NS><c>,</c></NS>!"
    write(tmp_path / "dataset/0100_2000_6/doc1.xml", corpora.fce_script("TR1", "Thai", marked, "Two."))
    (row,) = rows(f"fce:{tmp_path}")
    assert (row["text"], row["label"], row["author"]) == ("A dream becames for me!\nTwo.", "Thai", "fce:TR1")


def test_fce_is_whole_without_outliers_and_splits_as_the_paper_did(tmp_path):
    source = f"fce:{corpora.write_fce(tmp_path)}"
    assert sizes(source) == {"train": 18}
    assert sizes(source, protocol="paper") == {"train": 15, "test": 3}
    assert sizes(source, data_config="answers") == {"train": 36}


def test_fce_from_bea_joins_a_scripts_answers(tmp_path):
    data = load_corpus(f"fce:{corpora.write_fce_bea(tmp_path)}")
    assert data.num_rows == {"train": 12, "validation": 3, "test": 3}
    assert data["train"][0]["text"] == "\n".join(corpora.essay("fr", (1, question)) for question in (1, 2))
    assert set(data["test"]["label"]) == {"French", "German", "Spanish"}
