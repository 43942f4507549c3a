"""What the page makes of texts and files, without a browser."""

import csv
import re
from typing import get_args

import openpyxl
import pytest
from support.corpora import write
from support.fixtures import write_csv
from support.paragraphs import FLUENT, LEARNER

from nativelang import Identifier, InputError
from nativelang.answers.verdict import PredictSettings, Status, ranked, say
from nativelang.readers import Columns
from nativelang.readers.records import preview
from nativelang.serving import views
from nativelang.serving.answers import (
    Abandoned,
    Reading,
    Served,
    label_files,
    label_text,
    write_downloads,
)
from nativelang.serving.choices import chosen_columns, offers


@pytest.fixture(scope="module")
def served(ngram_model):
    return Served(Identifier.from_pretrained(ngram_model))


def words(html):
    return " ".join(re.sub("<[^>]*>|&nbsp;", " ", html).split())


def test_every_status_is_put_into_words():
    assert all(say("status", status) for status in get_args(Status) if status != "ok")


def test_an_uncertain_text_has_bars_and_no_label(served, new_learners):
    strict = Served(served.identifier, PredictSettings(min_confidence=1))
    html = views.report_view(label_text(strict, new_learners[0]["text"]))
    assert "Not sure enough" in html and html.partition("<h3>")[0].count('class="bar"') == 5
    assert 'class="bar"' not in views.report_view(label_text(served, None))


def test_an_l1_that_was_ruled_out_gets_no_bar(served, new_learners):
    narrow = Served(served.identifier, PredictSettings(candidates=["fr", "de"]))
    labelled = label_text(narrow, new_learners[0]["text"])
    assert views.report_view(labelled, in_full=False).count('class="bar"') == 2
    assert not re.search(r'"(name|odds)">(Japanese|Russian|Spanish)', views.table_view(labelled))


def test_the_page_says_why_a_text_is_not_explained(served, new_learners, monkeypatch):
    monkeypatch.setattr("nativelang.answers.explanation.LONGEST", 20)
    assert "is not explained" in views.report_view(label_text(served, new_learners[0]["text"], True))


def test_the_downloads_hold_every_row_as_predict_writes_it(
    served, cli, ngram_model, new_learners_csv, tmp_path, monkeypatch
):
    monkeypatch.setattr(views, "SHOWN_ROWS", 5)
    labelled = label_files(served, Reading([new_learners_csv]))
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
    labelled = label_files(served, Reading([tmp_path / "anna.txt", tmp_path / "photo.jpg"]))
    assert "2 essays: 1 answered, 1 could not be read" in views.table_view(labelled)
    [(alone, _)] = label_files(served, Reading([write(tmp_path / "a.jsonl", '{"text": "a"')])).results
    assert alone.problem.startswith("a.jsonl, line 1")  # and not with the server's folder
    with write_downloads(labelled, tmp_path)[1].open(encoding="utf-8-sig") as table:
        rows = [(row["id"], row["status"], bool(row["problem"])) for row in csv.DictReader(table)]
    assert rows == [("anna.txt", "ok", False), ("photo.jpg", "empty", True)]
    assert "photo.jpg" in labelled.notes[0] and str(tmp_path) not in labelled.notes[0]


def test_a_mistake_names_the_pages_fields_and_not_the_servers_paths(served, new_learners, tmp_path):
    first, second = new_learners["text"][:2]
    path = write_csv(tmp_path / "class.csv", [{"Nr": "7", "Aufsatz": first, "Brief": second}])
    with pytest.raises(InputError, match=r"^class\.csv could have its texts in") as refusal:
        label_files(served, Reading([path]))
    assert "Choose with “Essay column”" in views.error_view(refusal.value, ["text"])
    assert "Upload that file on its own" in views.error_view(refusal.value)
    [prediction] = label_files(
        served, Reading([path], chosen_columns(text=" Aufsatz", id="Nr", sheet=""))
    ).predictions
    assert (prediction.id, prediction.status) == ("7", "ok")
    with pytest.raises(InputError, match="no file yet"):
        label_files(served, Reading([]))
    with pytest.raises(InputError, match="“Header row” cannot be two"):
        chosen_columns(header_row="two")


def test_the_drop_downs_guesses_read_each_table_as_it_is_laid_out(served, new_learners, tmp_path):
    text = new_learners[0]["text"]
    first = write_csv(tmp_path / "a.csv", [{"First name": "Ana", "Last name": "Test", "Essay": text}])
    second = write_csv(tmp_path / "b.csv", [{"Pupil": "Bo", "Answer": text}])

    def students(paths, **chosen):
        guesses = {field: guess for field, (_, guess) in offers(preview(paths, Columns()), paths).items()}
        labelled = label_files(served, Reading(paths, chosen_columns(**guesses | chosen)))
        return [record.document["author"] for record, _ in labelled.results]

    assert students([first]) == ["Ana Test"] and students([first], author="(none)") == [None]
    assert students([first, second]) == ["Ana Test", "Bo"]


