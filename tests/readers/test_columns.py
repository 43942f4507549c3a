import pytest
from support.user_files import ESSAYS, delimited, fields, read, workbook

from nativelang import InputError
from nativelang.readers import Columns
from nativelang.readers.records import preview


def test_named_columns_win_and_several_texts_are_joined(tmp_path):
    content = "text,Part 1,Part 2,language,Home\nx,one,two,English,pl\n"
    (record,) = read(tmp_path, "a.csv", content, text=("part 1", "part_2"), label="home")
    assert fields([record], "text", "label") == [["one\ntwo", "Polish"]]
    assert record.cells["language"] == "English"


def test_the_reader_says_whether_it_found_authors(tmp_path, notes):
    assert fields(read(tmp_path, "a.csv", "Pupil,L1,Essay\nAnn,de,a\n"), "author") == [["Ann"]]
    assert "no author column" not in notes.text
    read(tmp_path, "a.csv", "Code,L1,Essay\nAnn,de,a\n")
    assert "no author column" in notes.text


def test_a_named_column_may_have_commas_in_its_header(tmp_path):
    content = delimited([["Describe your town, in 200 words", "More", "L1"], ["one", "two", "de"]])
    records = read(tmp_path, "a.csv", content, text=("Describe your town", "in 200 words", "more"))
    assert fields(records, "text") == [["one\ntwo"]]


QUESTION = "Write about a day that you will never forget, and say why it matters so much to you."
REMARKS = [f"Good work, {name}, but please check your articles before you hand it in." for name in "ABC"]


def sheet(*top, before=("Ann",), after=()):
    rows = [*top, *([*before, essay, *after] for essay in ESSAYS)]
    return [row + [""] * (len(rows[-1]) - len(row)) for row in rows]


SHEETS = {
    "unknown names": sheet(["Alumno", "Redacción"]),
    "marks": sheet(["Student", "Script", "Content", "Language"], after=["4", "3"]),
    "feedback": sheet(["Student", "Homework 3", "Feedback"], after=[QUESTION]),
    "same task": sheet(["Task", "Answer"], before=[QUESTION]),
    "essays under task": sheet(["Student", "Task 1"]),
    "one-word title": sheet(["Essays"], [], ["Alumno", "Redacción"]),
    "wide title": sheet(["Class 3B", "March 2026"], ["Alumno", "Redacción"]),
    "instructions": sheet([QUESTION], ["Redacción", "Nota"], before=[], after=["7"]),
    "two names": sheet(["Name (first)", "Name (last)", "Essay"], before=["Ann", "Lee"]),
    "google forms": sheet(["Timestamp", "Email Address", QUESTION], before=["1/2/2026", "a@example.org"]),
}


@pytest.mark.parametrize("name", SHEETS)
@pytest.mark.parametrize("separator", ",;\t")
def test_the_essays_are_found_by_their_cells(tmp_path, name, separator):
    records = read(tmp_path, "a.csv", delimited(SHEETS[name], separator), False)
    assert fields(records, "text", "label") == [[essay, None] for essay in ESSAYS]


@pytest.mark.parametrize("header", [["Homework", "Comment"], ["Part A", "Part B"]])
def test_two_columns_of_prose_are_asked_about(tmp_path, header):
    content = delimited([header, *zip(ESSAYS, REMARKS, strict=True)])
    with pytest.raises(
        InputError, match=f"texts in {header[0]!r} and {header[1]!r}. Choose with --text-column"
    ):
        read(tmp_path, "a.csv", content, False)
    seen = preview([tmp_path / "a.csv"], Columns())
    assert (seen.unsure, seen.chosen["text"], seen.rivals) == (True, header[:1], header[1:])
    assert fields(read(tmp_path, "a.csv", content, False, text=(header[1],)), "text") == [
        [r] for r in REMARKS
    ]


def test_a_column_called_essay_is_read_and_its_rival_mentioned_unless_it_holds_titles(tmp_path, notes):
    content = delimited([["Essay", "Rewrite"], *zip(ESSAYS, REMARKS, strict=True)])
    assert fields(read(tmp_path, "a.csv", content, False), "text") == [[essay] for essay in ESSAYS]
    assert "'Rewrite' holds long texts too" in notes.text
    with pytest.raises(InputError, match="'Submission' and 'Essay'"):
        read(tmp_path, "a.csv", delimited(sheet(["Essay", "Submission"], before=["My town"])), False)


