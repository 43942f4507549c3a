import pytest
from support.corpora import write
from support.user_files import CSV, ROWS, fields, read, zipped

from nativelang import InputError
from nativelang.readers import Columns, read_handed_in, read_records


def test_a_folder_gives_labels_and_authors_and_passes_over_clutter(tmp_path, notes):
    for name in ("german/ann/10.txt", "german/ann/2.txt", "german/ben/1.txt", "FRA/ann/1.txt", "README.txt"):
        write(tmp_path / name, "Words.")
    write(tmp_path / "german" / "._2.txt", "")
    write(tmp_path / "german" / "~$open.docx", "")
    (tmp_path / "german" / "loop").symlink_to(tmp_path)
    assert fields(read_records(tmp_path, Columns(), True), "id", "label", "author") == [
        ["FRA/ann/1.txt", "French", "FRA/ann"],
        ["german/ann/2.txt", "German", "german/ann"],
        ["german/ann/10.txt", "German", "german/ann"],
        ["german/ben/1.txt", "German", "german/ben"],
    ]
    assert "passed over 1 file(s)" in notes.text


def handed_in(*paths):
    return list(read_handed_in(paths, Columns()))


CLASSES = {
    "moodle": {
        "Ana Ruiz_11_assignsubmission_file_/essay.txt": "Ana Ruiz",
        "Li Wei_12_assignsubmission_file/essay.txt": "Li Wei (12)",
        "Li Wei_13_assignsubmission_file_essay.txt": "Li Wei (13)",
    },
    "canvas": {"ruizana_LATE_11_5012_my essay.txt": "ruizana", "weili_12_text.html": "weili"},
    "canvas, unnamed": {
        "LATE_anon_q7Lm2_text.html": "anon_q7Lm2",
        "anon_aB3xZ_5012_essay.txt": "anon_aB3xZ",
        "group1_203_text.html": "group1",
        "नमूना_204_text.html": "नमूना",
    },
    "classroom": {"Unit 3/Ana Ruiz - My town.txt": "Ana Ruiz", "Unit 3/Li Wei - My town.txt": "Li Wei"},
    "uploads": {"town - Ana Ruiz.txt": "Ana Ruiz", "town - Li Wei.txt": "Li Wei"},
    "folders": {"Ben/1.txt": "Ben", "Ben/2.txt": "Ben", "Dan/1.txt": "Dan"},
    "drafts": {f"{name}/Essay - {part}.txt": name for name in ("Ana", "Bo") for part in ("draft", "final")},
    "writers": {"de/ana/essay_1_2020_a.txt": "de/ana", "de/bo/essay_2_2020_a.txt": "de/bo"},
    "l1s": {"de/1.txt": None, "french/1.txt": None},
    "numbered": {"essay - 1.txt": None, "essay - 2.txt": None},
}


@pytest.mark.parametrize("kind", CLASSES)
def test_the_student_comes_from_the_path_in_a_zip_as_in_a_folder(tmp_path, kind):
    files = dict.fromkeys(CLASSES[kind], "Words.")
    for name, text in files.items():
        write(tmp_path / "class" / name, text)
    (tmp_path / "class.zip").write_bytes(zipped(files | {"__MACOSX/._a.txt": ""}))
    for source in ("class", "class.zip"):
        found = fields(handed_in(tmp_path / source), "author", "text")
        assert found == [[student, "Words."] for student in CLASSES[kind].values()]


def test_a_submission_that_cannot_be_read_keeps_its_row_and_names_the_cause(tmp_path):
    files = {
        "a_1_100_x.txt": "Words.",
        "b_2_101_x.HEIC": "?",
        "c_3_102_x.pages": "?",
        "d_4_103_x.zip": zipped({}),
        "e_5_link.html": "<p>Click here to go to the submission.",
    }
    (tmp_path / "a.zip").write_bytes(zipped(files))
    good, photo, pages, nested, link = handed_in(tmp_path / "a.zip")
    assert (good.problem, photo.document["author"]) == (None, "b")
    assert "a picture" in photo.problem and "Apple Pages" in pages.problem and "no format" in nested.problem
    assert "only a link" in link.problem


def test_several_files_are_one_class(tmp_path):
    names = ("Ana - Town.txt", "Li - Town.txt", "Bo - Town.jpg", "more.csv")
    paths = [tmp_path / name for name in names]
    for path in paths:
        write(path, "text\nWords.")
    assert fields(handed_in(*paths), "id", "author") == [
        ["more.csv/1", None],
        *([name, name.split()[0]] for name in names[:3]),
    ]


def test_a_zip_can_hold_training_data_but_no_splits(tmp_path):
    content = zipped({"essays/de/1.txt": "a", "essays/fr/1.html": "<p>b"})
    assert fields(read(tmp_path, "a.zip", content), "label", "text") == [["German", "a"], ["French", "b"]]
    assert fields(read(tmp_path, "form.csv.zip", zipped({"form.csv": CSV}))) == ROWS
    with pytest.raises(InputError, match="holds splits"):
        read(tmp_path, "a.zip", zipped({"train.csv": CSV, "test.csv": CSV}))


def test_a_codebook_does_not_hide_a_folders_table(tmp_path):
    write(tmp_path / "data.csv", CSV)
    write(tmp_path / "codebook.html", "<p>About the data.")
    assert fields(read_records(tmp_path, Columns(), True)) == ROWS


@pytest.mark.parametrize("root", ["./", "../", "/"])
def test_a_zips_paths_may_begin_with_a_dot(tmp_path, root):
    content = zipped({f"{root}German/1.txt": "Ein", "French/1.txt": "Un", f"{root}.hidden/1.txt": "No"})
    assert fields(read(tmp_path, "a.zip", content), "label") == [["French"], ["German"]]
