import datasets
import pytest
from support.corpora import write, write_table
from support.loading import load, table, texts

from nativelang import InputError
from nativelang.dataset_scripts.corpora.catalog import known_corpora
from nativelang.dataset_scripts.load import load_documents
from nativelang.dataset_scripts.options import DataOptions


def test_a_bad_row_stops_training_with_its_line(tmp_path):
    with pytest.raises(InputError, match=r"a\.csv, line 3: it has 3 cells"):
        load(str(write(tmp_path / "a.csv", "l1,text\nde,a\nfr,b, c\n")))


def test_prediction_counts_the_broken_rows_of_data_with_splits(tmp_path, notes):
    write(tmp_path / "train.csv", "l1,text\nde,a\n")
    write(tmp_path / "test.csv", "l1,text\nfr,b, c\n")
    assert texts(str(tmp_path), "predict") == ["", "a"]
    assert "1 text(s) of rows that cannot be read" in notes.text


def test_a_split_column_keeps_test_rows_out_of_training(tmp_path, notes):
    source = str(write(tmp_path / "a.csv", "Split,l1,text\nTrain,de,a\ntest,de,b\n,de,c\ndev,de,d\n"))
    assert [texts(source, purpose) for purpose in ("train", "evaluate", "cv")] == [["a"], ["b"], ["a", "d"]]
    assert "Left out 1 texts" in notes.text
    assert texts(str(write(tmp_path / "b.csv", "split,l1,text\n1,de,a\n2,de,b\n"))) == ["a", "b"]


def test_splits_with_other_names_only_are_taken_whole(monkeypatch):
    parts = {name: datasets.Dataset.from_dict({"text": [name], "l1": [name]}) for name in ("de", "fr")}
    monkeypatch.setattr(datasets, "load_dataset", lambda *_, **__: datasets.DatasetDict(parts))
    assert texts("someone/by-language") == ["de", "fr"]


@pytest.mark.parametrize("name", ["voice", "FCE", "reddit_l2", "synthetic"])
def test_a_file_named_like_a_corpus_is_still_the_users_own(tmp_path, name):
    (corpus,) = load(table(tmp_path, ("a", "de", "Text"), name=f"{name}.csv"))["corpus"]
    assert (corpus, known_corpora([corpus])) == (f"{name} (own data)", [])


def test_files_whose_names_differ_after_a_dot_are_two_corpora(tmp_path):
    mixed = load([table(tmp_path, ("a", "de", "x"), name=f"class.{year}.csv") for year in (2023, 2024)])
    assert (mixed["corpus"][:], mixed["id"][:]) == (["class.2023", "class.2024"], ["1", "1"])


def test_a_hub_dataset_is_read_at_its_revision_with_class_names(monkeypatch):
    features = datasets.Features(
        essay=datasets.Value("string"), label=datasets.ClassLabel(names=["FRA", "DEU"])
    )

    def load_dataset(name, config, revision):
        part = datasets.Dataset.from_dict({"essay": [f"{config} {revision}"], "label": [1]}, features)
        return datasets.DatasetDict(train=part)

    monkeypatch.setattr(datasets, "load_dataset", load_dataset)
    for revision in ("v1", "v2"):
        row = load(f"someone/essays@{revision}", "evaluate", data_config="small")[0]
        assert (row["text"], row["label"], row["corpus"]) == (f"small {revision}", "German", "someone/essays")


def test_any_column_can_be_the_prompt_the_proficiency_or_a_thing_to_control_for(tmp_path):
    header = ("text", "L1", "topic", "unit", "band", "course", "Year")
    path = str(write_table(tmp_path / "a.csv", [header, ("Words", "de", "no", "U1", "4", "Law", "2")]))
    options = DataOptions(prompt_column="unit", proficiency_column="band", domain_column=("course", "year"))
    (row,) = load_documents(path, options, "cv")
    assert (row["prompt"], row["proficiency"], row["domain"]) == ("U1", "4", "Law 2")
    with pytest.raises(InputError, match=r"no column .cuorse.*course"):
        load_documents(path, DataOptions(domain_column=("cuorse",)), "cv")


def test_a_corpus_without_columns_refuses_a_named_one(tmp_path):
    with pytest.raises(InputError, match="VOICE has no column 'course'"):
        load_documents(f"voice:{tmp_path}", DataOptions(domain_column=("course",)), "cv")
