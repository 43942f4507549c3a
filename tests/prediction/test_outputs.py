"""Predictions in files and at the terminal."""

import csv
import io
import json
import sys
import tempfile
from datetime import datetime

import openpyxl
import pyarrow.parquet as pq
import pytest

from nativelang import InputError
from nativelang.answers.verdict import Prediction, PredictSettings
from nativelang.prediction import workbook
from nativelang.prediction.columns import OutputColumns
from nativelang.prediction.outputs import write_delimited, write_predictions
from nativelang.readers import Record

TEXT = "I think, that the hotel is very good. It is really cheap to become information about a train."
STRANGE = "When the valve has been closed, the pressure in the second chamber will rise to four bars."
L1S = ["French", "German", "Japanese", "Russian", "Spanish"]
COLUMNS = OutputColumns(["Čech", "German"], PredictSettings(coverage=0.9, likelihood_ratio="a,b").fields())
RESULTS = [
    (
        Record({}, {}),
        Prediction("=1+1", "ok", "Čech", {"Čech": 0.75, "German": 0.25}, ["Čech", "German"], 3.0),
    ),
    (Record({}, {}), Prediction("007", "empty")),
]


def write_sheet(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    return path


def read_sheet(path, name="Results"):
    return [list(row) for row in openpyxl.load_workbook(path)[name].iter_rows(values_only=True)]


def written(tmp_path, suffix, results=RESULTS):
    write_predictions(iter(results), COLUMNS, tmp_path / f"out{suffix}", overwrite=False)
    return tmp_path / f"out{suffix}"


@pytest.mark.parametrize("results", [RESULTS, []])
@pytest.mark.parametrize(
    ("suffix", "read"),
    [
        (".json", lambda path: json.loads(path.read_text())),
        (".jsonl", lambda path: [*map(json.loads, path.read_text().splitlines())]),
        (".parquet", lambda path: pq.read_table(path).to_pylist()),
    ],
)
def test_nested_formats_hold_every_field(tmp_path, suffix, read, results):
    assert read(written(tmp_path, suffix, results)) == [
        {name: getattr(one, name) for name in COLUMNS.fields} for _, one in results
    ]
    assert len(COLUMNS.fields) == 10


@pytest.mark.parametrize(("suffix", "separator"), [(".csv", ","), (".TSV", "\t")])
def test_delimited_files_suit_excel(tmp_path, suffix, separator):
    path = written(tmp_path, suffix)
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    assert list(csv.reader(path.read_text("utf-8-sig").splitlines(), delimiter=separator)) == [
        [
            "id",
            "status",
            "label",
            "doubt",
            "unfamiliar",
            "words_set_aside",
            "label_set",
            "likelihood_ratio",
            "ratio_capped",
            "Čech",
            "German",
        ],
        ["'=1+1", "ok", "Čech", "", "", "0", "Čech, German", "3.0", "", "0.75", "0.25"],
        ["007", "empty", "", "", "", "0", *[""] * 5],
    ]


@pytest.mark.parametrize("suffix", [".xlsx", ".csv", ".json", ".parquet"])
def test_a_failure_midway_leaves_no_file(tmp_path, suffix, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    def failing():
        yield from RESULTS * 600
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        written(tmp_path, suffix, failing())
    assert not list(tmp_path.iterdir())


def test_a_workbook_keeps_the_sheets_own_columns(cli, ngram_model, tmp_path):
    rows = [["Student", "Mark", "Essay", "label"], ["007", 6.5, TEXT, "mine"], ["Zoë", 12, None, None]]
    source, out = write_sheet(tmp_path / "essays.xlsx", rows), tmp_path / "results.xlsx"
    assert cli("predict", ngram_model, source, "--out", out).code == 0
    header, first, second = read_sheet(out)
    assert header == [
        "Student",
        "Mark",
        "Essay",
        "label (input)",
        *["id", "status", "label", "doubt", "unfamiliar", "words_set_aside", "in_words"],
        *L1S,
    ]
    assert first[:11] == [*rows[1], "1", "ok", "German", None, False, 0, None] and sum(
        first[11:]
    ) == pytest.approx(1)
    assert second == [*rows[2], "2", "empty", None, None, None, 0, *[None] * 6]
    assert ", ".join(L1S) in read_sheet(out, "About")[0][0]


def test_dates_means_and_ticks_come_back_as_they_were(cli, ngram_model, tmp_path):
    row = [datetime(2024, 5, 1), datetime(2024, 5, 1, 9, 30), 13.33333333333333, 1e-7, True, False]
    row += ["2024-13-45", "3.0", "0.10", TEXT]
    source = write_sheet(tmp_path / "essays.xlsx", [[*"abcdefghj", "Essay"], row])
    assert cli("predict", ngram_model, source, "--out", tmp_path / "results.xlsx").code == 0
    kept = read_sheet(tmp_path / "results.xlsx")[1][: len(row)]
    assert kept == row and [*map(type, kept)] == [*map(type, row)]


def test_half_a_character_does_not_stop_a_parquet_file(tmp_path):
    path = written(tmp_path, ".parquet", [(Record({}, {}), Prediction("Zo\udceb.txt", "empty")), *RESULTS])
    assert pq.read_table(path)["id"].to_pylist() == ["Zo?.txt", "=1+1", "007"]


def test_text_in_a_workbook_stays_text(tmp_path, caplog):
    cells = {
        "id": "=1+1",
        "a": "=SUM(A1)",
        "b": "#N/A",
        "c": "1234567890123456789",
        "d": "1.50",
        "e": "x\x07y",
    }
    path = written(tmp_path, ".xlsx", [(Record({"id": "=1+1"}, cells | {"f": "w" * 40_000}), RESULTS[0][1])])
    header, row = openpyxl.load_workbook(path)["Results"].iter_rows()
    assert [cell.value for cell in header[:8]] == [*cells, "f", "status"]
    assert [cell.value for cell in row[:6]] == [*list(cells.values())[:5], "x y"]
    assert {cell.data_type for cell in row[:7]} == {"s"}
    assert "cut to 32,767" in caplog.text and "control characters" in caplog.text


@pytest.mark.parametrize("text", ["<r>a & b</r>", "{=SUM(A1)}", "https://example.org", " two\nlines "])
def test_a_workbook_reads_no_markup_or_link_into_a_text(tmp_path, text):
    path = written(tmp_path, ".xlsx", [(Record({}, {"essay": text}), RESULTS[0][1])])
    cell = openpyxl.load_workbook(path)["Results"]["A2"]
    assert (cell.value, cell.data_type, cell.hyperlink) == (text, "s", None)


def test_a_workbook_has_plain_line_ends_and_probabilities_to_two_places(tmp_path):
    path = written(tmp_path, ".xlsx", [(Record({}, {"essay": "one\r\ntwo"}), RESULTS[0][1])])
    _, row = openpyxl.load_workbook(path)["Results"].iter_rows()
    assert (row[0].value, row[-1].value, row[-1].number_format) == ("one\ntwo", 0.25, "0.00")


def test_rows_beyond_excels_limit_go_on_another_sheet(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_SHEET_ROWS", 4)
    path = written(tmp_path, ".xlsx", RESULTS * 2)
    first, second = read_sheet(path), read_sheet(path, "Results 2")
    assert (len(first), len(second), second[0]) == (4, 2, first[0])


def test_neither_the_input_nor_an_earlier_result_is_overwritten(cli, ngram_model, tmp_path):
    source = write_sheet(tmp_path / "essays.xlsx", [["text"], [TEXT]])
    before = source.read_bytes()
    assert "is the input" in cli("predict", ngram_model, source, "--out", source, "--overwrite").err
    assert "already exists" in cli("predict", ngram_model, "--text", TEXT, "--out", source).err
    assert source.read_bytes() == before


def test_a_pipe_gets_the_standard_fields_and_a_note_of_the_known_l1s(cli, ngram_model):
    outcome = cli("predict", ngram_model, "--text", "Too short")
    assert json.loads(outcome.out) == {
        "id": "1",
        "status": "too_short",
        "words_set_aside": 0,
    } | dict.fromkeys(["label", "doubt", "unfamiliar", "probabilities"])
    assert ", ".join(L1S) in outcome.err


def test_flags_reach_the_answer(cli, ngram_model):
    flags = [
        "--candidates",
        "de, fr",
        "--prior",
        "fr=80%",
        "--coverage",
        "90%",
        "--likelihood-ratio",
        "de,fr",
    ]
    halves = ["--text", TEXT[:37], "--text", TEXT[38:], "--min-words", 15]
    outcome = cli("predict", ngram_model, *halves, "--by-author", "--min-confidence", 1, *flags)
    first, second = map(json.loads, outcome.out.splitlines())
    assert first == second | {"id": "1"}
    assert (first["status"], first["label_set"][0], first["probabilities"]["Spanish"]) == (
        "uncertain",
        "German",
        0,
    )
    assert first["likelihood_ratio"] > 1 and "speaker of German than" in outcome.err
    assert "narrowed to: German, French." in outcome.err and "prior was: French 0.8." in outcome.err


def test_pooling_without_authors_is_refused(cli, ngram_model, tmp_path):
    outcome = cli("predict", ngram_model, write_sheet(tmp_path / "a.xlsx", [["text"], [TEXT]]), "--by-author")
    assert outcome.code == 2 and "--author-column" in outcome.err


def test_a_terminal_gets_a_table_without_control_characters(cli, ngram_model, tmp_path, monkeypatch):
    (tmp_path / "a.jsonl").write_text(json.dumps({"id": "a\x1b[2Jb", "text": TEXT}))
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    header, row = cli("predict", ngram_model, tmp_path / "a.jsonl", "--coverage", 0.9).out.splitlines()
    assert "\x1b" not in row
    assert row[header.index("label_set") :].startswith("German") and row[header.index("status") :].startswith(
        "ok"
    )


def rows_of(path):
    if path.suffix == ".xlsx":
        header, *rows = read_sheet(path)
        return [dict(zip(header, row, strict=True)) for row in rows]
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pylist()
    lines = path.read_text("utf-8-sig").splitlines()
    return list(csv.DictReader(lines) if path.suffix == ".csv" else map(json.loads, lines))


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".jsonl", ".parquet"])
def test_every_format_can_keep_the_inputs_columns_and_says_why_a_row_is_unread(
    cli, ngram_model, tmp_path, suffix
):
    (tmp_path / "a.csv").write_text(f'Name,status,text\nAnn,late,"{TEXT}"\nBen,-,yes, I do\n')
    flags = ["--shard-rows", 1, "--workers", 1] * (suffix != ".xlsx")
    out = tmp_path / f"out{suffix}"
    assert cli("predict", ngram_model, tmp_path / "a.csv", "--keep-columns", "--out", out, *flags).code == 0
    ann, ben = rows_of(out)
    assert [*ann.items()][:6] == [
        ("Name", "Ann"),
        ("status (input)", "late"),
        ("text", TEXT),
        ("id", "1"),
        ("status", "ok"),
        ("label", "German"),
    ]
    assert not ann.get("problem") and ben["status"] == "empty" and "line 3: it has 4 cells" in ben["problem"]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".jsonl", ".parquet"])
