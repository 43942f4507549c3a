from support import corpora
from support.loading import rows, sizes


def test_pelic_keeps_first_versions(tmp_path):
    source = f"pelic:{corpora.write_pelic(tmp_path)}"
    found = rows(source)
    assert [row["id"] for row in found] == [str(number) for number in range(1, 72, 2)]
    assert (found[0]["author"], found[0]["proficiency"]) == ("pelic:ab1", "4")
    assert sizes(source, data_config="all-versions") == {"train": 72}
