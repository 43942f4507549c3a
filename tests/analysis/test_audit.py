"""The audit finds planted faults, and nothing in clean data."""

import io
import json
import random

import pytest
from support import corpora
from support.fixtures import write_csv

from nativelang.analysis.audit import audit, audit_warnings
from nativelang.cli.main import main
from nativelang.core.documents import from_rows


@pytest.fixture
def rows():
    draw = random.Random(0)
    return [
        {
            "id": str(number),
            "text": corpora.essay(label, number),
            "label": label,
            "author": f"w{number}",
            "prompt": draw.choice("ABCD"),
            "proficiency": draw.choice(["low", "high"]),
        }
        for number, label in enumerate(corpora.LABELS * 20)
    ]


def findings(**parts):
    found = audit({name: from_rows(rows) for name, rows in parts.items()}).findings
    return {finding.kind: (finding.count, finding.examples) for finding in found}


def test_clean_data_has_no_findings(rows):
    assert findings(train=rows[:45], test=rows[45:]) == {}


def test_copies_are_told_apart_by_how_close_they_are(rows):
    words = rows[3]["text"].split()
    rows[30]["text"], rows[33]["text"] = rows[0]["text"], " ".join([*words[:20], "changed", *words[21:]])
    rows[37]["text"] = rows[6]["text"].upper()
    assert findings(train=rows[:30], test=rows[30:]) == {
        "exact_duplicates": (2, ("train 0 = test 30", "train 6 = test 37")),
        "conflicting_duplicates": (1, ("train 6",)),
        "shared_texts": (1, ("train 0 = test 30",)),
        "shared_texts_respaced": (1, ("train 6 ~ test 37",)),
        "near_duplicates": (1, ("train 3 ~ test 33",)),
    }


def test_authors_on_both_sides_or_with_two_l1s_are_named(rows):
    rows[30]["author"], rows[2]["author"] = "w0", "w1"
    assert findings(train=rows[:30], test=rows[30:]) == {
        "shared_authors": (1, ("w0",)),
        "authors_with_two_labels": (1, ("w1 (German, Spanish)",)),
    }


def test_misspelt_labels_are_paired_but_real_neighbours_are_not(rows):
    for row, label in zip(rows, ["Germna", "Spain", "Slovak", "Slovenian", "Group 1"], strict=False):
        row["label"] = label
    assert findings(data=rows)["similar_labels"] == (2, ("Germna ~ German", "Spain ~ Spanish"))


@pytest.mark.parametrize("field", ["prompt", "proficiency"])
def test_a_field_that_follows_the_l1_is_a_confound(rows, field):
    for row in rows[::3]:
        row[field] = "special"
    found = findings(data=rows)
    assert list(found) == [f"confounded_{field}"]
    assert found[f"confounded_{field}"][1][0] == "French is 20 of 20 in special"


def test_every_column_with_few_values_is_checked_unless_it_names_the_origin(rows, cli, tmp_path):
    for number, row in enumerate(rows):
        row.update(course="AB"[number % 3 == 0], number=number, home=row["label"], topic=row.pop("prompt"))
    found = json.loads(cli("audit", write_csv(tmp_path / "a.csv", rows), "--json").out)["findings"]
    assert [(one["kind"], one["examples"][0]) for one in found] == [
        ("confounded_course", "French is 20 of 20 in B")
    ]


def test_one_prolific_writer_makes_no_confound(rows):
    more = [rows[0] | {"id": f"x{n}", "text": f"Text {n}", "prompt": "E"} for n in range(100)]
    assert findings(data=rows + more) == {}


def test_only_a_writers_own_country_or_language_counts(rows):
    rows[0]["text"] += " In France we do."
    rows[1]["text"] += " We germans do."
    rows[2]["text"] += " I saw France."
    assert findings(data=rows) == {"names_own_origin": (2, ("0", "1"))}


def test_warnings_on_large_data_say_that_they_come_from_a_sample(rows, monkeypatch):
    monkeypatch.setattr("nativelang.analysis.audit._QUICK_TEXTS", 20)
    (warning,) = audit_warnings(from_rows(row | {"author": None} for row in rows))
    assert warning.startswith("In a sample of 20 texts: 20 text(s) have no author")


def test_the_command_compares_the_tables_of_a_folder(tmp_path, cli):
    corpora.write_table(
        tmp_path / "spring.csv", [("text", "L1", "student"), ("Same", "DEU", "a"), ("", "de", "a")]
    )
    corpora.write_table(tmp_path / "autumn.csv", [("text", "L1"), ("Same", "german")])
    result = json.loads(cli("audit", tmp_path, "--json").out)
    assert result["counts"] == {
        "autumn.csv": {"German": {"texts": 1, "authors": None}},
        "spring.csv": {"German": {"texts": 2, "authors": 1}},
    }
    assert {"shared_texts", "empty_texts", "no_author"} <= {finding["kind"] for finding in result["findings"]}
    assert "1 text(s) are in both autumn.csv and spring.csv." in cli("audit", tmp_path).out


def test_a_split_that_the_data_lacks_is_not_called_clean(rows, cli, tmp_path):
    table = write_csv(
        tmp_path / "a.csv", [row | {"split": ["train", "dev"][n % 2]} for n, row in enumerate(rows)]
    )
    outcome = cli("audit", table, "--split", "test")
    assert outcome.code == 2 and "no split 'test'" in outcome.err


def test_many_shards_are_audited_as_one_part(tmp_path, cli):
    for number in range(13):
        corpora.write_table(tmp_path / f"posts/{number}.csv", [("text", "L1"), ("Same", "de")])
    counts = json.loads(cli("audit", tmp_path / "posts", "--json").out)["counts"]
    assert counts == {"posts": {"German": {"texts": 13, "authors": None}}}


def test_a_label_outside_the_outputs_encoding_is_still_printed(tmp_path, monkeypatch):
    table = corpora.write_table(tmp_path / "a.csv", [("text", "L1"), ("Words", "客家話")])
    monkeypatch.setattr("sys.stdout", piped := io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
    assert main(["audit", str(table)]) == 0
    assert "客家話" in piped.buffer.getvalue().decode()
