import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from datasets import ClassLabel, Dataset, DatasetDict

from nativelang.core.errors import InputError
from nativelang.readers import Columns
from nativelang.readers.memory import is_table, memory_table
from nativelang.readers.records import table_records

COLUMNS = {"Essay": ['She said "no",\nthen left.', None, "NA"], "L1": ["de", None, "French"]}
ROWS = [dict(zip(COLUMNS, row, strict=True)) for row in zip(*COLUMNS.values(), strict=True)]
EXPECTED = [("1", 'She said "no",\nthen left.', "German"), ("2", "", None), ("3", "NA", "French")]


def read(data):
    assert is_table(data)
    records = table_records(memory_table(data), Columns())
    return [tuple(record.document[name] for name in ("id", "text", "label")) for record in records]


@pytest.mark.parametrize(
    "make",
    [
        pd.DataFrame,
        Dataset.from_dict,
        pa.table,
        dict,
        lambda _: ROWS,
        lambda columns: {name: np.array(cells) for name, cells in columns.items()},
        lambda columns: {name: pd.Series(cells, dtype="string") for name, cells in columns.items()},
    ],
)
def test_every_kind_of_table_gives_a_record_per_row(make):
    assert read(make(COLUMNS)) == EXPECTED


@pytest.mark.parametrize("make", [pd.DataFrame, dict])
def test_every_kind_of_missing_value_is_blank(make):
    missing = [None, float("nan"), np.float32("nan"), pd.NA, pd.NaT]
    assert [text for _, text, _ in read(make({"text": missing}))] == [""] * 5


@pytest.mark.parametrize("kind", [None, "torch", "pandas"])
def test_class_labels_give_their_names(kind):
    data = Dataset.from_dict({"text": ["a", "b", "c", "d"], "label": [0, 1, -1, 0]})
    data = data.cast_column("label", ClassLabel(names=["Thai", "Greek"]))
    data = data.shuffle(seed=0).sort("text", reverse=True).filter(lambda row: row["text"] != "d")
    found = read(data.with_format(kind, columns=["label"]))
    assert found == [("1", "c", None), ("2", "b", "Greek"), ("3", "a", "Thai")]


def test_what_map_passes_is_a_table():
    data, seen = Dataset.from_dict({"text": ["a", "b"], "tags": [["x"], ["y", "z"]]}), []
    data.map(lambda batch: seen.append(read(batch)), batched=True)
    data.map(lambda row: seen.append(read(row)))
    assert seen == [[("1", "a", None), ("2", "b", None)], [("1", "a", None)], [("1", "b", None)]]


@pytest.mark.parametrize("make", [pd.DataFrame, Dataset.from_dict, dict])
def test_a_table_with_no_rows_gives_no_records(make):
    assert read(make({"text": []})) == []


def test_other_things_are_not_tables():
    splits = DatasetDict(train=Dataset.from_dict(COLUMNS))
    assert not any(map(is_table, ["a", ["a"], [], {}, None, 3, pd.Series(["a"]), splits, [splits]]))


def test_columns_of_unequal_length_are_refused():
    with pytest.raises(InputError, match="text has 2, label has 1"):
        memory_table({"text": ["a", "b"], "label": ["de"]})


def test_plain_tables_import_no_library_of_tables():
    code = (
        "import sys; from nativelang.dataset_scripts.load import Data;"
        "from nativelang.readers.memory import is_table, memory_table;"
        "assert not is_table('a'); list(memory_table({'text': ['a']}).rows);"
        "assert not {'pandas', 'datasets', 'pyarrow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_frames_cells_read_as_the_same_rows_do_as_dicts():
    rows = [{"text": ["one", "two"], "author": 101}, {"text": b"three", "author": None}]
    expected = [{"text": "one\ntwo", "author": "101"}, {"text": "three", "author": ""}]
    for data in (rows, pd.DataFrame(rows)):
        assert [row.cells for row in memory_table(data).rows] == expected
