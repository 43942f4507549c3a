"""What the page makes of texts and files, without a browser."""

import csv
from typing import get_args

import openpyxl
import pytest
from support.corpora import write
from support.fixtures import write_csv

from nativelang import Identifier, InputError
from nativelang.answers.verdict import PredictSettings, Status
from nativelang.readers import Columns
from nativelang.readers.records import preview
from nativelang.serving import views
from nativelang.serving.answers import (
    Served,
    explain_row,
    label_files,
    label_text,
    summarise,
    write_downloads,
)
from nativelang.serving.page import chosen_columns, offers


@pytest.fixture(scope="module")
def served(ngram_model):
    return Served(Identifier.from_pretrained(ngram_model))


def test_every_status_is_put_into_words():
    assert {"ok", *views.REASONS} == set(get_args(Status))


def test_an_uncertain_text_has_bars_and_no_label(served, new_learners):
    strict = Served(served.identifier, PredictSettings(min_confidence=1))
    html = views.answer_view(label_text(strict, new_learners[0]["text"]))
    assert "Not sure enough" in html and html.count('class="bar"') == 5
    assert 'class="bar"' not in views.answer_view(label_text(served, None))


def test_an_l1_that_was_ruled_out_gets_no_bar(served, new_learners):
    narrow = Served(served.identifier, PredictSettings(candidates=["fr", "de"]))
    labelled = label_text(narrow, new_learners[0]["text"])
    assert views.answer_view(labelled).count('class="bar"') == 2
    assert not any(name in views.table_view(labelled) for name in ("Japanese", "Russian", "Spanish"))


def test_the_page_says_why_a_text_is_not_explained(served, new_learners, monkeypatch):
    monkeypatch.setattr("nativelang.answers.explanation.LONGEST", 20)
    assert "is not explained" in views.answer_view(label_text(served.explaining, new_learners[0]["text"]))


def test_the_downloads_hold_every_row_as_predict_writes_it(
    served, cli, ngram_model, new_learners_csv, tmp_path, monkeypatch
):
    monkeypatch.setattr(views, "SHOWN_ROWS", 5)
    labelled = label_files(served, [new_learners_csv], Columns())
    html = views.table_view(labelled)
    answered = sum(one.status == "ok" for one in labelled.predictions)
    assert f"80 essays: {answered} answered, {80 - answered} uncertain." in html
    assert "first 5 are shown" in html and html.count("data-row") == 5
    workbook, table = write_downloads(labelled, tmp_path)
    cli("predict", ngram_model, new_learners_csv, "--keep-columns", "--out", tmp_path / "expected.csv")
    assert table.read_bytes() == (tmp_path / "expected.csv").read_bytes()
    assert openpyxl.load_workbook(workbook).active.max_row == 81


def test_a_bad_file_among_several_gets_a_row_and_a_note(served, new_learners, tmp_path):
    (tmp_path / "anna.txt").write_text(new_learners[0]["text"])
    (tmp_path / "photo.jpg").write_bytes(b"\xff\xd8\xff")
    labelled = label_files(served, [tmp_path / "anna.txt", tmp_path / "photo.jpg"], Columns())
    assert "2 essays: 1 answered, 1 could not be read" in views.table_view(labelled)
    [(alone, _)] = label_files(served, [write(tmp_path / "a.jsonl", '{"text": "a"')], Columns()).results
    assert alone.problem.startswith("a.jsonl, line 1")  # and not with the server's folder
    with write_downloads(labelled, tmp_path)[1].open(encoding="utf-8-sig") as table:
        rows = [(row["id"], row["status"], bool(row["problem"])) for row in csv.DictReader(table)]
    assert rows == [("anna.txt", "ok", False), ("photo.jpg", "empty", True)]
    assert "photo.jpg" in labelled.notes[0] and str(tmp_path) not in labelled.notes[0]


def test_a_mistake_names_the_pages_fields_and_not_the_servers_paths(served, new_learners, tmp_path):
    first, second = new_learners["text"][:2]
    path = write_csv(tmp_path / "class.csv", [{"Nr": "7", "Aufsatz": first, "Brief": second}])
    with pytest.raises(InputError, match=r"^class\.csv could have its texts in.*“Essay column”"):
        label_files(served, [path], Columns())
    [prediction] = label_files(served, [path], chosen_columns(text=" Aufsatz", id="Nr", sheet="")).predictions
    assert (prediction.id, prediction.status) == ("7", "ok")
    with pytest.raises(InputError, match="no file yet"):
        label_files(served, [], Columns())
    with pytest.raises(InputError, match="“Header row” cannot be two"):
        chosen_columns(header_row="two")


def test_the_drop_downs_guesses_read_each_table_as_it_is_laid_out(served, new_learners, tmp_path):
    text = new_learners[0]["text"]
    first = write_csv(tmp_path / "a.csv", [{"First name": "Ana", "Last name": "Test", "Essay": text}])
    second = write_csv(tmp_path / "b.csv", [{"Pupil": "Bo", "Answer": text}])

    def students(paths, **chosen):
        guesses = {field: guess for field, (_, guess) in offers(preview(paths, Columns()), paths).items()}
        labelled = label_files(served, paths, chosen_columns(**guesses | chosen))
        return [record.document["author"] for record, _ in labelled.results]

    assert students([first]) == ["Ana Test"] and students([first], author="(none)") == [None]
    assert students([first, second]) == ["Ana Test", "Bo"]


def test_the_summary_counts_answers_and_keeps_unknown_l1s_apart(served, new_learners, tmp_path):
    texts = [row["text"] for row in new_learners if row["label"] == "French"]
    cells = [("A", "fr", texts[0]), ("A", "", texts[1]), ("B", "German", texts[2]), ("C", "Thai", texts[3])]
    rows = [{"Student": name, "L1": l1, "Essay": text} for name, l1, text in [*cells, ("D", "French", "")]]
    path = write_csv(tmp_path / "class.csv", rows)
    for pooled, count in ((False, 4), (True, 3)):
        summary = summarise(label_files(served.for_class([], pooled), [path], Columns()))
        assert (summary.guessed, summary.unknown) == ({"French": count}, {"Thai": 1})
        assert (summary.stated, summary.right) == ({"French": 1, "German": 1}, {"French": 1})


@pytest.mark.parametrize("pooled", [False, True])
def test_a_rows_explanation_is_of_the_answer_in_the_table(served, new_learners_csv, pooled):
    job = served.for_class(["French", "Spanish"], pooled), [new_learners_csv], Columns()
    record, shown = label_files(*job).results[5]
    [(explained, prediction)] = explain_row(*job, 5).results
    assert explained == record and prediction.explanation
    assert prediction.probabilities == pytest.approx(shown.probabilities)


def test_serve_says_how_to_get_gradio(cli, ngram_model, monkeypatch):
    monkeypatch.setattr("nativelang.core.extras.find_spec", lambda name: None)
    code, _, err = cli("serve", ngram_model)
    assert code == 2 and "nativelang[serve]" in err
