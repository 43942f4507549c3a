"""What the page makes of texts and files, without a browser."""

import csv
from typing import get_args

import openpyxl
import pytest
from support.fixtures import write_csv

from nativelang import Identifier, InputError
from nativelang.core.answers.decisions import PredictSettings, Status
from nativelang.core.readers import Columns
from nativelang.serving import views
from nativelang.serving.answers import Served, label_files, label_text, named_columns, write_downloads


@pytest.fixture(scope="module")
def served(ngram_model):
    return Served(Identifier.from_pretrained(ngram_model))


def test_every_status_is_put_into_words():
    assert set(views.MEANINGS) == set(get_args(Status))


def test_rounding_never_shows_certainty():
    assert [*map(views.percent, (0.0001, 0.5, 0.9999))] == ["<1%", "50%", ">99%"]


def test_an_uncertain_text_has_bars_and_no_label(served, new_learners):
    strict = Served(served.identifier, PredictSettings(min_confidence=1))
    html = views.answer_view(label_text(strict, new_learners[0]["text"]))
    assert "No answer" in html and "uncertain" in html and html.count('class="bar"') == 5
    assert 'class="bar"' not in views.answer_view(label_text(served, None))


def test_an_l1_that_was_ruled_out_gets_no_bar(served, new_learners):
    narrow = Served(served.identifier, PredictSettings(candidates=["fr", "de"]))
    labelled = label_text(narrow, new_learners[0]["text"])
    assert views.answer_view(labelled).count('class="bar"') == 2
    assert not any(name in views.table_view(labelled) for name in ("Japanese", "Russian", "Spanish"))


def test_the_page_says_why_a_text_is_not_explained(served, new_learners, monkeypatch):
    monkeypatch.setattr("nativelang.core.answers.explainer.LONGEST", 20)
    assert "is not explained" in views.answer_view(label_text(served.explaining, new_learners[0]["text"]))


def test_the_downloads_hold_every_row_as_predict_writes_it(
    served, cli, ngram_model, new_learners_csv, tmp_path, monkeypatch
):
    monkeypatch.setattr(views, "SHOWN_ROWS", 5)
    labelled = label_files(served, [new_learners_csv], Columns())
    html = views.table_view(labelled)
    assert "80 texts: 80 ok" in html and "first 5 are shown" in html and html.count("<tr>") == 6
    workbook, table = write_downloads(served, labelled, tmp_path)
    cli("predict", ngram_model, new_learners_csv, "--out", tmp_path / "expected.csv")
    assert table.read_bytes() == (tmp_path / "expected.csv").read_bytes()
    assert openpyxl.load_workbook(workbook).active.max_row == 81


def test_a_bad_file_among_several_gets_a_row_and_a_note(served, new_learners, tmp_path):
    (tmp_path / "anna.txt").write_text(new_learners[0]["text"])
    (tmp_path / "scan.pdf").write_bytes(b"%PDF-1.7")
    write_csv(tmp_path / "class.csv", [{"text": new_learners[1]["text"]}, {"text": "Too short."}])
    labelled = label_files(
        served, [tmp_path / name for name in ("anna.txt", "scan.pdf", "class.csv")], Columns()
    )
    with write_downloads(served, labelled, tmp_path)[1].open(encoding="utf-8-sig") as table:
        rows = [(row["id"], row["status"]) for row in csv.DictReader(table)]
    assert rows == [
        ("anna.txt", "ok"),
        ("scan.pdf", "empty"),
        ("class.csv: 1", "ok"),
        ("class.csv: 2", "too_short"),
    ]
    assert labelled.notes[0].startswith("scan.pdf is a PDF")


def test_a_mistake_names_the_pages_fields_and_not_the_servers_paths(served, new_learners, tmp_path):
    path = write_csv(tmp_path / "class.csv", [{"Nr": "7", "Aufsatz": new_learners[0]["text"]}])
    with pytest.raises(InputError, match=r"^class\.csv has no text column.*“Text column” under"):
        label_files(served, [path], Columns())
    [prediction] = label_files(served, [path], named_columns(" Aufsatz", "Nr", None, "")).predictions
    assert (prediction.id, prediction.status) == ("7", "ok")
    with pytest.raises(InputError, match="no file yet"):
        label_files(served, [], Columns())


def test_serve_says_how_to_get_gradio(cli, ngram_model, monkeypatch):
    monkeypatch.setattr("nativelang.cli.commands.serve.find_spec", lambda name: None)
    code, _, err = cli("serve", ngram_model)
    assert code == 2 and ".[serve]" in err
