import pytest
from support import corpora
from support.loading import rows

from nativelang import InputError, load_corpus
from nativelang.dataset_scripts.load import load_documents
from nativelang.dataset_scripts.options import DataOptions


@pytest.mark.parametrize("packaging", ["ldc", "2013", "2017"])
def test_toefl11_keeps_its_official_splits_and_never_takes_a_score_for_a_label(tmp_path, packaging):
    source = f"toefl11:{corpora.write_toefl11(tmp_path, packaging=packaging)}"
    data = load_corpus(source)
    assert data.num_rows == {"train": 24, "validation": 3, "test": 3}
    assert data["validation"]["label"][:] == ["Arabic", "German", "French"]
    assert set(data["test"]["label"]) == ({"Arabic", "German", "French"} if packaging == "ldc" else {None})
    first = data["train"][0]
    assert (first["id"], first["prompt"]) == (("00001", "P1") if packaging == "2017" else ("1", "P2"))
    assert (" ." in first["text"]) == (packaging == "2013")
    assert rows(source, data_config="tokenized")[0]["text"] == corpora.essay("ARA", 1)
    measured = load_documents([source], DataOptions(), "evaluate")
    assert measured["id"][:] == data["test" if packaging == "ldc" else "validation"]["id"][:]


def test_toefl11_with_a_missing_essay_is_refused(tmp_path):
    for file in corpora.write_toefl11(tmp_path).rglob("5.txt"):
        file.unlink()
    with pytest.raises(InputError, match=r"lacks 1 of its listed essays, such as 5\.txt"):
        load_corpus(f"toefl11:{tmp_path}")
