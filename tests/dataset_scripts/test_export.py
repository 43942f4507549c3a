"""Exports load with `datasets` alone."""

import json

import datasets
import pyarrow.parquet as pq
import pytest
from support import corpora

from nativelang import InputError, load_corpus
from nativelang.dataset_scripts import export as export_files
from nativelang.dataset_scripts.export import export
from nativelang.dataset_scripts.options import DataOptions


@pytest.fixture(scope="module")
def reddit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    source = f"reddit-l2:{corpora.write_reddit_l2(folder / 'raw', chunks=(1, 1), length=1)}"
    export([source], DataOptions(), folder / "reddit_l2")
    return source, folder / "reddit_l2"


def essays(folder, *rows):
    return corpora.write_table(folder / "essays.csv", [("id", "author", "l1", "text"), *rows])


def test_each_config_loads_and_streams_with_class_labels_and_the_protocols_split(reddit):
    source, folder = reddit
    assert len(json.loads((folder / "export.json").read_text())["configs"]) == 8
    data = datasets.load_dataset(str(folder), "out-of-domain-no-english")
    ours = load_corpus(source, protocol="out-of-domain-no-english")
    names = data["test"].features["label"].names
    assert (names, data.num_rows) == (["French", "German"], ours.num_rows)
    assert [(row["text"], names[row["label"]]) for row in data["test"]] == [
        (row["text"], row["label"]) for row in ours["test"]
    ]
    streamed = datasets.load_dataset(str(folder), "out-of-domain-no-english", streaming=True)["test"]
    assert (list(streamed), streamed.features) == (data["test"].to_list(), data["test"].features)


def test_user_names_are_gone_and_pseudonyms_agree_across_configs(reddit):
    _, folder = reddit
    tables = {file: pq.read_table(file).to_pylist() for file in folder.rglob("*.parquet")}
    assert "user_" not in repr(list(tables.values())) + (folder / "README.md").read_text()
    everyone = {
        row["text"]: (row["id"], row["author"]) for row in tables[folder / "data/default/train-00000.parquet"]
    }
    assert len({author for _, author in everyone.values()}) == 36
    assert all(
        everyone[row["text"]] == (row["id"], row["author"]) for rows in tables.values() for row in rows
    )
    assert {file.name for file in folder.iterdir()} == {"README.md", "data", "export.json"}


def test_an_export_is_data_again_and_keeps_its_terms(reddit):
    source, folder = reddit
    again, first = load_corpus(folder, data_config="in-domain"), load_corpus(source, protocol="in-domain")
    assert all(
        again[split][name][:] == first[split][name][:]
        for split in first
        for name in ("text", "label", "corpus")
    )
    assert json.loads((folder / "export.json").read_text())["restricted"]
    with pytest.raises(InputError, match="Did you mean 'in-domain'"):
        load_corpus(folder, data_config="indomain")


def test_a_new_export_never_loads_old_rows_and_keeps_its_key(tmp_path, cli):
    out, loaded = tmp_path / "out", []
    for text in ("old", "new"):
        source = essays(tmp_path, ("007", "Ann", "no", text), ("ann.txt", "Ann", "<b>|x", "other"))
        assert cli("export", source, "--out", out, "--overwrite").code == 0
        loaded.append(datasets.load_dataset(str(out))["train"])
    assert [data[0]["text"] for data in loaded] == ["old", "new"]
    assert loaded[0]["author"][:] == loaded[1]["author"][:]
    assert loaded[0][0]["id"] != "007" and "ann" not in loaded[0][1]["id"]
    assert "<b>" not in (out / "README.md").read_text().split("---\n", 2)[2]
    assert "--overwrite" in cli("export", source, "--out", out).err
    assert cli("export", source, "--out", tmp_path / "other").code == 0
    assert load_corpus(tmp_path / "other")["train"][0]["author"] != loaded[0][0]["author"]


def test_large_splits_are_sharded_and_folds_become_configs(tmp_path, reddit, monkeypatch):
    monkeypatch.setattr(export_files, "SHARD_BYTES", 1)
    (config,) = export([reddit[0]], DataOptions(protocol="in-domain", protocol_fold=2), tmp_path / "out")
    assert (config.name, len(config.files["test"])) == ("in-domain-2", 3)
    assert load_corpus(tmp_path / "out").num_rows == {"train": 27, "test": 3}
    folds = export([reddit[0]], DataOptions(), tmp_path / "folds", configs=["in-domain"], all_folds=True)
    assert [config.name for config in folds] == ["in-domain", *(f"in-domain-{n}" for n in range(1, 10))]
    assert len({config.digest for config in folds}) == 10


def test_a_failed_export_leaves_nothing_and_a_key_is_never_published(tmp_path, cli):
    source = corpora.write(tmp_path / "plain.csv", "text\nNo label\n")
    assert "--label-column" in cli("export", source, "--out", tmp_path / "out").err
    assert (
        "would be published"
        in cli("export", source, "--out", tmp_path / "out", "--key-file", tmp_path / "out/key").err
    )
    assert not (tmp_path / "out").exists()
