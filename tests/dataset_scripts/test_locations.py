import pytest
from support.loading import load, table

from nativelang import InputError, load_corpus
from nativelang.dataset_scripts.load import is_user_file


@pytest.mark.parametrize("layout", ["{}/part-{}.csv", "data/{}-{}.csv"])
def test_shards_below_a_folder_keep_their_splits(tmp_path, layout):
    for split, number in (("train", 0), ("train", 1), ("test", 0)):
        table(tmp_path, (split, "de", f"{split} {number}"), name=layout.format(split, number))
    data = load_corpus(tmp_path)
    assert (data["train"]["text"][:], data["test"]["text"][:]) == (["train 0", "train 1"], ["test 0"])
    assert data["train"]["id"][:] == [f"{layout.format('train', number)}/1" for number in (0, 1)]


def test_shards_of_one_split_are_one_corpus_that_prediction_streams(tmp_path):
    for number in range(2):
        table(tmp_path / "posts", ("a", "de", "Text"), name=f"train-{number}.csv")
    assert is_user_file(str(tmp_path / "posts"))
    assert load(str(tmp_path / "posts"))["corpus"][:] == ["posts", "posts"]


@pytest.mark.parametrize(
    ("source", "message"),
    [("fec:here", "Did you mean 'fce'"), ("nowhere/a.csv", "does not exist"), ("voice:", "voice:PATH")],
)
def test_a_mistaken_source_names_its_remedy(source, message):
    with pytest.raises(InputError, match=message):
        load(source)


def test_tables_named_test_and_eval_are_splits_only_beside_a_training_table(tmp_path, notes):
    for name in ("test", "eval"):
        table(tmp_path, (name, "de", name), name=f"x_{name}.csv")
    assert load(str(tmp_path))["text"][:] == ["eval", "test"]
    assert "x_test.csv is not held out" in notes.text
    table(tmp_path, ("train", "de", "train"), name="x_train.csv")
    texts = {split: part["text"][0] for split, part in load_corpus(tmp_path).items()}
    assert texts == {"train": "train", "validation": "eval", "test": "test"}
    table(tmp_path, ("more", "de", "more"), name="more.csv")
    with pytest.raises(InputError, match=r"and also more\.csv"):
        load(str(tmp_path))
