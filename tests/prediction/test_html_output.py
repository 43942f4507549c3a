"""Explanations in each output of `predict`."""

import csv
import html
import json
import re
import sys

import openpyxl
import pyarrow.parquet as pq
import pytest
from support.fixtures import write_csv

from nativelang.prediction import outputs

TEXT = "The choice depends of the <script>job</script> & \x1b[31m[red]salary, and people is happy with it."


@pytest.fixture
def table(tmp_path):
    return write_csv(tmp_path / "in.csv", [{"id": "<i>Ana", "text": TEXT}, {"id": "short", "text": "Hello."}])


def test_json_and_parquet_hold_the_same_spans(cli, ngram_model, table, tmp_path):
    rows = [*map(json.loads, cli("predict", ngram_model, table, "--explain").out.splitlines())]
    evidence = rows[0]["explanation"]["evidence"]
    assert len(evidence) == 3 and evidence[0]["label"] == "Spanish"
    assert all(TEXT[span["start"] : span["end"]] == span["text"] for span in evidence[0]["spans"])
    assert rows[1]["explanation"] is None and rows[1]["reasons"] is None
    [reason] = [one for one in rows[0]["reasons"] if one["text"] == "depends of"]
    assert TEXT[reason["start"] : reason["end"]] == "depends of"
    assert "Spanish" in reason["labels"] and "depende de" in reason["reason"]
    assert cli("predict", ngram_model, table, "--explain", "--out", tmp_path / "out.parquet").code == 0
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == rows
    assert "explanation" not in cli("predict", ngram_model, table).out


def test_spreadsheets_get_a_column_with_the_strongest_spans(cli, ngram_model, table, tmp_path):
    for name in ("out.csv", "out.xlsx"):
        cli("predict", ngram_model, table, "--explain", "--out", tmp_path / name)
    first, second = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert first["explanation"].startswith("For Spanish: «") and not second["explanation"]
    assert (
        first["reasons"].startswith("Reasons for Spanish: «depends of» (Spanish, ") and not second["reasons"]
    )
    header, row, _ = openpyxl.load_workbook(tmp_path / "out.xlsx").active.values
    assert row[header.index("explanation")].startswith("For Spanish: «")


def test_the_page_shows_every_row_and_keeps_the_text_as_text(cli, ngram_model, table, tmp_path):
    assert cli("predict", ngram_model, table, "--explain", "--out", tmp_path / "out.html").code == 0
    page = (tmp_path / "out.html").read_text("utf-8")
    assert "<script" not in page and "<i>" not in page and "Too short" in page
    essays = re.findall(r'<p class="essay"[^>]*>(.*?)</p>', page)
    assert [html.unescape(re.sub("<.*?>", "", essay)) for essay in essays] == [TEXT.replace("\x1b", " ")] * 3
    assert '<mark class="for"' in essays[0]
    assert cli("predict", ngram_model, table, "--out", tmp_path / "plain.html").code == 0
    page = (tmp_path / "plain.html").read_text("utf-8")
    assert "Spanish" in page and "<mark" not in page


def test_too_many_texts_for_a_page_are_refused(cli, ngram_model, table, tmp_path, monkeypatch):
    monkeypatch.setattr(outputs, "MOST_TEXTS", 1)
    outcome = cli("predict", ngram_model, table, "--out", tmp_path / "out.html")
    assert outcome.code == 2 and ".jsonl" in outcome.err and not (tmp_path / "out.html").exists()


def test_a_terminal_gets_highlights_and_none_of_the_texts_own_codes(cli, ngram_model, table, monkeypatch):
    monkeypatch.setattr(type(sys.stdout), "isatty", lambda self: True)
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.delenv("NO_COLOR", raising=False)
    out = cli("predict", ngram_model, table, "--explain").out
    # Bold and underline, each with colours. Their codes vary: rich keeps those of a style's first use.
    assert "\x1b[1;" in out and "\x1b[4;" in out
    assert "\x1b[31m" not in out
    plain = re.sub("\x1b\\[[0-9;]*m", "", out)
    assert "<i>Ana: uncertain" in plain and "[red]salary" in plain and "short: too_short" in plain
    assert plain.index("Reasons for Spanish:") < plain.index("depende de") < plain.index("The choice")
