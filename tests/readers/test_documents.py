import pytest
from support.user_files import ESSAYS, LIBREOFFICE, read, zipped

from nativelang import InputError
from nativelang.readers import documents
from nativelang.readers.documents import read_document


def docx(body):
    return zipped({"word/document.xml": f'<w:document xmlns:w="w"><w:body>{body}</w:body></w:document>'})


def run(text):
    return f"<w:r><w:t>{text}</w:t></w:r>"


def pdf(drawing):
    return f"""%PDF-1.4
1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj
2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj
3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R>>endobj
4 0 obj<</Length {len(drawing)}>>stream
{drawing}
endstream endobj
trailer<</Root 1 0 R>>"""


def text_of(folder, name, content):
    (record,) = read(folder, name, content, labelled=False)
    return record.document["text"]


@pytest.mark.parametrize("suffix", ["docx", "odt", "rtf", "html", "pdf"])
def test_every_format_of_libreoffice_gives_the_same_words(suffix):
    text = read_document(LIBREOFFICE / f"essay.{suffix}")
    assert text.endswith("hotel.\nIt depends of the money.")
    assert " ".join(text.split()[:9]) == "Last summer I’ve made a journey to Łódź with"
    assert len(text.split()) == 33


def test_opendocument_gives_the_text_without_corrections_or_comments():
    assert (
        read_document(LIBREOFFICE / "tracked.odt")
        == "We goed to the lake with all of my family. Then we came home."
    )
    assert read_document(LIBREOFFICE / "note.odt").startswith("I am agree with")


def test_word_gives_the_text_from_before_its_corrections_with_its_tables(tmp_path, notes):
    new_break = "<w:pPr><w:rPr><w:ins/></w:rPr></w:pPr>"
    changed = f"<w:del><w:r><w:delText>goed</w:delText></w:r></w:del><w:ins>{run('went')}</w:ins>"
    table = f"<w:tbl><w:tr><w:tc><w:p>{run('In a cell.')}</w:p></w:tc></w:tr></w:tbl>"
    content = docx(f"<w:p>{new_break}{run('I ')}</w:p><w:p>{changed}</w:p>{table}")
    assert text_of(tmp_path, "a.docx", content) == "I goed\nIn a cell."
    assert "tracked changes" in notes.text


def test_html_gives_what_the_writer_typed(tmp_path):
    page = "<title>Town: Ann</title><style>p {}</style><h1>Town: Ann</h1>"
    page += "<![unknown]><p>I <b>li</b>ke\nit &amp; you<br>Bye<p>Ann"
    assert text_of(tmp_path, "a.html", page) == "I like it & you\nBye\nAnn"


def test_html_leaves_out_hidden_text(tmp_path):
    page = (
        '<p hidden>Write here.<p title="the hidden cost">Mine<div style="top:0; display: none">Hint</div>too'
    )
    assert text_of(tmp_path, "a.html", page) == "Mine\ntoo"


def test_a_pdf_keeps_a_hyphen_at_a_lines_end_and_drops_the_pages_number(tmp_path):
    lines = "(We stayed in a very nice old well-) Tj 0 -14 Td (known hotel.) Tj 0 -500 Td (1) Tj"
    text = text_of(tmp_path, "a.pdf", pdf(f"BT /F 12 Tf 50 700 Td {lines} ET"))
    assert text == "We stayed in a very nice old well-known hotel."


REFUSED = {
    "scan.pdf": (pdf("0 0 9 9 re f"), "is a scan"),
    "cut.pdf": ("%PDF-1.4", "is damaged"),
    "text.docx": ("Not Word.", "is damaged"),
    "own.docx": (
        docx(f"<w:p>{run('Task: a journey.')}<w:ins>{run(ESSAYS[0])}</w:ins></w:p>"),
        "tracked insertions",
    ),
    "tracked.rtf": ((LIBREOFFICE / "tracked.rtf").read_bytes(), "tracked changes"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_document_that_cannot_be_read_names_the_cause(tmp_path, name):
    with pytest.raises(InputError, match=f"{name}.*{REFUSED[name][1]}"):
        text_of(tmp_path, name, REFUSED[name][0])


@pytest.mark.parametrize("suffix", ["odt", "pdf", "rtf"])
def test_a_document_past_the_limit_is_refused(suffix, monkeypatch):
    monkeypatch.setattr(documents, "MAX_DOCUMENT_BYTES", 2000 if suffix != "odt" else 15_000)
    with pytest.raises(InputError, match="Split it"):
        read_document(LIBREOFFICE / f"essay.{suffix}")


def test_a_missing_library_is_not_taken_for_a_damaged_file(tmp_path, monkeypatch):
    (tmp_path / "pypdfium2.py").write_text("raise ModuleNotFoundError(name='pypdfium2')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(ModuleNotFoundError, match="pypdfium2"):
        read(tmp_path, "a.pdf", (LIBREOFFICE / "essay.pdf").read_bytes(), labelled=False)
