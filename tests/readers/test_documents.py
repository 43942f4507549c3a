import random

import pytest
from support.user_files import ESSAYS, LIBREOFFICE, pdf, read, text_of, zipped

from nativelang import InputError
from nativelang.core import limits
from nativelang.readers import documents, isolated
from nativelang.readers.documents import read_document, zipped_text


def docx(body, parts=(), styles=""):
    document = f'<w:document xmlns:w="w"><w:body>{body}</w:body></w:document>'
    return zipped({"word/document.xml": document, "word/styles.xml": styles, **dict(parts)})


def run(text):
    return f"<w:r><w:t>{text}</w:t></w:r>"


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


def test_word_leaves_out_hidden_text_and_placeholders(tmp_path):
    def styled(properties, text):
        return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"

    def control(properties, text):
        return f"<w:sdt><w:sdtPr>{properties}</w:sdtPr><w:sdtContent>{run(text)}</w:sdtContent></w:sdt>"

    hidden = (
        styled("<w:vanish/>", "x") + styled('<w:rStyle w:val="H"/>', "x") + control("<w:showingPlcHdr/>", "x")
    )
    shown = styled('<w:vanish w:val="0"/>', "Mine ") + control("", "too.")
    styles = '<styles><style styleId="H"><rPr><vanish/></rPr></style></styles>'
    content = docx(f'<w:p><w:pPr><w:pStyle w:val="H"/></w:pPr>{run("x")}</w:p>{hidden}{shown}', styles=styles)
    assert text_of(tmp_path, "a.docx", content) == "Mine too."


def with_chunk(part, times=1):
    links = '<Relationships><Relationship Id="a" Type="aFChunk" Target="/word/a.dat"/></Relationships>'
    body = f"<w:p>{run('Before.')}</w:p>" + '<w:altChunk r:id="a"/>' * times
    return docx(body, {"word/_rels/document.xml.rels": links, "word/a.dat": part})


ARCHIVE = (
    "MIME-Version: 1.0\nContent-Type: text/html; charset=utf-8\nContent-Transfer-Encoding: quoted-printable"
)
CHUNKS = {
    "html": "<p>My caf&eacute;.",
    "text": "My café.".encode("utf-16"),
    "rtf": r"{\rtf1 My caf\'e9.}",
    "mht": f"{ARCHIVE}\n\n<p>My caf=C3=A9.",
    "docx": docx(run("My café.")),
}


@pytest.mark.parametrize("kind", CHUNKS)
def test_word_gives_a_file_that_is_merged_into_it(tmp_path, kind):
    assert text_of(tmp_path, "a.docx", with_chunk(CHUNKS[kind])) == "Before.\nMy café."


def test_opendocument_leaves_out_hidden_text_and_placeholders(tmp_path):
    style = '<style name="H"><text-properties display="none"/></style>'
    hidden = '<span style-name="H">x</span><placeholder>x</placeholder>'
    body = f'<a>{style}<section display="none"><p>x</p></section><p>Mine {hidden}too.</p></a>'
    assert text_of(tmp_path, "a.odt", zipped({"content.xml": body})) == "Mine too."


def test_rtf_leaves_out_hidden_text_and_the_address_of_a_link(tmp_path):
    link = r'{\field{\*\fldinst{HYPERLINK "https://example.org"}}{\fldrslt{\ul my page}}}'
    content = "\ufeff" + r"{\rtf1 {\v x{\b x}}See \v x\v0 " + link + r"\v x\plain , Zoë \u-10179?\u-8704?}"
    assert text_of(tmp_path, "a.rtf", content) == "See my page, Zoë 😀"


def test_any_nesting_gives_just_the_visible_words():
    rng = random.Random(0)

    def nested(depth):
        """The same content as plain text, Word, OpenDocument and RTF."""
        if not depth:
            word = rng.choice(ESSAYS[0].split()) + " "
            return word, run(word), word, word
        parts = zip(*(nested(rng.randrange(depth)) for _ in range(3)), strict=True)
        text, word, opened, rich = map("".join, parts)
        if rng.random() < 0.3:
            word = f"<w:r><w:rPr><w:vanish/></w:rPr>{word}</w:r>"
            return "", word, f'<span display="none">{opened}</span>', f"{{\\v {rich}}}"
        return text, f"<w:hyperlink>{word}</w:hyperlink>", f"<span>{opened}</span>", f"{{\\b {rich}}}"

    for _ in range(100):
        text, word, opened, rich = nested(4)
        assert zipped_text(docx(word + run(".")), "a") == f"{text}."
        assert zipped_text(zipped({"content.xml": f"<p>{opened}.</p>"}), "a") == f"{text}."
        assert isolated.rtf(f"{{\\rtf1 {rich}.}}".encode()) == f"{text}."


@pytest.mark.parametrize("suffix", ["docx", "odt", "pdf", "rtf"])
def test_every_parser_has_a_limit_by_the_clock(suffix, monkeypatch):
    monkeypatch.setattr(limits, "MAX_PARSING_SECONDS", -1)
    with pytest.raises(InputError, match="seconds to read"):
        read_document(LIBREOFFICE / f"essay.{suffix}")


LOCKED = zipped({"mimetype": "opendocument", "META-INF/manifest.xml": "<manifest:encryption-data/>"})
REFUSED = {
    "blank.docx": (docx("<w:p/>"), "shows no text"),
    "photo.docx": (docx(run("Ann"), {"word/media/1.png": ""}), "a picture"),
    "again.docx": (with_chunk("Text.", times=2), "is damaged"),
    "deep.docx": (docx("<a>" * 5000 + "</a>" * 5000), "is damaged"),
    "cut.rtf": (r"{\rtf1 {\b My} essay", "cut off"),
    "locked.odt": (LOCKED, "needs a password"),
    "locked.ods": (LOCKED, "needs a password"),
    "scan.pdf": (pdf("0 0 9 9 re f"), "a picture or a scan"),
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


@pytest.mark.parametrize("suffix", ["odt", "pdf", "rtf", "html"])
def test_a_document_past_the_limit_is_refused(suffix, monkeypatch):
    monkeypatch.setattr(documents, "MAX_PART_BYTES", 100 if suffix == "html" else 10**6)
    monkeypatch.setattr(documents, "MAX_DOCUMENT_BYTES", 2000 if suffix != "odt" else 15_000)
    with pytest.raises(InputError, match="Split it"):
        read_document(LIBREOFFICE / f"essay.{suffix}")


def test_a_missing_library_is_not_taken_for_a_damaged_file(tmp_path, monkeypatch):
    (tmp_path / "pypdfium2.py").write_text("raise ModuleNotFoundError(name='pypdfium2')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(ModuleNotFoundError, match="pypdfium2"):
        read(tmp_path, "a.pdf", (LIBREOFFICE / "essay.pdf").read_bytes(), labelled=False)
