import pytest
from support import corpora
from support.loading import rows, sizes

from nativelang import InputError


def test_europarl_is_its_translations_with_their_splits(tmp_path):
    source = f"europarl:{corpora.write_europarl(tmp_path)}"
    assert sizes(source) == {"train": 12, "validation": 3, "test": 3}
    assert {(row["corpus"], row["author"][:13]) for row in rows(source)} == {("europarl", "europarl:mep:")}


def test_the_speakers_own_english_is_read_only_when_asked_for(tmp_path):
    folder = corpora.write_europarl(tmp_path)
    assert sizes(f"europarl:{folder}", data_config="own-english") == {"train": 18}
    assert sizes(f"europarl:{folder / 'own-english.jsonl.gz'}") == {"train": 18}
    with pytest.raises(InputError, match="0 files named own-english"):
        sizes(f"europarl:{folder / 'translated.jsonl.gz'}", data_config="own-english")


def test_the_same_file_as_a_plain_table_is_warned_of(tmp_path, notes):
    path = corpora.write_europarl(tmp_path) / "own-english.jsonl.gz"
    sizes(f"europarl:{path}")
    assert "plain table" not in notes.text
    sizes(path)
    assert "give it as europarl:PATH" in notes.text
