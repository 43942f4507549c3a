import pytest
from support.corpora import write
from support.loading import rows

from nativelang import InputError, load_corpus


def test_lang8_reads_only_learners_of_english_and_counts_the_rest(tmp_path, notes):
    journals = [
        '["1","10","English,Japanese","Mandarin",["I goes\r home.","Bye\x0b"],[["I go home."]]]',
        '["2","11","English","Cantonese",["Hello."],[]]',
        '["3","12","Japanese","Korean",["Other."],[]]',
        '["4","13","English","Unknown",["Who."],[]]',
        '["5","14","English","Farsi",["Bad \\q escape."],[]]',
    ]
    (tmp_path / "lang-8-20111007-L1-v2.dat").write_bytes("\n".join(journals).encode())
    found = [(row["text"], row["label"], row["author"]) for row in rows(f"lang8:{tmp_path}")]
    assert found == [("I goes\nhome.\nBye", "Chinese", "lang8:10"), ("Hello.", "Cantonese", "lang8:11")]
    assert "skipped 1 line(s) that could not be read" in notes.text
    assert rows(f"lang8:{tmp_path}", data_config="varieties")[0]["label"] == "Mandarin"


def test_lang8s_own_names_for_languages_become_ours(tmp_path):
    labels = ["Portuguese(Portugal)", "Malaysian", "Laotian", "Azerbaijanian"]
    write(tmp_path / "a.dat", "\n".join(f'["{name}","1","English","{name}",["Hi."],[]]' for name in labels))
    found = [row["label"] for row in rows(f"lang8:{tmp_path / 'a.dat'}")]
    assert found == ["Portuguese", "Malay", "Lao", "Azerbaijani"]


@pytest.mark.parametrize("inside", ["", "entries.train"])
def test_lang8_without_l1s_is_refused_with_the_reason(tmp_path, inside):
    write(tmp_path / "entries.train", "0\t1\turl\t0\tA sentence .\n")
    with pytest.raises(InputError, match="does not give the L1"):
        load_corpus(f"lang8:{tmp_path / inside}")
