import zipfile

from support.corpora import write
from support.user_files import fields

from nativelang.core.readers import Columns, read_records


def docx(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", f'<w:document xmlns:w="w"><w:body>{body}</w:body></w:document>')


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


def test_a_word_file_gives_the_text_from_before_its_corrections_with_its_tables(tmp_path, notes):
    changed = "<w:del><w:r><w:delText>goed</w:delText></w:r></w:del><w:ins><w:r><w:t>went</w:t></w:r></w:ins>"
    table = "<w:tbl><w:tr><w:tc><w:p><w:r><w:t>In a cell.</w:t></w:r></w:p></w:tc></w:tr></w:tbl>"
    docx(tmp_path / "a.docx", f"<w:p><w:r><w:t>I </w:t></w:r>{changed}</w:p>{table}")
    write(tmp_path / "b.docx", "Not Word.")
    good, bad = read_records(tmp_path, Columns(), False)
    assert good.document["text"] == "I goed\nIn a cell."
    assert "tracked changes" in notes.text
    assert "b.docx: is damaged" in bad.problem
