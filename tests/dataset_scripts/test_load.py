import pandas as pd
import pytest
from datasets import Dataset, DatasetDict
from support.loading import load, table, texts

from nativelang import InputError, load_corpus
from nativelang.core.documents import document_features
from nativelang.dataset_scripts.load import is_user_file, load_documents
from nativelang.dataset_scripts.options import DataOptions


@pytest.fixture
def frame():
    return pd.DataFrame(
        {
            "Student ID": [7, None, 8, 9],
            "Essay": ['A secret, "quoted"\r\nline.', None, "Caf\u00e9 &amp;lt; tea", "One more"],
            "Native language": ["de", None, "French", "French"],
            "task": pd.to_datetime(["2020-01-01", None, "2020-01-02", None]),
            "split": ["train", None, "train", "test"],
        }
    )


def without_corpus(splits):
    return {name: part.remove_columns("corpus").to_dict() for name, part in splits.items()}


def test_a_dataframe_gives_the_documents_of_its_csv(frame, tmp_path):
    frame.convert_dtypes().to_csv(tmp_path / "essays.csv", index=False)
    expected = without_corpus(load_corpus(tmp_path / "essays.csv"))
    assert list(expected) == ["train", "test"]
    assert without_corpus(load_corpus(frame)) == expected
    assert without_corpus(load_corpus(frame.set_index("Student ID"))) == expected


def test_rows_and_columns_give_the_same_documents(frame):
    expected = without_corpus(load_corpus(frame.to_dict("list")))
    assert expected["train"]["label"] == ["German", "French"]
    assert without_corpus(load_corpus(frame.to_dict("records"))) == expected


def test_loaded_documents_go_through_unchanged(frame):
    loaded = load_corpus(frame)
    assert load_documents(loaded["train"], DataOptions(), "train").to_dict() == loaded["train"].to_dict()
    assert load_documents(loaded, DataOptions(), "evaluate").to_dict() == loaded["test"].to_dict()


def test_the_splits_of_a_dataset_dict_are_splits():
    parts = {name: Dataset.from_dict({"text": [f"Of {name}"], "l1": ["de"]}) for name in ("train", "dev")}
    loaded = load_corpus(DatasetDict(parts))
    assert {name: part["id"][0] for name, part in loaded.items()} == {
        "train": "train/1",
        "validation": "dev/1",
    }


def test_a_changed_dataframe_is_read_again(frame):
    load_corpus(frame)
    frame.loc[3, "Essay"] = "Another"
    assert load_corpus(frame)["test"]["text"][0] == "Another"


def test_files_and_tables_mix_without_sharing_ids(tmp_path):
    (tmp_path / "a.csv").write_text("text,l1\nFirst,de\n")
    tables = pd.DataFrame({"essay": ["Second"]}), Dataset.from_dict({"text": ["Third"]})
    mixed = load_corpus([tmp_path / "a.csv", *tables])["train"].to_dict()
    assert (mixed["text"], mixed["id"]) == (["First", "Second", "Third"], ["1"] * 3)
    assert len(set(mixed["corpus"])) == 3


def test_prediction_keeps_blank_rows(frame):
    assert len(load_documents(frame.drop(columns="split"), DataOptions(), "predict")) == 4


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pd.DataFrame({"text": ["A secret"]}), "the DataFrame has no label column"),
        (Dataset.from_dict({"text": ["A secret"]}), "the Dataset has no label column"),
        ([{"words": "A secret"}], "the list has no text column"),
        (pd.DataFrame({"text": [], "l1": []}), "the DataFrame holds no texts"),
        (["A secret is here.", "And a secret there."], r"\(item 1\) is a text, not a path"),
        ("A secret " * 100, "is a text, not a path"),
        (pd.Series(["A secret"]), "of type Series"),
        ({"text": ["A secret", "Another"], "label": "de"}, "not all columns"),
        (None, "of type NoneType"),
        (3, "of type int"),
        ([], "No data was given"),
        ("my essays/from last year.csv", "does not exist"),
    ],
)
def test_messages_name_the_data_and_do_not_quote_it(data, message):
    with pytest.raises(InputError, match=message) as caught:
        load_documents(data, DataOptions(), "train")
    assert "secret" not in str(caught.value)


@pytest.fixture
def gappy(tmp_path):
    return table(
        tmp_path, ("a", "de", " One  two "), ("b", "", "No label"), ("c", "fr", " "), ("d", "fr", "Last")
    )


def test_training_counts_the_rows_that_it_drops_even_from_the_cache(gappy, notes):
    for _ in range(2):
        notes.clear()
        documents = load(gappy)
        assert (documents["text"][:], documents.features) == (["One two", "Last"], document_features())
        assert "1 of 4 texts with no L1" in notes.text and "1 of 3 texts that are empty" in notes.text
        assert "label from 'l1'" in notes.text


def test_prediction_drops_nothing(gappy):
    assert texts(gappy, "predict", min_words=5, labels=("de",), max_per_author=1) == [
        "One two",
        "No label",
        "",
        "Last",
    ]


def test_a_targets_labels_are_never_read(gappy):
    target = load(gappy, "target", labels=("German",), min_authors=5, max_per_label=1)
    assert (target["text"][:], set(target["label"])) == (["One two", "No label", "Last"], {None})


def test_each_purpose_takes_its_split_and_says_so(tmp_path, notes):
    for name in ("train", "dev", "test"):
        table(tmp_path, (name, "de", name), name=f"essays-{name}.csv")
    chosen = {purpose: texts(str(tmp_path), purpose) for purpose in ("train", "cv", "evaluate", "target")}
    assert chosen == {"train": ["train"], "cv": ["dev", "train"], "evaluate": ["test"], "target": ["test"]}
    assert "took the train and validation split, 2 texts" in notes.text
    assert load(str(tmp_path), "cv")["id"][:] == ["essays-dev.csv/1", "essays-train.csv/1"]
    assert texts(str(tmp_path), split="dev+test") == ["dev", "test"]
    assert not is_user_file(str(tmp_path)) and is_user_file(str(tmp_path / "essays-dev.csv"))