@pytest.mark.parametrize("before", [[], ["Ann"]])
@pytest.mark.parametrize("kind", [",", ";", "\t", "xlsx"])
def test_an_essay_is_never_taken_for_a_header(tmp_path, notes, before, kind):
    essays = [ESSAYS[0] + " Yes, really." * (not before), *ESSAYS[1:]]
    rows = [[*before, essay] for essay in essays]
    content = workbook(A=rows) if kind == "xlsx" else delimited(rows, kind)
    for named in ({}, {"text": (f"column {len(before) + 1}",)}, {"header_row": 0}):
        records = read(tmp_path, "a.xlsx" if kind == "xlsx" else "a.csv", content, False, **named)
        assert fields(records, "text") == [[essay] for essay in essays]
    assert "no header row" in notes.text


def test_a_title_above_a_sheet_with_no_header_costs_no_essay(tmp_path):
    content = delimited([["Class 3A"], *sheet(before=["Ann"])])
    assert fields(read(tmp_path, "a.csv", content, False), "text")[-3:] == [[essay] for essay in ESSAYS]


def test_a_named_column_or_row_beats_a_likelier_title(tmp_path):
    content = "Student,Essay\nAlumno,Texto\nAnn,hola\n"
    assert fields(read(tmp_path, "a.csv", content, False, text=("Texto",)), "text") == [["hola"]]
    seen = preview([tmp_path / "a.csv"], Columns(header_row=2))
    assert (seen.header, seen.rows, seen.unsure) == (["Alumno", "Texto"], [["Ann", "hola"]], True)


def test_a_header_can_be_named_as_a_refusal_shortened_it(tmp_path):
    content = delimited([["id", QUESTION], ["1", "Yes."]])
    with pytest.raises(InputError) as refusal:
        read(tmp_path, "a.csv", content, False)
    shown = str(refusal.value).split("id, ")[1].split(". Name")[0]
    assert shown.endswith("…")
    assert fields(read(tmp_path, "a.csv", content, False, text=(shown,)), "text") == [["Yes."]]


@pytest.mark.parametrize("named", [{}, {"text": ("Q2",), "label": "q1"}])
@pytest.mark.parametrize("import_ids", [[], [['{"ImportId":"QID1"}'] * 3]])
def test_qualtrics_has_several_header_rows(tmp_path, named, import_ids):
    top = [["ResponseId", "Q1", "Q2"], ["Response ID", "What is your first language?", QUESTION], *import_ids]
    records = read(tmp_path, "a.csv", delimited(sheet(*top, before=["R_1", "de"])), **named)
    assert fields(records, "label", "text") == [["German", essay] for essay in ESSAYS]


@pytest.mark.parametrize(
    "rows", [[["Your L1", QUESTION], ['{"ImportId":"QID1"}'] * 2], [["Your L1?", QUESTION]]]
)
def test_qualtrics_is_known_without_its_own_columns(tmp_path, rows):
    content = delimited(sheet(["Q1", "Q2"], *rows, before=["de"]))
    assert fields(read(tmp_path, "a.csv", content, False, text=("Q2",)), "text") == [[e] for e in ESSAYS]


def test_the_language_of_a_microsoft_form_is_no_l1(tmp_path):
    header, row = ["Start time", "Completion time", "Language", "Essay"], ["", "", "Español", "a"]
    content = delimited([[*header, "What is your first language?"], [*row, "fr"]])
    assert fields(read(tmp_path, "a.csv", content), "label") == [["French"]]
    with pytest.raises(InputError, match="no label column"):
        read(tmp_path, "a.csv", delimited([header, row]))


def test_a_preview_offers_the_first_of_two_sheets(tmp_path):
    (tmp_path / "a.xlsx").write_bytes(workbook(A=SHEETS["two names"], B=SHEETS["two names"]))
    seen = preview([tmp_path / "a.xlsx"], Columns(), rows=1)
    assert (seen.sheets, seen.sheet, seen.rival_sheets, seen.header_row) == (["A", "B"], "A", ["B"], 1)
    assert (seen.chosen["author"], len(seen.rows)) == (["Name (first)", "Name (last)"], 1)
