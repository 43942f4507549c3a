from collections import Counter

import pytest
from support import corpora
from support.loading import rows

from nativelang import InputError, load_corpus


def test_merlins_languages_are_never_mixed(tmp_path, notes):
    corpora.write_merlin(tmp_path, languages=("german", "czech"))
    with pytest.raises(InputError, match=r"german, czech\. Choose one, as in --data-config german"):
        load_corpus(f"merlin:{tmp_path}")
    german = rows(f"merlin:{tmp_path}", data_config="german")
    assert german == rows(f"merlin:{tmp_path}/meta_ltext/german")
    assert Counter(row["label"] for row in german) == {"French": 6, "Polish": 6, "Russian": 6}
    assert (german[0]["text"], german[0]["proficiency"]) == (corpora.essay("French", 1), "B1")
    assert "skipped 6 text(s) whose L1 is not reported" in notes.text