def test_the_summary_counts_answers_and_keeps_unknown_l1s_apart(served, new_learners, tmp_path):
    texts = [row["text"] for row in new_learners if row["label"] == "French"]
    cells = [("A", "fr", texts[0]), ("A", "", texts[1]), ("B", "German", texts[2]), ("C", "Thai", texts[3])]
    rows = [{"Student": name, "L1": l1, "Essay": text} for name, l1, text in [*cells, ("D", "French", "")]]
    path = write_csv(tmp_path / "class.csv", rows)
    for pooled, count in ((False, 4), (True, 3)):
        shown = words(views.table_view(label_files(served.for_class([], pooled), Reading([path]))))
        assert f"{count} sure, 0 uncertain. French {count}" in shown and "right for 1 of 2" in shown
        assert "does not know Thai, so it cannot be right for 1" in shown
    strict = Served(served.identifier, PredictSettings(min_confidence=1))
    shown = words(views.table_view(label_files(strict, Reading([path]))))
    assert "0 sure, 4 uncertain" in shown and "agrees with your list for 1 of 2" in shown
    assert "Against your own list" not in shown


def test_a_stated_variety_counts_as_its_language(served, new_learners, tmp_path):
    text = next(row["text"] for row in new_learners if row["label"] == "German")
    path = write_csv(tmp_path / "class.csv", [{"L1": "Swiss German", "Essay": text}])
    bold = Served(served.identifier, PredictSettings(min_confidence=0))
    assert "right for 1 of 1" in words(views.table_view(label_files(bold, Reading([path]))))


def test_the_lesson_leads_with_the_error_that_most_students_make(served, tmp_path):
    cells = [
        ("Ana", "I am agree. " * 3),
        ("Ana", "I am agree, but it depends of you."),
        ("Bo", "It depends of us."),
    ]
    rows = [{"Student": name, "Essay": f"{FLUENT} {wording}"} for name, wording in cells]
    whole = Served(served.identifier, PredictSettings(keep_all_words=True))
    points = views.lesson(label_files(whole, Reading([write_csv(tmp_path / "class.csv", rows)])), 200)
    assert [(found[0].text, writers) for found, writers in points] == [
        ("depends of", ["Ana", "Bo"]),
        ("am agree", ["Ana"]),
    ]


def test_pooling_files_with_no_students_names_a_control_that_is_there(served, tmp_path):
    paths = [write(tmp_path / f"{number}.txt", text) for number, text in enumerate((FLUENT, LEARNER))]
    with pytest.raises(InputError) as refusal:
        label_files(served.for_class([], True), Reading(paths))
    html = views.error_view(refusal.value, offers(preview(paths, Columns()), paths))
    assert "Untick “Judge each student" in html and "Student column" not in html and "--" not in html


def test_a_reading_that_was_abandoned_goes_on_where_it_stopped(new_learners_csv):
    def abandon(*_):
        raise Abandoned

    reading, told = Reading([new_learners_csv]), []
    with pytest.raises(Abandoned):
        reading.records(abandon)
    assert len(reading.records(lambda count, _: told.append(count))) == 80 and told[0] == 2
    assert len(reading.records(abandon)) == 80


def test_progress_is_told_before_all_the_documents_are_read(tmp_path, monkeypatch):
    paths, events = [write(tmp_path / f"{number}.txt", f"Essay {number}") for number in range(9)], []
    monkeypatch.setattr(
        "nativelang.readers.folders.read_document", lambda *_: events.append("read") or "A text"
    )
    Reading(paths).records(lambda *_: events.append("told"))
    assert events.count("read") == 9 and events.index("told") < 4


@pytest.mark.parametrize("pooled", [False, True])
def test_a_rows_report_is_of_the_answer_in_the_table(served, new_learners_csv, pooled):
    labelled = label_files(served.for_class(["French", "Spanish"], pooled), Reading([new_learners_csv]))
    report, [(label, _), (rival, _)] = views.report_view(labelled, 5), ranked(labelled.predictions[5])
    assert f"</mark> {label}." in report and f"<b>{rival}</b>" in report
    assert ("The answer rests on" in report) == pooled


def test_the_service_refuses_a_mistaken_setting_before_it_listens(cli, ngram_model, monkeypatch):
    monkeypatch.setattr("nativelang.serving.server.serving", None)
    code, _, err = cli("serve", ngram_model, "--no-page", "--candidates", "French,Klingon")
    assert code == 2 and "Klingon" in err


def test_an_l1s_name_stays_text_in_every_sentence(served, new_learners):
    labelled = label_text(served, new_learners[0]["text"])
    [answer] = labelled.predictions
    answer.status, answer.label, answer.doubt, answer.family = "uncertain", None, "too_close", "<i>Romance"
    for html in (views.report_view(labelled, in_full=False), views.table_view(labelled)):
        assert "&lt;i&gt;Romance" in html and "<i>" not in html


def test_serve_says_how_to_get_gradio(cli, ngram_model, monkeypatch):
    monkeypatch.setattr("nativelang.core.extras.find_spec", lambda name: None)
    code, _, err = cli("serve", ngram_model)
    assert code == 2 and "nativelang[serve]" in err
