import random

import pytest
from support.corpora import write
from support.user_files import ESSAYS, delimited, fields, read, workbook, zipped

from nativelang import InputError
from nativelang.readers import Columns, pool_students, read_handed_in


def sheet(folder, header, *rows):
    """The records of a sheet whose rows each end in an essay."""
    return read(folder, "a.csv", delimited([[*header, "Essay"], *([*row, ESSAYS[0]] for row in rows)]), False)


def authors(records):
    return [record.document["author"] for record in records]


def uploaded(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return list(read_handed_in([folder / name for name in files], Columns()))


@pytest.mark.parametrize("header", ["Name|Surname", "Student|Last name", "Forename|Family name"])
def test_a_name_is_joined_to_its_surname(tmp_path, header):
    assert authors(sheet(tmp_path, header.split("|"), ["Maria", "A"], ["Maria", "B"])) == [
        "Maria A",
        "Maria B",
    ]


def test_an_anonymous_microsoft_form_has_its_names_in_name2(tmp_path):
    assert authors(sheet(tmp_path, ["Name", "Name2"], ["", "Ann"])) == ["Ann"]
    assert authors(sheet(tmp_path, ["Name", "Name2"], ["Ann Lee", "ann"])) == ["Ann Lee"]


def test_a_forgotten_name_is_counted_and_not_guessed(tmp_path, notes):
    assert authors(pool_students(sheet(tmp_path, ["Name"], ["Ann"], [""], ["Bo"]))) == ["Ann", None, "Bo"]
    assert "1 row(s) have no name" in notes.text
    with pytest.raises(InputError, match="names no authors"):
        pool_students(sheet(tmp_path, ["Name"], [""]))


@pytest.mark.parametrize(
    "column", [["L1", "de", "fr"], ["Email", "a@a.org", "b@a.org"], ["Class", "3A", "3B"]]
)
def test_namesakes_are_not_pooled(tmp_path, notes, column):
    header, one, other = column
    records = sheet(tmp_path, ["Name", header], ["Maria", one], ["Maria", other], ["Bo", one], ["BO", ""])
    assert authors(pool_students(records)) == ["Maria #1", "Maria #2", "Bo", "Bo"]
    assert "2 rows of Maria" in notes.text


def test_two_names_for_one_l1_are_no_conflict(tmp_path):
    records = sheet(tmp_path, ["Name", "L1"], ["Li", "Mandarin"], ["Li", "Chinese"])
    assert authors(pool_students(records)) == ["Li", "Li"]


def test_no_student_ever_has_two_l1s_and_no_row_is_lost(tmp_path):
    rng = random.Random(0)
    for _ in range(60):
        rows = [[rng.choice(["A", "a", "B", "", ""]), rng.choice(["de", "fr", ""])] for _ in range(5)]
        records = pool_students(sheet(tmp_path, ["Name", "L1"], ["C", "de"], *rows))
        stated = {pair for pair in map(tuple, fields(records, "author", "label")) if all(pair)}
        assert len(records) == 6 and len(stated) == len(dict(stated))


def test_an_average_is_no_student(tmp_path, notes):
    rows = [["Name", "Essay", "Mark"], ["Min", ESSAYS[0], 6], ["Max", "", ""], ["Average", "", 6]]
    assert authors(read(tmp_path, "a.xlsx", workbook(A=rows), False)) == ["Min", "Max"]
    assert "totals or averages" in notes.text


def test_a_moodle_note_beside_a_file_is_no_essay(tmp_path, notes):
    files = {
        "Ann_1_assignsubmission_file/a.txt": ESSAYS[0],
        "Ann_1_assignsubmission_onlinetext/onlinetext.html": "<p>Sorry it is late",
        "Bo_2_assignsubmission_onlinetext/onlinetext.html": ESSAYS[1],
    }
    assert fields(uploaded(tmp_path, {"a.zip": zipped(files)}), "text") == [[ESSAYS[0]], [ESSAYS[1]]]
    assert "a note of 4 words" in notes.text


def test_a_file_added_twice_counts_once_but_two_students_may_hand_in_the_same(tmp_path, notes):
    files = {"a.txt": "One.", "a (1).txt": "One.", "x/a.txt": "One.", "y/a.txt": "Two.", "b.txt": "One."}
    assert fields(uploaded(tmp_path, files), "text") == [["One."], ["Two."], ["One."]]
    assert notes.text.count("added twice") == 2


CLASS_LIST = [
    ["Name", "Surname", "L1", "Comments"],
    ["Ana", "Ruíz", "es", ESSAYS[0]],
    ["Li", "Wei", "zh", ""],
]
NAMINGS = ["Ana Ruiz.html|essay_wei_li.html|Bo.html", "ruizana_1_text.html|weili_2_text.html|bo_3_text.html"]


@pytest.mark.parametrize("names", NAMINGS)
@pytest.mark.parametrize("packed", ["nothing", "essays", "all"])
def test_a_class_list_gives_the_essays_their_l1s(tmp_path, notes, names, packed):
    essays, listed = dict.fromkeys(names.split("|"), ESSAYS[1]), {"list.csv": delimited(CLASS_LIST)}
    files = {
        "nothing": essays | listed,
        "essays": {"a.zip": zipped(essays)} | listed,
        "all": {"a.zip": zipped(essays | listed)},
    }
    records = uploaded(tmp_path, files[packed])
    labels = {record.cells["file"]: record.document["label"] for record in records}
    assert labels == dict(zip(essays, ["Spanish", "Chinese", None], strict=True))
    assert "no one name in the class list fits bo" in notes.text.lower()


def test_a_students_own_workbook_does_not_refuse_the_class(tmp_path, notes):
    budget = workbook(A=[["Item", "Cost"], ["Bus", 3]])
    assert fields(uploaded(tmp_path, {"a.txt": "One.", "budget.xlsx": budget}), "text") == [["One."]]
    assert "Passed over a table" in notes.text
    write(tmp_path / "class/ann_1_100_a.html", "One.")
    (tmp_path / "class/bo_2_101_a.xlsx").write_bytes(budget)
    essay, own = read_handed_in([tmp_path / "class"], Columns())
    assert (essay.problem, own.document["author"]) == (None, "bo") and "no format" in own.problem


def test_namesakes_on_a_class_list_are_not_made_one_student(tmp_path):
    files = {"Maria A.txt": "One.", "Maria B.txt": "Two.", "list.csv": "Name,L1\nMaria,es\nMaria,es"}
    assert authors(uploaded(tmp_path, files)) == [None, None]
