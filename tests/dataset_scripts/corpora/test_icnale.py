from support.corpora import write
from support.loading import rows


def test_icnale_reads_each_essay_once_and_knows_its_writer_on_both_topics(tmp_path, notes):
    for name in (
        "WE_JPN_PTJ0_001_B1_1",
        "WE_JPN_SMK0_001_B1_1",
        "W_ENS_PTJ0_001_XX_2",
        "WE_SIN_PTJ0_001_B2_0",
    ):
        write(tmp_path / f"WE_0_Unclassified_Unmerged/{name}.txt", f"\ufeffEssay {name}")
    write(tmp_path / "WE_1_Classified_Unmerged/JPN/WE_JPN_PTJ0_001_B1_1.txt", "A copy")
    write(tmp_path / "WE_2_Classified_Merged/WE_JPN_PTJ_B1_1.txt", "All merged")
    write(tmp_path / "EE/W_JPN_PTJ0_002_B1_1_EDIT.txt", "An editor's words")
    found = rows(f"icnale:{tmp_path}")
    assert all(row["text"].startswith("Essay") for row in found)
    assert {(row["label"], row["author"], row["prompt"], row["proficiency"]) for row in found} == {
        ("Japanese", "icnale:JPN_001", "PTJ", "B1_1"),
        ("Japanese", "icnale:JPN_001", "SMK", "B1_1"),
        ("English", "icnale:ENS_001", "PTJ", None),
    }
    assert "skipped 1 essay(s) from SIN" in notes.text
    assert "Region SIN" in {row["label"] for row in rows(f"icnale:{tmp_path}", data_config="regions")}
