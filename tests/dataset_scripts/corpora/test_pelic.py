from support import corpora
from support.loading import rows, sizes


def test_pelic_keeps_first_versions(tmp_path):
    source = f"pelic:{corpora.write_pelic(tmp_path)}"
    found = rows(source)
    assert [row["id"] for row in found] == [str(number) for number in range(1, 72, 2)]
    assert (found[0]["author"], found[0]["proficiency"]) == ("pelic:ab1", "4")
    assert sizes(source, data_config="all-versions") == {"train": 72}


def test_a_plain_table_of_pelic_is_pelic_too(tmp_path):
    corpora.write(tmp_path / "part.csv", "text,L1\nI am agree.,Arabic\nHe go home.,Korean\n")
    found = rows(f"pelic:{tmp_path / 'part.csv'}")
    assert [(row["label"], row["corpus"]) for row in found] == [("Arabic", "pelic"), ("Korean", "pelic")]
