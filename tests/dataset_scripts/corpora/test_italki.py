from support import corpora
from support.corpora import write

from nativelang import load_corpus


def test_italki_keeps_its_overlapping_splits_and_warns(tmp_path, notes):
    corpora.write_italki(tmp_path)
    header = "document_id,author_id,L1,english_proficiency\n"
    write(tmp_path / "labels.test.csv", header)
    write(tmp_path / "labels.dev.csv", header + "100,1,french,3\n")
    data = load_corpus(f"italki:{tmp_path}")
    assert data.num_rows == {"train": 24, "validation": 1}
    assert (data["validation"][0]["id"], data["validation"][0]["label"]) == ("100#2", "French")
    assert "share 1 author(s) and 1 text(s)" in notes.text
