import pytest
from support.loading import load, table

from nativelang import Identifier, InputError


@pytest.fixture
def gappy(tmp_path):
    return table(
        tmp_path, ("a", "de", " One  two "), ("b", "", "No label"), ("c", "fr", " "), ("d", "fr", "Last")
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"split": "test"}, "has no test split. Leave --split out"),
        ({"split": "tset"}, "Did you mean 'test'"),
        ({"protocol": "by-autor"}, "Did you mean 'by-author'"),
        ({"protocol": "in-domain"}, "is for reddit-l2"),
        ({"protocol": "official"}, "no official splits"),
        ({"labels": ("Germna",)}, "Did you mean 'German'"),
        ({"min_authors": 2}, r"No texts are left .* \(French 1, German 1\)"),
        ({"join_words": 100}, "No author has 100 words"),
        ({"join_words": 1, "join_authors": True}, "only one of"),
        ({"merge_labels": ("Chinese",)}, "OLD=NEW"),
    ],
)
def test_a_mistaken_option_names_its_remedy(gappy, options, message):
    with pytest.raises(InputError, match=message):
        load(gappy, **options)


def test_mixed_corpora_share_one_label_set_and_keep_ids_unique(tmp_path):
    first = table(tmp_path / "a", ("a", "Mandarin", "1"), ("b", "DEU", "2"), ("c", "fr", "3"))
    second = table(tmp_path / "b", ("d", "chinese", "4"), ("e", "german", "5"))
    mixed = load([first, second], merge_labels=("mandarin=zh",), shared_labels=True)
    assert mixed["label"][:] == ["Chinese", "German"] * 2
    assert mixed["id"][:] == ["1", "2", "1#2", "2#2"]


def test_a_saved_model_repeats_its_cleaning(learners_csv, tmp_path, cli):
    assert cli("train", learners_csv, "--cleaning", "vian", "--out", tmp_path / "model").code == 0
    plain = "I dont know what we will do in the summer but my friend has a plan"
    noisy = plain.replace("dont", "don't,") + "! https://a.example"
    first, second = Identifier.from_pretrained(tmp_path / "model").predict([plain, noisy])
    assert first.probabilities and first.probabilities == second.probabilities
