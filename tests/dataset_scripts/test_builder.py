from collections import Counter

import pytest
from support import corpora
from support.corpora import write
from support.loading import rows

from nativelang import InputError, load_corpus
from nativelang.dataset_scripts.corpora.catalog import CORPORA


@pytest.mark.parametrize("name", CORPORA)
def test_a_wrong_folder_is_told_what_was_expected_and_where_to_get_it(tmp_path, name):
    write(tmp_path / "notes.md", "Something else.")
    with pytest.raises(InputError, match=r"does not hold .* Expected .* Get it "):
        load_corpus(f"{name}:{tmp_path}")


def test_in_a_mix_each_corpus_takes_its_own_part_of_the_config(tmp_path):
    mix = [f"fce:{corpora.write_fce(tmp_path)}", f"pelic:{corpora.write_pelic(tmp_path)}"]
    found = rows(mix, data_config="answers,all-versions")
    assert Counter(row["corpus"] for row in found) == {"fce": 36, "pelic": 72}