def test_every_format_says_by_default_why_a_text_has_no_label(cli, ngram_model, tmp_path, suffix):
    cli("predict", ngram_model, "--text", STRANGE, "--out", tmp_path / f"out{suffix}")
    [row] = rows_of(tmp_path / f"out{suffix}")
    assert (row["status"], row["doubt"], str(row["unfamiliar"])) == ("uncertain", "unfamiliar", "True")
    assert not row["label"] and row.get("probabilities", row)["German"]


def test_people_are_told_the_doubt_in_the_same_words(cli, ngram_model, tmp_path, monkeypatch):
    for name in ("out.xlsx", "out.html"):
        cli("predict", ngram_model, "--text", STRANGE, "--out", tmp_path / name)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    shown = [rows_of(tmp_path / "out.xlsx")[0]["in_words"], (tmp_path / "out.html").read_text()]
    shown += [cli("predict", ngram_model, "--text", STRANGE, *flags).out for flags in ([], ["--explain"])]
    assert all("Unlike the texts that the model learnt from." in one and "German" in one for one in shown[1:])
    assert shown[0].startswith("Unlike the texts that the model learnt from. Likeliest: ")


def test_a_page_keeps_the_inputs_columns_as_text(cli, ngram_model, tmp_path):
    (tmp_path / "a.csv").write_text("Name,text\n<b>Ann,yes, I do\n")
    cli("predict", ngram_model, tmp_path / "a.csv", "--keep-columns", "--out", tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text()
    assert "&lt;b&gt;Ann" in page and "it has 3 cells" in page


def test_top_gives_the_likeliest_l1s_in_order(cli, ngram_model, tmp_path):
    every = json.loads(cli("predict", ngram_model, "--text", TEXT).out)["probabilities"]
    best = sorted(every.items(), key=lambda pair: -pair[1])[:2]
    assert [
        *json.loads(cli("predict", ngram_model, "--text", TEXT, "--top", 2).out)["probabilities"].items()
    ] == best
    cli("predict", ngram_model, "--text", TEXT, "--top", 2, "--out", tmp_path / "a.csv")
    assert [*rows_of(tmp_path / "a.csv")[0].items()][6:] == [
        (f"{name}_{place}", str(cell))
        for place, pair in enumerate(best, 1)
        for name, cell in zip(("label", "probability"), pair, strict=True)
    ]


@pytest.mark.parametrize(
    "content", [TEXT, f'text\n"{TEXT}"\n', f"id\tessay\n1\t{TEXT}\n", json.dumps({"text": TEXT})]
)
def test_a_dash_reads_standard_input(cli, ngram_model, monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(content.encode()))))
    piped, typed = (json.loads(cli("predict", ngram_model, *how).out) for how in (["-"], ["--text", TEXT]))
    assert piped["probabilities"] == typed["probabilities"]


def test_an_l1_named_like_a_field_gets_a_header_of_its_own():
    assert OutputColumns(["label", "status", "x"]).flat_header()[6:] == ["label (L1)", "status (L1)", "x"]


def test_a_workbook_keeps_within_excels_limits(tmp_path):
    path = written(tmp_path, ".xlsx", [(Record({}, {"essay": "😀" * 20_000}), RESULTS[0][1])])
    assert read_sheet(path)[1][0] == "😀" * 16_383
    path.unlink()
    with pytest.raises(InputError, match="16,384 columns"):
        written(tmp_path, ".xlsx", [(Record({}, dict.fromkeys(map(str, range(17_000)), "")), RESULTS[0][1])])


def test_no_cell_of_a_csv_can_steer_the_terminal_that_shows_it(tmp_path):
    write_delimited([["\x1b[2JGerman\x07", "two\nlines", "\x9b1m", 0.5]], tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text("utf-8-sig") == ' [2JGerman ,"two\nlines", 1m,0.5\n'
